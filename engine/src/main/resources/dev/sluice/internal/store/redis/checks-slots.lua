-- Gives 1 if this server reads the first two keys, which are in two of its slots, and refuses the third, which is another node's.
-- A server behind a proxy may know nothing of slots, and would count an undeclared key on the wrong shard.
local function reads(key)
  return not redis.pcall('MGET', key).err
end
return reads(ARGV[1]) and reads(ARGV[2]) and not reads(ARGV[3]) and 1 or 0
