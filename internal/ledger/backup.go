package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// Copy puts one moment of a database, which a gate may be writing to, into another that holds no log: all of it, or none.
func Copy(ctx context.Context, from, to Database) error {
	source, err := from.open(false)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openEmpty(ctx, to)
	if err != nil {
		return err
	}
	defer target.Close()
	reading, err := source.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer reading.Rollback() //nolint:errcheck // it has only read
	var theirs, ours int
	const format = `SELECT max(version_id) FROM migrations`
	if err := errors.Join(reading.QueryRowContext(ctx, format).Scan(&theirs), target.QueryRowContext(ctx, format).Scan(&ours)); err != nil {
		return errors.Join(ErrNoLog, err)
	}
	if theirs != ours {
		return fmt.Errorf("the database has format %d, and this release writes %d; use the release that serves it", theirs, ours)
	}
	conn, err := target.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	fill := func(writing *sql.Tx, table string) error { return copyTable(ctx, reading, writing, table) }
	if file, ok := from.(SQLite); ok && isSQLite(to) {
		// SQLite copies whole trees from an attached file, where a row at a time would search every index.
		if err := attach(ctx, conn, file); err != nil {
			return err
		}
		fill = func(writing *sql.Tx, table string) error {
			_, err := writing.ExecContext(ctx, `INSERT INTO main.`+table+` SELECT * FROM source.`+table)
			return err
		}
	}
	writing, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer writing.Rollback() //nolint:errcheck // after a commit there is nothing to undo
	for _, table := range tableNames() {
		if err := fill(writing, table); err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
	}
	return writing.Commit()
}

func isSQLite(database Database) bool {
	_, is := database.(SQLite)
	return is
}

// attach makes a file readable as source. One transaction reads one moment of it.
func attach(ctx context.Context, conn *sql.Conn, file SQLite) error {
	absolute, err := filepath.Abs(string(file)) // so that it is never taken for a URI
	if err == nil {
		_, err = conn.ExecContext(ctx, `ATTACH $1 AS source`, absolute)
	}
	return err
}

// CheckEmpty refuses a database that Create and Copy would refuse.
func CheckEmpty(ctx context.Context, database Database) error {
	db, err := openEmpty(ctx, database)
	if err != nil {
		return err
	}
	return db.Close()
}

func openEmpty(ctx context.Context, database Database) (*sql.DB, error) {
	db, err := database.open(true)
	if err != nil {
		return nil, err
	}
	// Asked before migrating too, since another gate's database is left in its format. A new one has no such table yet.
	const anyEntry = `SELECT EXISTS (SELECT 1 FROM entries)`
	var used bool
	if _ = db.QueryRowContext(ctx, anyEntry).Scan(&used); !used {
		if err = migrate(ctx, database, db); err == nil {
			err = db.QueryRowContext(ctx, anyEntry).Scan(&used)
		}
	}
	if used {
		err = errHoldsLog
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// tableNames reads the migrations, so that no new table is left out of a backup.
func tableNames() (names []string) {
	for _, file := range scripts {
		script, _ := migrations.ReadFile(file)
		for _, match := range regexp.MustCompile(`(?m)^CREATE TABLE (\w+)`).FindAllSubmatch(script, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

func copyTable(ctx context.Context, from, to *sql.Tx, table string) error {
	// Enough to spare PostgreSQL most round trips, and few enough for SQLite, which binds slowly when there are many.
	const batchRows = 16
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	row, into, names := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		into[i], names[i] = &row[i], column.Name()
	}
	prepare := func(count int) (*sql.Stmt, error) {
		var values strings.Builder
		for i := range count * len(columns) {
			if i%len(columns) == 0 && i > 0 {
				values.WriteString("), (")
			} else if i > 0 {
				values.WriteString(", ")
			}
			fmt.Fprint(&values, "$", i+1)
		}
		return to.PrepareContext(ctx, fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(names, ", "), &values))
	}
	insert, err := prepare(batchRows) // the transaction closes it
	var batch []any
	for err == nil && rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i, value := range row {
			batch = append(batch, portable(value, columns[i]))
		}
		if len(batch) == batchRows*len(columns) {
			_, err = insert.ExecContext(ctx, batch...)
			batch = batch[:0]
		}
	}
	if err = errors.Join(err, rows.Err()); err != nil || len(batch) == 0 {
		return err
	}
	if insert, err = prepare(len(batch) / len(columns)); err == nil {
		_, err = insert.ExecContext(ctx, batch...)
	}
	return err
}

// portable undoes SQLite's habits: a truth is a number there, and no bytes look like NULL.
func portable(value any, column *sql.ColumnType) any {
	if number, ok := value.(int64); ok && column.DatabaseTypeName() == "BOOLEAN" {
		return number != 0
	}
	if content, ok := value.([]byte); ok && content == nil {
		return []byte{}
	}
	return value
}

// CheckEntries reads every entry, and demands that they give the head's root.
func (l *Ledger) CheckEntries(ctx context.Context) error {
	view := l.View()
	var tree entry.Tree
	err := l.EachEntry(ctx, view.Size, func(sealed *entry.Sealed) error {
		e, err := sealed.Open()
		if err == nil {
			_, err = tree.Append(e.Hash)
		}
		if err != nil {
			return fmt.Errorf("entry %d is damaged: %w", sealed.Index, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	got, gotErr := tree.Root()
	want, wantErr := view.Tree.Root()
	if got != want {
		err = errors.New("the entries are not those that were recorded")
	}
	return errors.Join(err, gotErr, wantErr)
}

// Retired reports whether the log has been retired.
func (l *Ledger) Retired() (retired bool, err error) {
	err = l.Do(func(*state.State) { retired = l.session.retired })
	return retired, err
}

// SetRetired marks a log as one that Open refuses, or takes that mark away.
func (l *Ledger) SetRetired(retired bool) error {
	return l.Do(func(*state.State) {
		s := l.session
		s.retired = retired
		s.besides = append(s.besides, write{`UPDATE seal SET seal = $1`, []any{s.currentSeal()}})
	})
}
