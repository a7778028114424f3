-- A worker that needs one request to a site of another's shard asks the owner for it. The asker repeats its
-- errand with every commit until it has the answer, so nothing here needs to outlast a crash.
local ANSWER_MS = 60000

local waiting_shards = edition .. 'errands'

local function answer(shard, errand, reply)
  call('SREM', waiting_shards .. ':' .. shard, errand)
  call('SET', edition .. 'answer:' .. errand, reply, 'PX', ANSWER_MS)
end

-- Adds {shard, errand, reply} to `answers` if there is a reply, and with false for it if nobody owns the shard.
local function ask(shard, errand, answers)
  local reply = call('GETDEL', edition .. 'answer:' .. errand)
  local owner = lease_of(call('HGET', cell .. 'owners', shard))
  if reply or not owner or owner[1] <= now then
    answers[#answers + 1] = {shard, errand, reply}
  else
    call('SADD', waiting_shards .. ':' .. shard, errand)
    call('SADD', waiting_shards, shard)
  end
end

local function take_errands()
  local errands = {}
  for _, shard in ipairs(call('SMEMBERS', waiting_shards)) do
    if owns(shard) then
      for _, errand in ipairs(call('SMEMBERS', waiting_shards .. ':' .. shard)) do
        errands[#errands + 1] = {tonumber(shard), errand}
      end
      call('DEL', waiting_shards .. ':' .. shard)
      call('SREM', waiting_shards, shard)
    end
  end
  return errands
end
