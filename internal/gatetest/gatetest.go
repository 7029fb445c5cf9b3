// Package gatetest runs a real gate on loopback for a test, with a clock and
// commits that the test controls. The log is in SQLite, or in PostgreSQL when
// COUNTERSIGN_TEST_DATABASE holds a URL, so one suite serves both.
package gatetest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/verify"
)

// A Gate is a running gate and the folder around it.
type Gate struct {
	// Dir holds gate.yaml, and so whatever its relative paths name.
	Dir string
	URL string
	// Origin is the URL by the name that passkeys need.
	Origin  string
	LogKey  string
	Options app.Options
	Keys    *Keys

	t      testing.TB
	app    atomic.Pointer[app.App]
	skew   atomic.Int64
	around atomic.Pointer[func(commit func() error) error]
}

// Start seals a configuration and serves it until the test ends. In the text,
// {{key NAME}} stands for a plain key of that name and {{sk NAME}} for a security key.
// {{url}} is the Origin, and the key named recovery is the recovery key.
func Start(t testing.TB, configuration string) *Gate {
	t.Helper()
	g := &Gate{t: t, Dir: t.TempDir(), Keys: new(Keys)}
	g.Options = app.Options{
		Data: g.Path("data"), Database: Database(t), Now: g.Now, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		AroundCommit: g.commit,
	}
	server := httptest.NewServer(http.HandlerFunc(g.serve))
	g.URL, g.Origin = server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	configuration = strings.ReplaceAll(configuration, "{{url}}", g.Origin)
	g.Options.Founding.RecoveryKey = strings.Trim(g.Keys.Fill("{{key recovery}}"), `"`)
	t.Cleanup(func() {
		server.Close()
		g.Stop()
	})
	Check(t, os.WriteFile(g.Path("gate.yaml"), []byte(g.Keys.Fill(configuration)), 0o600))
	compiled, err := app.ReadConfig(g.Path("gate.yaml"))
	Check(t, err)
	g.LogKey, err = app.Init(t.Context(), compiled, g.Options)
	Check(t, err)
	g.Restart()
	return g
}

func (g *Gate) serve(w http.ResponseWriter, r *http.Request) { g.app.Load().Handler.ServeHTTP(w, r) }

func (g *Gate) commit(commit func() error) error {
	if around := g.around.Load(); around != nil && *around != nil {
		return (*around)(commit)
	}
	return commit()
}

// Database returns the URL of an empty PostgreSQL schema, or "" when the suite runs on SQLite.
func Database(t testing.TB) string {
	t.Helper()
	url := os.Getenv("COUNTERSIGN_TEST_DATABASE")
	if url == "" {
		return ""
	}
	db, err := sql.Open("pgx", url)
	Check(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	_, err = db.Exec("CREATE SCHEMA " + schema)
	Check(t, err)
	t.Cleanup(func() {
		defer db.Close()
		_, err := db.Exec("DROP SCHEMA " + schema + " CASCADE")
		Check(t, err)
	})
	if strings.Contains(url, "?") {
		return url + "&search_path=" + schema
	}
	return url + "?search_path=" + schema
}

// Edit takes pairs of old and new text, and in turn replaces the first place where each stands.
func Edit(t testing.TB, text string, edits ...string) string {
	t.Helper()
	for pair := range slices.Chunk(edits, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the configuration has no %q to edit", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Soon reports whether something comes to be true within two minutes.
func Soon(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Eventually ends the test unless it does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Soon(holds) {
		t.Fatal("it never happened that " + what)
	}
}

// Path returns a path inside the gate's folder.
func (g *Gate) Path(name ...string) string {
	return filepath.Join(append([]string{g.Dir}, name...)...)
}

// Stop closes the gate, if it is open.
func (g *Gate) Stop() {
	g.t.Helper()
	if running := g.app.Swap(nil); running != nil {
		Check(g.t, running.Close())
	}
}

// Restart opens the gate anew, at the same URL, with nothing kept in memory.
func (g *Gate) Restart() {
	g.t.Helper()
	g.Stop()
	opened, err := app.Open(g.t.Context(), g.Options)
	Check(g.t, err)
	g.app.Store(opened)
}

// Now is the gate's clock.
func (g *Gate) Now() time.Time { return time.Now().Add(time.Duration(g.skew.Load())) }

// Advance moves the gate's clock, forward or back. Tokens age with it.
func (g *Gate) Advance(d time.Duration) { g.skew.Add(int64(d)) }

// AroundCommit hands every later commit to around, or to nobody if it is nil.
func (g *Gate) AroundCommit(around func(commit func() error) error) { g.around.Store(&around) }

// DB returns a connection to the gate's database, as an intruder or an administrator would have.
func (g *Gate) DB() *sql.DB {
	g.t.Helper()
	driver, source := "pgx", g.Options.Database
	if source == "" {
		driver, source = "sqlite", g.Path("data", "ledger.db")+"?_pragma=busy_timeout(5000)"
	}
	db, err := sql.Open(driver, source)
	Check(g.t, err)
	g.t.Cleanup(func() { db.Close() })
	return db
}

// Steal returns one of the gate's own keys, such as "log" or "seal", as whoever can read its data folder could.
func (g *Gate) Steal(purpose string) []byte {
	g.t.Helper()
	var keys struct {
		Seed action.Hash `json:"seed"`
	}
	content, err := os.ReadFile(g.Path("data", "keys.json"))
	Check(g.t, errors.Join(err, json.Unmarshal(content, &keys)))
	key := action.SaltedSum(keys.Seed, []byte(purpose))
	return key[:]
}

// Outbox returns the content of each file in the folder named outbox.
func (g *Gate) Outbox() (files []string) {
	g.t.Helper()
	entries, err := os.ReadDir(g.Path("outbox"))
	Check(g.t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(g.Path("outbox", entry.Name()))
		Check(g.t, err)
		files = append(files, string(content))
	}
	return files
}

// Export has a person export the log, and returns the folder and the checkpoint.
func (g *Gate) Export(person string) (dir, checkpoint string) {
	g.t.Helper()
	dir = g.t.TempDir()
	log, err := g.As(person).Export(g.t.Context(), dir)
	Check(g.t, err)
	return dir, log.Checkpoint
}

// Verify has a person export the log, and ends the test unless it verifies.
func (g *Gate) Verify(person string) *verify.Report {
	g.t.Helper()
	dir, checkpoint := g.Export(person)
	report, err := verify.Export(os.DirFS(dir), app.Kinds, g.LogKey, []byte(checkpoint))
	Check(g.t, err)
	return report
}
