-- The script is this file, each algorithm's file as a branch of the function `algorithm_named`, counter-state.lua, ledger.lua as
-- the function `ledger_rules`, and batch.lua. Redis makes every function anew on each call, so there are few outside those two.
-- Times are microseconds. Numbers are doubles, exact below 2^53, and cross the wire in binary: as text they
-- would keep only 14 digits. What every charge runs spells out its comparisons, as max and min are calls into C.

local call, decode, encode, byte, format = redis.call, struct.unpack, struct.pack, string.byte, string.format
local max, min, floor = math.max, math.min, math.floor

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

-- Only prepaid credit has a longer period than this century, and its keys never expire.
local FOR_EVER = 36501 * 86400 * 1000000

-- The keys beside the counters that are to be written, each with its content and lifetime; and the work done so far,
-- in steps of about the time it takes to read one slot of a window.
local pages, work = {}, 0

-- The exact quotient and remainder of a * b / divisor, for a and divisor below 2^48. A product too large
-- for a double is worked out by long multiplication, four bits of b at a time.
local function divide(a, b, divisor)
  local product, quotient = a * b, 0
  if product >= 2 ^ 52 then
    local digit = b % 16
    local high, carry = divide(a, (b - digit) / 16, divisor)
    product, quotient = carry * 16 + a * digit, high * 16
  end
  local remainder = product % divisor
  return quotient + (product - remainder) / divisor, remainder
end
