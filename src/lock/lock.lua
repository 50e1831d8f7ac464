-- What the scripts of one lock share. docs/internals.md describes the keys.
-- KEYS: the lock, its grants, readers, queue and waiting clients, and the last token. In Redisson mode also
--       the mark that we have yielded, and the caller's key as a reader.
-- ARGV: the caller's owner and mode, the prefix, and the name as Redisson's channels have it, which is empty
--       outside Redisson mode. A script's own arguments follow.
--
-- A mode is 'write', which admits one holder, 'read', which admits any number, or a semaphore's number of permits.
-- All holders but a writer count as readers, and have a lease each.
local lock, grants, readers, queue, clients, last_token, yielded, reader_key = unpack(KEYS)
local owner, mode, prefix, braced = unpack(ARGV)

local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local function field_of(holder, its_mode)
  return its_mode == 'read' and holder or holder .. ':' .. its_mode
end

-- The token of a grant that still stands. The lock's key may be someone else's, and of any type.
local function token_of(holder, its_mode)
  local token = redis.call('HGET', grants, holder)
  if not token or redis.pcall('HEXISTS', lock, field_of(holder, its_mode)) ~= 1 then return nil end
  if its_mode ~= 'write' and (tonumber(redis.call('ZSCORE', readers, holder)) or 0) <= now then return nil end
  return token
end

-- 'free', or the holders' mode. A key with no mode, such as an RLock or a plain string, excludes everyone.
local function stored_state()
  local stored = redis.pcall('HGET', lock, 'mode')
  if stored == 'read' or tonumber(stored) then return stored end
  return (stored or redis.call('EXISTS', lock) == 1) and 'write' or 'free'
end
