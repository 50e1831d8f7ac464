-- Describes the lock, and changes nothing.
-- Returns its state, the number of holders, the number of waiters, and the ms until it lapses or -1.
--@include lock.lua
local function count_waiters()
  local present, count = {}, 0
  for _, client in ipairs(redis.call('ZRANGEBYSCORE', clients, digits(now + 1), '+inf')) do present[client] = true end
  for _, entry in ipairs(redis.call('ZRANGE', queue, '0', '-1')) do
    if present[entry:match(' (%x+)')] then count = count + 1 end
  end
  return count
end

local state, holders, left = stored_state(), 1, redis.call('PTTL', lock)
if state ~= 'free' and state ~= 'write' then
  local fields = redis.call('HLEN', lock) - 1
  holders = fields - redis.call('ZCOUNT', readers, '-inf', digits(now))
  local last = redis.call('ZRANGE', readers, '-1', '-1', 'WITHSCORES')[2]
  if last and fields == redis.call('ZCARD', readers) then left = last - now end
end
if state == 'free' or holders < 1 then return { 'free', 0, count_waiters(), -1 } end
return { state, holders, count_waiters(), left }
