-- Handing off never frees the key, so Java would starve. While it waits, the two sides take turns.
local turn_ms = 100

local function channels()
  return 'redisson_lock__channel:' .. braced, 'redisson_rwlock:' .. braced
end

-- Our own listeners join a third channel together with Redisson's two, which tells them apart.
local function redisson_waits()
  local plain, read_write = channels()
  for _, count in ipairs({ 'NUMSUB', 'SHARDNUMSUB' }) do
    local of = redis.pcall('PUBSUB', count, plain, read_write, prefix .. 'lock-listeners:' .. braced)
    if not of.err and of[2] + of[4] > 2 * of[6] then return true end
  end
  return false
end

local function wake_redisson()
  local plain, read_write = channels()
  for _, publish in ipairs({ 'PUBLISH', 'SPUBLISH' }) do
    redis.pcall(publish, plain, '0')
    redis.pcall(publish, read_write, '1')
  end
end

-- The mark outlasts Java's turn by one of our own, in which we do not yield again.
local function start_redisson_turn()
  if redisson_waits() then redis.call('SET', yielded, digits(now + turn_ms), 'NX', 'PX', 2 * turn_ms) end
end

local function redisson_turn_left()
  return yielded and (tonumber(redis.call('GET', yielded)) or 0) - now or 0
end

-- Readers of ours that overlap would never free the key either.
local function redisson_goes_first(state)
  if not yielded then return false end
  if state ~= 'free' then return redis.call('EXISTS', readers) == 1 and redisson_waits() end
  return redisson_turn_left() > 0 and redisson_waits()
end
