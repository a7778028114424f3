-- A host's queues by shape, and their turns (stride scheduling). Sections share a host's turns equally, and
-- the shapes of a section share its turns, each by its weight. A user's priorities come first: see
-- priorities.lua.
--
-- The common queue has the shape ''. It takes what was handed back, and what has no queue of its own.
local FULL_WEIGHT = 4
local LISTINGS, LISTINGS_STRIDE = 'listings', 1 / 16
local SHORT_QUEUE = 32  -- so few URLs starve nothing, and most hosts never need a second key
local MAX_QUEUES, MAX_QUEUES_OF_SECTION = 32, 8
local URLS_FOR_A_QUEUE = 256  -- in a packed frontier, unless the host is held: a key costs about 300 bytes

local function shapes_of(host)
  local shapes = {''}
  for _, shape in ipairs(call('ZRANGE', edition .. 'turns:' .. host, 0, -1)) do
    if shape ~= '' then shapes[#shapes + 1] = shape end
  end
  return shapes
end

-- Of a host that has no stubs.
local function loose_length(host)
  local length = args.ranked and call('ZCARD', ranked_key(host)) or 0
  for _, shape in ipairs(shapes_of(host)) do length = length + call('LLEN', queue_key(host, shape)) end
  return length
end

-- A host that may have stubs keeps count of its entries. Returns that count, before `added` entries are pushed.
local function grow(host, added)
  local length = tonumber(call('HGET', edition .. 'lengths', host)) or (is_packing() and loose_length(host))
  if length and length + added > 0 then call('HSET', edition .. 'lengths', host, length + added) end
  return length
end

local function has_queue(host)
  return call('EXISTS', queue_key(host, ''), edition .. 'turns:' .. host) > 0
    or (args.ranked and call('EXISTS', ranked_key(host), ranked_blocks_key(host)) > 0)
end

local function section_of(shape)
  local first = string.match(shape, '^/[^/?]*')
  return first and first .. '/**' or shape
end

local function weight_in(verdict)
  return verdict and tonumber(string.match(verdict, '%S+$'))
end

-- Chooses the queue for each of a batch's shapes. One that comes alone, and has no number or query to make it
-- a series, may be the only URL of its kind: it goes with its section. So does any once there is no room.
local function queues_for(shard, host, shapes, length)
  local turns = edition .. 'turns:' .. host
  local known, total, in_section, in_batch, chosen = {}, 0, {}, {}, {}
  local function note(shape)
    local section = section_of(shape)
    known[shape], total, in_section[section] = true, total + 1, (in_section[section] or 0) + 1
  end
  local room = MAX_QUEUES
  local function opens(shape, is_worth_it)
    if not known[shape] and is_worth_it and total < (shape == LISTINGS and MAX_QUEUES or room) then
      call('ZADD', turns, 1, shape)
      note(shape)
    end
    return known[shape] and shape
  end
  for _, shape in ipairs(call('ZRANGE', turns, 0, -1)) do note(shape) end
  if total == 0 and (length or call('LLEN', queue_key(host, '')) + #shapes) <= SHORT_QUEUE then return chosen end
  if is_packing() and call('SISMEMBER', edition .. 'held:' .. shard, host) == 0 then
    room = math.min(room, math.floor(length / URLS_FOR_A_QUEUE))
  end
  local distinct = {}
  for _, shape in ipairs(shapes) do
    if not in_batch[shape] then distinct[#distinct + 1] = shape end
    in_batch[shape] = (in_batch[shape] or 0) + 1
  end
  if room < MAX_QUEUES then table.sort(distinct, function(a, b) return in_batch[a] > in_batch[b] end) end
  local of_section = {}
  for _, shape in ipairs(distinct) do
    local section = section_of(shape)
    of_section[section] = (of_section[section] or 0) + in_batch[shape]
  end
  for _, shape in ipairs(distinct) do
    local section = section_of(shape)
    local is_series = in_batch[shape] > 1 or shape == LISTINGS or string.find(shape, '[#?]')
    chosen[shape] = shape ~= '' and (
      opens(shape, is_series and (in_section[section] or 0) < MAX_QUEUES_OF_SECTION)
      or opens(section, of_section[section] > 1 or in_section[section]))
  end
  return chosen
end

local function push(shard, host, entries, shapes)
  local length = grow(host, #entries)
  length = length and length + #entries
  if args.ranked then
    entries, shapes = push_ranked(host, entries, shapes)
    if is_packing() then pack_ranked(shard, host) end
  end
  local chosen, lists = queues_for(shard, host, shapes, length), {}
  if not next(chosen) and #entries > 0 then return append(shard, queue_key(host, ''), entries) end
  for i, entry in ipairs(entries) do
    local queue = chosen[shapes[i]] or ''
    local list = lists[queue] or {}
    list[#list + 1], lists[queue] = entry, list
  end
  for queue, list in pairs(lists) do append(shard, queue_key(host, queue), list) end
end

-- For a host that is no longer held: packs its heads, and joins its shortest queues to the common one.
local function pack_host(shard, host, length)
  local turns, common, queues = edition .. 'turns:' .. host, queue_key(host, ''), {}
  for _, shape in ipairs(shapes_of(host)) do
    local key = queue_key(host, shape)
    pack_front(shard, key)
    if shape ~= '' and shape ~= LISTINGS then queues[#queues + 1] = {shape, key, call('LLEN', key)} end
  end
  table.sort(queues, function(a, b) return a[3] > b[3] end)
  for i = math.floor(length / URLS_FOR_A_QUEUE) + 1, #queues do
    local shape, key = unpack(queues[i])
    append(shard, common, call('LRANGE', key, 0, -1))
    call('DEL', key)
    call('ZREM', turns, shape)
  end
  if call('ZCARD', turns) == 1 then call('ZREM', turns, '') end
  if args.ranked then pack_ranked(shard, host) end
end

-- A suspended shape keeps its turns: its owner sets those URLs aside without a request.
local function stride_of(host, shape, siblings, has_verdicts)
  if shape == LISTINGS then return LISTINGS_STRIDE end
  if not has_verdicts then return siblings end
  local verdicts = call('HMGET', edition .. 'verdicts', host .. shape, host .. section_of(shape))
  local weight = weight_in(verdicts[1]) or weight_in(verdicts[2]) or FULL_WEIGHT
  return siblings * FULL_WEIGHT / (weight > 0 and weight or FULL_WEIGHT)
end

local function waiting_queues(host, turns)
  local queues, siblings = {}, {}
  for i = 1, #turns, 2 do
    local shape, length = turns[i], call('LLEN', queue_key(host, turns[i]))
    if length > 0 then
      local section, pass = section_of(shape), tonumber(turns[i + 1])
      queues[#queues + 1] = {shape = shape, section = section, pass = pass, left = length, taken = 0, next = 0}
      siblings[section] = (siblings[section] or 0) + 1
    end
  end
  local has_verdicts = call('EXISTS', edition .. 'verdicts') == 1
  for _, queue in ipairs(queues) do
    queue.stride = stride_of(host, queue.shape, siblings[queue.section], has_verdicts)
  end
  return queues
end

-- Returns the queues, the queue of each turn, and the time of the last. It changes nothing.
local function plan_turns(host, turns, wanted)
  local queues, order, time = waiting_queues(host, turns), {}, 0
  for turn = 1, wanted do
    local first
    for i = 1, #queues do
      local queue = queues[i]
      if queue.left > 0 and (not first or queue.pass < first.pass) then first = queue end
    end
    if not first then break end
    order[turn], time = first, first.pass
    first.pass, first.left, first.taken = time + first.stride, first.left - 1, first.taken + 1
  end
  return queues, order, time
end

-- Takes up to `wanted` entries, in the order of their turns. If a block is missing it takes none, and returns nil.
local function pop_in_turns(shard, host, wanted, has_stubs)
  local key, common, missing_before = edition .. 'turns:' .. host, queue_key(host, ''), #missing
  if wanted == 0 then return {} end
  if call('EXISTS', key) == 0 then
    if has_stubs then unpack_front(shard, common, wanted) end
    return #missing == missing_before and (call('LPOP', common, wanted) or {}) or nil
  end
  call('ZADD', key, 'NX', 1, '')
  local turns, queues, order, time = call('ZRANGE', key, 0, -1, 'WITHSCORES')
  repeat  -- a stub counts as one entry, so unpacking it may change the plan
    local was_packed = false
    queues, order, time = plan_turns(host, turns, wanted)
    for _, queue in ipairs(has_stubs and queues or {}) do
      if queue.taken > 0 and unpack_front(shard, queue_key(host, queue.shape), queue.taken) then was_packed = true end
    end
    if #missing > missing_before then return nil end
  until not was_packed
  call('DEL', key)
  for _, queue in ipairs(queues) do
    if queue.taken > 0 then queue.entries = call('LPOP', queue_key(host, queue.shape), queue.taken) end
    if queue.left > 0 then call('ZADD', key, queue.pass - time, queue.shape) end
  end
  if call('ZCARD', key) == 1 then call('ZREM', key, '') end
  for turn, queue in ipairs(order) do
    queue.next = queue.next + 1
    order[turn] = queue.entries[queue.next]
  end
  return order
end

-- As `pop_in_turns`. Also returns how many are left.
local function pop(shard, host, wanted)
  local length, entries = tonumber(call('HGET', edition .. 'lengths', host))
  if args.ranked then
    entries = pop_ranked(shard, host, wanted, length, pop_in_turns)
  else
    entries = pop_in_turns(shard, host, wanted, length)
  end
  if not length then return entries, loose_length(host) end
  length = length - #(entries or {})
  if length > 0 then call('HSET', edition .. 'lengths', host, length) else call('HDEL', edition .. 'lengths', host) end
  return entries, length
end
