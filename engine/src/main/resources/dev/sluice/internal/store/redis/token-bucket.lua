-- The twin of TokenBucket.java.
-- Stored: the time of the last write, the tokens used, the progress towards the next, and the tokens that a period adds.
-- Only a count that needs a sixth byte gets one, so that older releases read all others.
local FORMAT, SIZE, WIDE_FORMAT = '<I7I6I6I5', 24, '<I7I6I6I6'
local MAX_WAIT = 36500 * 86400 * 1000000

local function refill(state, tokens)
  if tokens < state.used then
    state.used = state.used - tokens
  else
    state.used, state.progress, state.count = 0, 0, state.quota.count
  end
end

-- Most products are small enough for a double, and need no call to divide.
return {
  load = function(state, stored, at)
    local quota, size = state.quota, #stored - at + 1
    if size ~= SIZE and size ~= SIZE + 1 then
      state.time, state.progress, state.count = now, 0, quota.count
      return
    end
    local time, missing, progress, count = decode(size == SIZE and FORMAT or WIDE_FORMAT, stored, at)
    local latest, period = now > time and now or time, quota.period
    local tokens, rest = 0, count * (latest - time)
    if rest >= period then
      tokens, rest = divide(count, latest - time, period)
    end
    rest = rest + progress
    if rest >= period then
      tokens, rest = tokens + 1, rest % period
    end
    state.time, state.used, state.progress = latest, missing, rest
    state.count = count > quota.count and count or quota.count
    if tokens > 0 or missing == 0 then
      refill(state, tokens)
    end
  end,

  time_to_free = function(state, tokens)
    local count, period = state.count, state.quota.period
    local whole, rest = 0, period * tokens
    if rest >= 2 ^ 52 then
      whole, rest = divide(period, tokens, count)
    end
    local surplus = state.progress - rest
    local wait = whole - (surplus - surplus % count) / count + (state.time - now)
    return wait < MAX_WAIT and wait or MAX_WAIT
  end,

  plus = function(state, cost)
    local used, quota = state.used + cost, state.quota
    state.used = used
    if used <= quota.capacity then
      state.count = quota.count
    end
  end,

  minus = function(state, amount, charged_at)
    local is_ahead = charged_at > state.time
    local between = divide(state.count, is_ahead and charged_at - state.time or state.time - charged_at, state.quota.period)
    refill(state, max(0, min(amount, state.quota.capacity + (is_ahead and between or -between))))
  end,

  save = function(state)
    return encode(state.count < 2 ^ 40 and FORMAT or WIDE_FORMAT, state.time, state.used, state.progress, state.count)
  end,
}
