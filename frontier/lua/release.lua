-- Ends a lease. Returns how many commits Redis remembers of it, or -1 if it has forgotten the lease.

local lease = lease_of(args.token)
call('HDEL', partition .. 'leases', args.token)
return lease and lease[2] or -1
