-- The twin of TokenBucket.java.
-- Stored: time, used, progress, and the count that the bucket refills at until it is next written.
local FORMAT, SIZE = '<I7I6I6I5', 24
local LONGEST_WAIT = 36500 * 86400 * 1000000

local function time_to_refill(state, quota, tokens)
  if tokens <= 0 then
    return 0
  end
  local whole, rest = divide(quota.period, tokens, quota.count)
  local refill = whole + math.ceil((rest - state.progress) / quota.count)
  return math.min(refill + (state.time - now), LONGEST_WAIT)
end

return {
  load = function(stored, quota)
    if not stored or #stored ~= SIZE then
      return { time = now, used = 0, progress = 0 }
    end
    local time, used, progress, count = struct.unpack(FORMAT, stored)
    local latest = math.max(now, time)
    local refilled, rest = divide(count, latest - time, quota.period)
    progress = progress + rest
    if progress >= quota.period then
      refilled, progress = refilled + 1, progress - quota.period
    end
    if refilled >= used then
      return { time = latest, used = 0, progress = 0 }
    end
    return { time = latest, used = used - refilled, progress = progress }
  end,

  wait = function(state, quota, cost)
    return time_to_refill(state, quota, state.used + cost - quota.capacity)
  end,

  take = function(state, _, cost)
    state.used = state.used + cost
  end,

  read = function(state, quota)
    return math.max(0, quota.capacity - state.used), time_to_refill(state, quota, state.used)
  end,

  save = function(state, quota)
    return struct.pack(FORMAT, state.time, state.used, state.progress, quota.count)
  end,
}
