-- The twin of SlidingWindow.java.
-- Stored: the length of a slot and the total, then each slot's start and amount. The slots stay packed in one string.
--
-- Lua copies and hashes a string at each change, so a long list is kept short: runs of its slots move to keys of their
-- own, called pages. In the list a page is two slots: its first start with the amount 0, then its last start with its
-- total. A page is read back only when one of its slots matters. If it is lost, the second slot stands for it.
local HEAD, HEAD_SIZE = '<I6I6', 12
local SLOT, SLOT_SIZE = '<I7I6', 13
local MAX_LIST_LENGTH, PAGE_SLOTS, UNPAGED_ENDS = 448, 128, 16

local function size(state)
  return #state.slots / SLOT_SIZE
end

-- What was added to the last slot is kept beside the string, so that the requests of a call do not each copy it.
local function slot(state, index)
  work = work + 1
  local start, amount, after = decode(SLOT, state.slots, (index - 1) * SLOT_SIZE + 1)
  return start, after > #state.slots and amount + state.added or amount
end

local function packed(state)
  if state.added > 0 then
    state.slots, state.added = state.slots:sub(1, -SLOT_SIZE - 1) .. encode(SLOT, slot(state, size(state))), 0
  end
  return state.slots
end

-- Replaces so many slots, from an index on.
local function splice(state, index, count, others)
  local slots = packed(state)
  work = work + size(state) / 16
  state.slots = slots:sub(1, (index - 1) * SLOT_SIZE) .. others .. slots:sub((index + count - 1) * SLOT_SIZE + 1)
end

local function is_page(state, index)
  return index > 0 and index <= size(state) and select(2, slot(state, index)) == 0
end

local function page_key(state, first)
  return format('%s:%d', state.key, first)
end

local function total_of(slots)
  local total = 0
  for at = 1, #slots - SLOT_SIZE + 1, SLOT_SIZE do
    total, work = total + select(2, decode(SLOT, slots, at)), work + 1
  end
  return total
end

local function read_page(state, index)
  local key = page_key(state, slot(state, index))
  local slots = pages[key] and pages[key].content or call('MGET', key)[1]
  if slots and index < size(state) and total_of(slots) == select(2, slot(state, index + 1)) then
    splice(state, index, 2, slots)
  else
    splice(state, index, 1, '')
  end
end

-- The run of slots from an index on that could be one page: its last index, last start and total.
local function run_from(state, index)
  local last, start, total = index, slot(state, index)
  while index > UNPAGED_ENDS and last - index + 1 < PAGE_SLOTS and last < size(state) - UNPAGED_ENDS do
    local next_start, amount = slot(state, last + 1)
    if amount == 0 then
      break
    end
    last, start, total = last + 1, next_start, total + amount
  end
  return last, start, total
end

-- Moves runs of slots to pages. The newest run waits until it fills a page, so that there are few of them.
local function paged(state)
  local slots, parts, index, quota = packed(state), {}, 1, state.quota
  while index <= size(state) do
    local last, start, total = index + 1, 0, 0
    if not is_page(state, index) then
      last, start, total = run_from(state, index)
    end
    local run, length = slots:sub((index - 1) * SLOT_SIZE + 1, last * SLOT_SIZE), last - index + 1
    if length == PAGE_SLOTS or (length > 2 and is_page(state, last + 1)) then
      local first = slot(state, index)
      -- A slot can be made as long as the period.
      pages[page_key(state, first)] = { content = run, lifetime = start + quota.period * (quota.slot > 0 and 2 or 1) - now }
      run = encode(SLOT, first, 0) .. encode(SLOT, start, total)
    end
    parts[#parts + 1], index = run, last + 1
  end
  return table.concat(parts)
end

-- The index of the first slot that starts at a time or later.
local function search(state, time)
  local low, high = 1, size(state) + 1
  while low < high do
    local middle = floor((low + high) / 2)
    if slot(state, middle) < time then
      low = middle + 1
    else
      high = middle
    end
  end
  local page = is_page(state, low - 1) and low - 1 or is_page(state, low) and slot(state, low) == time and low
  if page then
    read_page(state, page)
    return search(state, time)
  end
  return low
end

local function slot_of(state, time)
  return time - time % max(1, state.quota.slot)
end

-- Of the oldest slot, only the share that is still inside the window is used.
local function set_total(state, total)
  state.total, state.used, state.waits = total, total, nil
  if total > 0 and state.quota.slot > 0 then
    local start, amount = slot(state, 1)
    local outside = now - state.quota.period - start
    state.used = outside <= 0 and total or total - divide(amount, outside, state.quota.slot)
  end
end

local function time_to_free(state, needed)
  local index, earlier_end = 1, 0
  local start, amount = slot(state, 1)
  if needed == state.total then
    start, amount = slot(state, size(state))
    needed = amount
  end
  while needed > amount do
    if amount == 0 and needed <= select(2, slot(state, index + 1)) then
      read_page(state, index)
    else
      earlier_end, needed, index = start + state.quota.slot, needed - amount, index + 1
    end
    start, amount = slot(state, index)
  end
  local share, rest = divide(needed, state.quota.slot, amount)
  return max(start + share + (rest > 0 and 1 or 0), earlier_end) + state.quota.period - now, index
end

-- After each of these, neither the first slot nor the last is in a page.
return {
  load = function(state, stored, at, key)
    local length = #stored - at + 1
    state.key, state.added = key, 0
    if length < HEAD_SIZE or (length - HEAD_SIZE) % SLOT_SIZE ~= 0 then
      state.total, state.slots = 0, ''
      return
    end
    local slot_length, total
    slot_length, total, at = decode(HEAD, stored, at)
    state.slots = stored:sub(at)
    work = work + (size(state) > MAX_LIST_LENGTH and size(state) or size(state) / 16)
    local expired, gone = now - state.quota.period - min(slot_length, state.quota.slot), 0
    while gone < size(state) do
      local start, amount = slot(state, gone + 1)
      if amount == 0 and (gone + 1 == size(state) or slot(state, gone + 2) > expired) then
        read_page(state, gone + 1)
      elseif start > expired then
        break
      else
        total, gone = total - amount, gone + 1
      end
    end
    if gone > 0 then
      state.slots = state.slots:sub(gone * SLOT_SIZE + 1)
    end
    set_total(state, total)
  end,

  -- A flood on a counter in debt asks the same question of a long list again and again.
  time_to_free = function(state, freed)
    local known = state.waits and state.waits[freed]
    if known then
      return known
    end
    local wait, index = time_to_free(state, freed + state.total - state.used)
    if index > UNPAGED_ENDS then
      state.waits = state.waits or {}
      state.waits[freed] = wait
    end
    return wait
  end,

  plus = function(state, cost)
    local start = slot_of(state, now)
    if state.total > 0 and slot(state, size(state)) >= start then
      state.added = state.added + cost
    else
      state.slots = packed(state) .. encode(SLOT, start, cost)
    end
    set_total(state, state.total + cost)
  end,

  minus = function(state, refund, charged_at)
    if refund == 0 then
      return
    end
    local start = slot_of(state, charged_at)
    local index, amount = search(state, start), 0
    if index <= size(state) and slot(state, index) == start then
      amount = select(2, slot(state, index))
    elseif refund > 0 or start + state.quota.period + state.quota.slot <= now then
      return
    end
    splice(state, index, amount > 0 and 1 or 0, amount > refund and encode(SLOT, start, amount - refund) or '')
    if is_page(state, size(state) - 1) then
      read_page(state, size(state) - 1)
    end
    if is_page(state, 1) then
      read_page(state, 1)
    end
    set_total(state, state.total - min(refund, amount))
  end,

  save = function(state)
    return encode(HEAD, state.quota.slot, state.total) .. (size(state) > MAX_LIST_LENGTH and paged(state) or packed(state))
  end,
}
