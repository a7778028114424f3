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
  count_queued(#entries)
  push(shard, host, entries, shapes)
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
  local length = grow(host, #unfinished)
  length = length and length + #unfinished
  if args.ranked then unfinished = push_ranked(host, unfinished, {}) end
  table.sort(unfinished, function(a, b) return depth_of(a) < depth_of(b) end)
  if is_packing() then
    pack_host(shard, host, length)
    unfinished = pack(shard, unfinished)
  end
  replace_front(queue_key(host, ''), 0, unfinished)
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
local function put_back(shard, host, entries, shapes)
  local leased, leased_shapes = {}, {}
  for i, entry in ipairs(entries) do
    if call('HDEL', edition .. 'leased:' .. host, path_of(entry)) == 1 then
      leased[#leased + 1] = entry
      leased_shapes[#leased] = shapes[i]
    end
  end
  push(shard, host, leased, leased_shapes)
end

-- A replayed log shows that an entry which is still queued is done.
local function skip(shard, host, path)
  if add(table_of('skip', shard), skip_key(host, path)) then call('HINCRBY', edition .. 'skips', host, 1) end
end

-- Leases up to `wanted` entries of a held host.
-- Returns {host, entries, how many are left, its note, how many more it would have taken but for a missing block}.
local function claim(shard, host, wanted)
  local skips = tonumber(call('HGET', edition .. 'skips', host)) or 0
  local claimed, fields, skipped, entries, left = {}, {}, 0
  repeat
    entries, left = pop(shard, host, wanted - #claimed)
    for _, entry in ipairs(entries or {}) do
      local path = path_of(entry)
      if skipped < skips and remove(table_of('skip', shard), skip_key(host, path)) then
        skipped = skipped + 1
      else
        claimed[#claimed + 1] = entry
        fields[#fields + 1] = path
        fields[#fields + 1] = entry
      end
    end
  until not entries or #entries == 0 or left == 0 or #claimed == wanted or skipped > 20000
  call_in_parts('HSET', edition .. 'leased:' .. host, fields)
  count_queued(-skipped)
  if skipped > 0 and call('HINCRBY', edition .. 'skips', host, -skipped) == 0 then
    call('HDEL', edition .. 'skips', host)
  end
  local note = call('HGET', edition .. 'notes', string.match(host, '[^@]*$')) or '0 0'
  return {host, claimed, left, note, entries and 0 or wanted - #claimed}
end

-- Notes and verdicts start with a time, and the latest stands, whatever order the logs are replayed in.
local function keep_latest(key, field, value)
  local old = call('HGET', edition .. key, field)
  if not old or tonumber(string.match(old, '^%S+')) <= tonumber(string.match(value, '^%S+')) then
    call('HSET', edition .. key, field, value)
  end
end
