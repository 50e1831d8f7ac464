-- One step of a room: some users leave, some join or poll, and those whose turn has come are admitted. Besides its
-- callers it touches a few chunks of users at most, however many wait. docs/internals.md describes the keys.
-- KEYS: the room's state, its users, queue and inside, and its recent admissions.
-- ARGV: rate, capacity, pass, max_waiting, the poll timeout, opens_at, the shuffle's seed, and how many leave.
--       Then the users who leave, and the users who join. Times are in ms.
-- Returns the time, waiting, inside, admitted, the first and last exit, the stay or 0, whether another step has
-- work to do at once, and a list for those who join. That has a waiting user's position, an admitted user's
-- expiry as a negative number, or nil if the queue is full.
local state, users, queue, inside, recent = unpack(KEYS)
local rate, capacity, pass, max_waiting = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local poll_timeout, opens_at, seed = tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7]
local leaving, joining = { unpack(ARGV, 9, 8 + ARGV[8]) }, { unpack(ARGV, 9 + ARGV[8]) }

local chunk = 500
local scan_period = 60000   -- in which the whole queue is searched for users who have stopped polling
local outage = 3000         -- each instance takes a step every second, so a longer gap means that none could
local position_error = 0.01

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local has_more = false

--@include records.lua

-- `dropped` counts those who have left the queue without being admitted. `paused` is the length of all outages.
-- `time_inside` and `leavers` are sums in which old values fade.
local room_fields = { 'stepped_at', 'paused', 'admitted', 'dropped', 'scan_at', 'scan_rank', 'time_inside', 'leavers' }
local room = {}
for i, value in ipairs(redis.call('HMGET', state, unpack(room_fields))) do
  room[room_fields[i]] = tonumber(value) or 0
end

local function save_room()
  local fields = {}
  for i, field in ipairs(room_fields) do fields[2 * i - 1], fields[2 * i] = field, room[field] end
  redis.call('HSET', state, unpack(fields))
end

-- The room's clock stands still in an outage, since nobody could poll.
local function move_clock()
  local gap = math.max(now - room.stepped_at, 0)
  if gap > outage then room.paused, gap = room.paused + gap, 0 end
  local fading = math.exp(-gap / pass)
  room.time_inside = room.time_inside * fading + redis.call('ZCARD', inside) * gap
  room.leavers = room.leavers * fading
  room.stepped_at = now
end

local function has_place(name)
  local record = records[name]
  return record and record.due > (record.expires_at > 0 and now or now - room.paused)
end

-- Returns how many of them were inside.
local function remove(names)
  if #names == 0 then return 0 end
  delete_records(names)
  room.dropped = room.dropped + redis.call('ZREM', queue, unpack(names))
  return redis.call('ZREM', inside, unpack(names))
end

local function remove_expired()
  local expired = redis.call('ZRANGEBYSCORE', inside, '-inf', now, 'LIMIT', 0, chunk)
  remove(expired)
  if #expired == chunk then has_more = true end
end

local function read_queue(rank, count)
  local names = redis.call('ZRANGE', queue, rank, rank + count - 1)
  load_records(names)
  return names
end

-- Of the chunk of the queue that starts at `rank`. Returns how many it kept and removed.
local function remove_silent(rank)
  local names, silent = read_queue(rank, chunk), {}
  for _, name in ipairs(names) do
    if not has_place(name) then silent[#silent + 1] = name end
  end
  remove(silent)
  return #names - #silent, #silent
end

-- Goes through the queue at an even pace, and without a pause where most have stopped polling.
local function scan()
  if now < room.scan_at then return end
  local kept, removed = remove_silent(room.scan_rank)
  local waiting = redis.call('ZCARD', queue)
  room.scan_rank = room.scan_rank + kept < waiting and room.scan_rank + kept or 0
  local pause = removed > chunk / 2 and 0 or scan_period * chunk / math.max(waiting, 1)
  room.scan_at = math.max(room.scan_at, now - 1000) + math.min(pause, 1000)
  if waiting > 0 and room.scan_at <= now then has_more = true end
end

-- A place is a whole number. Those who come before the opening share the next gap, in an order that depends on
-- the user alone, so that joining afresh gains nothing.
local function enqueue(names)
  local free = max_waiting - redis.call('ZCARD', queue)
  local last = math.floor(redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0)
  local members = {}
  for _, name in ipairs(names) do
    if not records[name] and free > 0 then
      local after = #members / 2 + 1
      if now < opens_at then after = (tonumber(redis.sha1hex(seed .. name):sub(1, 8), 16) + 1) / (2 ^ 32 + 1) end
      members[#members + 1] = last + after
      members[#members + 1] = name
      records[name] = { due = now - room.paused + poll_timeout, expires_at = 0, turn = 0, dropped = 0 }
      free = free - 1
    end
  end
  if #members > 0 then redis.call('ZADD', queue, unpack(members)) end
end

local function join(names)
  load_records(names)
  local new, late = {}, {}
  for _, name in ipairs(names) do
    if not has_place(name) then
      new[#new + 1] = name
      if records[name] then late[#late + 1] = name end
    elseif records[name].expires_at == 0 then
      records[name].due = now - room.paused + poll_timeout
    end
  end
  remove(late)
  if #new > 0 then enqueue(new) end
end

-- `recent` has the room's `admitted` before each step that admitted someone, so the rate holds for any second.
local function allowance()
  local before = redis.call('ZRANGEBYSCORE', recent, now - 999, '+inf', 'LIMIT', 0, 1)[1] or room.admitted
  return math.min(rate - (room.admitted - before), capacity - redis.call('ZCARD', inside))
end

-- Those of the first `count` who come before any user who has stopped polling.
local function polling_head(count)
  local names = read_queue(0, count)
  for i, name in ipairs(names) do
    if not has_place(name) then return { unpack(names, 1, i - 1) }, true end
  end
  return names, false
end

-- A place inside comes free again if its user does not come for the ticket in time.
local function admit()
  local count = math.min(allowance(), chunk)
  if now < opens_at or count <= 0 then return end
  local names, is_cut_short = polling_head(count)
  if is_cut_short then
    remove_silent(0)
    names, is_cut_short = polling_head(count)
  end
  if is_cut_short or #names == chunk then has_more = true end
  if #names == 0 then return end

  redis.call('ZADD', recent, now, string.format('%016d', room.admitted))
  redis.call('ZREMRANGEBYSCORE', recent, '-inf', now - 1000)
  redis.call('PEXPIRE', recent, 2000)
  local members = {}
  for i, name in ipairs(names) do
    local record = records[name]
    record.due, record.expires_at = math.min(record.due + room.paused, now + pass), now + pass
    members[2 * i - 1], members[2 * i] = record.due, name
  end
  redis.call('ZADD', inside, unpack(members))
  save_records(names)
  redis.call('ZREM', queue, unpack(names))
  room.admitted = room.admitted + #names
end

-- Counting down from `turn` misses only those who have dropped out ahead. The queue is asked once they may matter.
local function position_of(name, record)
  local position = record.turn - room.admitted
  if position < 1 or room.dropped - record.dropped > position * position_error then
    position = redis.call('ZRANK', queue, name) + 1
    record.turn, record.dropped = position + room.admitted, room.dropped
  end
  return position
end

local function answer(name)
  local record = records[name]
  if not record then return false end
  if record.expires_at == 0 then return position_of(name, record) end
  if record.due < record.expires_at then
    record.due = record.expires_at
    redis.call('ZADD', inside, record.due, name)
  end
  return -record.expires_at
end

local function exit_time(rank)
  return tonumber(redis.call('ZRANGE', inside, rank, rank, 'WITHSCORES')[2]) or now
end

-- An empty room writes nothing. Otherwise the first write is one that a Redis without free memory refuses, since
-- Redis stops no script that has begun to write.
local answers = {}
if #joining > 0 or redis.call('EXISTS', queue, inside) > 0 then
  redis.call('HSET', state, 'stepped_at', now)
  move_clock()
  remove_expired()
  room.leavers = room.leavers + remove(leaving)
  join(joining)
  scan()
  admit()
  save_room()
  for i, name in ipairs(joining) do answers[i] = answer(name) end
  save_records(joining)
end

local stay = room.leavers > 0.001 and math.ceil(room.time_inside / room.leavers) or 0
return {
  now, redis.call('ZCARD', queue), redis.call('ZCARD', inside), room.admitted, exit_time(0), exit_time(-1), stay,
  has_more and 1 or 0, answers,
}
