-- Removes marks that SQL has.
-- KEYS: sets of marks.
-- ARGV: for each mark, its set's place among KEYS and its user.
for i = 1, #ARGV, 2 do redis.call('ZREM', KEYS[tonumber(ARGV[i])], ARGV[i + 1]) end
return 0
