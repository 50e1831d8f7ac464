-- Undoes whatever an acquire has done, for a caller that will not learn of it. It can be repeated.
-- Returns 1.
--@include lock.lua
--@include grant.lua
--@include queue.lua
withdraw()
return 1
