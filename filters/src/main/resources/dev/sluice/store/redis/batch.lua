-- Runs a batch of operations in order. KEYS are the counters; Batch.java describes ARGV[1] and the reply.

local input = ARGV[1]
local MOST_ARGUMENTS = 1000 -- unpack fails on several thousand
local TTL_MARGIN_MS = 1000 -- a key must outlive its state, never the other way round

local stored = {}
for first = 1, #KEYS, MOST_ARGUMENTS do
  local values = redis.call('MGET', unpack(KEYS, first, min(#KEYS, first + MOST_ARGUMENTS - 1)))
  for i = 1, #values do
    stored[first + i - 1] = values[i] or ''
  end
end

local quotas, instances = {}, {}
local quota_count, at = decode('<I4', input)
for i = 1, quota_count do
  local name, count, period, capacity, slot, block, monthly, shadow
  name, count, period, capacity, slot, block, monthly, shadow, at = decode('<sdddddBB', input, at)
  instances[name] = instances[name] or algorithms[name]()
  quotas[i] = {
    algorithm = instances[name], count = count, period = period, capacity = capacity, slot = slot, block = block,
    monthly = monthly == 1, shadow = shadow == 1,
  }
end

-- `changed` holds the states that are still to be packed, `lifetimes` the keys that are to be written.
local states, changed, lifetimes = {}, {}, {}
local reply = { encode('<d', now) }

local function flush(key)
  if changed[key] then
    stored[key], changed[key] = save(changed[key]), nil
  end
end

local function state_of(key, quota)
  local state = states[key]
  if not state or state.quota ~= quota then
    flush(key)
    state = load(stored[key], quota)
    states[key] = state
  end
  return state
end

local function report(key, is_changed, wait, delay)
  local remaining, reset = read(states[key])
  if is_changed then
    changed[key], lifetimes[key] = states[key], reset
  end
  reply[#reply + 1] = encode('<dddd', remaining, reset, wait, delay)
end

local keys, costs, waits = {}, {}, {}

local function take(charges)
  local admitted = true
  for i = 1, charges do
    local quota
    keys[i], quota, costs[i], at = decode('<I4I4d', input, at)
    waits[i] = wait_for(state_of(keys[i], quotas[quota]), costs[i])
    admitted = admitted and (waits[i] == 0 or quotas[quota].shadow)
  end
  for i = 1, charges do
    local state, delay, _ = states[keys[i]], 0, nil
    if waits[i] > 0 then
      refuse(state)
    elseif admitted then
      if state.algorithm.queues then
        _, delay = read(state)
      end
      admit(state, costs[i])
    end
    -- A counter that refuses is written too: the wait it names must hold under today's numbers.
    report(keys[i], admitted or waits[i] > 0, waits[i], delay)
  end
end

while at <= #input do
  local charges
  charges, at = decode('<i4', input, at)
  if charges >= 0 then
    take(charges)
  else
    local key, quota, charged_at, refund, extra
    key, quota, charged_at, refund, extra, at = decode('<I4I4ddd', input, at)
    adjust(state_of(key, quotas[quota]), charged_at, refund, extra)
    report(key, true, 0, 0)
  end
end

-- Nothing is written before everything is decided, since an error would roll nothing back.
for key, lifetime in pairs(lifetimes) do
  flush(key)
  redis.call('SET', KEYS[key], stored[key], 'PX', string.format('%d', ceil(lifetime / 1000) + TTL_MARGIN_MS))
end

return table.concat(reply)
