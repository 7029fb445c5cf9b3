-- Rows that are kept in the order of a task or a meter would each dirty a page at every commit, so they are filed in bulk.
-- The entries before this size have been filed.
CREATE TABLE filed (
    one  INTEGER PRIMARY KEY CHECK (one = 1),
    size BIGINT NOT NULL
);
INSERT INTO filed (one, size) SELECT 1, idx + 1 FROM entries ORDER BY idx DESC LIMIT 1;

CREATE TABLE task_actions (
    task BIGINT NOT NULL,
    idx  BIGINT NOT NULL,
    PRIMARY KEY (task, idx)
) {{clustered}};
INSERT INTO task_actions (task, idx) SELECT task, idx FROM actions WHERE task > 0 ORDER BY task, idx;
DROP INDEX actions_by_task;

-- The readings of meters that each later commit has made, by its last entry.
CREATE TABLE unfiled_readings (
    idx  {{row number}} PRIMARY KEY,
    body BYTEA NOT NULL
);
{{uncompressed unfiled_readings}}

-- The readings that were filed with this one, and come before it.
ALTER TABLE meters ADD COLUMN earlier BYTEA;

-- A gate of format 1 or 2 checks the format only when it starts. If it was out of touch during this step, it now fails to reconnect.
ALTER TABLE governance RENAME COLUMN body TO document;
