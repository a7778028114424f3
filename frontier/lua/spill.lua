-- Moves the oldest pages of spools to queue files, in two steps. With args.spools it reads up to args.file_pages of
-- each: {spool, {{page, bytes}, ...}}. With args.files it names the files that now hold them, and drops each page
-- that is still what its file has. So it needs no lease, and nothing that happened in between can mislead it.

local function pages_of(spool)
  local pages = call('HKEYS', edition .. 'unread:' .. spool)
  for i, page in ipairs(pages) do pages[i] = tonumber(page) end
  table.sort(pages)
  return pages
end

for _, file in ipairs(args.files or {}) do
  local spool, name, digests = unpack(file)
  for _, page in ipairs(pages_of(spool)) do
    -- Files hold runs of pages that do not overlap, so the first page that stays ends the run.
    if not digests[page] or digests[page] ~= redis.sha1hex(call('GET', page_key(spool, page))) then break end
    call('ZADD', edition .. 'files:' .. spool, 'NX', page, name)
    call('HINCRBY', edition .. 'files', name, call('HGET', edition .. 'unread:' .. spool, page))
    drop_page(spool, page)
  end
end

local found = {}
for i, spool in ipairs(args.spools or {}) do
  local pages = {}
  for n, page in ipairs(pages_of(spool)) do
    if n > args.file_pages then break end
    pages[n] = {page, call('GET', page_key(spool, page))}
  end
  found[i] = {spool, pages}
end
return found
