-- URLs that wait for another try. A host has a slot for each reason, which holds the stub of a chain of blocks,
-- newest first: {stub of the one before or '', fingerprint, entry, ...}. A URL is set aside for as long as its
-- state names the slot. One that was taken back stays in the chain, and is dropped when that is read.
--
-- These blocks have spools of their own, or the few that are never read would keep every queue file alive.
local ASIDE_SPOOLS = 256

-- The reason for setting a URL aside is an outcome, and for a suspended one also ":" and its shape.
local function split_reason(reason)
  return string.match(reason, '^([^:]+):?(.*)$')
end

local function count_aside(reason, amount)
  local outcome, shape = split_reason(reason)
  count('aside:' .. outcome, amount)
  if shape ~= '' and tonumber(call('ZINCRBY', edition .. 'suspended', amount, shape)) <= 0 then
    call('ZREM', edition .. 'suspended', shape)
  end
end

-- A list of {reason, stub or ''}.
local function slots_of(host)
  local saved = call('HGET', edition .. 'aside', host)
  return saved and select(2, cmsgpack.unpack(saved)) or {}
end

local function save_slots(shard, host, slots)
  while #slots > 0 and slots[#slots][2] == '' do slots[#slots] = nil end
  if #slots == 0 then return call('HDEL', edition .. 'aside', host) end
  call('HSET', edition .. 'aside', host, cmsgpack.pack(shard, slots))
end

local function slot_for(slots, reason)
  local free = #slots + 1
  for slot, each in ipairs(slots) do
    if each[1] == reason then return slot end
    if each[2] == '' and not each.pending then free = math.min(free, slot) end
  end
  slots[free] = {reason, ''}
  return free
end

-- Whether an entry carries more than a link does, such as the validators of an earlier visit.
local function has_history(entry)
  local extra = string.find(entry, '\0', 9, true)
  return extra ~= nil and #entry > extra + 1 and string.sub(entry, extra + 1, extra + 1) ~= '^'
end

local function write_pending(shard, slot)
  table.insert(slot.pending, 1, slot[2])
  slot[2], slot.pending = write_block(ASIDE_SPOOLS + shard, slot.pending, 0, 0), nil
end

-- The caller ends with `save_aside`.
local function set_aside(shard, slots, fingerprint, entry, reason)
  local depth = depth_of(entry)
  local state = args.depths and state_of(shard, fingerprint) or {depth = depth}
  state.slot, state.is_deeper, state.has_history = slot_for(slots, reason), depth > state.depth, has_history(entry)
  set_state(shard, fingerprint, state)
  local slot = slots[state.slot]
  local pending = slot.pending or {}
  pending[#pending + 1], pending[#pending + 2], slot.pending = fingerprint, entry, pending
  if #pending == 2 * BLOCK_ENTRIES then write_pending(shard, slot) end
  count_aside(reason, 1)
end

local function save_aside(shard, host, slots)
  for _, slot in ipairs(slots) do
    if slot.pending then write_pending(shard, slot) end
  end
  save_slots(shard, host, slots)
end

local function take_back(shard, slots, fingerprint, state)
  count_aside(slots[state.slot][1], -1)
  state.slot = nil
  set_state(shard, fingerprint, state)
end

-- Whether a link takes the place of a URL that is set aside: by a shorter path, or as exempt from suspension.
local function is_recalled(slots, state, entry)
  -- Only a plain link is ever suspended.
  if split_reason(slots[state.slot][1]) == 'suspended' and string.find(entry, '\0', 9, true) then return true end
  local depth = depth_of(entry)
  local is_shorter = depth < state.depth or (state.is_deeper and depth == state.depth)
  return is_shorter and (has_history(entry) or not state.has_history)
end

-- Takes a slot's URLs back, oldest first, until a block is missing or `budget` are read. Also returns what is left of it.
local function take_slot(shard, slots, slot, budget)
  local newest_first, entries = {}, {}
  while slots[slot][2] ~= '' and budget > 0 do
    local block = take_block(ASIDE_SPOOLS + shard, slots[slot][2])
    if not block then break end
    for i = #block - 1, 2, -2 do
      local state = state_of(shard, block[i])
      if state and state.slot == slot then
        take_back(shard, slots, block[i], state)
        newest_first[#newest_first + 1] = block[i + 1]
      end
    end
    slots[slot][2], budget = block[1], budget - #block / 2
  end
  for i = #newest_first, 1, -1 do entries[#entries + 1] = newest_first[i] end
  return entries, budget
end
