-- Sends the requests of so many clients in turn. Workload.java gives each client's key its tenant.
local requests, sent, id_prefix = {}, 0, nil

function init(args)
  local clients, path = tonumber(args[1]), args[2]
  local body = path:find('large') and ('x'):rep(4096)
  id_prefix = path:find('id=') and os.time() .. '-'
  for i = 0, clients - 1 do
    local client = i * 7919 % clients
    local address, key = ('198.18.%d.%d'):format(math.floor(client / 256), client % 256), ('sluice_%048d'):format(client)
    if path:find('acquire') then
      requests[i + 1] = wrk.format('POST', path, {
        ['Authorization'] = 'Bearer bench',
        ['Content-Type'] = 'application/x-www-form-urlencoded',
      }, ('action=work&ip=%s&api-key=%s'):format(address, key))
    else
      requests[i + 1] = wrk.format(body and 'POST' or 'GET', path:format(client % 50), {
        ['X-Forwarded-For'] = address,
        ['X-API-Key'] = key,
      }, body)
    end
  end
end

function request()
  sent = sent + 1
  local next = requests[sent % #requests + 1]
  return id_prefix and (next:gsub('id=', 'id=' .. id_prefix .. sent, 1)) or next
end

function done(summary, latency)
  local errors = summary.errors
  print(('RESULT %d %d %d %d %d %d'):format(summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
