package identity

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/signature"
)

// challengeLifetime leaves time to find a security key and touch it.
const challengeLifetime = 2 * time.Minute

// signIns keeps nothing for a challenge until an enrolled key has answered it,
// so strangers can fill neither memory nor disk.
type signIns struct {
	secret action.Hash
	memory Memory
}

func (s *signIns) seal(body string) string {
	mac := hmac.New(sha256.New, s.secret[:])
	mac.Write([]byte(body))
	return fmt.Sprintf("%s.%x", body, mac.Sum(nil))
}

// Challenge returns text for a person or workload to sign.
func (i *Issuer) Challenge(now time.Time) string {
	return i.signIns.seal(fmt.Sprintf("%d.%s", now.Add(challengeLifetime).Unix(), rand.Text()))
}

// An Admission can turn away someone who has proved their key. Their challenge is then not spent, so they can send it again. Nil admits everyone.
type Admission func(entry.Caller) error

// SignIn spends a challenge, and returns whose key answered it. The host is the one that the client dialled.
func (i *Issuer) SignIn(roster config.Roster, host, challenge string, sshSignature []byte, admit Admission, now time.Time) (entry.Caller, error) {
	return i.signIns.spend(challenge, admit, now, func() (entry.Caller, error) {
		key, err := signature.VerifySSH(signature.SignInNamespace, signature.SignInMessage(host, challenge), sshSignature)
		if err != nil {
			return entry.Caller{}, action.Because(action.Unauthenticated, "%.200s", err)
		}
		holder, enrolled := roster[key]
		if !enrolled {
			return entry.Caller{}, action.Because(action.Unauthenticated, "the key %s is not enrolled, or has been revoked; use one that the configuration lists under people or workloads", key)
		}
		return entry.Caller{Name: holder.Name, Key: key}, nil
	})
}

// expiryOf returns the Unix time that sealed text begins with, or zero.
func expiryOf(sealed string) int64 {
	seconds, _, _ := strings.Cut(sealed, ".")
	unix, _ := strconv.ParseInt(seconds, 10, 64) // zero has long passed
	return unix
}

// spend returns who answered a challenge that is ours, fresh and unused.
func (s *signIns) spend(challenge string, admit Admission, now time.Time, answerer func() (entry.Caller, error)) (entry.Caller, error) {
	body, unix := challenge[:max(0, strings.LastIndexByte(challenge, '.'))], expiryOf(challenge)
	if !hmac.Equal([]byte(s.seal(body)), []byte(challenge)) || now.Unix() >= unix {
		return entry.Caller{}, action.Because(action.Unauthenticated, "the challenge has expired or is not this gate's; ask for a new one")
	}
	caller, err := answerer()
	if err != nil {
		return caller, err
	}
	name := "challenge " + body
	if used, err := s.memory.Has(name); used || err != nil { // whoever plays a sign-in again must not use up its owner's rate
		return entry.Caller{}, cmp.Or(err, errUsed)
	}
	if admit != nil {
		if err := admit(caller); err != nil {
			return entry.Caller{}, err
		}
	}
	// Kept for longer than it lasts, since replicas' clocks differ.
	if first, err := s.memory.Once(name, time.Hour); err != nil || !first {
		return entry.Caller{}, cmp.Or(err, errUsed)
	}
	return caller, nil
}

var errUsed error = action.Because(action.Unauthenticated, "the challenge has been used; ask for a new one")
