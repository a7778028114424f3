-- Gives parked hosts (args.key is 'parked') or URLs that were set aside ('aside') in the caller's shards
-- another try, unless their shape is still suspended. With args.hosts it takes only those hosts, and their lanes.
-- It does one step of a scan, and returns the cursor for the next.

local key = edition .. args.key
local step = call('HSCAN', key, args.cursor, 'COUNT', 2000)
for i = 1, #step[2], 2 do
  local field, value = step[2][i], step[2][i + 1]
  local shard, reason, entry = string.match(value, '^(%d+) (%S+) ?(.*)$')
  local outcome, shape = split_reason(reason)
  local is_suspended = shape ~= '' and weight_in(call('HGET', edition .. 'verdicts', shape)) == 0
  local host = string.match(string.match(field, '^%S+'), '[^@]*$')
  local is_wanted = args.reasons[outcome] and (not args.hosts or args.hosts[host])
  if is_wanted and owns(shard) and not is_suspended and call('HDEL', key, field) == 1 then
    if args.key == 'parked' then
      make_due(shard, field, now)
      count('open', 1)
    else
      enqueue(shard, string.match(field, '^%S+'), {entry}, {string.match(shape, '/.*') or ''})
      count_aside(reason, -1)
    end
  end
end
return step[1]
