-- Sends the requests of so many clients in turn. Workload.java gives each client's key its tenant.
-- The arguments are the number of clients, the path, the scenario's name and, for JWTs, a file with one for each client.
local requests, sent, id_prefix = {}, 0, nil

local BROWSER = {
  ['Accept'] = 'application/json, text/plain, */*',
  ['Accept-Encoding'] = 'gzip, deflate, br, zstd',
  ['Accept-Language'] = 'en-GB,en;q=0.9,de;q=0.8',
  ['Cookie'] = 'theme=dark; session=' .. ('c'):rep(600),
  ['Origin'] = 'https://app.example.com',
  ['Referer'] = 'https://app.example.com/things',
  ['Sec-Ch-Ua'] = '"Chromium";v="140", "Not=A?Brand";v="24"',
  ['Sec-Ch-Ua-Mobile'] = '?0',
  ['Sec-Ch-Ua-Platform'] = '"Linux"',
  ['Sec-Fetch-Dest'] = 'empty',
  ['Sec-Fetch-Mode'] = 'cors',
  ['Sec-Fetch-Site'] = 'same-site',
  ['User-Agent'] = 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
}

function init(args)
  local clients, path, scenario = tonumber(args[1]), args[2], args[3]
  local next_token = (args[4] or '') ~= '' and io.lines(args[4])
  local body = path:find('large') and ('x'):rep(4096)
  id_prefix = path:find('id=') and os.time() .. '-'
  for i = 0, clients - 1 do
    local client = i * 7919 % clients
    client = scenario == 'SKEWED' and math.floor(clients ^ (client / clients)) - 1 or client
    local address, key = ('198.18.%d.%d'):format(math.floor(client / 256), client % 256), ('sluice_%048d'):format(client)
    if path:find('acquire') then
      requests[i + 1] = wrk.format('POST', path, {
        ['Authorization'] = 'Bearer bench',
        ['Content-Type'] = 'application/x-www-form-urlencoded',
      }, ('action=work&ip=%s&api-key=%s'):format(address, key))
    else
      local headers = next_token and { ['Authorization'] = 'Bearer ' .. next_token() } or { ['X-API-Key'] = key }
      headers['X-Forwarded-For'] = address
      for name, value in pairs(scenario == 'BROWSER' and BROWSER or {}) do
        headers[name] = value
      end
      requests[i + 1] = wrk.format(body and 'POST' or 'GET', path:format(client % 50), headers, body)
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
