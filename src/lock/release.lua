-- Ends a grant and passes the lock on.
-- ARGV: the token.
-- Returns 1, or 0 with nothing changed if the grant does not stand.
--@include lock.lua
if token_of(owner, mode) ~= ARGV[5] then return 0 end
if mode == 'write' and not yielded and redis.call('EXISTS', queue) == 0 then
  redis.call('DEL', lock, grants)
  return 1
end

-- Only here, since Lua makes every function anew in each run.
--@include grant.lua
--@include queue.lua
release()
return 1
