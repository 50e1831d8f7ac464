-- The queue, and passing the lock on. It follows grant.lua.
--@include redisson.lua

local function forget_reader(holder, its_mode)
  local its_id = redis.call('HGET', grants, 'id:' .. holder)
  local alias = its_id and 'owner:' .. its_id
  if alias and redis.call('HGET', grants, alias) == holder then redis.call('HDEL', grants, alias) end
  redis.call('HDEL', grants, holder, 'id:' .. holder, 'lease:' .. holder, 'replayed:' .. holder)
  redis.call('ZREM', readers, holder)
  redis.call('HDEL', lock, field_of(holder, its_mode))
end

local function is_full(state, holders)
  return state == 'write' or holders >= (tonumber(state) or math.huge)
end

-- The state and the number of holders, once lapsed readers, and grants whose lock has gone, are cleared away.
local function current_state()
  local state = stored_state()
  if state == 'write' then return state, 1 end
  if state ~= 'free' then
    local lapsed = redis.call('ZRANGEBYSCORE', readers, '-inf', digits(now))
    for _, holder in ipairs(lapsed) do forget_reader(holder, state) end
    local holders = redis.call('HLEN', lock) - 1
    if holders > 0 then return state, holders end
  end
  redis.call('DEL', lock, grants, readers)
  return 'free', 0
end

local function dequeue(entry)
  if redis.call('ZREM', queue, entry) == 1 and redis.call('EXISTS', queue) == 0 then redis.call('DEL', clients) end
end

-- Offers the lock to the head of the queue, for as long as the head can join the holders. An offer lasts as long
-- as its client counts as present, so all the waiters of a dead process together cost that one short time.
local function offer_to_next(state, holders)
  if is_full(state, holders) or redisson_goes_first(state) then return state end
  repeat
    local entry = redis.call('ZRANGE', queue, '0', '0')[1]
    if not entry then break end
    local its_mode, holder, client = entry:match('^(%w+) ((%x+):%x+)$')
    local present_until = tonumber(redis.call('ZSCORE', clients, client)) or 0
    if present_until > now then
      if state ~= 'free' and its_mode ~= state then break end
      local token = grant(holder, its_mode, digits(present_until - now))
      local offer = holder .. ' ' .. token .. ' ' .. digits(present_until)
      if holder ~= owner then redis.pcall('PUBLISH', prefix .. 'lock-inbox:' .. client, offer) end
      state, holders = its_mode, holders + 1
    end
    dequeue(entry)
  until is_full(state, holders)
  return state
end

-- Ends the caller's grant, which must stand, and passes the lock on.
local function release()
  local state, holders = 'free', 0
  if mode == 'write' then
    redis.call('DEL', lock, grants)
  else
    if reader_key then redis.call('DEL', reader_key) end
    forget_reader(owner, mode)
    state, holders = current_state()
  end
  local wakes_redisson = yielded and state == 'free'
  if wakes_redisson then start_redisson_turn() end
  if offer_to_next(state, holders) ~= 'write' and wakes_redisson then wake_redisson() end
end

-- Takes the caller out of the queue, or gives up what it was granted unless a repeat of its id has that too.
local function withdraw()
  dequeue(mode .. ' ' .. owner)
  if token_of(owner, mode) and redis.call('HEXISTS', grants, 'replayed:' .. owner) == 0 then return release() end
  offer_to_next(current_state())
end
