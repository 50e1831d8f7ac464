-- ARGV: a name such as we use.
-- Returns those of a sample of the commands that scripts use which the user may not run on that name.
-- Redis 6 cannot be asked, and returns none.
local name = ARGV[1]
local sample = {
  { 'EVAL', '', 1, name }, { 'TIME' }, { 'EXISTS', name }, { 'DEL', name }, { 'PEXPIRE', name, 1 },
  { 'SET', name, 1 }, { 'HGET', name, 1 }, { 'HSET', name, 1, 1 }, { 'ZSCORE', name, 1 }, { 'ZADD', name, 1, 1 },
  { 'PUBLISH', name, 1 },
}
local denied = {}
for _, command in ipairs(sample) do
  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(command)) then denied[#denied + 1] = command[1] end
end
return denied
