-- The twin of TokenBucket.java.
-- Stored: time, missing, progress, count.
local FORMAT, SIZE = '<I7I6I6I5', 24
local LONGEST_WAIT = 36500 * 86400 * 1000000

local function refill(state, tokens)
  if tokens < state.missing then
    state.missing = state.missing - tokens
  else
    state.missing, state.progress, state.count = 0, 0, state.quota.count
  end
end

return {
  load = function(state, stored, at)
    if #stored - at + 1 ~= SIZE then
      state.time, state.missing, state.progress, state.count = now, 0, 0, state.quota.count
      return
    end
    local period = state.quota.period
    local time, missing, progress, count = decode(FORMAT, stored, at)
    state.time, state.missing, state.count = max(now, time), missing, max(count, state.quota.count)
    local tokens, rest = divide(count, state.time - time, period)
    state.progress = (progress + rest) % period
    refill(state, progress + rest >= period and tokens + 1 or tokens)
  end,

  used = function(state)
    return state.missing
  end,

  time_to_free = function(state, tokens)
    local count = state.count
    local whole, rest = divide(state.quota.period, tokens, count)
    return min(whole + ceil((rest - state.progress) / count) + (state.time - now), LONGEST_WAIT)
  end,

  plus = function(state, cost)
    state.missing = state.missing + cost
    if state.missing <= state.quota.capacity then
      state.count = state.quota.count
    end
  end,

  minus = function(state, amount, charged_at)
    local since = divide(state.count, max(0, state.time - charged_at), state.quota.period)
    refill(state, max(0, min(amount, state.quota.capacity - since)))
  end,

  save = function(state)
    return encode(FORMAT, state.time, state.missing, state.progress, state.count)
  end,
}
