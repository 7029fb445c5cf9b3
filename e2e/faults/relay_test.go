//go:build e2e

package faults

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A relay stands between a gate and PostgreSQL, and can cut the connection at a commit.
type relay struct {
	url  string
	next atomic.Pointer[cut]
}

// A cut falls on the first message to the server that holds a marker, and is then marked as done.
type cut struct {
	marker string
	// how gets that message, and both ends. They are closed when it returns.
	how  func(message []byte, gate, server net.Conn, replied <-chan struct{})
	done atomic.Bool
}

func startRelay(t *testing.T, database string) *relay {
	listener, target := must(net.Listen("tcp", "127.0.0.1:0")), must(url.Parse(database))
	server := target.Host
	target.Host = listener.Addr().String()
	y := &relay{url: target.String()}
	var accepting sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
	})
	accepting.Go(func() {
		for gate, err := listener.Accept(); err == nil; gate, err = listener.Accept() {
			go y.carry(gate, server)
		}
	})
	return y
}

func (y *relay) carry(gate net.Conn, address string) {
	defer gate.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var cutting atomic.Bool
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		defer gate.Close()
		const idle = "Z\x00\x00\x00\x05I" // ReadyForQuery, outside any transaction
		eachRead(server, func(reply []byte) bool {
			if cutting.Load() {
				return !bytes.HasSuffix(reply, []byte(idle))
			}
			_, err := gate.Write(reply)
			return err == nil
		})
	}()
	eachRead(gate, func(message []byte) bool {
		if c := y.next.Load(); c != nil && bytes.Contains(message, []byte(c.marker)) && y.next.CompareAndSwap(c, nil) {
			cutting.Store(true)
			c.how(message, gate, server, replied)
			c.done.Store(true)
			return false
		}
		_, err := server.Write(message)
		return err == nil
	})
}

func eachRead(from io.Reader, goOn func([]byte) bool) {
	for buffer := make([]byte, 256<<10); ; {
		if n, err := from.Read(buffer); err != nil || !goOn(buffer[:n]) {
			return
		}
	}
}

func TestConnectionIsCutAtACommit(t *testing.T) {
	needPostgres(t)
	t.Parallel()
	deliver := func(message []byte, _, server net.Conn, replied <-chan struct{}) {
		if _, err := server.Write(message); err == nil {
			<-replied
		}
	}
	for name, how := range map[string]func([]byte, net.Conn, net.Conn, <-chan struct{}){
		"the commit is lost": func([]byte, net.Conn, net.Conn, <-chan struct{}) {},
		"its reply is lost":  deliver,
		"it lands after the gate gave up": func(message []byte, gate, server net.Conn, replied <-chan struct{}) {
			gate.Close()
			time.Sleep(700 * time.Millisecond) // the gate connects anew meanwhile, and sweeps
			deliver(message, gate, server, replied)
		},
	} {
		parallel(t, name, func(t *testing.T) {
			y := startRelay(t, gatetest.Database(t))
			r := newRig(t, setup{database: y.url})
			for _, marker := range []string{`{"proposed":`, `{"signed":`, `{"dispatched":`, `"state":"submitted"`} {
				q, c := r.fresh("pay"), &cut{marker: marker, how: how}
				y.next.Store(c)
				id := carriedOut(r, q)
				gatetest.Eventually(t, "the connection was cut at "+marker, c.done.Load)
				r.await(id, client.Succeeded)
				r.checkAtRest()
				// The agent's second try finds the first only if that was kept.
				if _, repeated := r.checker.log.when(id, "repeated"); marker == `{"proposed":` && repeated == (name == "the commit is lost") {
					t.Errorf("that the first commit was kept is %t", repeated)
				}
			}
		})
	}
}
