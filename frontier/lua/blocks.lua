-- Blocks: entries that are packed away, with a stub in their place. A block is a msgpack list, and may hold
-- stubs of older blocks. Blocks are appended to the pages of a spool, which spill.lua moves to queue files.
-- Each is read once: from its page while Redis has that, and else from args.blocks, which the client fills
-- from the files when a script returns `missing`.
--
-- A stub is the depth of its first entry, its page and offset, "*" where an entry has its scheme, how many
-- entries it stands for, and its length. `queue_files.py` reads the same.
local STUB = '>I2I4I2c1BI4'
local BLOCK_ENTRIES = 64  -- the most that a held host's queue has unpacked beyond what was claimed
local PAGE_BYTES = 16384

local spools = {}
local missing = {}  -- {spool, stub, file}

local byte, STAR = string.byte, 42

local function is_stub(element)
  return byte(element, 9) == STAR
end

local function entries_in(element)
  local mark, entries = byte(element, 9, 10)
  return mark == STAR and entries or 1
end

local function page_key(spool, page)
  return edition .. 'spool:' .. spool .. ':' .. page
end

local function count_spooled(spool, bytes)
  count('spooled', bytes)
  if call('HINCRBY', edition .. 'spooled', spool, bytes) == 0 then call('HDEL', edition .. 'spooled', spool) end
end

local function open_page(spool)
  local open = spools[spool]
  if not open then
    open = {page = tonumber(call('HGET', edition .. 'open-pages', spool)) or 0, pending = {}}
    open.size = call('STRLEN', page_key(spool, open.page))
    spools[spool] = open
  end
  return open
end

local function flush(spool)
  local open = spools[spool]
  if not open or #open.pending == 0 then return end
  local bytes = table.concat(open.pending)
  call('APPEND', page_key(spool, open.page), bytes)
  call('HINCRBY', edition .. 'unread:' .. spool, open.page, #open.pending)
  count_spooled(spool, #bytes)
  open.pending = {}
end

local function turn_page(spool)
  flush(spool)
  local open = open_page(spool)
  open.page, open.size = open.page + 1, 0
  call('HSET', edition .. 'open-pages', spool, open.page)
end

-- No address is used twice, so a page that is dropped is never written to again.
local function drop_page(spool, page)
  if page == open_page(spool).page then turn_page(spool) end
  count_spooled(spool, -call('STRLEN', page_key(spool, page)))
  call('DEL', page_key(spool, page))
  call('HDEL', edition .. 'unread:' .. spool, page)
end

local function write_block(spool, elements, depth, entries)
  local open, block = open_page(spool), cmsgpack.pack(elements)
  if open.size > 0 and open.size + #block > PAGE_BYTES then turn_page(spool) end
  local stub = struct.pack(STUB, depth, open.page, open.size, '*', entries, #block)
  open.pending[#open.pending + 1], open.size = block, open.size + #block
  return stub
end

-- Returns the block's elements and forgets it, or notes that it is missing.
local function take_block(spool, stub)
  flush(spool)
  local _, page, offset, _, _, length = struct.unpack(STUB, stub)
  local block = call('GETRANGE', page_key(spool, page), offset, offset + length - 1)
  if block ~= '' then
    if call('HINCRBY', edition .. 'unread:' .. spool, page, -1) == 0 then drop_page(spool, page) end
    return cmsgpack.unpack(block)
  end
  local files = edition .. 'files:' .. spool
  local file = call('ZRANGE', files, page, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, 1)[1]
  block = args.blocks and args.blocks[spool] and args.blocks[spool][stub]
  if not block then
    missing[#missing + 1] = {spool, stub, file or 'unnamed.queue'}
    return nil
  end
  if call('HINCRBY', edition .. 'files', file, -1) == 0 then
    call('HDEL', edition .. 'files', file)
    call('ZREM', files, file)
  end
  return cmsgpack.unpack(block)
end

-- Stubs for entries and stubs, in their order, each for as many entries as fit.
local function pack(shard, elements)
  local stubs, group, size, entries = {}, {}, 0, 0
  local function close()
    local is_packed = size == 1 and is_stub(group[1])
    stubs[#stubs + 1] = is_packed and group[1] or write_block(shard, group, depth_of(group[1]), entries)
    group, size, entries = {}, 0, 0
  end
  for i = 1, #elements do
    local element = elements[i]
    local more = entries_in(element)
    if entries + more > BLOCK_ENTRIES then close() end
    size, entries = size + 1, entries + more
    group[size] = element
  end
  if entries > 0 then close() end
  return stubs
end

-- Appends what an element stands for to `into`. Whatever is missing stays a stub.
local function unpack_into(into, shard, element)
  local block = is_stub(element) and take_block(shard, element)
  if not block then
    into[#into + 1] = element
    return
  end
  for _, each in ipairs(block) do unpack_into(into, shard, each) end
end

local function save_spools()
  for spool in pairs(spools) do flush(spool) end
end

-- Once a partition has more URLs queued than args.loose_urls, all that is queued is packed.
local queued

local function count_queued(amount)
  if amount ~= 0 then queued = call('HINCRBY', counts, 'queued', amount) end
end

local function is_packing()
  queued = queued or tonumber(call('HGET', counts, 'queued')) or 0
  return queued > args.loose_urls
end
