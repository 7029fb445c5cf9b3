package gatetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// Certificate returns a new self-signed certificate for loopback and gate.example, and its key, in PEM.
func Certificate(t testing.TB, expires time.Time) (certificate, key []byte) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	template := &x509.Certificate{NotAfter: expires, DNSNames: []string{"localhost", "gate.example"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "gate.example"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	Check(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	Check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
}
