-- The twin of CounterState.java: what is common to all algorithms. A state holds a quota, the end of its block
-- (0 for none), what is used now, and its algorithm's own fields.
-- Stored: a byte 0, or a byte 1 and the end of the block; then the algorithm's bytes.
local MAX_USED = 200000000000000

local function forget_idle_block(state)
  if state.quota.block == 0 or (state.block_end <= now and state.used == 0) then
    state.block_end = 0
  end
end

local function load(key, stored, quota)
  local blocked, block_end, at = byte(stored), 0, 2
  if blocked == 1 and #stored > 8 then
    block_end, at = decode('<I7', stored, 2)
  elseif blocked ~= 0 then
    stored = ''
  end
  -- Five fields make Lua allot eight, so the table need not grow when the algorithm adds its own.
  local state = { quota = quota, block_end = block_end, used = 0, lifetime = nil, room = nil }
  quota.algorithm.load(state, stored, at, key)
  if block_end > 0 then
    forget_idle_block(state)
  end
  return state
end

local function save(state)
  return (state.block_end > 0 and encode('<BI7', 1, state.block_end) or '\0') .. state.quota.algorithm.save(state)
end

local function wait_for(state, cost)
  local quota, block_end = state.quota, state.block_end
  local excess = quota.soft and 0 or state.used + cost - quota.capacity
  if excess <= 0 then
    return block_end > now and block_end - now or 0
  end
  local wait = quota.algorithm.fixed_wait or quota.algorithm.time_to_free(state, excess)
  return max(wait, wait > 0 and block_end == 0 and quota.block or block_end - now)
end

-- The wait beside what running requests have reserved. It is negative if only they are in the way, which starts no block.
local function wait_beside(state, held, cost)
  local wait, quota = wait_for(state, cost), state.quota
  if wait == 0 and not quota.soft and state.used + held.used + cost > quota.capacity then
    return -held.quota.algorithm.fixed_wait
  end
  return wait
end

-- Takes a cost, and returns how long the request has to wait for its turn.
local function admit(state, cost)
  local algorithm, used = state.quota.algorithm, state.used
  local delay = algorithm.queues and used > 0 and algorithm.time_to_free(state, used) or 0
  if cost > 0 then
    algorithm.plus(state, cost)
  end
  state.block_end = 0
  return delay
end

local function adjust(state, charged_at, refund, extra)
  if refund < 0 then
    refund, charged_at = max(refund, state.used - MAX_USED), min(charged_at, now)
  end
  state.quota.algorithm.minus(state, refund, charged_at)
  local bounded = min(extra, MAX_USED - state.used)
  if bounded > 0 then
    state.quota.algorithm.plus(state, bounded)
  end
  forget_idle_block(state)
end

-- What remains, which is negative in debt, how long until all of the quota is back, and how long until more remains.
local function read(state)
  local used, quota, blocked_for = state.used, state.quota, state.block_end - now
  local debt, reset, more = used - quota.capacity, 0, 0
  if used > 0 then
    local time_to_free, next = quota.algorithm.time_to_free, debt > 0 and debt + 1 or 1
    reset = time_to_free(state, used)
    more = next < used and time_to_free(state, next) or reset
  end
  if blocked_for > 0 then
    return 0, max(reset, blocked_for), debt < 0 and blocked_for or max(more, blocked_for)
  end
  return -debt, reset, more
end
