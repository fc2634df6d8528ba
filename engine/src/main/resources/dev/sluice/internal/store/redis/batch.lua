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

local function append(bytes)
  replies = replies + 1
  reply[replies] = bytes
end

local function report(state, held, ledger, is_changed, wait, delay)
  local remaining, reset, more = read(state)
  if is_changed then
    state.lifetime = state.quota.billing_day > 0 and max(reset, state.quota.algorithm.keep_for(state)) or reset
  end
  if wait > 0 then
    exceeded = exceeded .. encode('<d', reported)
  end
  replies, reported = replies + 1, reported + 1
  reply[replies] = encode('<ddddd', remaining, reset, more, wait, delay)
  if held then
    append(encode('<d', held.used))
  end
  if ledger then
    append(rules.totals(ledger, state))
    ledgers[ledger.key] = is_changed and ledger or ledgers[ledger.key]
  end
end

local charged, costs, waits, reserves, reserving, charged_ledgers = {}, {}, {}, {}, {}, {}

local function take(charges)
  local admitted, position = true, at
  for i = 1, charges do
    local key, index, reserves_key, ledger_key, cost, needed, is_reserve, after = decode('<HHHHddB', input, position)
    local quota, state, wait, held = quotas[index], states[key], 0, false
    if not state or state.quota ~= quota then
      state = reload(key, quota)
    end
    if reserves_key > 0 then
      held = state_of(reserves_key, quotas[reserves_quota])
      wait, cost = wait_beside(state, held, needed), min(cost, MAX_USED - (is_reserve == 1 and held or state).used)
      reserving[i] = is_reserve == 1
    elseif state.block_end > now or state.used + (cost > needed and cost or needed) > quota.capacity then
      wait, cost = wait_for(state, needed), min(cost, MAX_USED - state.used)
    end
    admitted = admitted and (wait == 0 or quota.shadow)
    charged[i], costs[i], waits[i], reserves[i], position = state, cost, wait, held, after
    charged_ledgers[i] = ledger_key > 0 and ledger_of(ledger_key, state)
  end
  at = position
  for i = 1, charges do
    local state, wait, held, delay = charged[i], waits[i], reserves[i], 0
    if wait > 0 then
      refuse(state)
    elseif wait < 0 then
      wait = -wait
    elseif admitted and held and reserving[i] then
      admit(state, 0)
      admit(held, costs[i])
      held.lifetime = select(2, read(held))
    elseif admitted then
      delay = admit(state, costs[i])
    end
    -- A counter that refuses is written too: the wait it names must hold under today's numbers.
    report(state, held, charged_ledgers[i], admitted or wait > 0, wait, delay)
  end
end

-- Reads a counter's indexes, and gives its key, its state, that of its reserves and its ledger.
local function next_counter()
  local key, quota, reserves_key, ledger_key
  key, quota, reserves_key, ledger_key, at = decode('<HHHH', input, at)
  local state = state_of(key, quotas[quota])
  return key, state, reserves_key > 0 and state_of(reserves_key, quotas[reserves_quota]), ledger_of(ledger_key, state)
end

local function report_in_full(state, found, held, ledger, is_changed, cost)
  report(state, held, ledger, is_changed, held and math.abs(wait_beside(state, held, cost)) or wait_for(state, cost), 0)
  local month = found.last_month and found.quota.algorithm.month_of(found)
  append(encode('<ddd', found.used, found.last_month or 0, month or 0))
  if ledger then
    local bytes = rules.save(ledger)
    append(encode('<I4', #bytes) .. bytes)
  end
end

local function inspect()
  local key, found, held, ledger = next_counter()
  local cost, clears
  cost, clears, at = decode('<dd', input, at)
  if clears == 1 then
    states[key] = cleared(keys[key], found)
    if ledger then
      ledger.returned, ledger.is_changed = ledger.returned + found.used, true
    end
  end
  report_in_full(states[key], found, held, ledger, clears == 1, cost)
end

local function amend()
  local _, state, held, ledger = next_counter()
  local added, added_before, expected, replacement
  added, added_before, expected, replacement, at = decode('<ddI4c0I4c0', input, at)
  if rules.save(ledger) == expected then
    state.used = max(0, min(state.used + added, MAX_USED))
    state.last_month = max(0, min(state.last_month + added_before, MAX_USED))
    local key = ledger.key
    ledger = rules.load(replacement, state)
    ledger.key, ledger.is_changed = key, true
  end
  report_in_full(state, state, held, ledger, true, 0)
end

local function adjust_next()
  local _, state, _, ledger = next_counter()
  local charged_at, refund, extra
  charged_at, refund, extra, at = decode('<ddd', input, at)
  if ledger and refund ~= 0 then
    rules.correct(ledger, state, charged_at, refund)
    refund = 0
  end
  adjust(state, charged_at, refund, extra)
  report(state, false, ledger, true, 0, 0)
end

repeat
  local charges
  charges, at = decode('<i4', input, at)
  if charges >= 0 then
    take(charges)
  elseif charges == -1 then
    adjust_next()
  elseif charges == -2 then
    inspect()
  else
    amend()
  end
until at > #input or work > MAX_WORK

local function write(key, content, kept_for)
  if kept_for > FOR_EVER then
    call('SET', key, content)
  else
    call('SET', key, content, 'PX', format('%d', kept_for / 1000 + TTL_MARGIN_MS))
  end
end

-- Nothing is written before everything is decided, since an error would roll nothing back. Pages go first: no counter
-- refers to them yet, and a cluster refuses them while their slot is migrating.
for key = 1, #keys do
  local state = states[key]
  if state and state.lifetime then
    stored[key], lifetimes[key] = save(state), state.lifetime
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
