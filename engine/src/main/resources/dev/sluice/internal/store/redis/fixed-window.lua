-- The twin of FixedWindow.java, Window.java and Period.java.
-- Stored: the end of the window, its count, and for a calendar month the count of the month before. Where the end alone
-- does not tell them, as in another zone, all three are followed by the window's number and its start.
local FORMAT, SIZE = '<I7I6', 13
local MONTHLY_FORMAT, MONTHLY_SIZE = '<I7I6I6', 19
local ALIGNED_FORMAT, ALIGNED_SIZE = '<I7I6I6I4I7', 30
local OWNERS_MONTH, LIFETIME_WINDOW = '<I7I4I7', 65000
local DAY, MAX_ZONE_DIFFERENCE, SINCE_MONDAY = 86400 * 1000000, 26 * 3600 * 1000000, 3
local DAYS_BEFORE = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 }

-- Days from 1970 to the first of a month, which is counted from then too. 477 leap days come before 1970.
local function first_day(month)
  local year, index = 1970 + floor(month / 12), month % 12
  local past = index < 2 and year - 1 or year
  return (year - 1970) * 365 + DAYS_BEFORE[index + 1] + floor(past / 4) - floor(past / 100) + floor(past / 400) - 477
end

-- The first instant of a day. A zone is its offsets in seconds, each with the time at which it ends. UTC has none.
local function midnight(zone, day)
  local at, since = 1, 0
  while at <= #zone do
    local offset, ends
    offset, ends, at = decode('<i4d', zone, at)
    local time = day * DAY - offset * 1000000
    if time < ends then
      return max(time, since)
    end
    since = ends
  end
  return day * DAY
end

local function start_of(quota, number)
  if quota.monthly then
    return midnight(quota.zone, min(first_day(number) + quota.billing_day - 1, first_day(number + 1) - 1))
  elseif quota.billing_day == 0 then
    return number * quota.period
  end
  local days = quota.period / DAY
  return midnight(quota.zone, number * days - (days % 7 == 0 and SINCE_MONDAY or 0))
end

local function window_at(quota, time)
  local number = floor(time / (quota.monthly and 30.436875 * DAY or quota.period))
  while start_of(quota, number) > time do
    number = number - 1
  end
  while start_of(quota, number + 1) <= time do
    number = number + 1
  end
  return number
end

-- The number and the start of the window that an end alone stands for.
local function ending_at(quota, ends)
  local utc = { monthly = quota.monthly, period = quota.period, billing_day = min(quota.billing_day, 1), zone = '' }
  local number = window_at(utc, ends) - 1
  return number, quota.monthly and start_of(utc, number) or ends - quota.period
end

-- A window's number, or nil if its end alone tells that and its start.
local function unless_usual(quota, number, starts, ends)
  local usual_number, usual_start = ending_at(quota, ends)
  return (number ~= usual_number or starts ~= usual_start) and number or nil
end

local function window_of(state)
  if state.number then
    return state.number, state.starts
  end
  return ending_at(state.quota, state.ends)
end

-- The latest month that a counter's owner has used, as its end, number and start. It is in the counter's hash slot.
local function owners_month(key)
  local name = (key:match('^.*}') or key) .. 'month'
  local content = pages[name] and pages[name].content or call('MGET', name)[1]
  if content then
    return name, decode(OWNERS_MONTH, content)
  end
  return name
end

local function join_the_owners_month(state)
  local own, _, ends, number, starts = state.ends and window_of(state), owners_month(state.opened_under)
  if ends and (not own or number > own) then
    state.used, state.last_month = 0, own == number - 1 and state.used or 0
    state.ends, state.number, state.starts = ends, unless_usual(state.quota, number, starts, ends), starts
  end
end

local function open_next(state)
  local quota = state.quota
  if quota.billing_day == 0 then
    state.ends, state.used = now - now % quota.period + quota.period, 0
    return
  end
  local number, before = window_at(quota, now), state.ends and window_of(state)
  local follows = before and number <= before + 1
  number = follows and before + 1 or number
  local starts, ends = follows and state.ends or start_of(quota, number), start_of(quota, number + 1)
  state.number = unless_usual(quota, number, starts, ends)
  state.starts, state.ends, state.used, state.last_month = starts, ends, 0, follows and quota.monthly and state.used or 0
end

local function note_the_month(state)
  local number, starts = window_of(state)
  local name, _, latest = owners_month(state.opened_under)
  if not latest or latest < number then
    local lifetime = start_of(state.quota, number + 2) - now
    pages[name] = { content = encode(OWNERS_MONTH, state.ends, number, starts), lifetime = lifetime }
  end
  state.opened_under = nil
end

return {
  load = function(state, stored, at, key)
    local size = #stored - at + 1
    if size == SIZE then
      state.ends, state.used = decode(FORMAT, stored, at)
    elseif size == MONTHLY_SIZE then
      state.ends, state.used, state.last_month = decode(MONTHLY_FORMAT, stored, at)
    elseif size == ALIGNED_SIZE then
      state.ends, state.used, state.last_month, state.number, state.starts = decode(ALIGNED_FORMAT, stored, at)
    end
    state.opened_under = state.quota.monthly and (not state.ends or state.ends <= now) and key
    if state.opened_under then
      join_the_owners_month(state)
    end
    if not state.ends or state.ends <= now then
      open_next(state)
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
    local number, starts = window_of(state)
    if charged_at >= starts then
      state.used = max(0, state.used - (charged_at < state.ends and amount or 0))
    elseif state.quota.monthly and window_at(state.quota, charged_at) >= number - 1 then
      state.last_month = max(0, state.last_month - amount)
    end
  end,

  -- How long a counter that has changed is kept beyond its reset. If it has opened a month, its owner's is brought up to it.
  keep_for = function(state)
    if state.opened_under then
      note_the_month(state)
    end
    if state.used == 0 then
      return state.last_month > 0 and state.ends - now or 0
    end
    local quota = state.quota
    -- The calendar is dear, and a call's counters under one quota are nearly always in the same month.
    if quota.monthly and (quota.month_end ~= state.ends or quota.month ~= state.number) then
      quota.month_end, quota.month, quota.next_month_end = state.ends, state.number, start_of(quota, window_of(state) + 2)
    end
    return (quota.next_month_end or state.ends + MAX_ZONE_DIFFERENCE) - now
  end,

  -- The number of a counter's period on a bill; 0 if it is on none.
  month_of = function(state)
    return state.quota.monthly and window_of(state) or state.quota.period > FOR_EVER and LIFETIME_WINDOW or 0
  end,

  window_of = window_of,
  window_at = window_at,
  start_of = start_of,

  -- Takes over the window of a counter that is cleared.
  keep_window = function(state, before)
    state.ends, state.number, state.starts, state.last_month = before.ends, before.number, before.starts, before.last_month
    state.opened_under = before.opened_under
  end,

  save = function(state)
    local format = state.number and ALIGNED_FORMAT or state.quota.monthly and MONTHLY_FORMAT or FORMAT
    return encode(format, state.ends, state.used, state.last_month, state.number, state.starts)
  end,
}
