-- The twin of Ledger.java, which describes what is stored. A ledger's notes are for Java alone.
local HEAD, ENTRY, ENTRY_SIZE = '<ddHHHddBc0', '<HHd', 12
local DAY, DAYS_KEPT = 86400 * 1000000, 100

-- The number of a time's day in a quota's zone, and its end.
local function day_at(quota, time)
  local days = { period = DAY, billing_day = 1, zone = quota.zone }
  local day = quota.algorithm.window_at(days, time)
  return day, quota.algorithm.start_of(days, day + 1)
end

local function add(ledger, day, month, amount)
  if amount == 0 then
    return
  end
  local entries = ledger.entries
  if #entries > 0 then
    local last_day, last_month, sum = decode(ENTRY, entries, #entries - ENTRY_SIZE + 1)
    if last_day == day and last_month == month then
      entries, amount = entries:sub(1, -ENTRY_SIZE - 1), amount + sum
    end
  end
  ledger.entries, ledger.is_changed = entries .. encode(ENTRY, day, month, amount), true
end

-- Enters what the ledger's day has used, and moves on to today.
local function next_day(ledger, state)
  local month, day, day_end = state.quota.algorithm.month_of(state), day_at(state.quota, now)
  local rest = ledger.returned + (ledger.month == month and state.used or state.last_month)
  local entries, first_kept, older = ledger.entries, #ledger.entries + 1, 0
  for at = #entries - ENTRY_SIZE + 1, 1, -ENTRY_SIZE do
    local of_day, of_month, amount = decode(ENTRY, entries, at)
    rest, older = rest - (of_month == ledger.month and amount or 0), older + (of_month == month and amount or 0)
    if of_day >= day - DAYS_KEPT then
      first_kept, older = at, 0
    end
  end
  work = work + #entries / ENTRY_SIZE
  ledger.entries = (older ~= 0 and encode(ENTRY, 0, month, older) or '') .. entries:sub(first_kept)
  if ledger.month >= month - 1 then
    add(ledger, ledger.day, ledger.month, rest)
  end
  if ledger.month ~= month then
    ledger.returned, ledger.returned_before = 0, ledger.month == month - 1 and ledger.returned or 0
  end
  ledger.day_end, ledger.day, ledger.month, ledger.is_changed = min(day_end, state.ends), day, month, true
end

local function load_ledger(stored, state)
  if not stored then
    stored = encode(HEAD, state.used + state.last_month > 0 and 0 or now, 0, 0, 0, 0, 0, 0, 0, '')
  end
  local since, day_end, day, month, closed, returned, returned_before, notes, at = decode(HEAD, stored)
  local ledger = {
    since = since, day_end = day_end, day = day, month = month, closed = closed, returned = returned,
    returned_before = returned_before, notes = notes, entries = stored:sub(at), is_changed = false, lifetime = max(state.quota.period, (DAYS_KEPT + 1) * DAY),
  }
  if now >= day_end then
    next_day(ledger, state)
  end
  return ledger
end

local function save_ledger(ledger)
  return encode(HEAD, ledger.since, ledger.day_end, ledger.day, ledger.month, ledger.closed, ledger.returned,
    ledger.returned_before, #ledger.notes, ledger.notes) .. ledger.entries
end

return {
  load = load_ledger,
  save = save_ledger,

  -- Reads an amendment, and makes it if the ledger is the expected one. It gives the ledger, and where the input goes on.
  amend = function(ledger, state, input, at)
    local added, added_before, expected, replacement, after = decode('<ddI4c0I4c0', input, at)
    if save_ledger(ledger) ~= expected then
      return ledger, after
    end
    state.used = max(0, min(state.used + added, MAX_USED))
    state.last_month = max(0, min(state.last_month + added_before, MAX_USED))
    local amended = load_ledger(replacement, state)
    amended.key, amended.is_changed = ledger.key, true
    return amended, after
  end,

  totals = function(ledger, state)
    return encode('<ddddddBc0', ledger.month, ledger.since, state.used, ledger.returned, state.last_month,
      ledger.returned_before, #ledger.notes, ledger.notes)
  end,

  -- Corrects usage of an earlier time, and enters that on its day. For a closed month it goes to the present one.
  correct = function(ledger, state, charged_at, refund)
    local _, starts = state.quota.algorithm.window_of(state)
    local used, last_month = state.used, state.last_month
    charged_at = charged_at < starts and ledger.closed >= ledger.month - 1 and now or charged_at
    adjust(state, charged_at, refund, 0)
    -- What a reset has taken off the count is refunded from what it gave back.
    local change, day = state.used - used, day_at(state.quota, min(charged_at, now))
    local returned = refund > 0 and charged_at >= starts and charged_at <= now and min(refund + change, ledger.returned) or 0
    ledger.returned, ledger.is_changed = ledger.returned - returned, ledger.is_changed or returned > 0
    add(ledger, day, ledger.month - 1, state.last_month - last_month)
    add(ledger, day, ledger.month, day < ledger.day and change - returned or 0)
  end,
}
