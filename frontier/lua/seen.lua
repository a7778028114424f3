-- What a shard knows of each URL, by fingerprint. Each table is linear hashing over keys that Redis packs: sets
-- cost 8 bytes a member and hashes 12, up to 512 members. The next bucket to split holds twice the mean, so a
-- mean of 200 keeps all of them packed.
--
-- A URL is known if it is in `seen` or in `states`. It has a state under a depth limit, and while it is set
-- aside. While such URLs are few they stay in `seen` too, which then answers alone.
local BUCKET_MEAN = 200
local FEW_STATES, FEW_STATES_SHARE = 256, 1 / 16

local tables = {seen = {}, states = {}, skip = {}}
local newly_seen = 0

local function table_of(kind, shard)
  local found = tables[kind][shard]
  if not found then
    local name = kind .. ':' .. shard
    found = {prefix = edition .. name .. ':', is_hash = kind == 'states', size = 0, buckets = 1, round = 1}
    local saved = call('HGET', edition .. 'sizes', name)
    if saved then found.size, found.buckets, found.stands_alone = cmsgpack.unpack(saved) end
    while found.round * 2 <= found.buckets do found.round = found.round * 2 end
    tables[kind][shard] = found
  end
  return found
end

-- Lua's numbers are doubles, so a fingerprint stays a string and its last digits choose the bucket.
local sub, tonumber = string.sub, tonumber

local function hash_of(fingerprint)
  return tonumber(sub(fingerprint, -9))
end

local function bucket_of(set, fingerprint)
  local bucket = hash_of(fingerprint) % (set.round * 2)
  if bucket >= set.buckets then bucket = bucket - set.round end
  local key = set[bucket]
  if not key then
    key = set.prefix .. bucket
    set[bucket] = key
  end
  return key
end

local function split(set)
  local old, modulus, moved, kept = set.buckets - set.round, set.round * 2, {}, {}
  local found, width = call(set.is_hash and 'HGETALL' or 'SMEMBERS', set.prefix .. old), set.is_hash and 2 or 1
  local moves, stays = 0, 0
  for i = 1, #found, width do
    if hash_of(found[i]) % modulus == old then
      kept[stays + width], kept[stays + 1], stays = found[i + width - 1], found[i], stays + width
    else
      moved[moves + width], moved[moves + 1], moves = found[i + width - 1], found[i], moves + width
    end
  end
  call('DEL', set.prefix .. old)
  call_in_parts(set.is_hash and 'HSET' or 'SADD', set.prefix .. old, kept)
  call_in_parts(set.is_hash and 'HSET' or 'SADD', set.prefix .. set.buckets, moved)
  set.buckets = set.buckets + 1
  if set.buckets == set.round * 2 then set.round = set.buckets end
end

local function resize(set, change)
  if change == 0 then return false end
  set.size, set.has_changed = set.size + change, true
  if set.size >= set.buckets * BUCKET_MEAN then split(set) end
  return true
end

-- Both return whether that changed the table.
local function add(set, fingerprint)
  return resize(set, call('SADD', bucket_of(set, fingerprint), fingerprint))
end

local function remove(set, fingerprint)
  return set.size > 0 and resize(set, -call(set.is_hash and 'HDEL' or 'SREM', bucket_of(set, fingerprint), fingerprint))
end

-- A state is the least `depth` known, and whether that `is_lowered` from the first. While the URL is set aside it
-- also has its reason's `slot` (see aside.lua), and whether its entry `is_deeper` and `has_history`. All that is
-- one integer, as small as can be: negative if set aside, with depth and slot joined by Cantor's pairing.
local function packed_state(state)
  local flags = state.is_lowered and 1 or 0
  if not state.slot then return state.depth * 2 + flags end
  flags = flags + (state.is_deeper and 2 or 0) + (state.has_history and 4 or 0)
  local sum = state.depth + state.slot - 1
  return -1 - flags - 8 * (sum * (sum + 1) / 2 + state.depth)
end

local function unpacked_state(value)
  if value >= 0 then return {depth = math.floor(value / 2), is_lowered = value % 2 == 1} end
  local flags, pair = (-1 - value) % 8, math.floor((-1 - value) / 8)
  local sum = math.floor((math.sqrt(8 * pair + 1) - 1) / 2)
  local depth = pair - sum * (sum + 1) / 2
  return {
    depth = depth, slot = sum - depth + 1,
    is_lowered = flags % 2 == 1, is_deeper = flags % 4 >= 2, has_history = flags >= 4,
  }
end

local function state_of(shard, fingerprint)
  local states = table_of('states', shard)
  local value = states.size > 0 and call('HGET', bucket_of(states, fingerprint), fingerprint)
  return value and unpacked_state(tonumber(value))
end

-- Also returns whether the URL was in `seen`, if it has left that now.
local function set_state(shard, fingerprint, state)
  local seen, states = table_of('seen', shard), table_of('states', shard)
  if not (args.depths or state.slot) then
    remove(states, fingerprint)
    add(seen, fingerprint)
    return false
  end
  resize(states, call('HSET', bucket_of(states, fingerprint), fingerprint, packed_state(state)))
  if not args.depths and states.size <= FEW_STATES + seen.size * FEW_STATES_SHARE then return false end
  states.stands_alone, states.has_changed = true, true
  return remove(seen, fingerprint)
end

local function see_at_depth(shard, fingerprint, depth)
  local state = state_of(shard, fingerprint)
  if not state then return not set_state(shard, fingerprint, {depth = depth}) end
  if depth < state.depth then
    state.depth, state.is_lowered, state.is_deeper = depth, true, true
    set_state(shard, fingerprint, state)
    count('lowered', 1)
  end
  return false
end

-- Returns whether the URL is new.
local function see(shard, fingerprint, entry)
  local is_new
  if args.depths then
    is_new = see_at_depth(shard, fingerprint, depth_of(entry))
  else
    local states, seen = tables.states[shard] or table_of('states', shard), tables.seen[shard] or table_of('seen', shard)
    is_new = not (states.stands_alone and state_of(shard, fingerprint)) and add(seen, fingerprint)
  end
  if is_new then newly_seen = newly_seen + 1 end
  return is_new
end

-- An entry does not hold its fingerprint, so `skip` has a hash of its own: 60 bits, in decimal.
local function skip_key(host, path)
  local digest = redis.sha1hex(host .. ' ' .. path)
  return string.format('%d%010d', tonumber(string.sub(digest, 1, 7), 16) + 1, tonumber(string.sub(digest, 8, 15), 16))
end

local function save_tables()
  for kind, by_shard in pairs(tables) do
    for shard, set in pairs(by_shard) do
      if set.has_changed then
        local saved = cmsgpack.pack(set.size, set.buckets, set.stands_alone)
        call('HSET', edition .. 'sizes', kind .. ':' .. shard, saved)
      end
    end
  end
  count('seen', newly_seen)
end
