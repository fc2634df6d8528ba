-- The twin of TokenBucket.java.
-- Stored: time, missing (which is what is used), progress, count.
local FORMAT, SIZE = '<I7I6I6I5', 24
local LONGEST_WAIT = 36500 * 86400 * 1000000

local function refill(state, tokens)
  if tokens < state.used then
    state.used = state.used - tokens
  else
    state.used, state.progress, state.count = 0, 0, state.quota.count
  end
end

return {
  load = function(state, stored, at)
    local quota = state.quota
    if #stored - at + 1 ~= SIZE then
      state.time, state.progress, state.count = now, 0, quota.count
      return
    end
    local time, missing, progress, count = decode(FORMAT, stored, at)
    local latest, period = now > time and now or time, quota.period
    local tokens, rest = divide(count, latest - time, period)
    state.time, state.used, state.progress = latest, missing, (progress + rest) % period
    state.count = count > quota.count and count or quota.count
    refill(state, progress + rest >= period and tokens + 1 or tokens)
  end,

  time_to_free = function(state, tokens)
    local count = state.count
    local whole, rest = divide(state.quota.period, tokens, count)
    local wait = whole + ceil((rest - state.progress) / count) + (state.time - now)
    return wait < LONGEST_WAIT and wait or LONGEST_WAIT
  end,

  plus = function(state, cost)
    state.used = state.used + cost
    if state.used <= state.quota.capacity then
      state.count = state.quota.count
    end
  end,

  minus = function(state, amount, charged_at)
    local since = divide(state.count, max(0, state.time - charged_at), state.quota.period)
    refill(state, max(0, min(amount, state.quota.capacity - since)))
  end,

  save = function(state)
    return encode(FORMAT, state.time, state.used, state.progress, state.count)
  end,
}
