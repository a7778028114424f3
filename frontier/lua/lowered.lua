-- Lists the URLs of args.shard that were first found by a longer path: fingerprint, least depth, and so on.
-- It reads some buckets from args.cursor on, and also returns the cursor for the next step, or 0.
local BUCKETS_A_STEP = 100

local states, lowered = table_of('states', args.shard), {}
local stop = math.min(states.buckets, args.cursor + BUCKETS_A_STEP)
for bucket = args.cursor, stop - 1 do
  local found = call('HGETALL', states.prefix .. bucket)
  for i = 1, #found, 2 do
    local state = unpacked_state(tonumber(found[i + 1]))
    if state.is_lowered then lowered[#lowered + 1] = {found[i], state.depth} end
  end
end
return {lowered, stop < states.buckets and stop or 0}
