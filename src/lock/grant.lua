--@include lease.lua

-- The clock keeps tokens rising when the key is lost or old, and the key when the clock steps back.
local function next_token()
  local counted = redis.call('INCR', last_token)
  if counted >= now_us then return digits(counted) end
  local token = digits(now_us)
  redis.call('SET', last_token, token)
  return token
end

local function grant(holder, its_mode, ms)
  local token = next_token()
  redis.call('HSET', grants, holder, token)
  redis.call('HSET', lock, 'mode', its_mode, field_of(holder, its_mode), '1')
  set_lease(holder, its_mode, ms)
  return token
end
