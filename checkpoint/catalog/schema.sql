-- What the tables were derived from, apart from segments: one row of JSON.
CREATE TABLE basis (value TEXT NOT NULL);

CREATE TABLE segments (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    read_until INTEGER NOT NULL DEFAULT 0,
    checksum INTEGER NOT NULL DEFAULT 0,  -- CRC-32 of the bytes that were read
    stamp TEXT NOT NULL DEFAULT '',  -- while the file has this size and these times, it is not opened
    damage TEXT NOT NULL DEFAULT '[]',  -- offsets
    links_until INTEGER NOT NULL DEFAULT 0
);

-- A `VisitRow` for each visit.
CREATE TABLE visits (
    fingerprint INTEGER, generation INTEGER, time REAL, segment INTEGER, offset INTEGER,
    host TEXT, outcome TEXT, finding INTEGER, digest INTEGER, signature INTEGER, labels TEXT, flags INTEGER,
    target INTEGER, target_host TEXT,
    PRIMARY KEY (fingerprint, generation, time, segment, offset)
) WITHOUT ROWID;
CREATE INDEX visits_by_target ON visits (target) WHERE target IS NOT NULL;

-- The visits of assets, link checks and scans, which have no part in any page's state.
CREATE TABLE resources (
    fingerprint INTEGER, segment INTEGER, offset INTEGER, generation INTEGER, time REAL,
    kind INTEGER, outcome TEXT, digest INTEGER, has_body INTEGER,
    PRIMARY KEY (fingerprint, segment, offset)
) WITHOUT ROWID;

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
CREATE INDEX urls_provisional ON urls (host) WHERE provisional;

-- A `ChangeRow` for each change.
CREATE TABLE changes (
    fingerprint INTEGER, number INTEGER, time REAL, generation INTEGER, kind TEXT,
    segment INTEGER, offset INTEGER, earlier_segment INTEGER, earlier_offset INTEGER,
    PRIMARY KEY (fingerprint, number)
) WITHOUT ROWID;
CREATE INDEX changes_by_time ON changes (time);
CREATE INDEX changes_by_refresh ON changes (generation, kind) WHERE generation > 1;

-- For each linked URL a visit that names it, and the rule that cut it unless some visit followed it.
CREATE TABLE links (fingerprint INTEGER PRIMARY KEY, segment INTEGER, offset INTEGER, rule TEXT, url TEXT, host TEXT);
