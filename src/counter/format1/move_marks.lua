-- Moves marks that last for a time to the sets of format 2. Where a user has two, the later one stays.
-- KEYS: the new hash; then pairs of an old set and its new one.
-- ARGV: the most marks to move, and once_per in ms.
-- Returns how many it has moved.
local moved = 0
for i = 2, #KEYS, 2 do
  if moved == tonumber(ARGV[1]) then break end
  local marks = redis.call('ZRANGE', KEYS[i], 0, ARGV[1] - moved - 1, 'WITHSCORES')
  for j = 1, #marks, 2 do
    local user, time = marks[j], marks[j + 1]
    redis.call('ZREM', KEYS[i], user)
    if (tonumber(redis.call('ZSCORE', KEYS[i + 1], user)) or 0) < tonumber(time) then
      redis.call('ZADD', KEYS[i + 1], time, user)
    end
    moved = moved + 1
  end
  if #marks > 0 then redis.call('PEXPIRE', KEYS[i + 1], ARGV[2]) end
end
if moved > 0 then redis.call('HSET', KEYS[1], 'marks_until', redis.call('TIME')[1] * 1000 + ARGV[2]) end
return moved
