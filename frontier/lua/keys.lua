-- The start of every script. KEYS[1] is the prefix of one partition, "seine:{NAME:PARTITION}:", and ARGV[1] the
-- arguments as a msgpack map. All keys of a partition share a hash tag, so a script is atomic on a cluster.
--
-- Under the prefix:
--   owners             hash  shard -> token of its lease
--   leases             hash  token -> msgpack {expiry ms, commits so far, machine, run, worker}
--   events             hash  id -> event of the control log (partition 0)
--   instances          hash  instance -> JSON of its registration (partition 0)
--   reports            hash  "instance:worker" -> JSON of what that worker is doing (partition 0)
--   addresses          zset  IP address -> ms until which its slots are given out (partition 0)
-- Under the prefix and "EDITION:", all of it derived from the logs:
--   counts             hash  seen, queued, open (hosts due or held), lowered, aside:OUTCOME, spooled (bytes);
--                            in partition 0 also the batches' tallies, epoch and cuts-version
--   offsets            hash  "links:SEGMENT", "marks:SEGMENT" -> end of the applied links, completions
--   sizes              hash  "TABLE:SHARD" -> msgpack size, buckets, whether it has URLs that `seen` lacks
--   seen:SHARD:N       set   fingerprints, few enough for Redis to pack them
--   states:SHARD:N     hash  fingerprint -> least depth, and why it is set aside
--   skip:SHARD:N       set   hashes of URLs still in a queue that a replayed log shows to be done
--   skips              hash  host -> how many of those it has
--   lengths            hash  host that may have stubs -> entries in its queues
--   queue:HOST         list  entries and stubs of the common queue, oldest first
--   queue:HOST SHAPE   list  the same for one shape
--   turns:HOST         zset  shape with a queue -> virtual time until its turn; absent if there is only the common
--   ranked:HOST        zset  entry or stub -> its priority, negated; only with hooks
--   ranked-blocks:HOST zset  the same for stubs of full blocks
--   verdicts           hash  "HOST/SHAPE" -> "UNIX-TIME WEIGHT", once it was barren; weight 0 suspends it
--   suspended          zset  "HOST/SHAPE" -> URLs that are set aside for it
--   leased:HOST        hash  path -> entry that the owner is working on
--   due:SHARD          zset  host with a queue -> ms from which it may be claimed
--   held:SHARD         set   hosts that the owner has claimed
--   waking             set   shards that have due hosts
--   parked             hash  host -> "SHARD reason": its queue waits for another try
--   notes              hash  host -> "UNIX-TIME DELAY URL...": when and how often it may be asked, and for what first
--   aside              hash  host -> msgpack shard, {{reason, stub}, ...}: URLs that wait for another try
--   spool:SPOOL:PAGE   text  blocks. Spool SHARD is for queues, and 256 + SHARD for what is set aside
--   open-pages         hash  spool -> the page that is being written
--   spooled            hash  spool -> bytes in its pages
--   unread:SPOOL       hash  page -> blocks in it that are still needed
--   files:SPOOL        zset  queue file -> its first page
--   files              hash  queue file -> blocks in it that are still needed
--   pages              hash  site -> pages stored
--   tickets            hash  "instance:worker" -> its page quota (partition 0)
--   members, stages    hash  how far each worker and each instance has replayed (partition 0)
--   reviewed           hash  worker -> the rules under which it last rescoped its log (partition 0)
--   cuts:RULE          hll   links that a rule kept out (partition 0)
-- Also under the edition, and in no log, as whoever waits for one asks again:
--   fetches            set   shards whose owner is asked for a request
--   fetches:SHARD      set   what it is asked for
--   answer:FETCH       text  what came of one, for a minute
-- And only for the status:
--   address-waits      zset  IP address -> requests that waited for it; the top 1,000 (partition 0)
-- A host with a queue is in exactly one of due, held and parked. "LANE@HOST" is a host of its own in all but notes.

local call = redis.call
local args = cmsgpack.unpack(ARGV[1])
local partition = KEYS[1]
local edition = partition .. (args.edition or '') .. ':'
local counts = edition .. 'counts'

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function count(name, amount)
  if amount ~= 0 then call('HINCRBY', counts, name, amount) end
end

-- unpack() fails at 8,000 values.
local function call_in_parts(command, key, values)
  for first = 1, #values, 4000 do
    call(command, key, unpack(values, first, math.min(first + 3999, #values)))
  end
end

local function depth_of(entry)
  return string.byte(entry, 1) * 256 + string.byte(entry, 2)
end

local function lease_of(token)
  local packed = token and call('HGET', partition .. 'leases', token)
  return packed and cmsgpack.unpack(packed)
end

local function owns(shard)
  return call('HGET', partition .. 'owners', shard) == args.token
end
