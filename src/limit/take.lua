-- Decides the takes of some keys, each key's in order. A key holds how much of its burst is used, and as of when
-- in microseconds. It expires once all has come back.
-- KEYS: a bucket for each of the limit's keys.
-- ARGV: the rate, its period in ms, and the burst; then for each key the number of its takes, and each take's size.
-- Returns for each key how much was used before these takes, from which Bucket works out the same answers.
local rate, per_ms, burst = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]

local before, position = {}, 4
for index, key in ipairs(KEYS) do
  local stored, since_us = string.match(redis.call('GET', key) or '0 0', '^(%S+) (%d+)$')
  local elapsed_us = now_us - since_us
  local used = math.min(math.max(stored - math.max(elapsed_us, 0) * rate / (per_ms * 1000), 0), burst)
  before[index] = string.format('%.17g', used)

  local free, taken, last = math.floor(burst - used), 0, position + ARGV[position]
  for take = position + 1, last do
    local size = tonumber(ARGV[take])
    if taken + size <= free then taken = taken + size end
  end
  position = last + 1

  -- After the clock has stepped back, the key must count from the new time, or nothing would come back.
  if taken > 0 or elapsed_us < 0 then
    local full_in_ms = math.ceil((used + taken) * per_ms / rate) + 1 -- Redis rounds the start of an expiry down.
    redis.call('SET', key, string.format('%.17g %d', used + taken, now_us), 'PX', string.format('%d', full_in_ms))
  end
end
return before
