package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/countersign-gate/countersign/internal/origin"
)

// Postgres is a ledger in the PostgreSQL database at this URL.
type Postgres string

func (url Postgres) open(bool) (*sql.DB, error) {
	settings, err := pgx.ParseConfig(string(url))
	if err != nil {
		return nil, errors.New("not a PostgreSQL URL; write it like postgres://user@host/name?sslmode=verify-full")
	}
	for _, target := range append(settings.Fallbacks, &pgconn.FallbackConfig{Host: settings.Host, TLSConfig: settings.TLSConfig}) {
		if target.TLSConfig == nil && !origin.IsLoopback(target.Host) && !strings.HasPrefix(target.Host, "/") {
			return nil, errors.New("a database on another machine needs TLS; add sslmode=verify-full to its URL")
		}
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = 10 * time.Second
	}
	return stdlib.OpenDB(*settings), nil
}

// The lock lasts as long as the connection. After a commit of unknown result it
// therefore also waits until the old connection can no longer commit anything.
func (Postgres) becomeWriter(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, `
		SET lock_timeout = '5s';
		SET statement_timeout = '30s';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
		SELECT pg_advisory_lock('entries'::regclass::oid::bigint)`)
	const lockNotAvailable = "55P03"
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == lockNotAvailable {
		return fmt.Errorf("another gate is serving from this database; stop it first: %w", err)
	}
	return err
}

// A batch is one transaction and one round trip.
func (Postgres) commit(ctx context.Context, s *session, writes []write) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var batch pgx.Batch
	for _, w := range writes {
		batch.Queue(w.query, w.args...)
	}
	return s.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}

// Old rows go when the server vacuums.
func (Postgres) scrub(context.Context, *session) {}

func (Postgres) dialect() (goose.Dialect, *strings.Replacer) {
	return goose.DialectPostgres, strings.NewReplacer("{{row number}}", "BIGINT", "{{clustered}}", "")
}
