-- Removes entries that SQL has applied. A late or repeated call finds nothing to remove.
-- ARGV: their epoch, the last of their positions, and the most entries to remove.
--@include hash.lua
local last = math.min(tonumber(ARGV[2]), state.sealed, state.dropped + ARGV[3])
local dropped = state.dropped
for position = state.dropped + 1, last do
  local at = state.text(position)
  local epoch, key = state.entry(at)
  if epoch ~= ARGV[1] then break end
  local newer = string.match(redis.call('HGET', hash, 'k:' .. key), ' (.*)')
  redis.call('HDEL', hash, 'e:' .. at, 'a:' .. at, 'k:' .. key)
  if newer then redis.call('HSET', hash, 'k:' .. key, newer) end
  dropped = position
end
if dropped > state.dropped then redis.call('HSET', hash, 'dropped', dropped, 'dropped_in', ARGV[1]) end
return dropped - state.dropped
