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

CREATE TABLE gate (
    one       INTEGER PRIMARY KEY CHECK (one = 1),
    frozen_by TEXT NOT NULL
);

CREATE TABLE tasks (
    idx     {{row number}} PRIMARY KEY,
    starter TEXT NOT NULL,
    ends    BIGINT NOT NULL,
    revoked BOOLEAN NOT NULL
);

-- An action is read by folding its entries again. The other columns only find it.
CREATE TABLE actions (
    idx      {{row number}} PRIMARY KEY,
    later    BYTEA NOT NULL,
    task     BIGINT NOT NULL,
    effect   TEXT NOT NULL,
    state    TEXT NOT NULL,
    deadline BIGINT NOT NULL
);
CREATE INDEX actions_by_task ON actions (task, idx);
CREATE INDEX actions_by_state ON actions (state, idx) WHERE state <> 'succeeded' AND state <> 'allowed';
CREATE INDEX actions_by_deadline ON actions (deadline) WHERE deadline > 0;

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
    spent    TEXT NOT NULL,
    PRIMARY KEY (meter, at)
) {{clustered}};
