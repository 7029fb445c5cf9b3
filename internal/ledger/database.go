package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
)

// A Database is where a ledger is kept. It holds the little that differs
// between SQLite and PostgreSQL; every query and all logic are shared.
type Database interface {
	// open returns a pool of connections. It makes the database only if told to create.
	open(create bool) (*sql.DB, error)
	// setUp readies a writer's connection.
	setUp(context.Context, *sql.Conn) error
	// commit makes all of the writes durable, or none.
	commit(context.Context, *session, []write) error
	// scrub rids the files of what has just been erased, as far as the database lets it.
	scrub(context.Context, *session)
	dialect() (goose.Dialect, *strings.Replacer)
}

// A write is one statement of a commit. An insert has one row of plain parameters, and no two of a commit have one key.
type write struct {
	query string
	args  []any
}

//go:embed migrations/*.sql
var migrations embed.FS

var scripts, _ = fs.Glob(migrations, "migrations/*.sql") // the pattern is sound

func migrate(ctx context.Context, database Database, db *sql.DB) error {
	dialect, words := database.dialect()
	var steps []*goose.Migration
	for i, name := range scripts {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			if shared, ok := database.(sharedDatabase); ok {
				if due, err := shared.migrating(ctx, tx, i+1); err != nil || !due {
					return err
				}
			}
			_, err := tx.ExecContext(ctx, words.Replace(string(script)))
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(dialect, db, nil, goose.WithGoMigrations(steps...), goose.WithTableName("migrations"))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		if step, ok := errors.AsType[*goose.PartialError](err); ok { // each step is whole or not at all
			return fmt.Errorf("the database cannot be moved to format %d: %w", step.Failed.Source.Version, step.Err)
		}
		return err
	}
	return checkFormat(db.QueryRowContext(ctx, selectFormat))
}

const selectFormat = `SELECT max(version_id) FROM migrations`

// checkFormat takes the answer to selectFormat.
func checkFormat(row *sql.Row) error {
	var format int
	if err := row.Scan(&format); err != nil || format <= len(scripts) {
		return err
	}
	return fmt.Errorf("the database has format %d, and this release knows up to %d; run a newer countersign", format, len(scripts))
}

// statements prepares each query once, on a pool or on one connection.
type statements struct {
	on interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	prepared sync.Map
	// afterRead, on a pool, is told the last entry that a query has read, or zero.
	afterRead func(index int64) error
}

func (s *statements) get(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

// each runs a query, and calls row after scanning each row into the given destinations.
func (s *statements) each(ctx context.Context, query string, args, into []any, row func() error) error {
	stmt, err := s.get(ctx, query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var latest int64
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if index, ok := into[0].(*entryIndex); ok {
			latest = max(latest, int64(*index))
		}
		if err := row(); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil || s.afterRead == nil {
		return err
	}
	return s.afterRead(latest)
}

// one runs a query for at most one row.
func (s *statements) one(ctx context.Context, query string, args []any, into ...any) (found bool, err error) {
	err = s.each(ctx, query, args, into, func() error {
		found = true
		return nil
	})
	return found, err
}
