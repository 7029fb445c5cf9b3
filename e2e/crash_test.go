//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestHeldActionsSurviveKill(t *testing.T) {
	s := newSite(t)
	token := s.servePayables("ed25519")
	s.addPayee("alice", gatetest.Northwind, "Northwind")
	first, second := s.propose(token, "2350.00", "INV-1"), s.propose(token, "0.50", "INV-2")
	wantText(t, fmt.Sprint(s.stop(syscall.SIGKILL)), "killed")

	s.serve()
	wantText(t, s.run(s.as("alice", "pending")), first, second)
	if again := s.propose(token, "2350.00", "INV-1"); again != first {
		t.Errorf("repeating the call made %s beside %s", again, first)
	}
	s.sign("submitted", "alice", first, second)
	wantText(t, fmt.Sprint(s.stop(syscall.SIGKILL)), "killed")

	s.serve()
	wantText(t, s.verify("alice"), "2 submitted")
	s.wantInBankFile(s.bankFiles(1)[0], "GrpHdr/CtrlSum", "2350.50")
}

// limitFileSize makes the gate's writes beyond this offset fail, as on a full disk.
func (s *site) limitFileSize(bytes string) {
	s.t.Helper()
	s.run(s.command("prlimit", "--pid", strconv.Itoa(s.server.Process.Pid), "--fsize="+bytes+":"))
}

func TestFailedLogWriteStopsTheAction(t *testing.T) {
	s := newSite(t)
	s.database = "" // the limit would not reach PostgreSQL's files
	token := s.servePayables("ed25519")
	s.addPayee("alice", gatetest.Northwind, "Northwind")
	held := s.propose(token, "10.00", "INV-1")

	// A bank file fits in this much and the log is past it, so only the log's write can fail.
	s.limitFileSize("8192")
	_, complaint := s.exits(1, s.as("alice", "sign", "--yes", held))
	wantText(t, complaint, "cannot use its log")
	_, complaint = s.exits(1, s.agent(token, binary, "call", "pay", gatetest.Payment(gatetest.Northwind, "20.00", "INV-2")))
	wantText(t, complaint, "cannot use its log")
	s.bankFiles(0)

	s.limitFileSize("unlimited")
	s.action("held", s.as("alice", "show", held, "--json"))
	s.sign("submitted", "alice", held)
	s.wantInBankFile(s.bankFiles(1)[0], "GrpHdr/CtrlSum", "10.00")
	wantText(t, s.verify("alice"), "2 signatures", "Actions: 1 succeeded, 1 submitted.")
}

const ticketsConfig = `name: e2e.example/gate
people:
  alice: { ssh_keys: [%q], software_keys: true }
governance: { signers: alice }
connectors:
  tickets: { type: http, url: %q }
tools:
  get_ticket: { use: tickets.request, effect: read, with: { method: GET, path: /ticket }, input: { type: object } }
roles:
  support: { tools: [get_ticket], started_by: alice }
`

func TestTerminateLetsARunningActionFinish(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-release:
			fmt.Fprint(w, `{"subject":"printer"}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	s := newSite(t)
	s.found(fmt.Sprintf(ticketsConfig, s.keygen("alice", "ed25519"), upstream.URL))
	s.serve()
	token := s.run(s.as("alice", "task", "start", "support"))

	gate, url := s.server.Process, s.url
	go func() {
		defer close(release)
		<-arrived
		for err := gate.Signal(syscall.SIGTERM); err == nil; time.Sleep(10 * time.Millisecond) {
			var probe net.Conn // the port closes once the shutdown has begun
			if probe, err = net.Dial("tcp", strings.TrimPrefix(url, "http://")); err == nil {
				probe.Close()
			}
		}
	}()
	wantText(t, s.run(s.agent(token, binary, "call", "get_ticket")), "succeeded", "printer")
	if err := s.server.Wait(); err != nil || strings.Count(s.logged.String(), "\n") != 1 || !strings.HasPrefix(s.logged.String(), "People open the console") {
		t.Fatalf("the gate ended with %v, and logged %q", err, &s.logged)
	}

	s.serve()
	wantText(t, s.verify("alice"), "Actions: 1 succeeded.")
	gatetest.Check(t, s.stop(syscall.SIGINT))
}
