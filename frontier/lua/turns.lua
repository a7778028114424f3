-- A host's queues by shape, and their turns (stride scheduling). Sections share a host's turns equally, and
-- the shapes of a section share its turns, each by its weight. A user's priorities come first: see
-- priorities.lua. Every queue is a list that is only pushed and popped, so its tail could be kept elsewhere.
--
-- The common queue has the shape ''. It takes what was handed back, and what has no queue of its own.
local FULL_WEIGHT = 4
local LISTINGS, LISTINGS_STRIDE = 'listings', 1 / 16
local SHORT_QUEUE = 32  -- so few URLs starve nothing, and most hosts never need a second key
local MAX_QUEUES, MAX_QUEUES_OF_SECTION = 32, 8

local function queue_key(host, shape)
  return edition .. 'queue:' .. host .. (shape == '' and '' or ' ' .. shape)
end

local function has_queue(host)
  return call('EXISTS', queue_key(host, ''), edition .. 'turns:' .. host) > 0
    or (args.ranked and call('EXISTS', ranked_key(host)) == 1)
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
local function queues_for(host, shapes)
  local turns = edition .. 'turns:' .. host
  local known, total, in_section, in_batch, chosen = {}, 0, {}, {}, {}
  local function note(shape)
    local section = section_of(shape)
    known[shape], total, in_section[section] = true, total + 1, (in_section[section] or 0) + 1
  end
  local function opens(shape, is_worth_it)
    if not known[shape] and is_worth_it and total < MAX_QUEUES then
      call('ZADD', turns, 1, shape)
      note(shape)
    end
    return known[shape] and shape
  end
  for _, shape in ipairs(call('ZRANGE', turns, 0, -1)) do note(shape) end
  if total == 0 and call('LLEN', queue_key(host, '')) + #shapes <= SHORT_QUEUE then return chosen end
  local distinct = {}
  for _, shape in ipairs(shapes) do
    if not in_batch[shape] then distinct[#distinct + 1] = shape end
    in_batch[shape] = (in_batch[shape] or 0) + 1
  end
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

local function push(host, entries, shapes)
  if args.ranked then entries, shapes = push_ranked(host, entries, shapes) end
  local chosen, lists = queues_for(host, shapes), {}
  for i, entry in ipairs(entries) do
    local queue = chosen[shapes[i]] or ''
    local list = lists[queue] or {}
    list[#list + 1], lists[queue] = entry, list
  end
  for queue, list in pairs(lists) do call_in_parts('RPUSH', queue_key(host, queue), list) end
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

-- Takes up to `wanted` entries, in the order of their turns. Also returns how many are left.
local function pop_in_turns(host, wanted)
  local key, common = edition .. 'turns:' .. host, queue_key(host, '')
  if call('EXISTS', key) == 0 then return call('LPOP', common, wanted) or {}, call('LLEN', common) end
  call('ZADD', key, 'NX', 1, '')
  local queues = waiting_queues(host, call('ZRANGE', key, 0, -1, 'WITHSCORES'))
  local order, time, left = {}, 0, 0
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
  call('DEL', key)
  for _, queue in ipairs(queues) do
    if queue.taken > 0 then queue.entries = call('LPOP', queue_key(host, queue.shape), queue.taken) end
    if queue.left > 0 then call('ZADD', key, queue.pass - time, queue.shape) end
    left = left + queue.left
  end
  if call('ZCARD', key) == 1 then call('ZREM', key, '') end
  for turn, queue in ipairs(order) do
    queue.next = queue.next + 1
    order[turn] = queue.entries[queue.next]
  end
  return order, left
end

local function pop(host, wanted)
  if args.ranked then return pop_ranked(host, wanted, pop_in_turns) end
  return pop_in_turns(host, wanted)
end
