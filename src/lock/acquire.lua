-- Takes the lock, claims it if it was offered, or keeps the caller's place in the queue. It can be repeated.
-- ARGV: the lease in ms; the request's id, or ''; for how many ms the caller's client counts as present; 1 to
--       stay in the queue or 0 to leave it; and 1 if the grant is provisional. Such a grant records neither its
--       lease nor its id, until a repeat that is not provisional claims it.
-- Returns one of
--   granted, the owner, the token, and the ms that the lease has left
--   queued, the time in ms, the ms after which the lock may be free without a message, and 1 if the place is new
--   busy
--   id_reused
--   other_permits, and the number that the holders have given
--@include lock.lua
--@include grant.lua
local lease, id, presence, keeps_waiting = ARGV[5], ARGV[6], ARGV[7], ARGV[8] == '1'
local is_provisional = ARGV[9] == '1'

local function granted(token)
  if not is_provisional then
    redis.call('HSET', grants, 'lease:' .. owner, lease)
    if id ~= '' then redis.call('HSET', grants, 'id:' .. owner, id, 'owner:' .. id, owner) end
  end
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
  -- A repeat of the id has the grant too, and may have renewed it for longer. Nor may a provisional call that
  -- arrives late cut the real lease short.
  local is_replayed = id ~= '' and redis.call('HEXISTS', grants, 'replayed:' .. owner) == 1
  local is_late = is_provisional and redis.call('HEXISTS', grants, 'lease:' .. owner) == 1
  if is_replayed or is_late then return still_granted(owner, token) end
  set_lease(owner, mode, lease)
  return granted(token)
end

-- The answer when an earlier request with this id holds the lock.
local function replay()
  local first = id ~= '' and redis.call('HGET', grants, 'owner:' .. id)
  if not first or first == owner then return nil end
  local token = token_of(first, mode)
  if not token and not token_of(first, stored_state()) then return nil end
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

local function permits_of(its_mode)
  return tonumber(its_mode) or 1
end

local function free_in(state)
  if state == 'free' then return redisson_turn_left() end
  local first_end = tonumber(state) and redis.call('ZRANGE', readers, '0', '0', 'WITHSCORES')[2]
  return first_end and first_end - now or redis.call('PTTL', lock)
end

local answer = replay() or claim()
if answer then
  if redis.call('EXISTS', queue) == 1 then renew_presence() end
  return answer
end

local state, holders = current_state()
-- Behind the last, even if the clock has stepped back.
local last = tonumber(redis.call('ZRANGE', queue, '-1', '-1', 'WITHSCORES')[2]) or 0
local added = redis.call('ZADD', queue, 'NX', digits(math.max(now_us, last + 1)), mode .. ' ' .. owner)
renew_presence()
if not is_full(state, holders) then
  state = offer_to_next(state, holders)
  answer = claim()
  if answer then return answer end
end
local agrees = state == 'free' or permits_of(state) == permits_of(mode)
if agrees and keeps_waiting then return { 'queued', now, free_in(state), added } end
withdraw()
return agrees and { 'busy' } or { 'other_permits', permits_of(state) }
