-- What the tables were derived from, apart from segments: one row of JSON.
CREATE TABLE basis (value TEXT NOT NULL);

CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- a new revision has a new id
    name TEXT NOT NULL UNIQUE,
    read_until INTEGER NOT NULL DEFAULT 0,
    checksum INTEGER NOT NULL DEFAULT 0,  -- CRC-32 of the bytes that were read
    stamp TEXT NOT NULL DEFAULT '',  -- while the file has this size and these times, it is not opened
    damage TEXT NOT NULL DEFAULT '[]'  -- offsets
);

-- A `VisitRow` for each visit.
CREATE TABLE visits (
    fingerprint INTEGER, generation INTEGER, time REAL, segment INTEGER, offset INTEGER,
    host TEXT, outcome TEXT, finding INTEGER, digest INTEGER, signature INTEGER, labels TEXT, flags INTEGER,
    target INTEGER, target_host TEXT, size INTEGER,
    PRIMARY KEY (fingerprint, generation, time, segment, offset)
) WITHOUT ROWID;
CREATE INDEX visits_by_target ON visits (target) WHERE target IS NOT NULL;
CREATE INDEX visits_of_shells ON visits (fingerprint) WHERE flags & 64;  -- SHELL

-- The visits of assets, link checks and scans, which have no part in any page's state.
CREATE TABLE resources (
    fingerprint INTEGER, segment INTEGER, offset INTEGER, generation INTEGER, time REAL,
    kind INTEGER, outcome TEXT, digest INTEGER, has_body INTEGER,
    PRIMARY KEY (fingerprint, segment, offset)
) WITHOUT ROWID;

-- Each segment's last `HostPoliteness` of a host (with a shape of '') and last `ShapeVerdict` of a shape, packed.
CREATE TABLE host_records (
    host TEXT, shape TEXT, segment INTEGER, offset INTEGER, record BLOB, PRIMARY KEY (host, shape, segment)
) WITHOUT ROWID;

-- The latest date that any listing has given a URL, the first generation that saw it, and whether any gave another.
CREATE TABLE lastmods (fingerprint INTEGER PRIMARY KEY, lastmod INTEGER, generation INTEGER, has_moved INTEGER);

-- URLs whose visits are yet to be folded into `urls` and `changes`.
CREATE TABLE dirty (fingerprint INTEGER PRIMARY KEY);

-- A `UrlState` for each URL.
CREATE TABLE urls (
    fingerprint INTEGER PRIMARY KEY, host TEXT, tried INTEGER, outcome TEXT, decided INTEGER, confirmed INTEGER,
    segment INTEGER, offset INTEGER, digest INTEGER, labels TEXT, added REAL, added_in INTEGER,
    redirect INTEGER, withdrawn INTEGER, provisional INTEGER, touched REAL,
    doubt INTEGER, doubt_in INTEGER, doubt_key INTEGER, doubt_segment INTEGER, doubt_offset INTEGER
);
CREATE INDEX urls_by_host ON urls (host);
CREATE INDEX urls_by_outcome ON urls (outcome) WHERE outcome NOT IN ('page', 'unchanged');
CREATE INDEX urls_by_touch ON urls (touched) WHERE touched;
CREATE INDEX urls_labelled ON urls (labels, host) WHERE labels != '';
CREATE INDEX urls_provisional ON urls (host) WHERE provisional;

-- A `ChangeRow` for each change.
CREATE TABLE changes (
    fingerprint INTEGER, number INTEGER, time REAL, generation INTEGER, kind TEXT,
    segment INTEGER, offset INTEGER, earlier_segment INTEGER, earlier_offset INTEGER,
    PRIMARY KEY (fingerprint, number)
) WITHOUT ROWID;
CREATE INDEX changes_by_time ON changes (time);
CREATE INDEX changes_by_refresh ON changes (generation, kind) WHERE generation > 1;

-- The change feed: an entry when a URL is decided, and whenever its page or redirect changes, comes or goes.
CREATE TABLE feed (sequence INTEGER PRIMARY KEY, fingerprint INTEGER);
CREATE TRIGGER url_added AFTER INSERT ON urls WHEN new.decided OR new.redirect NOT NULL
BEGIN INSERT INTO feed VALUES (NULL, new.fingerprint); END;
CREATE TRIGGER url_deleted AFTER DELETE ON urls WHEN old.decided OR old.redirect NOT NULL
BEGIN INSERT INTO feed VALUES (NULL, old.fingerprint); END;
-- `touched` shows a page that was lost to damage and fetched again.
CREATE TRIGGER url_changed AFTER UPDATE ON urls
WHEN (old.decided, old.digest, old.labels, old.redirect) IS NOT (new.decided, new.digest, new.labels, new.redirect)
    OR new.segment NOT NULL AND old.touched != new.touched
BEGIN INSERT INTO feed VALUES (NULL, new.fingerprint); END;

-- The last entry of each transaction. Cursors carry its token.
CREATE TABLE feed_commits (until INTEGER PRIMARY KEY, token TEXT DEFAULT (hex(randomblob(8))));
INSERT INTO feed_commits (until) VALUES (0);

-- Packed blocks of links: see links.py. A group is a target's host, and the rule that cut the link or ''.
CREATE TABLE links (id INTEGER PRIMARY KEY, entries BLOB);
CREATE TABLE link_groups (id INTEGER PRIMARY KEY, host TEXT, rule TEXT, UNIQUE (host, rule));
