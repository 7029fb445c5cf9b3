package identity_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity"
)

var (
	check  = gatetest.Check
	now    = time.Unix(1700000000, 0)
	agent  = entry.Caller{Task: action.ID{1}}
	person = entry.Caller{Name: "alice", Key: "SHA256:key"}
)

func issuer(t *testing.T, gate, key byte) *identity.Issuer {
	t.Helper()
	seed := [ed25519.SeedSize]byte{key}
	i, err := identity.NewIssuer("test.example/gate", action.Hash{gate}, ed25519.NewKeyFromSeed(seed[:]), memory{})
	check(t, err)
	return i
}

type memory map[string]bool

func (m memory) Has(name string) (bool, error) { return m[name], nil }

func (m memory) Once(name string, _ time.Duration) (first bool, _ error) {
	first, m[name] = !m[name], true
	return first, nil
}

func issue(t *testing.T, i *identity.Issuer, caller entry.Caller, wanted time.Duration) string {
	t.Helper()
	token, _, err := i.Issue(caller, now, now.Add(wanted))
	check(t, err)
	return token
}

func TestTokenLastsAsAskedAndAtMostFifteenMinutes(t *testing.T) {
	i := issuer(t, 1, 1)
	for _, caller := range []entry.Caller{agent, person} {
		for wanted, lasts := range map[time.Duration]time.Duration{time.Minute: time.Minute, 24 * time.Hour: 15 * time.Minute} {
			token := issue(t, i, caller, wanted)
			if got, err := i.Verify(token, now.Add(lasts-1)); err != nil || got != caller {
				t.Errorf("just before %s it speaks for %+v, %v; want %+v", lasts, got, err, caller)
			}
			if _, err := i.Verify(token, now.Add(lasts)); err == nil {
				t.Errorf("it outlasts %s", lasts)
			}
		}
	}
}

func TestForeignOrForgedTokenIsRefused(t *testing.T) {
	i := issuer(t, 1, 1)
	own, persons := strings.Split(issue(t, i, agent, time.Hour), "."), strings.Split(issue(t, i, person, time.Hour), ".")
	for name, token := range map[string]string{
		"empty":                     "",
		"another audience, one key": issue(t, issuer(t, 2, 1), agent, time.Hour),
		"one audience, another key": issue(t, issuer(t, 1, 2), agent, time.Hour),
		"a person's claims":         own[0] + "." + persons[1] + "." + own[2],
		"no signature":              own[0] + "." + own[1] + ".",
		"no algorithm":              base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + own[1] + ".",
	} {
		if caller, err := i.Verify(token, now); err == nil {
			t.Errorf("%s: it speaks for %+v", name, caller)
		}
	}
}
