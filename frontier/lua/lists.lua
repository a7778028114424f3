-- One queue of a host: a list of entries and stubs, oldest first.

local function queue_key(host, shape)
  return edition .. 'queue:' .. host .. (shape == '' and '' or ' ' .. shape)
end

-- The last stub takes in more entries until it is full, so a short queue is one stub however it came about.
local function append(shard, key, elements)
  if is_packing() then
    local last = call('LINDEX', key, -1)
    local has_room = last and is_stub(last) and entries_in(last) < BLOCK_ENTRIES
    if has_room then table.insert(elements, 1, last) end
    elements = pack(shard, elements)
    if has_room then call('LSET', key, -1, table.remove(elements, 1)) end
  end
  call_in_parts('RPUSH', key, elements)
end

local function replace_front(key, replaced, elements)
  local reversed = {}
  for i = #elements, 1, -1 do reversed[#reversed + 1] = elements[i] end
  if replaced > 0 then call('LTRIM', key, replaced, -1) end
  call_in_parts('LPUSH', key, reversed)
end

-- Unpacks the first `wanted` entries, as far as their blocks are at hand. Returns whether any was packed.
local function unpack_front(shard, key, wanted)
  local elements, entries, read, was_packed = {}, 0, 0, false
  for _, element in ipairs(call('LRANGE', key, 0, wanted - 1)) do
    if entries >= wanted then break end
    entries, read, was_packed = entries + entries_in(element), read + 1, was_packed or is_stub(element)
    unpack_into(elements, shard, element)
  end
  if was_packed then replace_front(key, read, elements) end
  return was_packed
end

-- Packs what is left of the last block that was unpacked.
local function pack_front(shard, key)
  local front = call('LRANGE', key, 0, BLOCK_ENTRIES)
  for i, element in ipairs(front) do
    if is_stub(element) then
      front = {unpack(front, 1, i)}
      break
    end
  end
  if #front > 0 then replace_front(key, #front, pack(shard, front)) end
end
