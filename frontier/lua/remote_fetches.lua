-- A worker that needs one request to a site of another's shard asks the owner for it. The asker repeats its
-- fetch with every commit until it has the answer, so nothing here needs to outlast a crash.
local ANSWER_MS = 60000

local waiting_shards = edition .. 'fetches'

local function answer(shard, fetch, reply)
  call('SREM', waiting_shards .. ':' .. shard, fetch)
  call('SET', edition .. 'answer:' .. fetch, reply, 'PX', ANSWER_MS)
end

-- Adds {shard, fetch, reply} to `answers` if there is a reply, and with false for it if nobody owns the shard.
local function ask(shard, fetch, answers)
  local reply = call('GETDEL', edition .. 'answer:' .. fetch)
  local owner = lease_of(call('HGET', partition .. 'owners', shard))
  if reply or not owner or owner[1] <= now then
    answers[#answers + 1] = {shard, fetch, reply}
  else
    call('SADD', waiting_shards .. ':' .. shard, fetch)
    call('SADD', waiting_shards, shard)
  end
end

local function take_fetches()
  local fetches = {}
  for _, shard in ipairs(call('SMEMBERS', waiting_shards)) do
    if owns(shard) then
      for _, fetch in ipairs(call('SMEMBERS', waiting_shards .. ':' .. shard)) do
        fetches[#fetches + 1] = {tonumber(shard), fetch}
      end
      call('DEL', waiting_shards .. ':' .. shard)
      call('SREM', waiting_shards, shard)
    end
  end
  return fetches
end
