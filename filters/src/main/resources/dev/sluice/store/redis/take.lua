-- Decides a batch of requests in order. Each takes all of its charges or none.
-- KEYS are the counters; Batch.java describes ARGV[1] and the reply.

local input = ARGV[1]
local MOST_ARGUMENTS = 1000 -- unpack fails on several thousand
local TTL_MARGIN_MS = 1000 -- a key must outlive its state, never the other way round

local stored = {}
for first = 1, #KEYS, MOST_ARGUMENTS do
  local values = redis.call('MGET', unpack(KEYS, first, math.min(#KEYS, first + MOST_ARGUMENTS - 1)))
  for i = 1, #values do
    stored[first + i - 1] = values[i]
  end
end

local quotas, instances = {}, {}
local quota_count, at = struct.unpack('<I4', input)
for i = 1, quota_count do
  local name, count, period, monthly, capacity
  name, count, period, monthly, capacity, at = struct.unpack('<sddBd', input, at)
  instances[name] = instances[name] or algorithms[name]()
  quotas[i] = { algorithm = instances[name], count = count, period = period, monthly = monthly == 1, capacity = capacity }
end

local states, changed = {}, {}
local reply = { struct.pack('<d', now) }
local keys, rules, costs, waits = {}, {}, {}, {}
while at <= #input do
  local charges
  charges, at = struct.unpack('<I4', input, at)

  local admitted = true
  for i = 1, charges do
    local key, rule, cost
    key, rule, cost, at = struct.unpack('<I4I4d', input, at)
    local quota = quotas[rule]
    states[key] = states[key] or quota.algorithm.load(stored[key], quota)
    keys[i], rules[i], costs[i], waits[i] = key, quota, cost, quota.algorithm.wait(states[key], quota, cost)
    admitted = admitted and waits[i] == 0
  end

  for i = 1, charges do
    local state, quota = states[keys[i]], rules[i]
    if admitted then
      quota.algorithm.take(state, quota, costs[i])
    end
    -- A counter that refuses is written too: the wait it names must hold under today's numbers.
    if admitted or waits[i] > 0 then
      changed[keys[i]] = quota
    end
    local remaining, reset = quota.algorithm.read(state, quota)
    reply[#reply + 1] = struct.pack('<ddd', remaining, reset, waits[i])
  end
end

-- Nothing is written before everything is decided, since an error would roll nothing back.
for key, quota in pairs(changed) do
  local _, reset = quota.algorithm.read(states[key], quota)
  local ttl = string.format('%d', math.ceil(reset / 1000) + TTL_MARGIN_MS)
  redis.call('SET', KEYS[key], quota.algorithm.save(states[key], quota), 'PX', ttl)
end

return table.concat(reply)
