-- Records how far a worker has replayed its log, and returns {epoch, whether all workers of its instance are
-- that far, the stage of each instance}. An instance keeps its stage, even while it is down, until the epoch
-- ends. A worker that knows Redis to have lost something in an epoch ends it with args.lost_epoch.

local members, stages = edition .. 'members', edition .. 'stages'
local epoch = call('HGET', counts, 'epoch')
if not epoch or epoch == args.lost_epoch then
  epoch = args.fresh_epoch
  call('DEL', members, stages, edition .. 'reviewed')
  call('HSET', counts, 'epoch', epoch)
end
if args.epoch and args.epoch ~= epoch then return {epoch, 0, {}} end

local prefix = args.instance .. ':'
local least = args.stage
if args.stage > 0 then
  call('HSET', members, prefix .. args.worker, args.team .. ' ' .. args.stage)
  call('HDEL', edition .. 'tickets', prefix .. args.worker)
end
for worker = 0, args.workers - 1 do
  local team, stage = string.match(call('HGET', members, prefix .. worker) or '', '^(%S+) (%d+)$')
  least = math.min(least, team == args.team and tonumber(stage) or 0)
end
if least > (tonumber(call('HGET', stages, args.instance)) or 0) then call('HSET', stages, args.instance, least) end
if least > 0 then
  for _, holder in ipairs(call('HKEYS', edition .. 'tickets')) do
    local instance, worker = string.match(holder, '^(%d+):(%d+)$')
    if tonumber(instance) == args.instance and tonumber(worker) >= args.workers then
      call('HDEL', edition .. 'tickets', holder)
    end
  end
end
return {epoch, least == args.stage and 1 or 0, call('HGETALL', stages)}
