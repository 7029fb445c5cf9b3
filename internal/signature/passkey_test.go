package signature_test

import (
	"bytes"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

const console = "https://gate.example"

var (
	asked        = signature.Challenge([]byte("a statement"))
	otherOrigins = []string{"http://gate.example", "https://gate.example:8443", "https://www.gate.example", "https://gate.example.test"}
)

func registered(t *testing.T, p *gatetest.Passkey) *op.Passkey {
	t.Helper()
	key, err := p.Register(asked).Verify(console, asked)
	gatetest.Check(t, err)
	return key
}

func TestRegistrationSaysWhetherAPasskeyCanBeSynced(t *testing.T) {
	for _, synced := range []bool{false, true} {
		p := gatetest.NewPasskey(console)
		p.Synced = synced
		key := registered(t, p)
		if key.DeviceBound == synced || !bytes.Equal(key.ID, p.ID) {
			t.Errorf("synced %t: got %+v", synced, key)
		}
		gatetest.Check(t, p.Assert(asked).Verify(key, console, asked))
	}
}

func TestBadRegistrationsAreRefused(t *testing.T) {
	unverified := gatetest.NewPasskey(console)
	unverified.Unverified = true
	bad := map[string]*signature.Registration{
		"empty": {}, "not verified": unverified.Register(asked), "another challenge": gatetest.NewPasskey(console).Register(signature.Challenge(nil)),
	}
	for _, origin := range otherOrigins {
		bad[origin] = gatetest.NewPasskey(origin).Register(asked)
	}
	for name, registration := range bad {
		if _, err := registration.Verify(console, asked); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestBadAssertionsAreRefused(t *testing.T) {
	p := gatetest.NewPasskey(console)
	key := registered(t, p)
	unverified, synced := *p, *p
	unverified.Unverified, synced.Synced = true, true
	bad := map[string]*signature.Assertion{
		"empty": {}, "not verified": unverified.Assert(asked), "synced since": synced.Assert(asked),
		"another challenge": p.Assert(signature.Challenge(nil)), "another key": gatetest.NewPasskey(console).Assert(asked),
	}
	for _, origin := range otherOrigins {
		elsewhere := *p
		elsewhere.Origin = origin
		bad[origin] = elsewhere.Assert(asked)
	}
	for name, assertion := range bad {
		if assertion.Verify(key, console, asked) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestEveryByteOfAnAssertionIsSigned(t *testing.T) {
	p := gatetest.NewPasskey(console)
	key, a := registered(t, p), p.Assert(asked)
	for name, part := range map[string][]byte{"client data": a.ClientData, "authenticator data": a.AuthenticatorData, "signature": a.Signature} {
		for i := range part {
			if part[i] ^= 1; a.Verify(key, console, asked) == nil {
				t.Errorf("byte %d of the %s can be changed", i, name)
			}
			part[i] ^= 1
		}
	}
	gatetest.Check(t, a.Verify(key, console, asked))
}
