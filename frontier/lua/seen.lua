-- The seen set of a shard: linear hashing over Redis's integer sets, which cost 8 bytes a member up to 512
-- members. The next bucket to split holds twice the mean, so a mean of 200 keeps all of them packed.
local BUCKET_MEAN = 200
local DEPTH_BUCKETS = 1024

local seen_sets = {}

local function seen_set(shard)
  local set = seen_sets[shard]
  if not set then
    local size = tonumber(call('HGET', edition .. 'sizes', shard)) or 0
    set = {size = size, before = size, buckets = math.floor(size / BUCKET_MEAN) + 1, round = 1}
    set.prefix = edition .. 'seen:' .. shard .. ':'
    while set.round * 2 <= set.buckets do set.round = set.round * 2 end
    seen_sets[shard] = set
  end
  return set
end

-- Lua's numbers are doubles, so a fingerprint stays a string and its last digits choose the bucket.
local function hash_of(fingerprint)
  return tonumber(string.sub(fingerprint, -12))
end

local function split(set)
  local old = set.buckets - set.round
  local moved = {}
  local kept = {}
  for _, fingerprint in ipairs(call('SMEMBERS', set.prefix .. old)) do
    local half = hash_of(fingerprint) % (set.round * 2) == old and kept or moved
    half[#half + 1] = fingerprint
  end
  call('DEL', set.prefix .. old)
  call_in_parts('SADD', set.prefix .. old, kept)
  call_in_parts('SADD', set.prefix .. set.buckets, moved)
  set.buckets = set.buckets + 1
  if set.buckets == set.round * 2 then set.round = set.buckets end
end

-- Returns whether the fingerprint is new.
local function see(set, fingerprint)
  local hash = hash_of(fingerprint)
  local bucket = hash % (set.round * 2)
  if bucket >= set.buckets then bucket = bucket - set.round end
  if call('SADD', set.prefix .. bucket, fingerprint) == 0 then return false end
  set.size = set.size + 1
  if set.size % BUCKET_MEAN == 0 then split(set) end
  return true
end

local function note_depth(shard, fingerprint, entry)
  local depth = depth_of(entry)
  local key = edition .. 'depths:' .. shard .. ':' .. hash_of(fingerprint) % DEPTH_BUCKETS
  local known = tonumber(call('HGET', key, fingerprint))
  if known and known <= depth then return end
  call('HSET', key, fingerprint, depth)
  if known then
    call('HSET', edition .. 'lowered', fingerprint, depth)
    count('lowered', 1)
  end
end

local function save_seen_sets()
  for shard, set in pairs(seen_sets) do
    if set.size > set.before then
      call('HSET', edition .. 'sizes', shard, set.size)
      count('seen', set.size - set.before)
    end
  end
end
