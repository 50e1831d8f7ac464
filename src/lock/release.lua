-- Ends a grant and passes the lock on.
-- ARGV: the token.
-- Returns 1, or 0 with nothing changed if the grant does not stand.
--@include queue.lua
if token_of(owner, mode) ~= ARGV[5] then return 0 end
release()
return 1
