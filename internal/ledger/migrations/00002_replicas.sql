-- The replica that is in charge of an action while it runs.
ALTER TABLE actions ADD COLUMN holder BIGINT NOT NULL DEFAULT 0;

ALTER TABLE tasks ADD COLUMN held BIGINT NOT NULL DEFAULT 0;
UPDATE tasks SET held = (SELECT count(*) FROM actions a WHERE a.task = tasks.idx AND a.state = 'held') WHERE idx > 0;

-- What each of the latest commits has changed, for the other replicas' caches. It stays empty in SQLite.
CREATE TABLE changes (
    number {{row number}} PRIMARY KEY,
    body   BYTEA NOT NULL
);
{{uncompressed changes}}

-- What a gate remembers for a while, and is no part of the log.
CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    until BIGINT NOT NULL,
    body  BYTEA NOT NULL
);
CREATE INDEX notes_by_end ON notes (until);
