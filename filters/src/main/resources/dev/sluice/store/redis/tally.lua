-- The twin of Tally.java: what is common to all algorithms. A state holds a quota, the end of its block
-- (0 for none), and its algorithm's own fields.
-- Stored: a byte 0, or a byte 1 and the end of the block; then the algorithm's bytes.
local MOST_USED = 10000000000000

local function forget_idle_block(state)
  if state.quota.block == 0 or (state.block_end <= now and state.algorithm.used(state) == 0) then
    state.block_end = 0
  end
end

local function load(stored, quota)
  -- Five fields make Lua allot eight, so the table need not grow when the algorithm adds its own.
  local state = { quota = quota, algorithm = quota.algorithm, block_end = 0, room = nil, to_grow = nil }
  local blocked, at = stored:byte(1), 2
  if blocked == 1 and #stored > 8 then
    state.block_end, at = decode('<I7', stored, 2)
  elseif blocked ~= 0 then
    stored = ''
  end
  state.algorithm.load(state, stored, at)
  if state.block_end > 0 then
    forget_idle_block(state)
  end
  return state
end

local function save(state)
  return (state.block_end > 0 and encode('<BI7', 1, state.block_end) or '\0') .. state.algorithm.save(state)
end

local function wait_for(state, cost)
  local algorithm = state.algorithm
  local excess = algorithm.used(state) + cost - state.quota.capacity
  local wait = excess <= 0 and 0 or algorithm.fixed_wait or algorithm.time_to_free(state, excess)
  return max(wait, wait > 0 and state.block_end == 0 and state.quota.block or state.block_end - now)
end

local function plus(state, cost)
  cost = min(cost, MOST_USED - state.algorithm.used(state))
  if cost > 0 then
    state.algorithm.plus(state, cost)
  end
end

local function admit(state, cost)
  plus(state, cost)
  state.block_end = 0
end

local function refuse(state)
  if state.block_end == 0 and state.quota.block > 0 then
    state.block_end = now + state.quota.block
  end
end

local function adjust(state, charged_at, refund, extra)
  state.algorithm.minus(state, refund, charged_at)
  plus(state, extra)
  forget_idle_block(state)
end

-- What remains, and how long until all of the quota is back.
local function read(state)
  local used = state.algorithm.used(state)
  local remaining = state.block_end > now and 0 or max(0, state.quota.capacity - used)
  return remaining, max(used == 0 and 0 or state.algorithm.time_to_free(state, used), state.block_end - now)
end
