-- Hosts and their queues. An entry is its depth (2 bytes), its referrer (6), its path, and perhaps a zero byte
-- and more.

local function path_of(entry)
  return string.sub(entry, 9, (string.find(entry, '\0', 9, true) or 0) - 1)
end

local function make_due(shard, host, at)
  call('ZADD', edition .. 'due:' .. shard, at, host)
  call('SADD', edition .. 'waking', shard)
end

local function enqueue(shard, host, entries, shapes)
  if #entries == 0 then return end
  local was_empty = not has_queue(host)
  push(host, entries, shapes)
  count('queued', #entries)
  if was_empty and call('SISMEMBER', edition .. 'held:' .. shard, host) == 0 then
    make_due(shard, host, now)
    count('open', 1)
  end
end

-- Ends the owner's hold on a host. What it had not finished goes back to the front of its common queue.
local function hand_back(shard, host, wait_ms, parked_for)
  if call('SREM', edition .. 'held:' .. shard, host) == 0 then return end
  local leased = edition .. 'leased:' .. host
  local unfinished = call('HVALS', leased)
  if args.ranked then unfinished = push_ranked(host, unfinished, {}) end
  table.sort(unfinished, function(a, b) return depth_of(a) > depth_of(b) end)
  call_in_parts('LPUSH', queue_key(host, ''), unfinished)
  call('DEL', leased)
  if not has_queue(host) then
    count('open', -1)
  elseif parked_for ~= '' then
    call('HSET', edition .. 'parked', host, shard .. ' ' .. parked_for)
    count('open', -1)
  else
    make_due(shard, host, now + wait_ms)
  end
end

-- Queues some leased entries of a held host again, as the owner now has them.
local function put_back(_, host, entries, shapes)
  local leased, leased_shapes = {}, {}
  for i, entry in ipairs(entries) do
    if call('HDEL', edition .. 'leased:' .. host, path_of(entry)) == 1 then
      leased[#leased + 1] = entry
      leased_shapes[#leased] = shapes[i]
    end
  end
  push(host, leased, leased_shapes)
end

-- Leases up to `wanted` entries of a held host. Returns {host, entries, how many are left, its note}.
local function claim(host, wanted)
  local skip = edition .. 'skip:' .. host
  local some_done = call('EXISTS', skip) == 1
  local claimed, fields, skipped, left = {}, {}, 0, 0
  repeat
    local entries
    entries, left = pop(host, wanted - #claimed)
    for _, entry in ipairs(entries) do
      local path = path_of(entry)
      if some_done and call('SREM', skip, path) == 1 then
        skipped = skipped + 1
      else
        claimed[#claimed + 1] = entry
        fields[#fields + 1] = path
        fields[#fields + 1] = entry
      end
    end
  until left == 0 or #claimed == wanted or skipped > 20000
  call_in_parts('HSET', edition .. 'leased:' .. host, fields)
  count('queued', -skipped)
  return {host, claimed, left, call('HGET', edition .. 'notes', string.match(host, '[^@]*$')) or '0 0'}
end

-- Notes and verdicts start with a time, and the latest stands, whatever order the logs are replayed in.
local function keep_latest(key, field, value)
  local old = call('HGET', edition .. key, field)
  if not old or tonumber(string.match(old, '^%S+')) <= tonumber(string.match(value, '^%S+')) then
    call('HSET', edition .. key, field, value)
  end
end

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
