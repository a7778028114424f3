-- Applies a batch of the log, and with a lease also trades hosts for more work. A replay is the same call
-- without a lease. Every check comes before the first write, as a script is not rolled back.

local function admit(shard, host, fingerprints, entries, shapes)
  local new, new_shapes, slots = {}, {}, args.requeues and slots_of(host) or {}
  local found = 0
  for i = 1, #fingerprints do
    local fingerprint = fingerprints[i]
    local is_wanted = see(shard, fingerprint, entries[i])
    local state = not is_wanted and #slots > 0 and state_of(shard, fingerprint)
    if state and state.slot and is_recalled(slots, state, entries[i]) then
      take_back(shard, slots, fingerprint, state)
      is_wanted = true
    end
    if is_wanted then
      found = found + 1
      new[found], new_shapes[found] = entries[i], shapes[i]
    end
  end
  enqueue(shard, host, new, new_shapes)
end

-- A live completion finds its URL leased. A replayed one may find it unknown, set aside, or still queued.
local function complete(shard, host, fingerprints, entries, asides)
  local leased, finished, slots = edition .. 'leased:' .. host, 0, nil
  local may_be_leased = args.token or call('EXISTS', leased) == 1
  for i, entry in ipairs(entries) do
    local fingerprint = fingerprints[i]
    local was_leased = may_be_leased and call('HDEL', leased, path_of(entry)) == 1
    local settles = (args.depths or not was_leased) and see(shard, fingerprint, entry) or was_leased
    if was_leased then finished = finished + 1 end
    -- A reason that ends in a colon is an answer: it is set aside only for the operator's retry, and is as good as done.
    local is_done = asides[i] == '' or string.sub(asides[i], -1) == ':'
    if is_done and not settles then
      local state = state_of(shard, fingerprint)
      if state and state.slot then
        slots = slots or slots_of(host)
        take_back(shard, slots, fingerprint, state)
      else
        skip(shard, host, path_of(entry))
      end
    end
    if asides[i] ~= '' and (settles or is_done) then
      slots = slots or slots_of(host)
      set_aside(shard, slots, fingerprint, entry, asides[i])
    end
  end
  if slots then save_aside(shard, host, slots) end
  count_queued(-finished)
end

-- Cuts are counted afresh whenever the rules change.
local function count_cuts(version, rules, cuts)
  local current = tonumber(call('HGET', counts, 'cuts-version')) or 0
  if version < current then return end
  if version > current then
    for _, rule in ipairs(rules) do call('DEL', edition .. 'cuts:' .. rule) end
    call('HSET', counts, 'cuts-version', version)
  end
  for rule, urls in pairs(cuts) do call_in_parts('PFADD', edition .. 'cuts:' .. rule, urls) end
end

-- Under a page limit each request takes one page of its worker's quota, so the limit is exact.
local function grant_quota(worker, keep, more, max_pages, instances)
  local free = max_pages - keep - (tonumber(call('HGET', counts, 'pages')) or 0)
  local holders = call('HGETALL', edition .. 'tickets')
  for i = 1, #holders, 2 do
    if holders[i] ~= worker and tonumber(string.match(holders[i], '^%d+')) < instances then
      free = free - holders[i + 1]
    end
  end
  local granted = math.max(0, math.min(more, free))
  call('HSET', edition .. 'tickets', worker, keep + granted)
  return granted
end

-- Virtual scheduling (GCRA): a run of slots starts where the last one ends, at whichever address that is latest.
-- Returns the microseconds until each run. An address is forgotten as soon as its last slot is over.
local function grant_slots(requests)
  local booked, waits = partition .. 'addresses', {}
  call('ZREMRANGEBYSCORE', booked, '-inf', now)
  for i, request in ipairs(requests) do
    local addresses, slots, gap_s = unpack(request)
    local start = now
    for _, address in ipairs(addresses) do
      start = math.max(start, tonumber(call('ZSCORE', booked, address)) or 0)
    end
    for _, address in ipairs(addresses) do call('ZADD', booked, start + slots * gap_s * 1000, address) end
    waits[i] = math.ceil((start - now) * 1000)
  end
  return waits
end

local function count_address_waits(waits)
  local key, kept = edition .. 'address-waits', 1000
  for address, requests in pairs(waits) do call('ZINCRBY', key, requests, address) end
  call('ZREMRANGEBYRANK', key, 0, -kept - 1)
end

local function take_hosts(wanted, entries_each, claims)
  local shards = {}
  for _, shard in ipairs(call('SMEMBERS', edition .. 'waking')) do
    if owns(shard) then shards[#shards + 1] = tonumber(shard) end
  end
  -- Start at another shard each time, so that none waits on the others.
  for i = 1, #shards do
    if wanted == 0 then break end
    local shard = shards[(i + args.commits * 37) % #shards + 1]
    local due = edition .. 'due:' .. shard
    local share = math.ceil(wanted / (#shards - i + 1))
    for _, host in ipairs(call('ZRANGE', due, '-inf', now, 'BYSCORE', 'LIMIT', 0, share)) do
      call('ZREM', due, host)
      call('SADD', edition .. 'held:' .. shard, host)
      claims[#claims + 1] = claim(shard, host, entries_each)
      wanted = wanted - 1
    end
    if call('EXISTS', due) == 0 then call('SREM', edition .. 'waking', shard) end
  end
end

local lease = lease_of(args.token)
if args.token and not (lease and lease[2] == args.commits) then return {'lost'} end
if args.epoch and call('HGET', counts, 'epoch') ~= args.epoch then return {'epoch'} end
local applies = {links = true, marks = true}
if args.span then
  local segment, start, stop = unpack(args.span)
  for _, part in ipairs(args.parts) do
    local at = tonumber(call('HGET', edition .. 'offsets', part .. ':' .. segment)) or 0
    if at < stop and at ~= start then return {'lost'} end
    applies[part] = at < stop
  end
  for _, part in ipairs(args.parts) do
    if applies[part] then call('HSET', edition .. 'offsets', part .. ':' .. segment, stop) end
  end
end

if applies.marks then
  for _, group in ipairs(args.marks or {}) do complete(unpack(group)) end
  for site, pages in pairs(args.pages or {}) do call('HINCRBY', edition .. 'pages', site, pages) end
  for name, amount in pairs(args.tally or {}) do count(name, amount) end
end
if applies.links then
  for _, group in ipairs(args.links or {}) do admit(unpack(group)) end
  for host, note in pairs(args.notes or {}) do keep_latest('notes', host, note) end
  for _, verdict in ipairs(args.verdicts or {}) do keep_latest('verdicts', verdict[2], verdict[3]) end
  if args.cuts then count_cuts(unpack(args.cuts)) end
end

local claims, quota, fetches, answers, slot_waits = {}, 0, {}, {}, {}
if lease then
  lease[1], lease[2] = now + args.lease_ms, args.commits + 1
  call('HSET', partition .. 'leases', args.token, cmsgpack.pack(lease))
  for _, group in ipairs(args.put_back or {}) do put_back(unpack(group)) end
  for _, host in ipairs(args.hand_back or {}) do hand_back(unpack(host)) end
  for _, wanted in ipairs(args.refill or {}) do claims[#claims + 1] = claim(unpack(wanted)) end
  if args.take then take_hosts(args.take[1], args.take[2], claims) end
  if args.page_quota then quota = grant_quota(unpack(args.page_quota)) end
  if args.slots then slot_waits = grant_slots(args.slots) end
  if args.address_waits then count_address_waits(args.address_waits) end
  if args.report then call('HSET', partition .. 'reports', unpack(args.report)) end
  for _, done in ipairs(args.answers or {}) do answer(unpack(done)) end
  for _, wanted in ipairs(args.asks or {}) do ask(wanted[1], wanted[2], answers) end
  fetches = take_fetches()
end
save_tables()
save_spools()
local totals = call('HMGET', counts, 'open', 'pages', 'lowered', 'visits', 'aside:suspended', 'spooled')
return {'ok', claims, missing, quota, call('HLEN', partition .. 'events'), totals, fetches, answers, slot_waits}
