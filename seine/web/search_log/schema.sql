-- Searches of the last few seconds, from all server processes. A later keystroke may still replace one.
CREATE TABLE IF NOT EXISTS recent (
    origin TEXT NOT NULL, -- the seeded site that searched its own pages, or '' for the whole index
    query TEXT NOT NULL,
    at REAL NOT NULL, -- Unix time
    is_typing INTEGER NOT NULL,
    is_empty INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS recent_by_query ON recent (origin, query, at);

CREATE TABLE IF NOT EXISTS counts (
    origin TEXT NOT NULL,
    query TEXT NOT NULL,
    day INTEGER NOT NULL, -- since 1970, in UTC
    searches INTEGER NOT NULL,
    empty INTEGER NOT NULL,
    is_empty INTEGER NOT NULL, -- whether the day's last one found nothing
    PRIMARY KEY (origin, query, day)
) WITHOUT ROWID;
