package client_test

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// longLog has more than two full tiles.
func longLog(t *testing.T) (*gatetest.Gate, *gatetest.Agent) {
	t.Helper()
	g := gatetest.StartPayables(t)
	agent := g.Agent("reader")
	for range 280 {
		agent.Expect("succeeded", "list_invoices", `{}`)
	}
	return g, agent
}

func tokenOf(t *testing.T, c *client.Client) string {
	t.Helper()
	session, err := c.Session(t.Context())
	gatetest.Check(t, err)
	return session.Token
}

func TestServedTilesAreTheExportedOnes(t *testing.T) {
	t.Parallel()
	g, agent := longLog(t)
	get := func(token, path string) (int, []byte) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.URL+"/v1/log/"+path, nil)
		gatetest.Check(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultTransport.RoundTrip(request)
		gatetest.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		gatetest.Check(t, err)
		return response.StatusCode, body
	}
	dir, checkpoint := g.Export("alice")
	export, token, served := os.DirFS(dir), tokenOf(t, g.As("dave")), 0
	head, err := audit.Open([]byte(checkpoint), g.LogKey)
	gatetest.Check(t, err)
	gatetest.Check(t, audit.CheckTiles(export, head))
	gatetest.Check(t, fs.WalkDir(export, ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || path == audit.EntriesFile {
			return err
		}
		want, err := fs.ReadFile(export, path)
		if status, got := get(token, path); status != http.StatusOK || !bytes.Equal(got, want) {
			t.Errorf("%s is served with %d, and not as exported", path, status)
		}
		byAgent, _ := get(agent.Grant.Token, path)
		byNobody, _ := get("", path)
		if served++; byAgent != http.StatusForbidden || byNobody != http.StatusUnauthorized {
			t.Errorf("%s: an agent gets %d, and a stranger %d", path, byAgent, byNobody)
		}
		return err
	}))
	if served != 8 {
		t.Errorf("the export has %d files beside its entries", served)
	}
	for _, path := range []string{"tile/0/002", "tile/entries/003.p/1", "tile/1/000.p/3", "tile/2/000.p/1", "tile/63/000", "tile/0/x072/x057/x594/x037/x927/936", "tile/data/000"} {
		if status, _ := get(token, path); status != http.StatusNotFound {
			t.Errorf("%s: got %d", path, status)
		}
	}
}
