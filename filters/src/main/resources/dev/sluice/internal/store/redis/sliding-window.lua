-- The twin of SlidingWindow.java.
-- Stored: the length of a slot and the total, then each slot's start and amount. The slots stay packed in
-- one string, so that a long log costs a copy rather than a loop.
local HEAD, HEAD_SIZE = '<I6I6', 12
local SLOT, SLOT_SIZE = '<I7I6', 13

local function size(state)
  return #state.slots / SLOT_SIZE
end

local function slot(state, index)
  local start, amount = decode(SLOT, state.slots, (index - 1) * SLOT_SIZE + 1)
  return start, amount
end

-- Sets a slot, adds one after the last, or removes one whose amount is 0.
local function put(state, index, start, amount)
  local packed = amount > 0 and encode(SLOT, start, amount) or ''
  state.slots = state.slots:sub(1, (index - 1) * SLOT_SIZE) .. packed .. state.slots:sub(index * SLOT_SIZE + 1)
end

local function slot_of(state, time)
  return time - time % max(1, state.quota.slot)
end

-- Of the oldest slot, only the share that is still inside the window is used.
local function set_total(state, total)
  state.total, state.used = total, total
  if total > 0 then
    local start, amount = slot(state, 1)
    local outside = now - state.quota.period - start
    state.used = outside <= 0 and total or total - divide(amount, outside, state.quota.slot)
  end
end

return {
  load = function(state, stored, at)
    local length = #stored - at + 1
    if length < HEAD_SIZE or (length - HEAD_SIZE) % SLOT_SIZE ~= 0 then
      state.total, state.slots = 0, ''
      return
    end
    local slot_length, total
    slot_length, total, at = decode(HEAD, stored, at)
    local lifetime = state.quota.period + min(slot_length, state.quota.slot)
    while at <= #stored do
      local start, amount, next_slot = decode(SLOT, stored, at)
      if start + lifetime > now then
        break
      end
      total, at = total - amount, next_slot
    end
    state.slots = stored:sub(at)
    set_total(state, total)
  end,

  time_to_free = function(state, freed)
    local needed, earlier_end = freed + state.total - state.used, 0
    local index = needed == state.total and size(state) or 1
    local start, amount = slot(state, index)
    if needed == state.total then
      needed = amount
    end
    while needed > amount do
      earlier_end, needed, index = start + state.quota.slot, needed - amount, index + 1
      start, amount = slot(state, index)
    end
    local share, rest = divide(needed, state.quota.slot, amount)
    return max(start + share + (rest > 0 and 1 or 0), earlier_end) + state.quota.period - now
  end,

  plus = function(state, cost)
    local last, start = size(state), slot_of(state, now)
    local last_start, last_amount = -1, 0
    if last > 0 then
      last_start, last_amount = slot(state, last)
    end
    if last_start >= start then
      put(state, last, last_start, last_amount + cost)
    else
      put(state, last + 1, start, cost)
    end
    set_total(state, state.total + cost)
  end,

  minus = function(state, refund, charged_at)
    local wanted, low, high = slot_of(state, charged_at), 1, size(state)
    while low <= high do
      local middle = floor((low + high) / 2)
      local start, amount = slot(state, middle)
      if start == wanted then
        put(state, middle, start, amount - refund)
        set_total(state, state.total - min(refund, amount))
        return
      elseif start < wanted then
        low = middle + 1
      else
        high = middle - 1
      end
    end
  end,

  save = function(state)
    return encode(HEAD, state.quota.slot, state.total) .. state.slots
  end,
}
