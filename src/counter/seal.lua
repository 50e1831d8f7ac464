-- Closes the oldest entries to adds and returns them. They are all of one epoch, and no more are sealed until
-- these have been dropped, so a key has at most two entries in an epoch.
-- ARGV: the most entries to return.
-- Returns the length of the queue; the position, key, amount and epoch of each entry; and the position up to
-- which their epoch has been dropped, or 0.
--@include hash.lua
local last = math.min(state.sealed > state.dropped and state.sealed or state.tail, state.dropped + ARGV[1])
if last == state.dropped then return { 0, {}, 0 } end

local first_epoch = state.entry(state.text(state.dropped + 1))
local entries = {}
for position = state.dropped + 1, last do
  local epoch, key, amount = state.entry(state.text(position))
  if epoch ~= first_epoch then break end
  entries[#entries + 1] = { position, key, amount, epoch }
end

-- A full Redis lets a script write only once it has deleted something, and a flush is what frees its memory.
redis.call('HDEL', hash, 'sealed')
redis.call('HSET', hash, 'sealed', math.max(state.sealed, last))
local is_continued = redis.call('HGET', hash, 'dropped_in') == first_epoch
return { state.tail - state.dropped, entries, is_continued and state.dropped or 0 }
