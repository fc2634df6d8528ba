-- Runs a batch of operations in order, as far as a few milliseconds go. Batch.java describes KEYS, ARGV and the reply.

local keys, input = KEYS, ARGV[1]
local MAX_WORK = 10000
local MAX_ARGUMENTS = 1000 -- unpack fails on several thousand
local TTL_MARGIN_MS = 1000 -- a key must outlive its state, never the other way round

local stored = call('MGET', unpack(keys, 1, min(#keys, MAX_ARGUMENTS)))
for key = MAX_ARGUMENTS + 1, #keys do
  stored[key] = call('MGET', keys[key])[1]
end

-- A call with a number has its receipt as the last key. An empty receipt is a fence: the call has been given up.
local number, reserves_quota, quota_count, at = decode('<dHH', input)
if number > 0 and stored[#keys] == '' then
  return redis.error_reply('FENCED this call was given up')
end

local quotas, instances = {}, {}
for i = 1, quota_count do
  local name, count, period, capacity, slot, block, monthly, mode, billing_day, zone
  name, count, period, capacity, slot, block, monthly, mode, billing_day, zone, at = decode('<sdddddBBBHc0', input, at)
  instances[name] = instances[name] or algorithms[name]()
  quotas[i] = {
    algorithm = instances[name], count = count, period = period, capacity = capacity, slot = slot, block = block,
    monthly = monthly == 1, soft = mode == 1, shadow = mode == 2, billing_day = billing_day, zone = zone,
  }
end

-- A state has a lifetime once it has changed, and a key once it is to be written.
local states, lifetimes = {}, {}
local reply, replies, reported, exceeded = { encode('<d', now) }, 1, 0, ''

-- For a key that has no state yet, or one under another quota.
local function reload(key, quota)
  local state = states[key]
  if state and state.lifetime then
    stored[key], lifetimes[key] = save(state), state.lifetime
  end
  state = load(keys[key], stored[key] or '', quota)
  states[key] = state
  return state
end

local function state_of(key, quota)
  local state = states[key]
  return state and state.quota == quota and state or reload(key, quota)
end

local function report(state, is_changed, wait, delay)
  local remaining, reset, more = read(state)
  if is_changed then
    state.lifetime = state.quota.billing_day > 0 and max(reset, state.quota.algorithm.keep_for(state)) or reset
  end
  if wait > 0 then
    exceeded = exceeded .. encode('<d', reported)
  end
  replies, reported = replies + 1, reported + 1
  reply[replies] = encode('<ddddd', remaining, reset, more, wait, delay)
end

local function append(bytes)
  replies = replies + 1
  reply[replies] = bytes
end

local charged, costs, waits, reserves = {}, {}, {}, {}

local function take(charges)
  local admitted, position = true, at
  for i = 1, charges do
    local key, index, reserves_key, cost, needed, after = decode('<HHHdd', input, position)
    local quota, state, wait, held = quotas[index], states[key], 0, false
    if not state or state.quota ~= quota then
      state = reload(key, quota)
    end
    if reserves_key > 0 then
      held = state_of(reserves_key, quotas[reserves_quota])
      wait, cost = wait_beside(state, held, needed), min(cost, MAX_USED - held.used)
    elseif state.block_end > now or state.used + cost > quota.capacity then
      wait, cost = wait_for(state, needed), min(cost, MAX_USED - state.used)
    end
    admitted = admitted and (wait == 0 or quota.shadow)
    charged[i], costs[i], waits[i], reserves[i], position = state, cost, wait, held, after
  end
  at = position
  for i = 1, charges do
    local state, wait, held, delay = charged[i], waits[i], reserves[i], 0
    if wait > 0 then
      refuse(state)
    elseif wait < 0 then
      wait = -wait
    elseif admitted and held then
      admit(state, 0)
      admit(held, costs[i])
      held.lifetime = select(2, read(held))
    elseif admitted then
      delay = admit(state, costs[i])
    end
    -- A counter that refuses is written too: the wait it names must hold under today's numbers.
    report(state, admitted or wait > 0, wait, delay)
    if held then
      append(encode('<d', held.used))
    end
  end
end

local function inspect()
  local key, quota, reserves_key, cost, clears
  key, quota, reserves_key, cost, clears, at = decode('<HHHdd', input, at)
  local found, held = state_of(key, quotas[quota]), reserves_key > 0 and state_of(reserves_key, quotas[reserves_quota])
  local state = clears == 1 and cleared(keys[key], found) or found
  states[key] = state
  report(state, clears == 1, held and math.abs(wait_beside(state, held, cost)) or wait_for(state, cost), 0)
  if held then
    append(encode('<d', held.used))
  end
  local month = found.last_month and found.quota.monthly and found.quota.algorithm.window_of(found)
  append(encode('<ddd', found.used, found.last_month or 0, month or 0))
end

repeat
  local charges
  charges, at = decode('<i4', input, at)
  if charges >= 0 then
    take(charges)
  elseif charges == -2 then
    inspect()
  else
    local key, quota, _, charged_at, refund, extra
    key, quota, _, charged_at, refund, extra, at = decode('<HHHddd', input, at)
    local state = state_of(key, quotas[quota])
    adjust(state, charged_at, refund, extra)
    report(state, true, 0, 0)
  end
until at > #input or work > MAX_WORK

local function write(key, content, kept_for)
  call('SET', key, content, 'PX', format('%d', kept_for / 1000 + TTL_MARGIN_MS))
end

-- Nothing is written before everything is decided, since an error would roll nothing back. Pages go first: no counter
-- refers to them yet, and a cluster refuses them while their slot is migrating.
for key = 1, #keys do
  local state = states[key]
  if state and state.lifetime then
    stored[key], lifetimes[key] = save(state), state.lifetime
  end
end
if next(pages) then
  for key, page in pairs(pages) do
    write(key, page.content, page.lifetime)
  end
end
for key = 1, #keys do
  if lifetimes[key] then
    write(keys[key], stored[key], lifetimes[key])
  end
end
if number > 0 then
  call('SET', keys[#keys], encode('<ddd', number, now, reported) .. exceeded, 'PX', RECEIPT_LIFETIME_MS)
end

return table.concat(reply)
