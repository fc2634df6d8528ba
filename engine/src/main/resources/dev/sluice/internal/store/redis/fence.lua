-- Gives the receipt under KEYS[1] if it is of the call with the number ARGV[1]. Otherwise it makes the receipt empty,
-- which keeps that call from running if it is still on its way.
local receipt = redis.call('MGET', KEYS[1])[1]
if receipt and #receipt >= 8 and struct.unpack('<d', receipt) == tonumber(ARGV[1]) then
  return receipt
end
redis.call('SET', KEYS[1], '', 'PX', RECEIPT_LIFETIME_MS)
return ''
