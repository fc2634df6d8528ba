"""Stands in for your API in the guides. It answers GET as any API might, and POST as a language model does."""
import json, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/whoami":
            self.answer({"authorization": self.headers.get("Authorization"), "tenant": self.headers.get("X-Sluice-Tenant")})
        else:
            self.answer({"hello": self.headers.get("X-Sluice-Tenant", "stranger")})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 100_000}})

    def answer(self, value):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode() + b"\n")

ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Api).serve_forever()
