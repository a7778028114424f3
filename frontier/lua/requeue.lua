-- Gives parked hosts (args.key is 'parked') or URLs that were set aside ('aside') in the caller's shards
-- another try, unless their shape is still suspended. With args.hosts it takes only those hosts, and their lanes.
-- It does one step of a scan, and returns {the next cursor, or false if this step is to be repeated; missing blocks}.
local budget, is_whole = 10000, true  -- URLs

local function unpark(host, value)
  local shard, reason = string.match(value, '^(%d+) (%S+)')
  if args.reasons[reason] and owns(shard) then
    call('HDEL', edition .. 'parked', host)
    make_due(shard, host, now)
    count('open', 1)
  end
end

local function requeue_aside(host, value)
  local shard, slots = cmsgpack.unpack(value)
  if not owns(shard) then return end
  for number, slot in ipairs(slots) do
    local outcome, shape = split_reason(slot[1])
    local is_suspended = shape ~= '' and weight_in(call('HGET', edition .. 'verdicts', shape)) == 0
    if args.reasons[outcome] and not is_suspended then
      local entries, shapes, queue = nil, {}, string.match(shape, '/.*') or ''
      entries, budget = take_slot(shard, slots, number, budget)
      for i = 1, #entries do shapes[i] = queue end
      enqueue(shard, host, entries, shapes)
      is_whole = is_whole and slot[2] == ''
    end
  end
  save_slots(shard, host, slots)
end

local step = call('HSCAN', edition .. args.key, args.cursor, 'COUNT', 500)
for i = 1, #step[2], 2 do
  local host, value = step[2][i], step[2][i + 1]
  if not args.hosts or args.hosts[string.match(host, '[^@]*$')] then
    (args.key == 'parked' and unpark or requeue_aside)(host, value)
  end
end
save_tables()
save_spools()
return {is_whole and step[1], missing}
