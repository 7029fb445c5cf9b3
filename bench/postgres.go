package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// findPostgres returns the folder of the server's programs, which Debian keeps off PATH.
func findPostgres() (bin string, found bool) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), true
	}
	initdb, err := exec.LookPath("initdb")
	return filepath.Dir(initdb), err == nil
}

// ensurePostgres starts a throw-away server with default settings, unless there is a database already.
func (r *rig) ensurePostgres(ctx context.Context) error {
	if r.database != "" {
		return nil
	}
	bin, found := findPostgres()
	if !found {
		return missing("install PostgreSQL, or give -database")
	}
	cluster, err := os.MkdirTemp("", "countersign-bench-postgres-")
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() error { return os.RemoveAll(cluster) })
	password, data := rand.Text(), filepath.Join(cluster, "data")
	address, err := freeAddress()
	if err := errors.Join(err, os.WriteFile(filepath.Join(cluster, "password"), []byte(password), 0o600)); err != nil {
		return err
	}
	var asOwner []string
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		asOwner = []string{"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"}
		if _, err := output(ctx, "chown", "-R", "nobody", cluster); err != nil {
			return err
		}
	}
	run := func(program string, args ...string) error {
		line := slices.Concat(asOwner, []string{filepath.Join(bin, program), "--pgdata", data}, args)
		cmd := exec.Command(line[0], line[1:]...)
		cmd.Dir = cluster
		_, err := finish(cmd, unwatched)
		return err
	}
	if err := run("initdb", "--username", "bench", "--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync"); err != nil {
		return err
	}
	host, port, _ := strings.Cut(address, ":")
	if err := run("pg_ctl", "start", "--wait", "--log", "log", "--options", "-c unix_socket_directories= -h "+host+" -p "+port); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() error { return run("pg_ctl", "stop", "--mode", "immediate") })
	r.database = "postgres://bench:" + password + "@" + address + "/postgres?sslmode=disable"
	return nil
}

// onPostgres is a gate of its own, with so many replicas.
func onPostgres(replicas int) opener {
	return func(ctx context.Context, r *rig) (*subject, error) {
		if err := r.ensurePostgres(ctx); err != nil {
			return nil, err
		}
		db, err := pgx.Connect(ctx, r.database)
		if err != nil {
			return nil, err
		}
		defer db.Close(ctx)
		other, err := r.filled(ctx, variant{replicas: replicas})
		if err != nil {
			return nil, err
		}
		s := other.subject()
		version, _, _ := strings.Cut(db.PgConn().ParameterStatus("server_version"), " ")
		s.version = "PostgreSQL " + version
		return s, nil
	}
}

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
