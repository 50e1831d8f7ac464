-- Opens a session for a writer, after starting a new epoch if Redis may have lost writes. That ends every
-- other session, so no add is ever resent into another epoch.
-- ARGV: a fresh id, the server's incarnation, "1" if the caller has joined on that incarnation before, and
--       the epoch and position that the caller last saw applied.
--@include hash.lua
local id, incarnation, rejoining = ARGV[1], ARGV[2], ARGV[3] == '1'
local writer_idle_seconds = 60
local now = tonumber(redis.call('TIME')[1])
local stored = redis.call('HMGET', hash, 'incarnation', 'writers')

-- Where INFO is denied, each writer knows the server by an incarnation of its own. Each starts an epoch only
-- once, or they would take turns for ever.
local lost_writes = not state.epoch or (stored[1] ~= incarnation and not rejoining) or
  state.is_behind(ARGV[4], ARGV[5])
if lost_writes then
  redis.call('HSET', hash, 'epoch', id, 'incarnation', incarnation, 'sealed', state.tail)
end

local writers = { id }
redis.call('HSET', hash, 'w:' .. id, '0 ' .. now .. ' ')
for writer in string.gmatch(stored[2] or '', '%x+') do
  local last_seen = tonumber(string.match(redis.call('HGET', hash, 'w:' .. writer), ' (%d+) '))
  if lost_writes or now - last_seen > writer_idle_seconds then
    redis.call('HDEL', hash, 'w:' .. writer)
  else
    writers[#writers + 1] = writer
  end
end
return redis.call('HSET', hash, 'writers', table.concat(writers, ' '))
