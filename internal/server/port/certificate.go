package port

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A certificate follows its files. It compares their content, since a renewal can keep their size and time.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger
	serving           atomic.Pointer[tls.Certificate]

	reading         sync.Mutex
	lastRead        time.Time
	certPEM, keyPEM []byte
}

func loadCertificate(certFile, keyFile string, logger *slog.Logger) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: logger}
	if _, err := c.read(); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
	}
	return c, nil
}

func (c *certificate) read() (changed bool, err error) {
	c.lastRead = time.Now()
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, err
	}
	if c.certPEM != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, err
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	c.serving.Store(&pair)
	return true, nil
}

// current looks at the files at most once a second. Files that are half written leave the last good pair in use.
func (c *certificate) current() *tls.Certificate {
	if c.reading.TryLock() {
		defer c.reading.Unlock()
		if time.Since(c.lastRead) >= time.Second {
			if changed, err := c.read(); err != nil {
				c.log.Error("the TLS certificate's files cannot be used, so the last good certificate is served; mend them", "error", err)
			} else if changed {
				c.log.Info("a new TLS certificate is served", "expires", c.serving.Load().Leaf.NotAfter)
			}
		}
	}
	return c.serving.Load()
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current(), nil }
