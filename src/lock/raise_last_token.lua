-- Makes later tokens higher than one that SQL has seen.
-- ARGV: that token.
-- Returns 1.
--@include lock.lua
if (tonumber(redis.call('GET', last_token)) or 0) < tonumber(ARGV[5]) then redis.call('SET', last_token, ARGV[5]) end
return 1
