package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// SQLite is a ledger in the file at this path. The caller keeps other processes away from it.
type SQLite string

func (path SQLite) open(create bool) (*sql.DB, error) {
	flags := os.O_RDWR
	if create {
		flags |= os.O_CREATE
	}
	// Made here rather than by SQLite, so that only its owner can read it. Closing a
	// descriptor drops the process's locks on the file, so an existing one is never opened.
	if _, err := os.Stat(string(path)); err != nil {
		file, err := os.OpenFile(string(path), flags, 0o600)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoLog, err)
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	absolute, err := filepath.Abs(string(path))
	if err != nil {
		return nil, err
	}
	settings := url.Values{"mode": {"rw"}, "_pragma": {
		"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "cache_size(-512)", "secure_delete(ON)",
		"wal_autocheckpoint(8000)", // 32 MiB: each checkpoint holds the writer up, and copies the pages that every commit touches
	}}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: settings.Encode()}
	return sql.Open("sqlite", name.String())
}

// Only the writer gains by a larger cache: each commit empties the readers', whose memory is never given back.
func (SQLite) setUp(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "PRAGMA cache_size(-4096)")
	return err
}

// A failure leaves the transaction open; the ledger then closes the connection, which rolls it back.
func (SQLite) commit(ctx context.Context, s *session, writes []write) error {
	for _, w := range slices.Concat([]write{{query: "BEGIN IMMEDIATE"}}, writes, []write{{query: "COMMIT"}}) {
		stmt, err := s.get(ctx, w.query)
		if err != nil {
			return err
		}
		if _, err := stmt.ExecContext(ctx, w.args...); err != nil {
			return err
		}
	}
	return nil
}

// With a reader in the way, the old pages stay in the write-ahead log until they are written over.
func (SQLite) scrub(ctx context.Context, s *session) {
	_, _ = s.conn.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
}

func (SQLite) dialect() (goose.Dialect, *strings.Replacer) {
	return goose.DialectSQLite3, strings.NewReplacer("{{row number}}", "INTEGER", "{{clustered}}", "WITHOUT ROWID", "BYTEA", "BLOB",
		"{{uncompressed changes}}", "", "{{uncompressed unfiled_readings}}", "")
}
