package client_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTokenNeverTravelsInPlainText(t *testing.T) {
	if _, err := client.WithToken("http://gate.example", "token"); err == nil || !strings.Contains(err.Error(), "use https") {
		t.Errorf("got %v", err)
	}
}

func TestAnswersFromSomethingElseAreErrors(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		status int
		body   string
	}{{307, ""}, {502, "<html>"}, {403, "{}"}, {200, "<html>"}, {200, "{}"}} {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		agent, err := client.WithToken(other.URL, "token")
		gatetest.Check(t, err)
		if made, err := agent.Call(t.Context(), "pay", nil); err == nil {
			t.Errorf("%d %s passed for the action %+v", c.status, c.body, made)
		}
		other.Close()
	}
}

func TestDenialIsAnActionAndRefusalAnError(t *testing.T) {
	agent := gatetest.StartPayables(t).Agent("payables")
	if denied := agent.Expect("denied not_permitted a/b?c", "a/b?c", `{}`); !denied.Stopped() || denied.Pending() {
		t.Errorf("got %+v", denied)
	}
	agent.Expect("denied too_large", "pay", strings.Repeat(" ", 1<<20+1))
	_, err := agent.Log(t.Context())
	gatetest.WantError(t, err, "not_permitted")
	_, err = agent.Action(t.Context(), "seven", 0)
	gatetest.WantError(t, err, "not_found")
}

func TestKeyFileSignsInOnce(t *testing.T) {
	_, private, err := ed25519.GenerateKey(nil)
	gatetest.Check(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	gatetest.Check(t, err)
	public, err := ssh.NewPublicKey(private.Public())
	gatetest.Check(t, err)
	file := filepath.Join(t.TempDir(), "key")
	gatetest.Check(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	g := gatetest.StartPayables(t, "{{key weekly}}", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))))

	key, err := client.KeyFile(file)
	gatetest.Check(t, err)
	weekly, err := client.WithKey(g.URL+"/", key)
	gatetest.Check(t, err)
	first, err := weekly.Session(t.Context())
	gatetest.Check(t, err)
	// Each sign-in would be a touch of a security key.
	if second, err := weekly.Session(t.Context()); err != nil || first.Name != "weekly" || second.Token != first.Token {
		t.Errorf("got %+v and then %+v, %v", first, second, err)
	}
}
