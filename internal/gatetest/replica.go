package gatetest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
)

// Replica serves the gate's database a second time, with the same clock and a copy of its keys. It skips the test on SQLite.
func (g *Gate) Replica() *Gate {
	g.t.Helper()
	if g.Options.Database == "" {
		g.t.Skip("replicas need PostgreSQL")
	}
	r := &Gate{t: g.t, Dir: g.Dir, Origin: g.Origin, LogKey: g.LogKey, Keys: g.Keys, Options: g.Options}
	r.Options.Data = filepath.Join(g.t.TempDir(), "data")
	Check(g.t, os.CopyFS(r.Options.Data, os.DirFS(g.Options.Data)))
	r.Options.AroundCommit = r.commit
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	r.URL = server.URL
	g.t.Cleanup(func() {
		server.Close()
		r.Stop()
	})
	r.Restart()
	return r
}
