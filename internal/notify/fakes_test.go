package notify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

const (
	console = "https://gate.example"
	// The secret of the Standard Webhooks test vector, in two parts so that scanners pass over it.
	signingSecret = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	hostileText   = "pay <!channel> <https://evil.example|here> [x](www.evil.example) *now* & {{DATE(2030-01-01T00:00:00Z)}}\u202e\r\nBcc: x@evil.example\r\n.\r\n"
)

// A test's secret reference is its own value.
func secret(value string) *op.Secret { return &op.Secret{Env: value} }

func reveal(s op.Secret) (string, error) {
	if s.Env == "" {
		return "", fmt.Errorf("%s cannot be read", s.File)
	}
	return s.Env, nil
}

func noticeAt(index int64, event notice.Event, text string) notice.Notice {
	id := fmt.Sprint("a", index)
	return notice.Notice{Index: index, Time: time.Unix(1_800_000_000+index, 0).UTC(), Event: event, Action: id, Tool: "pay", Text: text, URL: console + "/actions/" + id}
}

func batchOf(notices ...notice.Notice) batch {
	return batch{gate: "acme.example/gate", console: console, now: time.Unix(1_800_000_100, 0), notices: notices}
}

// largestBatch has every event, with text and links at their limits.
func largestBatch(filler string) batch {
	b := batchOf()
	b.gate = strings.Repeat(filler, 1000)
	for i, event := range slices.Repeat(notice.Events(), 20) {
		n := noticeAt(int64(i), event, strings.Repeat(filler, 5000))
		n.URL += strings.Repeat("0", maxLinkBytes-len(n.URL))
		b.notices = append(b.notices, n)
	}
	return b
}

type posted struct {
	header http.Header
	body   []byte
}

// A site records what is posted to it, and gives its scripted replies before it accepts.
type site struct {
	url   string
	mu    sync.Mutex
	posts []posted
}

func newSite(t *testing.T, replies ...http.HandlerFunc) *site {
	s := new(site)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("got %s with %v; want a POST of JSON", r.Method, r.Header)
		}
		s.mu.Lock()
		turn := len(s.posts)
		s.posts = append(s.posts, posted{r.Header, body})
		s.mu.Unlock()
		if turn < len(replies) {
			replies[turn](w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) received() []posted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

func (s *site) asSlack() notice.Channel {
	return notice.Channel{Type: notice.Slack, Destination: notice.Destination{URL: secret(s.url + "/services/SECRET")}}
}

func (s *site) asTeams() notice.Channel {
	return notice.Channel{Type: notice.Teams, Destination: notice.Destination{URL: secret(s.url + "/invoke?sig=SECRET")}}
}

func (s *site) asWebhook() notice.Channel {
	return notice.Channel{Type: notice.Webhook, Destination: notice.Destination{Endpoint: s.url, Secret: secret(signingSecret)}}
}

func answer(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		http.Error(w, r.URL.String(), status) // as an error page might, it echoes the secret
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// postOnce sends a batch on the channel that as makes of a site.
func postOnce(t *testing.T, as func(*site) notice.Channel, b batch) posted {
	t.Helper()
	s := newSite(t)
	to, err := open(as(s), reveal)
	if err == nil {
		err = to.send(t.Context(), b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s.received()[0]
}

func decodeClosed[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(body, &value, json.RejectUnknownMembers(true)); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return value
}

func requireContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func requireLacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, text)
		}
	}
}

// A memoryOutbox has one list of notices, and a position in it for each channel.
type memoryOutbox struct {
	mu         sync.Mutex
	notices    []notice.Notice // the n-th has index n
	upTo       map[string]int64
	markErrors []error
}

func (o *memoryOutbox) add(event notice.Event, text string, count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for range count {
		o.notices = append(o.notices, noticeAt(int64(len(o.notices)+1), event, text))
	}
}

func (o *memoryOutbox) waiting(channel string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.notices) - int(o.upTo[channel])
}

func (o *memoryOutbox) Pending(_ context.Context, channel string, limit int) ([]notice.Notice, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rest := o.notices[o.upTo[channel]:]
	return rest[:min(limit, len(rest))], nil
}

func (o *memoryOutbox) Delivered(_ context.Context, channel string, upToIndex int64) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.markErrors) > 0 {
		err, o.markErrors = o.markErrors[0], o.markErrors[1:]
		return err
	}
	o.upTo[channel] = upToIndex
	return nil
}
