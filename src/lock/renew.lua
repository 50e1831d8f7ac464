-- Starts a grant's lease again.
-- ARGV: the token; and the lease in ms, or 0 for the one that it was acquired with.
-- Returns the lease, or 0 with nothing changed if the grant does not stand.
--@include lock.lua
--@include lease.lua
if token_of(owner, mode) ~= ARGV[5] then return 0 end
local lease = ARGV[6] ~= '0' and ARGV[6] or redis.call('HGET', grants, 'lease:' .. owner)
if not lease then return 0 end
set_lease(owner, mode, lease)
return tonumber(lease)
