-- Takes a counter's hash away from instances of format 1. A string stays in its place, on which each of their
-- scripts fails before it has written anything, so none of their keys changes from here on.
-- KEYS: the hash, and the name that it gets.
-- ARGV: the location of the database that takes them, which the string keeps.
if redis.call('TYPE', KEYS[1]).ok == 'hash' and redis.call('RENAMENX', KEYS[1], KEYS[2]) == 0 then
  return redis.error_reply('ERR ' .. KEYS[2] .. ' is in the way')
end
redis.call('DEL', KEYS[1]) -- a full Redis lets a script write only once it has deleted something
return redis.call('SET', KEYS[1], ARGV[1])
