-- The log. Every other table is folded from it.
CREATE TABLE entries (
    idx          {{row number}} PRIMARY KEY,
    at           BIGINT NOT NULL,
    facts        BYTEA NOT NULL,
    payload_hash BYTEA NOT NULL,
    -- The leaf's Merkle hash, then that of each subtree that it completes.
    hashes       BYTEA NOT NULL,
    -- The part that can be erased.
    salt         BYTEA,
    payload      BYTEA
);

CREATE TABLE governance (
    one  INTEGER PRIMARY KEY CHECK (one = 1),
    body BYTEA NOT NULL
);

CREATE TABLE seal (
    one  INTEGER PRIMARY KEY CHECK (one = 1),
    seal BYTEA NOT NULL
);

CREATE TABLE tasks (
    idx       {{row number}} PRIMARY KEY,
    starter   TEXT NOT NULL,
    parent    BIGINT NOT NULL,
    ends      BIGINT NOT NULL,
    revoked   BOOLEAN NOT NULL,
    suspended BOOLEAN NOT NULL,
    strikes   BIGINT NOT NULL
);
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent > 0;

-- An action is read by folding its entries again. The other columns only find it.
CREATE TABLE actions (
    idx      {{row number}} PRIMARY KEY,
    later    BYTEA NOT NULL,
    task     BIGINT NOT NULL,
    tool     TEXT NOT NULL,
    effect   TEXT NOT NULL,
    governs  BOOLEAN NOT NULL,
    state    TEXT NOT NULL,
    due      BIGINT NOT NULL,
    supplier BYTEA,
    search   TEXT
);
-- A plain call that succeeds stays in the first index alone.
CREATE INDEX actions_by_task ON actions (task, idx);
CREATE INDEX actions_by_state ON actions (state, idx) WHERE state <> 'succeeded' AND state <> 'allowed';
CREATE INDEX actions_by_due ON actions (due) WHERE due > 0;
CREATE INDEX actions_that_govern ON actions (state, idx) WHERE governs;
CREATE INDEX actions_by_search ON actions (idx, search) WHERE search IS NOT NULL;
CREATE INDEX payments_by_supplier ON actions (supplier, idx) WHERE supplier IS NOT NULL;

CREATE TABLE marks (
    mark BYTEA NOT NULL,
    idx  BIGINT NOT NULL,
    PRIMARY KEY (mark, idx)
) {{clustered}};

CREATE TABLE list_entries (
    list   TEXT NOT NULL,
    item   BYTEA NOT NULL,
    search TEXT NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (list, item)
) {{clustered}};

CREATE TABLE claims (
    claim BYTEA PRIMARY KEY,
    body  BYTEA NOT NULL
) {{clustered}};

-- One reading of a meter for each instant at which it changed.
CREATE TABLE meters (
    meter    BYTEA NOT NULL,
    at       BIGINT NOT NULL,
    reserved TEXT NOT NULL,
    waiting  TEXT NOT NULL,
    spent    TEXT NOT NULL,
    PRIMARY KEY (meter, at)
) {{clustered}};

-- Notices that have not been delivered yet.
CREATE TABLE outbox (
    channel TEXT NOT NULL,
    idx     BIGINT NOT NULL,
    body    BYTEA NOT NULL,
    PRIMARY KEY (channel, idx)
) {{clustered}};
