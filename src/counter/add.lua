-- Applies a writer's adds, once however often the script is sent.
-- KEYS: the hash; then, for each add in turn, its id's key if it has an id, its row's marks if a user, and
--       the marks of its key as the caller spelled it, if the row spells it otherwise.
-- ARGV: the writer, its sequence number, the epoch and position that it last saw applied, how long ids are
--       kept and once_per, both in ms; then for each add its key, its amount, a letter for each of (i)d,
--       (m)arks and (s)pelled marks that it has among KEYS, and its user or "".
-- Returns a letter for each add: (c)ounted, (r)epeat or (o)verflow. Nil means nothing was done: join first.
--@include hash.lua
local writer, sequence = 'w:' .. ARGV[1], ARGV[2]
local keep_id_ms, once_per_ms = ARGV[5], tonumber(ARGV[6])
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
local lapsed_ms = math.max(now_ms - once_per_ms, 0)
local has_marked = false

-- False if the key's pending amount would pass 64 bits.
local function accumulate(key, amount)
  local positions = redis.call('HGET', hash, 'k:' .. key)
  local newest = positions and string.match(positions, '%d+$')
  if newest and tonumber(newest) > state.sealed then
    local sum = redis.pcall('HINCRBY', hash, 'a:' .. newest, amount)
    if type(sum) == 'number' then return true end
    if string.find(sum.err, 'overflow') then return false end
    error(sum)
  end
  state.tail = state.tail + 1
  local position = state.text(state.tail)
  redis.call('HSET', hash, 'tail', position, 'e:' .. position, state.epoch .. ' ' .. key, 'a:' .. position,
    amount, 'k:' .. key, positions and positions .. ' ' .. position or position)
  return true
end

-- A row's marks are a sorted set of users, by when they counted. Each new mark removes a few lapsed ones.
local function mark(marks, user)
  redis.call('ZADD', marks, now_ms, user)
  has_marked = true
  local lapsed = math.min(redis.call('ZCOUNT', marks, 0, lapsed_ms), 4)
  if lapsed > 0 then redis.call('ZREMRANGEBYRANK', marks, 0, lapsed - 1) end
  redis.call('PEXPIRE', marks, ARGV[6])
end

local function find_mark(marks, user)
  return marks and (tonumber(redis.call('ZSCORE', marks, user)) or 0) > lapsed_ms and marks
end

-- A mark is under the caller's spelling if it was made while the row's own was not known.
local function add(key, amount, user, marks, spelled_marks)
  if not marks then return accumulate(key, amount) and 'c' or 'o' end
  local marked_in = find_mark(marks, user) or find_mark(spelled_marks, user)
  local unlike = string.sub(amount, 1, 1) == '-'
  if unlike == not marked_in then return 'r' end
  if not accumulate(key, amount) then return 'o' end
  if unlike then redis.call('ZREM', marked_in, user) else mark(marks, user) end
  return 'c'
end

local function add_once(id, ...)
  if not id then return add(...) end
  if redis.call('EXISTS', id) == 1 then return 'r' end
  local verdict = add(...)
  if verdict ~= 'o' then redis.call('SET', id, 1, 'PX', keep_id_ms) end
  return verdict
end

-- The places in ARGV of the adds that have an open entry and need nothing else, each entry once, and the fields of
-- those entries' amounts.
local function find_plain_adds()
  local places, fields, count = {}, {}, 0
  for i = 7, #ARGV, 4 do
    if ARGV[i + 2] == '' then
      count = count + 1
      places[count], fields[count] = i, 'k:' .. ARGV[i]
    end
  end
  if count == 0 then return places, fields end
  local positions = redis.call('HMGET', hash, unpack(fields))
  local open_places, open_fields, is_taken, found = {}, {}, {}, 0
  for j = 1, count do
    local newest = positions[j] and string.match(positions[j], '%d+$')
    if newest and newest + 0 > state.sealed and not is_taken[newest] then
      is_taken[newest], found = true, found + 1
      open_places[found], open_fields[found] = places[j], 'a:' .. newest
    end
  end
  return open_places, open_fields
end

-- Most adds are plain, and a command costs more than an add. So they share three commands, where their sums are
-- exact in Lua. Returns the set of the places in ARGV that it has counted.
local function add_in_bulk()
  local places, fields = find_plain_adds()
  local is_counted, writes, size = {}, {}, 0
  if #places == 0 then return is_counted end
  local amounts = redis.call('HMGET', hash, unpack(fields))
  for j = 1, #places do
    local stored, amount = amounts[j], ARGV[places[j] + 1]
    if #stored <= 15 and #amount <= 15 then
      writes[size + 1], writes[size + 2], size = fields[j], string.format('%d', stored + amount), size + 2
      is_counted[places[j]] = true
    end
  end
  if size > 0 then redis.call('HSET', hash, unpack(writes)) end
  return is_counted
end

local function add_all()
  local is_counted = add_in_bulk()
  local verdicts, taken = {}, 1
  local function next_key(letters, letter)
    if not string.find(letters, letter, 1, true) then return false end
    taken = taken + 1
    return KEYS[taken]
  end
  for i = 7, #ARGV, 4 do
    local letters = ARGV[i + 2]
    local id = letters ~= '' and next_key(letters, 'i')
    local marks = letters ~= '' and next_key(letters, 'm')
    local spelled_marks = marks and next_key(letters, 's')
    verdicts[(i - 3) / 4] = is_counted[i] and 'c' or
      add_once(id, ARGV[i], ARGV[i + 1], ARGV[i + 3], marks, spelled_marks)
  end
  if has_marked then redis.call('HSET', hash, 'marks_until', now_ms + once_per_ms) end
  return table.concat(verdicts)
end

local last = redis.call('HGET', hash, writer)
if not last or state.is_behind(ARGV[3], ARGV[4]) then return nil end
local last_sequence, verdicts = string.match(last, '^(%d+) %d+ (%a*)$')
if tonumber(sequence) < tonumber(last_sequence) then return nil end
if sequence ~= last_sequence then verdicts = add_all() end
-- Written on a resend too, since WAIT confirms only what its own connection has written.
redis.call('HSET', hash, writer, sequence .. ' ' .. time[1] .. ' ' .. verdicts)
return verdicts
