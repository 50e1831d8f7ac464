-- KEYS[1] of every counter script is the counter's hash. It holds a queue of entries, each the count that has
-- gathered for one key. An entry gets its id, an epoch and a position, at its first add.
--
--   epoch        random; new whenever Redis may have lost writes, so that no id is given twice
--   incarnation  the server on which the epoch began
--   dropped      positions up to here are gone
--   dropped_in   the epoch of the entry that was dropped last
--   sealed       positions up to here take no more adds
--   tail         the last position given
--   marks_until  when the last once_per mark lapses, in milliseconds
--   e:POSITION   the entry's epoch, a space, and its key
--   a:POSITION   the entry's amount, kept as text because Lua's numbers do not hold 64 bits
--   k:KEY        the positions of the key's entries, oldest first, separated by spaces
--   writers      the writers' ids, separated by spaces
--   w:WRITER     the sequence number, time in seconds and verdicts of the writer's last script
local hash = KEYS[1]
local state = {}
do
  local fields = redis.call('HMGET', hash, 'epoch', 'dropped', 'sealed', 'tail')
  state.epoch = fields[1]
  state.dropped = tonumber(fields[2]) or 0
  state.sealed = tonumber(fields[3]) or 0
  state.tail = tonumber(fields[4]) or 0
end

-- Whether SQL has applied more of this epoch than was ever sealed, as after a restore without a restart.
function state.is_behind(applied_epoch, applied_position)
  return state.epoch == applied_epoch and state.sealed < tonumber(applied_position)
end

-- A position as fields have it. This is faster than tostring, which formats a double.
function state.text(position)
  return string.format('%d', position)
end

-- The epoch, key and amount at a position, given as text.
function state.entry(position)
  local fields = redis.call('HMGET', hash, 'e:' .. position, 'a:' .. position)
  local epoch, key = string.match(fields[1], '^(%x+) (.*)$')
  return epoch, key, fields[2]
end
