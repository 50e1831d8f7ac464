-- The queue, and passing the lock on. It follows give.lua.
--@include redisson.lua

local function forget_reader(who)
  local its_id = redis.call('HGET', grants, 'id:' .. who)
  local alias = its_id and 'owner:' .. its_id
  if alias and redis.call('HGET', grants, alias) == who then redis.call('HDEL', grants, alias) end
  redis.call('HDEL', grants, who, 'id:' .. who, 'lease:' .. who, 'replayed:' .. who)
  redis.call('ZREM', readers, who)
  redis.call('HDEL', lock, who)
end

-- The state once lapsed readers, and grants whose lock has gone, are cleared away.
local function current_state()
  local state = stored_state()
  if state == 'write' then return state end
  if state == 'read' then
    for _, who in ipairs(redis.call('ZRANGEBYSCORE', readers, '-inf', digits(now))) do forget_reader(who) end
    if redis.call('HLEN', lock) > 1 then return state end
  end
  redis.call('DEL', lock, grants, readers)
  return 'free'
end

local function dequeue(entry)
  if redis.call('ZREM', queue, entry) == 1 and redis.call('EXISTS', queue) == 0 then redis.call('DEL', clients) end
end

-- Offers the lock to the head of the queue, and to the readers right behind a reader. An offer lasts as long as
-- its client counts as present, so all the waiters of a dead process together cost that one short time.
local function serve(state)
  if state == 'write' or java_goes_first(state) then return state end
  repeat
    local entry = redis.call('ZRANGE', queue, '0', '0')[1]
    if not entry then break end
    local how, who, client = entry:match('^(%a+) ((%x+):%x+)$')
    local present_until = tonumber(redis.call('ZSCORE', clients, client)) or 0
    if present_until > now then
      if state == 'read' and how == 'write' then break end
      local offer = who .. ' ' .. give(who, how, digits(present_until - now)) .. ' ' .. digits(present_until)
      if who ~= owner then redis.pcall('PUBLISH', prefix .. 'lock-inbox:' .. client, offer) end
      state = how
    end
    dequeue(entry)
  until state == 'write'
  return state
end

-- Ends the caller's grant, which must stand, and passes the lock on.
local function release()
  local state = 'free'
  if mode == 'write' then
    redis.call('DEL', lock, grants)
  else
    if reader_key then redis.call('DEL', reader_key) end
    forget_reader(owner)
    state = current_state()
  end
  local tells_java = yielded and state == 'free'
  if tells_java then start_javas_turn() end
  if serve(state) ~= 'write' and tells_java then wake_java() end
end

-- Takes the caller out of the queue, or gives up what it was granted unless a repeat of its id has that too.
local function withdraw()
  dequeue(mode .. ' ' .. owner)
  if token_of(owner, mode) and redis.call('HEXISTS', grants, 'replayed:' .. owner) == 0 then return release() end
  serve(current_state())
end
