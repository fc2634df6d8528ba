"""A key service with prepaid credit. In place of these tables, query your own."""
import base64, hashlib, hmac, json, os, urllib.parse, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

sha256 = lambda text: hashlib.sha256(text.encode()).hexdigest()
PAYMENTS = {"acme": {"first": 5}}  # dollars by the payment's id, so that a repeated payment counts once
TEAMS = {("acme", "research"): 2, ("acme", "support"): 300}
KEYS = {sha256("research-key"): ("acme", "research", "k1", 20), sha256("support-key"): ("acme", "support", "k2", 50)}

def introspect(token):
    if sha256(token) not in KEYS:
        return {"active": False}
    tenant, team, key, budget = KEYS[sha256(token)]
    return {"active": True, "tenant": tenant, "plan": "pro", "team": team, "client_id": key, "limits": {
        "credit": f"{sum(PAYMENTS[tenant].values())} USD/lifetime",
        "team-budget": f"{TEAMS[tenant, team]} USD/month",
        "key-budget": f"{budget} USD/month"}}

def top_up(tenant, payment, dollars):
    PAYMENTS[tenant][payment] = int(dollars)
    return json.load(urllib.request.urlopen(urllib.request.Request(
        os.environ["SLUICE_ADMIN_URL"] + "/actuator/sluice/forget", urllib.parse.urlencode({"tenant": tenant}).encode(),
        {"Authorization": "Bearer " + os.environ["SLUICE_ADMIN_TOKEN"]}), timeout=10))

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        expected = b"Basic " + base64.b64encode(b"sluice:" + os.environ["KEY_SERVICE_SECRET"].encode())
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), expected):
            return self.send_error(401)
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        answer = top_up(**form) if self.path == "/top-up" else introspect(form.get("token", ""))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 9000))), Handler).serve_forever()
