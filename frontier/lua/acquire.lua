-- Leases args.shards to args.token, all or none. A lease that has not expired yields only to the process that
-- replaces its holder: the same worker of the same machine, or any worker of that machine's next run.

local owners = partition .. 'owners'
local ousted = {}
for _, shard in ipairs(args.shards) do
  local token = call('HGET', owners, shard)
  local lease = lease_of(token)
  if lease then
    local replaced = lease[3] == args.machine and (lease[4] ~= args.run or lease[5] == args.worker)
    if lease[1] > now and not replaced then return 0 end
    ousted[token] = true
  end
end

for token in pairs(ousted) do call('HDEL', partition .. 'leases', token) end
call('HSET', partition .. 'leases', args.token, cmsgpack.pack({now + args.lease_ms, 0, args.machine, args.run, args.worker}))
for _, shard in ipairs(args.shards) do
  call('HSET', owners, shard, args.token)
  for _, host in ipairs(call('SMEMBERS', edition .. 'held:' .. shard)) do hand_back(shard, host, 0, '') end
end
save_spools()
return 1
