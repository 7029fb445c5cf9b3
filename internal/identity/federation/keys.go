package federation

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

const (
	// A key set is fetched again when it is an hour old, and is trusted for a day if that keeps failing.
	refreshAfter = time.Hour
	trustedFor   = 24 * time.Hour
	// Anyone can send an unknown key id, so after a few fetches there is a pause between
	// them. It is short, because a real new key, or an issuer that is back, waits it out too.
	fetchBurst = 3
	fetchPause = 30 * time.Second
)

// transport uses no proxy, and a RoundTripper follows no redirect.
var transport = &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}

// A source says where an issuer's keys are: at keys, or wherever its discovery document says on the same host.
type source struct{ discovery, keys string }

type signingKey struct {
	jose.JSONWebKey
	// issuer limits the key's use, where the set says so.
	issuer string
}

// A keySet is an issuer's keys as last fetched.
type keySet struct {
	fetching sync.Mutex // one fetch at a time; known keys do not wait for it
	rested   time.Time  // when a whole burst is allowed again
	failure  error

	mu      sync.RWMutex
	issuer  string // as discovery names it
	keys    map[string]signingKey
	fetched time.Time
}

func (s *keySet) lookup(id string, now time.Time) (key signingKey, issuer string, found, fresh bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	key, found = s.keys[id]
	age := now.Sub(s.fetched)
	return key, s.issuer, found && age < trustedFor, age < refreshAfter
}

var errUnknownKey = errors.New("its key is not one of the issuer's")

// key returns a signing key, and the issuer that discovery names.
func (s *keySet) key(from source, id string, now time.Time) (signingKey, string, error) {
	key, issuer, found, fresh := s.lookup(id, now)
	if found && (fresh || !s.fetching.TryLock()) {
		return key, issuer, nil
	}
	if !found {
		s.fetching.Lock()
	}
	defer s.fetching.Unlock()
	if _, _, found, fresh := s.lookup(id, now); (!found || !fresh) && s.mayFetch(now) {
		s.failure = s.fetch(from, now)
	}
	switch key, issuer, found, _ = s.lookup(id, now); {
	case found:
		return key, issuer, nil
	case s.failure != nil:
		return key, "", s.failure
	}
	return key, "", errUnknownKey
}

func (s *keySet) mayFetch(now time.Time) bool {
	owed := max(0, s.rested.Sub(now))
	if owed > (fetchBurst-1)*fetchPause {
		return false
	}
	s.rested = now.Add(owed + fetchPause)
	return true
}

func (s *keySet) fetch(from source, now time.Time) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	discovered := struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}{Keys: from.keys}
	if from.keys == "" {
		if err := getJSON(ctx, from.discovery, &discovered); err != nil {
			return err
		}
		if !sameOrigin(from.discovery, discovered.Keys) {
			return errors.New("its discovery document points to another host; name that address as keys in the configuration")
		}
	}
	var set struct {
		Keys []stdjson.RawMessage `json:"keys"`
	}
	if err := getJSON(ctx, discovered.Keys, &set); err != nil {
		return err
	}
	keys := map[string]signingKey{}
	for _, raw := range set.Keys {
		var key signingKey
		var limit struct {
			Issuer string `json:"issuer"`
		}
		// One key of a kind that we do not know must not cost us the others.
		if key.UnmarshalJSON(raw) == nil && json.Unmarshal(raw, &limit) == nil && key.IsPublic() && key.Use != "enc" {
			key.issuer = limit.Issuer
			keys[key.KeyID] = key
		}
	}
	if len(keys) == 0 {
		return errors.New("its key set has no signing key")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issuer, s.keys, s.fetched = discovered.Issuer, keys, now
	return nil
}

func sameOrigin(a, b string) bool {
	first, errA := url.Parse(a)
	second, errB := url.Parse(b)
	return errA == nil && errB == nil && first.Scheme == second.Scheme && first.Host == second.Host
}

func getJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return errors.New("it cannot be reached") // the cause would tell a stranger about our network
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), into) != nil {
		return errors.New("its answer is not the JSON that OpenID Connect describes")
	}
	return nil
}
