//go:build e2e

package protection_test

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// serveKey serves a new key from an ssh-agent of the test's own, where litewitness expects it.
func serveKey(t *testing.T, socket string) (fingerprint, verifier string) {
	public, private, _ := ed25519.GenerateKey(nil)
	ring := agent.NewKeyring()
	check(t, ring.Add(agent.AddedKey{PrivateKey: private}))
	listener, err := net.Listen("unix", socket)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go agent.ServeAgent(ring, conn) //nolint:errcheck // it ends with the witness
		}
	}()
	key, err := ssh.NewPublicKey(public)
	check(t, err)
	verifier, err = note.NewEd25519VerifierKey("witness.example", public)
	check(t, err)
	verifier, err = cosignature.VKeyToCosignatureV1(verifier)
	check(t, err)
	return ssh.FingerprintSHA256(key), verifier
}

func TestLitewitness(t *testing.T) {
	tools, dir := os.Getenv("COUNTERSIGN_TOOLS"), t.TempDir()
	if tools == "" {
		t.Fatal("COUNTERSIGN_TOOLS is not set; run scripts/e2e.sh")
	}
	socket, db := filepath.Join(dir, "agent"), filepath.Join(dir, "witness.db")
	fingerprint, key := serveKey(t, socket)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())
	g := startWith(t, fmt.Sprintf(`lite: { url: "http://%s", key: %q }`, address, key))
	for _, args := range [][]string{{"add-log"}, {"add-key", "-key", g.LogKey}} {
		if out, err := exec.Command(filepath.Join(tools, "witnessctl"), append(args, "-db", db, "-origin", "test.example/gate")...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	serve := func() (stop func()) {
		cmd := exec.Command(filepath.Join(tools, "litewitness"), "-db", db, "-name", "witness.example", "-ssh-agent", socket, "-listen", address, "-key", fingerprint)
		cmd.Stderr = t.Output()
		check(t, cmd.Start())
		stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(stop)
		eventually(t, "litewitness listened", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
		return stop
	}

	stop := serve()
	awaitProtected(t, g)
	rollBack := snapshot(t, g)
	g.Sign("submitted", "alice", hold(g, "A1"))
	g.WantPaid(gatetest.Northwind + " 1.00")
	witnessed := g.Core().View().Size
	rollBack()
	forget(t, g)
	wantRefused(t, g, "the witness lite", "rolled back")

	stop()
	g.Restart()
	for g.Core().View().Size <= witnessed {
		g.Agent("payables")
	}
	g.Stop()
	serve()
	wantRefused(t, g, "the witness lite", "forked")
}
