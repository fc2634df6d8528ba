-- Runs a batch of operations in order, as far as a few milliseconds go. Batch.java describes KEYS, ARGV and the reply.

local input = table.remove(ARGV)
local keys = KEYS[1] and KEYS or ARGV
local ADJUST, AMEND = -1, -3
local MAX_WORK = 10000
local MAX_ARGUMENTS = 1000 -- unpack fails on several thousand
local TTL_MARGIN_MS = 1000 -- a key must outlive its state, never the other way round

-- Keys that are not declared may be in several slots, so each is read by itself. A slot that is moving fails here, before any write.
local stored = KEYS[1] and call('MGET', unpack(keys, 1, min(#keys, MAX_ARGUMENTS))) or {}
for key = #stored + 1, #keys do
  local found = redis.pcall('MGET', keys[key])
  if found.err then
    return redis.error_reply('TRYAGAIN ' .. found.err)
  end
  stored[key] = found[1]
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
  instances[name] = instances[name] or algorithm_named(name)
  quotas[i] = {
    algorithm = instances[name], count = count, period = period, capacity = capacity, slot = slot, block = block,
    monthly = monthly == 1, soft = mode == 1, shadow = mode == 2, billing_day = billing_day, zone = zone,
  }
end

-- A state has a lifetime once it has changed. A ledger's key has one, and so has a key that changed under an earlier quota.
local states, lifetimes = { nil, nil, nil, nil }, {}
local reply, reported, exceeded = { encode('<d', now), nil, nil, nil }, 0, ''

local function state_of(key, quota)
  local state = states[key]
  if state and state.quota == quota then
    return state
  elseif state and state.lifetime then
    stored[key], lifetimes[key] = save(state), state.lifetime
  end
  state = load(keys[key], stored[key] or '', quota)
  states[key] = state
  return state
end

-- The ledgers of the counters that are to be written.
local ledgers, rules = {}, nil

-- A counter's ledger, or false if it has none. This comes before any change to the counter.
local function ledger_of(key, state)
  if key == 0 then
    return false
  end
  rules = rules or ledger_rules()
  local ledger = ledgers[key] or rules.load(stored[key], state)
  ledger.key = key
  return ledger
end

local function report(state, held, ledger, is_changed, wait, delay)
  local remaining, reset, more = read(state)
  if is_changed then
    state.lifetime = state.quota.billing_day > 0 and max(reset, state.quota.algorithm.keep_for(state)) or reset
  end
  if wait > 0 then
    exceeded = exceeded .. encode('<d', reported)
  end
  local reading = encode('<ddddd', remaining, reset, more, wait, delay)
  if held then
    reading = reading .. encode('<d', held.used)
  end
  if ledger then
    reading = reading .. rules.totals(ledger, state)
    ledgers[ledger.key] = is_changed and ledger or ledgers[ledger.key]
  end
  reported = reported + 1
  reply[reported + 1] = reading
end

-- What the first pass over a request's charges leaves for the second. A table that starts empty would grow three times.
local charged, costs, waits, extras = { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 0 }

repeat
  local charges, admitted = 0, true
  charges, at = decode('<i4', input, at)

  for i = 1, charges do
    local key, index, reserves_key, ledger_key, cost, needed, is_reserve, after = decode('<HHHHddB', input, at)
    local quota, wait = quotas[index], 0
    local state, held = state_of(key, quota), reserves_key > 0 and state_of(reserves_key, quotas[reserves_quota])
    if held then
      wait, cost = wait_beside(state, held, needed), min(cost, MAX_USED - (is_reserve == 1 and held or state).used)
    elseif state.block_end > now or state.used + (cost > needed and cost or needed) > quota.capacity then
      wait, cost = wait_for(state, needed), min(cost, MAX_USED - state.used)
    end
    admitted = admitted and (wait == 0 or quota.shadow)
    charged[i], costs[i], waits[i], at = state, cost, wait, after
    extras[i] = (held or ledger_key > 0) and { held = held, is_reserve = is_reserve == 1, ledger = ledger_of(ledger_key, state) }
  end

  for i = 1, charges do
    local state, wait, delay, held, ledger = charged[i], waits[i], 0, extras[i] and extras[i].held, extras[i] and extras[i].ledger
    if wait > 0 then
      if state.block_end == 0 and state.quota.block > 0 then
        state.block_end = now + state.quota.block
      end
    elseif wait < 0 then
      wait = -wait
    elseif admitted and held and extras[i].is_reserve then
      admit(state, 0)
      admit(held, costs[i])
      held.lifetime = select(2, read(held))
    elseif admitted then
      delay = admit(state, costs[i])
    end
    -- A counter that refuses is written too: the wait it names must hold under today's numbers.
    report(state, held, ledger, admitted or wait > 0, wait, delay)
  end

  if charges < 0 then
    local key, index, reserves_key, ledger_key, after = decode('<HHHH', input, at)
    local found = state_of(key, quotas[index])
    local held, ledger = reserves_key > 0 and state_of(reserves_key, quotas[reserves_quota]), ledger_of(ledger_key, found)
    local state, cost, clears = found, 0, 0
    if charges == ADJUST then
      local charged_at, refund, extra
      charged_at, refund, extra, at = decode('<ddd', input, after)
      if ledger and refund ~= 0 then
        rules.correct(ledger, state, charged_at, refund)
        refund = 0
      end
      adjust(state, charged_at, refund, extra)
      report(state, false, ledger, true, 0, 0)
    else
      if charges == AMEND then
        ledger, at = rules.amend(ledger, state, input, after)
      else
        cost, clears, at = decode('<dd', input, after)
      end
      if clears == 1 then
        state = load(keys[key], '', found.quota)
        states[key] = state
        if state.quota.algorithm.keep_window then
          state.quota.algorithm.keep_window(state, found)
        end
        if ledger then
          ledger.returned, ledger.is_changed = ledger.returned + found.used, true
        end
      end
      local wait = held and math.abs(wait_beside(state, held, cost)) or wait_for(state, cost)
      report(state, held, ledger, charges == AMEND or clears == 1, wait, 0)
      local month, bytes = found.last_month and found.quota.algorithm.month_of(found), ledger and rules.save(ledger)
      reply[reported + 1] = reply[reported + 1] .. encode('<ddd', found.used, found.last_month or 0, month or 0)
        .. (bytes and encode('<I4', #bytes) .. bytes or '')
    end
  end
until at > #input or work > MAX_WORK

local function write(key, content, kept_for)
  if kept_for > FOR_EVER then
    call('SET', key, content)
  else
    call('SET', key, content, 'PX', format('%d', kept_for / 1000 + TTL_MARGIN_MS))
  end
end

-- Nothing is written before everything is decided, since an error would roll nothing back. Pages are not declared,
-- so they are read first: a cluster refuses a new key while its slot is migrating.
for key = 1, #keys do
  local state = states[key]
  if state and state.lifetime then
    stored[key] = save(state)
  end
end
if rules then
  for key, ledger in pairs(ledgers) do
    if ledger.is_changed then
      stored[key], lifetimes[key] = rules.save(ledger), ledger.lifetime
    end
  end
end
if next(pages) then
  for key in pairs(pages) do
    call('MGET', key)
  end
  for key, page in pairs(pages) do
    write(key, page.content, page.lifetime)
  end
end
for key = 1, #keys do
  local lifetime = states[key] and states[key].lifetime or lifetimes[key]
  if lifetime then
    write(keys[key], stored[key], lifetime)
  end
end
if number > 0 then
  call('SET', keys[#keys], encode('<ddd', number, now, reported) .. exceeded, 'PX', RECEIPT_LIFETIME_MS)
end

return table.concat(reply)
