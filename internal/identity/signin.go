package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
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
	once   sync.Once
	secret string // dies with the process, as the record of spent challenges does
	mu     sync.Mutex
	spent  map[string]time.Time
}

func (s *signIns) seal(body string) string {
	s.once.Do(func() { s.secret, s.spent = rand.Text(), map[string]time.Time{} })
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("%s.%x", body, mac.Sum(nil))
}

// Challenge returns text for a person or workload to sign.
func (i *Issuer) Challenge(now time.Time) string {
	return i.signIns.seal(fmt.Sprintf("%d.%s", now.Add(challengeLifetime).Unix(), rand.Text()))
}

// SignIn spends a challenge, and returns whose key answered it. The host is the one that the client dialled.
func (i *Issuer) SignIn(roster config.Roster, host, challenge string, sshSignature []byte, now time.Time) (entry.Caller, error) {
	return i.signIns.spend(challenge, now, func() (entry.Caller, error) {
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
func (s *signIns) spend(challenge string, now time.Time, answerer func() (entry.Caller, error)) (entry.Caller, error) {
	body, unix := challenge[:max(0, strings.LastIndexByte(challenge, '.'))], expiryOf(challenge)
	if !hmac.Equal([]byte(s.seal(body)), []byte(challenge)) || now.Unix() >= unix {
		return entry.Caller{}, action.Because(action.Unauthenticated, "the challenge has expired or is not this gate's; ask for a new one")
	}
	caller, err := answerer()
	if err != nil {
		return caller, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, used := s.spent[challenge]; used {
		return entry.Caller{}, action.Because(action.Unauthenticated, "the challenge has been used; ask for a new one")
	}
	if len(s.spent)%256 == 0 {
		maps.DeleteFunc(s.spent, func(_ string, expires time.Time) bool { return now.Sub(expires) > challengeLifetime })
	}
	s.spent[challenge] = time.Unix(unix, 0)
	return caller, nil
}
