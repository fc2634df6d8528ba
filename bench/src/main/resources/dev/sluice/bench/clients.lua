-- Sends the requests of so many clients in turn. Workload.java gives each client's key its tenant.
local requests, sent = {}, 0

function init(args)
  local clients, path = tonumber(args[1]), args[2]
  local body = path:find('large') and ('x'):rep(4096)
  for i = 0, clients - 1 do
    local client = i * 7919 % clients
    requests[i + 1] = wrk.format(body and 'POST' or 'GET', path:format(client % 50), {
      ['X-Forwarded-For'] = ('198.18.%d.%d'):format(math.floor(client / 256), client % 256),
      ['X-API-Key'] = ('sluice_%048d'):format(client),
    }, body)
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  print(('RESULT %d %d %d %d %d %d'):format(summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
