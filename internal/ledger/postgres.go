package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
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

// Advisory locks are keyed by the log's own table and by one of these, or a replica's number, which is positive.
const (
	lockSpace          = `'entries'::regclass::oid::int`
	turnLock, leadLock = "-1", "-2"
	ourLocks           = `pg_locks l WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 2 AND l.classid = 'entries'::regclass
		AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())`
	replicaLocks = ourLocks + ` AND l.objid::int > 0`
	waitForTurn  = `SELECT pg_advisory_xact_lock(` + lockSpace + `, ` + turnLock + `)`
	// longestExchange is for a server that has stopped answering, and so cannot apply its own timeouts.
	longestExchange = 45 * time.Second
)

func (Postgres) setUp(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, fmt.Sprintf(`
		SET idle_session_timeout = %[1]d;
		SET idle_in_transaction_session_timeout = %[1]d;
		SET lock_timeout = %[2]d;
		SET statement_timeout = '30s';
		SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
		silence.Milliseconds(), (silence+time.Second).Milliseconds()))
	return err
}

// The lock is a shared one, since the server may not have noticed that this replica's last session has gone.
func (Postgres) join(ctx context.Context, conn *sql.Conn, replica int64) error {
	_, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock_shared(`+lockSpace+`, $1)`, replica)
	return err
}

func (Postgres) migrating(ctx context.Context, tx *sql.Tx, step int) (due bool, err error) {
	const lock = `SET LOCAL idle_in_transaction_session_timeout = %d; LOCK TABLE migrations IN EXCLUSIVE MODE`
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(lock, silence.Milliseconds())); err != nil {
		return false, err
	}
	if err := tx.QueryRowContext(ctx, `SELECT (`+selectFormat+`) < $1`, step).Scan(&due); err != nil || !due || step == 1 {
		return due, err
	}
	// A gate of format 1 is no replica, and holds the second lock while it serves.
	const nobody = `SELECT NOT EXISTS (SELECT 1 FROM ` + replicaLocks + `) AND pg_try_advisory_xact_lock('entries'::regclass::oid::bigint)`
	var alone bool
	for began := time.Now(); err == nil && !alone && time.Since(began) < grace; time.Sleep(followEvery) { // a stopped one's session takes a moment to end
		err = tx.QueryRowContext(ctx, nobody).Scan(&alone)
	}
	if alone { // a replica joins in a turn of its own, so after this none can
		if _, err = tx.ExecContext(ctx, waitForTurn); err == nil {
			err = tx.QueryRowContext(ctx, nobody).Scan(&alone)
		}
	}
	if err == nil && !alone {
		err = errors.New("an older release is serving from it; stop every replica first")
	}
	return true, err
}

// After a commit of unknown result, taking a turn also waits until the old session can no longer commit anything.
func (url Postgres) since(ctx context.Context, conn *sql.Conn, turn bool, number int64) (seal []byte, changes [][]byte, err error) {
	var batch pgx.Batch
	if turn {
		batch.Queue(`BEGIN`)
		batch.Queue(waitForTurn)
	}
	var body []byte
	batch.Queue(`SELECT s.seal, c.body FROM seal s LEFT JOIN changes c ON c.number > $1 ORDER BY c.number`, number).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{&seal, &body}, func() error {
			if body != nil {
				changes = append(changes, body)
			}
			return nil
		})
		return err
	})
	err = exchange(ctx, conn, &batch)
	const lockNotAvailable = "55P03"
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != lockNotAvailable {
		return seal, changes, err
	}
	// The server's own timeouts miss a replica that stalls halfway through a message.
	var ended bool
	if _, failure := conn.ExecContext(ctx, `ROLLBACK`); failure != nil || conn.QueryRowContext(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Client' AND xact_start < now() - $1::bigint * interval '1 ms'
		AND pid IN (SELECT l.pid FROM `+ourLocks+` AND l.objid::int = `+turnLock+`)`, silence.Milliseconds()).Scan(&ended) != nil || !ended {
		return nil, nil, fmt.Errorf("another replica has kept the log to itself for too long: %w", err)
	}
	return url.since(ctx, conn, turn, number)
}

func (Postgres) rollCall(ctx context.Context, conn *sql.Conn, leading, wanted bool) (present []int64, leads bool, err error) {
	var batch pgx.Batch
	batch.Queue(`SELECT ARRAY(SELECT DISTINCT l.objid::bigint FROM `+replicaLocks+`),
		CASE WHEN $1::boolean = $2::boolean THEN $1 WHEN $2 THEN pg_try_advisory_lock(`+lockSpace+`, `+leadLock+`)
		ELSE NOT pg_advisory_unlock(`+lockSpace+`, `+leadLock+`) END`, leading, wanted).
		QueryRow(func(row pgx.Row) error { return row.Scan(&present, &leads) })
	err = exchange(ctx, conn, &batch)
	return present, leads, err
}

// A commit is one round trip, and ends the turn.
func (Postgres) commit(ctx context.Context, s *session, writes []write) error {
	var batch pgx.Batch
	for len(writes) > 0 {
		var w write
		w, writes = together(writes)
		batch.Queue(w.query, w.args...)
	}
	batch.Queue(`COMMIT`)
	return exchange(ctx, s.conn, &batch)
}

// together makes one statement of the like inserts at the front, which halves the server's work.
// It takes them in powers of two, so that few statements are prepared.
func together(writes []write) (_ write, rest []write) {
	const most = 64
	first, n := writes[0], 1
	for n < min(len(writes), most) && writes[n].query == first.query {
		n++
	}
	before, after, inserts := strings.Cut(first.query, " VALUES ($1")
	if n = 1 << (bits.Len(uint(n)) - 1); n == 1 || !inserts {
		return first, writes[1:]
	}
	args := make([]any, 0, n*len(first.args))
	query := append(make([]byte, 0, len(first.query)+5*cap(args)), before+" VALUES "...)
	for _, w := range writes[:n] {
		separator := "($"
		for _, arg := range w.args {
			args = append(args, arg)
			query, separator = strconv.AppendInt(append(query, separator...), int64(len(args)), 10), ",$"
		}
		query = append(query, "),"...)
	}
	_, after, _ = strings.Cut(after, ")")
	return write{string(query[:len(query)-1]) + after, args}, writes[n:]
}

func exchange(ctx context.Context, conn *sql.Conn, batch *pgx.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, longestExchange)
	defer cancel()
	return conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, batch).Close() })
}

// Old rows go when the server vacuums.
func (Postgres) scrub(context.Context, *session) {}

func (Postgres) dialect() (goose.Dialect, *strings.Replacer) {
	return goose.DialectPostgres, strings.NewReplacer("{{row number}}", "BIGINT", "{{clustered}}", "",
		"{{uncompressed changes}}", "ALTER TABLE changes ALTER body SET STORAGE EXTERNAL;",
		"{{uncompressed unfiled_readings}}", "ALTER TABLE unfiled_readings ALTER body SET STORAGE EXTERNAL;")
}
