-- Applies a writer's adds, once however often the script is sent.
-- KEYS: the hash; then, for each add in turn, its id's key if it has an id, and its row's marks if a user.
-- ARGV: the writer, its sequence number, the epoch and position that it last saw applied, how long ids are
--       kept and once_per (0 is for ever), both in ms; then for each add its key, its amount, "1" if it has
--       an id, and its user or "".
-- Returns a letter for each add: (c)ounted, (r)epeat or (o)verflow. Nil means nothing was done: join first.
--@include hash.lua
local writer, sequence = 'w:' .. ARGV[1], ARGV[2]
local keep_id_ms, once_per_ms = ARGV[5], tonumber(ARGV[6])
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
local lapsed_ms = once_per_ms > 0 and now_ms - once_per_ms or 0

-- False if the key's pending amount would pass 64 bits.
local function gather(key, amount)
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
  if once_per_ms == 0 then return redis.call('PERSIST', marks) end
  local lapsed = math.min(redis.call('ZCOUNT', marks, 0, lapsed_ms), 4)
  if lapsed > 0 then redis.call('ZREMRANGEBYRANK', marks, 0, lapsed - 1) end
  redis.call('PEXPIRE', marks, ARGV[6])
end

local function add(key, amount, marks, user)
  if not marks then return gather(key, amount) and 'c' or 'o' end
  local marked = (tonumber(redis.call('ZSCORE', marks, user)) or 0) > lapsed_ms
  local unlike = string.sub(amount, 1, 1) == '-'
  if marked ~= unlike then return 'r' end
  if not gather(key, amount) then return 'o' end
  if unlike then redis.call('ZREM', marks, user) else mark(marks, user) end
  return 'c'
end

local function add_once(id, ...)
  if not id then return add(...) end
  if redis.call('EXISTS', id) == 1 then return 'r' end
  local verdict = add(...)
  if verdict ~= 'o' then redis.call('SET', id, 1, 'PX', keep_id_ms) end
  return verdict
end

local function add_all()
  local verdicts, taken = {}, 1
  local function next_key()
    taken = taken + 1
    return KEYS[taken]
  end
  for i = 7, #ARGV, 4 do
    local id = ARGV[i + 2] == '1' and next_key()
    local marks = ARGV[i + 3] ~= '' and next_key()
    verdicts[#verdicts + 1] = add_once(id, ARGV[i], ARGV[i + 1], marks, ARGV[i + 3])
  end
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
