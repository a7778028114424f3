-- Goes on with the claims that stopped at a missing block, now that args.blocks has it. It counts as a commit.

local lease = lease_of(args.token)
if not (lease and lease[2] == args.commits) then return {'lost'} end
lease[2] = args.commits + 1
call('HSET', partition .. 'leases', args.token, cmsgpack.pack(lease))

local claims = {}
for i, wanted in ipairs(args.refill) do claims[i] = claim(unpack(wanted)) end
save_tables()
save_spools()
return {'ok', claims, missing}
