-- The queues of a crawl with hooks (args.ranked). An entry whose extra starts with "^PRIORITY " has been decided;
-- with priority 0 it takes turns by shape. All others are in one sorted set, in which the undecided come first.
-- Among equals the shallowest goes first, since an entry starts with its depth.
--
-- The worst of them are packed in sorted blocks, and a stub ranks as its block's best entry. The stubs of full
-- blocks have a sorted set of their own.
local RANKED_HEAD = 512  -- of a held host: the most that one claim takes

local function ranked_key(host)
  return edition .. 'ranked:' .. host
end

local function ranked_blocks_key(host)
  return edition .. 'ranked-blocks:' .. host
end

local function score_of(entry)
  local extra = string.find(entry, '\0', 9, true)
  local priority = extra and tonumber(string.match(entry, '^%^(%S+) ', extra + 1) or '')
  return priority and -priority or '-inf'
end

-- Adds those that belong in the sorted set. Returns the rest, and their shapes.
local function push_ranked(host, entries, shapes)
  local members, rest, rest_shapes = {}, {}, {}
  for i, entry in ipairs(entries) do
    local score = score_of(entry)
    if score == 0 then
      rest[#rest + 1] = entry
      rest_shapes[#rest] = shapes[i] or ''
    else
      members[#members + 1] = score
      members[#members + 1] = entry
    end
  end
  call_in_parts('ZADD', ranked_key(host), members)
  return rest, rest_shapes
end

-- Packs all, or all but the head if the host is held.
local function pack_ranked(shard, host)
  local key = ranked_key(host)
  local kept = call('SISMEMBER', edition .. 'held:' .. shard, host) == 1 and RANKED_HEAD or 0
  if kept > 0 and call('ZCARD', key) < kept + BLOCK_ENTRIES then return end
  local worst, elements, scores = call('ZRANGE', key, kept, -1, 'WITHSCORES'), {}, {}
  for i = 1, #worst, 2 do elements[#elements + 1], scores[#elements + 1] = worst[i], worst[i + 1] end
  call('ZREMRANGEBYRANK', key, kept, -1)
  local stubs, first = pack(shard, elements), 1
  for i, stub in ipairs(stubs) do
    local is_full = i < #stubs or entries_in(stub) == BLOCK_ENTRIES
    call('ZADD', is_full and ranked_blocks_key(host) or key, scores[first], stub)
    local entries = entries_in(stub)
    while entries > 0 do entries, first = entries - entries_in(elements[first]), first + 1 end
  end
end

local function unpack_ranked_stub(shard, host, key, stub, score)
  local elements, members = {}, {}
  unpack_into(elements, shard, stub)
  call('ZREM', key, stub)
  for _, element in ipairs(elements) do
    if is_stub(element) then
      call('ZADD', key, score, element)
    else
      members[#members + 1] = score_of(element)
      members[#members + 1] = element
    end
  end
  call_in_parts('ZADD', ranked_key(host), members)
end

-- Unpacks until the best `wanted` are all entries, or until a block is missing.
local function unpack_ranked(shard, host, wanted)
  local key, blocks, missing_before = ranked_key(host), ranked_blocks_key(host), #missing
  repeat
    local best, stubs = call('ZRANGE', key, 0, wanted - 1, 'WITHSCORES'), {}
    for i = 1, #best, 2 do
      if is_stub(best[i]) then stubs[#stubs + 1] = {key, best[i], best[i + 1]} end
    end
    local rivals, last = call('ZRANGE', blocks, 0, math.ceil(wanted / 8), 'WITHSCORES'), tonumber(best[#best])
    for i = 1, #rivals, 2 do
      local score = tonumber(rivals[i + 1])
      local fills_up = #best / 2 + (i - 1) / 2 * BLOCK_ENTRIES < wanted
      if fills_up or last and (score < last or score == last and depth_of(rivals[i]) < depth_of(best[#best - 1])) then
        stubs[#stubs + 1] = {blocks, rivals[i], rivals[i + 1]}
      end
    end
    for _, stub in ipairs(stubs) do unpack_ranked_stub(shard, host, unpack(stub)) end
  until #stubs == 0 or #missing > missing_before
  return #missing == missing_before
end

-- As `pop_in_turns`, which it calls for those of priority 0.
local function pop_ranked(shard, host, wanted, has_stubs, pop_in_turns)
  if has_stubs and not unpack_ranked(shard, host, wanted) then return nil end
  local key, entries = ranked_key(host), {}
  local function take(count)
    local popped = count > 0 and call('ZPOPMIN', key, count) or {}
    for i = 1, #popped, 2 do entries[#entries + 1] = popped[i] end
  end
  local ahead = math.min(wanted, call('ZCOUNT', key, '-inf', '(0'))
  local usual = pop_in_turns(shard, host, wanted - ahead, has_stubs)
  if not usual then return nil end
  take(ahead)
  for _, entry in ipairs(usual) do entries[#entries + 1] = entry end
  take(wanted - #entries)
  if has_stubs and is_packing() then pack_ranked(shard, host) end
  return entries
end
