-- The twin of FixedWindow.java.
-- Stored: the end of the window, and what was used in it.
local FORMAT, SIZE = '<I7I6', 13
local DAY = 86400 * 1000000
local MONTH_LENGTHS = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }

-- Days from 1970 to the first of January of a year; 477 leap days come before 1970.
local function new_year(year)
  local before = year - 1
  return (year - 1970) * 365 + math.floor(before / 4) - math.floor(before / 100) + math.floor(before / 400) - 477
end

local function month_end()
  local today = math.floor(now / DAY)
  local year = 1970 + math.floor(today / 366)
  while new_year(year + 1) <= today do
    year = year + 1
  end
  local day = new_year(year)
  local leap_day = new_year(year + 1) - day - 365
  for month, length in ipairs(MONTH_LENGTHS) do
    day = day + length + (month == 2 and leap_day or 0)
    if day > today then
      return day * DAY
    end
  end
end

return {
  load = function(stored, quota)
    if stored and #stored == SIZE then
      local ends, used = struct.unpack(FORMAT, stored)
      if now < ends then
        return { ends = ends, used = used }
      end
    end
    return { ends = quota.monthly and month_end() or now - now % quota.period + quota.period, used = 0 }
  end,

  wait = function(state, quota, cost)
    return cost <= math.max(0, quota.capacity - state.used) and 0 or state.ends - now
  end,

  take = function(state, _, cost)
    state.used = state.used + cost
  end,

  read = function(state, quota)
    return math.max(0, quota.capacity - state.used), state.used == 0 and 0 or state.ends - now
  end,

  save = function(state)
    return struct.pack(FORMAT, state.ends, state.used)
  end,
}
