-- Registers an instance, or renews its registration, unless a live one conflicts with it: that one has the
-- same id on another machine, or counts the instances differently. Returns the conflicting registration.

local registered = call('HGETALL', partition .. 'instances')
local mine = cjson.decode(args.registration)
for i = 2, #registered, 2 do
  local other = cjson.decode(registered[i])
  local same_id = other.instance == mine.instance
  if other.expires_ms > now and other.machine ~= mine.machine and (same_id or other.count ~= mine.count) then
    return registered[i]
  end
end
mine.expires_ms = now + args.lease_ms
call('HSET', partition .. 'instances', mine.instance, cjson.encode(mine))
return false
