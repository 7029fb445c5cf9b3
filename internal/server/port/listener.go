package port

import (
	"container/list"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/logs"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/admission"
)

const (
	// maxConnections is twice what tasks and workloads can keep busy, so there is always room for people.
	maxConnections = 8192
	// A client must take each writeBytes of an answer within writeTime, however long the whole takes.
	writeBytes = 64 << 10
	writeTime  = time.Minute
)

// A Listener bounds its open connections, and speaks TLS if it has a certificate.
type Listener struct {
	net.Listener
	certificate *certificate
	tls         *tls.Config
	log         *slog.Logger
	most        int

	mu   sync.Mutex
	open list.List // of *conn, the next to be closed first
	shed uint64
}

// Listen opens a port. Off loopback it needs a certificate, whose files it reads again when they change.
func Listen(address, certFile, keyFile string) (*Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address to listen on; write it like 127.0.0.1:8470", address)
	}
	l := &Listener{log: logs.Sparing(slog.Default()), most: maxConnections}
	if certFile != "" || keyFile != "" {
		if l.certificate, err = loadCertificate(certFile, keyFile, l.log); err != nil {
			return nil, err
		}
		// No HTTP/2: with one request at a time on each, a bound on connections is a bound on strangers' requests.
		l.tls = &tls.Config{GetCertificate: l.certificate.get, NextProtos: []string{"http/1.1"}}
	} else if !origin.IsLoopback(host) {
		return nil, fmt.Errorf("%s can be reached from other machines, so it needs --tls-cert and --tls-key; or listen on 127.0.0.1", address)
	}
	if l.Listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	return l, nil
}

// Accept makes room by closing a connection that no known caller is using. To
// wait for room instead would let whoever holds connections open keep everyone out.
func (l *Listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l}
	if spare := l.add(c); spare != nil {
		l.log.Warn("too many connections are open, so unused ones are closed", "limit", l.most)
		spare.Close()
	}
	if l.tls != nil {
		return tls.Server(c, l.tls), nil
	}
	return c, nil
}

// add returns the connection to close, if one must go. That is c itself if all the others are busy.
func (l *Listener) add(c *conn) (spare *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Len() >= l.most {
		l.shed++
		spare = c
		for range 2 * l.open.Len() { // one that was used lately is passed over once
			first := l.open.Front()
			if next := first.Value.(*conn); next.line.Spare() {
				spare = next
				break
			}
			l.open.MoveToBack(first)
		}
	}
	c.place = l.open.PushBack(c)
	return spare
}

// Connections returns how many are open, and how many have been closed to make room.
func (l *Listener) Connections() (open int, shed uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.open.Len(), l.shed
}

// CertificateExpiry is that of the certificate that a new connection gets, or zero without TLS.
func (l *Listener) CertificateExpiry() time.Time {
	if l.certificate == nil {
		return time.Time{}
	}
	return l.certificate.current().Leaf.NotAfter
}

type conn struct {
	net.Conn
	line     admission.Line
	listener *Listener
	place    *list.Element
}

// Write gives up on a client that has stopped reading. A deadline for the whole answer would cut long polls and exports.
func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		if err = c.SetWriteDeadline(c.line.WriteDeadline(writeTime)); err == nil {
			n, err = c.Conn.Write(p[written:min(written+writeBytes, len(p))])
		}
		written += n
	}
	return written, err
}

// CloseWrite lets net/http end its side first, so that a client that is still sending sees the answer.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.listener.open.Remove(c.place) // the second time, it does nothing
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

func lineOf(accepted net.Conn) *admission.Line {
	if secured, ok := accepted.(*tls.Conn); ok {
		accepted = secured.NetConn()
	}
	if c, ok := accepted.(*conn); ok {
		return &c.line
	}
	return new(admission.Line)
}
