-- The twin of FixedWindow.java.
-- Stored: the end of the window, its count, and for a calendar month the count of the month before.
local FORMAT, SIZE = '<I7I6', 13
local MONTHLY_FORMAT, MONTHLY_SIZE = '<I7I6I6', 19
local DAY = 86400 * 1000000
local MONTH_LENGTHS = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }

-- Days from 1970 to the first of January of a year; 477 leap days come before 1970.
local function new_year(year)
  local before = year - 1
  return (year - 1970) * 365 + floor(before / 4) - floor(before / 100) + floor(before / 400) - 477
end

local function month_end(time)
  local today = floor(time / DAY)
  local year = 1970 + floor(today / 366)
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

local function window_end(quota, time)
  return quota.monthly and month_end(time) or time - time % quota.period + quota.period
end

return {
  load = function(state, stored, at)
    local quota = state.quota
    if #stored - at + 1 == MONTHLY_SIZE then
      state.ends, state.used, state.last_month = decode(MONTHLY_FORMAT, stored, at)
    elseif #stored - at + 1 == SIZE then
      state.ends, state.used = decode(FORMAT, stored, at)
    end
    if not state.ends or state.ends <= now then
      local ends = window_end(quota, now)
      local is_next_month = quota.monthly and state.ends and month_end(state.ends) == ends
      state.ends, state.used, state.last_month = ends, 0, is_next_month and state.used or 0
    end
    state.last_month = state.last_month or 0
  end,

  time_to_free = function(state)
    return state.ends - now
  end,

  plus = function(state, cost)
    state.used = state.used + cost
  end,

  minus = function(state, amount, charged_at)
    local end_of_charge = window_end(state.quota, charged_at)
    if end_of_charge == state.ends then
      state.used = max(0, state.used - amount)
    elseif state.quota.monthly and month_end(end_of_charge) == state.ends then
      state.last_month = max(0, state.last_month - amount)
    end
  end,

  keep_for = function(state)
    return state.used > 0 and month_end(state.ends) - now or state.last_month > 0 and state.ends - now or 0
  end,

  save = function(state)
    return encode(state.quota.monthly and MONTHLY_FORMAT or FORMAT, state.ends, state.used, state.last_month)
  end,
}
