package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// createSchema returns the URL of a schema that lasts for this run, so that one database serves many runs.
func (r *rig) createSchema(ctx context.Context) (string, error) {
	u, err := url.Parse(r.database)
	if err != nil || u.Scheme == "" {
		return "", errors.New("-database: write a URL, like postgres://user@localhost/name")
	}
	schema := "bench_" + strings.ToLower(rand.Text())
	if err := execute(ctx, r.database, "CREATE SCHEMA "+schema); err != nil {
		return "", err
	}
	r.cleanups = append(r.cleanups, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		return execute(ctx, r.database, "DROP SCHEMA "+schema+" CASCADE")
	})
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String(), nil
}

func execute(ctx context.Context, database, statement string) error {
	db, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, statement)
	return errors.Join(err, db.Close(ctx))
}
