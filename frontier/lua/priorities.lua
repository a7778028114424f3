-- The queues of a crawl with hooks (args.ranked). An entry whose extra starts with "^PRIORITY " has been decided;
-- with priority 0 it takes turns by shape. All others are in one sorted set, in which the undecided come first.
-- Among equals the shallowest goes first, since an entry starts with its depth.

local function ranked_key(host)
  return edition .. 'ranked:' .. host
end

-- Adds those that belong in the sorted set. Returns the rest, and their shapes.
local function push_ranked(host, entries, shapes)
  local members, rest, rest_shapes = {}, {}, {}
  for i, entry in ipairs(entries) do
    local extra = string.find(entry, '\0', 9, true)
    local priority = extra and tonumber(string.match(entry, '^%^(%S+) ', extra + 1) or '')
    if priority == 0 then
      rest[#rest + 1] = entry
      rest_shapes[#rest] = shapes[i] or ''
    else
      members[#members + 1] = priority and -priority or '-inf'
      members[#members + 1] = entry
    end
  end
  call_in_parts('ZADD', ranked_key(host), members)
  return rest, rest_shapes
end

-- As `pop_in_turns`, which it calls for those of priority 0.
local function pop_ranked(host, wanted, pop_in_turns)
  local key, entries = ranked_key(host), {}
  local function take(count)
    local popped = count > 0 and call('ZPOPMIN', key, count) or {}
    for i = 1, #popped, 2 do entries[#entries + 1] = popped[i] end
  end
  take(math.min(wanted, call('ZCOUNT', key, '-inf', '(0')))
  local usual, left = pop_in_turns(host, wanted - #entries)
  for _, entry in ipairs(usual) do entries[#entries + 1] = entry end
  take(wanted - #entries)
  return entries, left + call('ZCARD', key)
end
