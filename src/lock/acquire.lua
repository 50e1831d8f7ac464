-- Takes the lock, claims it if it was offered, or keeps the caller's place in the queue. It can be repeated.
-- ARGV: the lease in ms; the request's id, or ''; for how many ms the caller's client counts as present; and 1
--       to stay in the queue or 0 to leave it.
-- Returns one of
--   granted, the owner, the token, and the ms that the lease has left
--   queued, the time in ms, the ms after which the lock may be free without a message, and 1 if the place is new
--   busy
--   id_reused
--@include lock.lua
--@include grant.lua
local lease, id, presence, keeps_waiting = ARGV[5], ARGV[6], ARGV[7], ARGV[8] == '1'

local function granted(token)
  redis.call('HSET', grants, 'lease:' .. owner, lease)
  if id ~= '' then redis.call('HSET', grants, 'id:' .. owner, id, 'owner:' .. id, owner) end
  return { 'granted', owner, token, tonumber(lease) }
end

if redis.call('EXISTS', lock, grants, queue, yielded or lock) == 0 then return granted(grant(owner, mode, lease)) end

-- Only here, since Lua makes every function anew in each run.
--@include queue.lua

local function still_granted(holder, token)
  local left = mode == 'write' and redis.call('PTTL', lock) or redis.call('ZSCORE', readers, holder) - now
  return { 'granted', holder, token, left }
end

local function claim()
  local token = token_of(owner, mode)
  if not token then return nil end
  -- A repeat of the id has the grant too, and may have renewed it for longer.
  if id ~= '' and redis.call('HEXISTS', grants, 'replayed:' .. owner) == 1 then return still_granted(owner, token) end
  set_lease(owner, mode, lease)
  return granted(token)
end

-- The answer when an earlier request with this id holds the lock.
local function replay()
  local first = id ~= '' and redis.call('HGET', grants, 'owner:' .. id)
  if not first or first == owner then return nil end
  local token = token_of(first, mode)
  if not token and not token_of(first, mode == 'read' and 'write' or 'read') then return nil end
  withdraw()
  if not token then return { 'id_reused' } end
  redis.call('HSET', grants, 'replayed:' .. first, '1')
  return still_granted(first, token)
end

-- Keeps the places of all this client's waiters.
local function renew_presence()
  if redis.call('ZADD', clients, digits(now + presence), owner:match('^%x+')) == 1 then
    redis.call('ZREMRANGEBYSCORE', clients, '-inf', digits(now))
  end
  redis.call('PEXPIRE', queue, presence)
  redis.call('PEXPIRE', clients, presence)
end

local answer = replay() or claim()
if answer then
  if redis.call('EXISTS', queue) == 1 then renew_presence() end
  return answer
end

local state = current_state()
-- Behind the last, even if the clock has stepped back.
local last = tonumber(redis.call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2]) or 0
local added = redis.call('ZADD', queue, 'NX', digits(math.max(now_us, last + 1)), mode .. ' ' .. owner)
renew_presence()
if state ~= 'write' then
  state = offer_to_next(state)
  answer = claim()
  if answer then return answer end
end
if keeps_waiting then
  return { 'queued', now, state == 'free' and redisson_turn_left() or redis.call('PTTL', lock), added }
end
withdraw()
return { 'busy' }
