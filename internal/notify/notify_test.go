package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

type channels = map[string]notice.Channel

// A rig runs Run with its defaults. Under synctest the clock is simulated, and stands still while a request is under way.
type rig struct {
	memoryOutbox
	channels atomic.Pointer[channels]
	log      strings.Builder
	stop     func()
}

func start(t *testing.T, configured channels) *rig {
	r := new(rig)
	r.upTo = map[string]int64{}
	r.channels.Store(&configured)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		Run(ctx, Options{
			Gate: "acme", Console: console, Outbox: r, Reveal: reveal, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
			Channels: func() channels { return *r.channels.Load() },
		})
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *rig) finalLog() string {
	r.stop()
	return r.log.String()
}

func pass(simulated time.Duration) {
	time.Sleep(simulated)
	synctest.Wait()
}

func requirePosts(t *testing.T, s *site, want int) []posted {
	t.Helper()
	posts := s.received()
	if len(posts) != want {
		t.Fatalf("got %d posts, want %d", len(posts), want)
	}
	return posts
}

func requireWaiting(t *testing.T, r *rig, channel string, want int) {
	t.Helper()
	if got := r.waiting(channel); got != want {
		t.Fatalf("%d notices wait for %s, want %d", got, channel, want)
	}
}

func TestTheFirstNoticeGoesAtOnceAndTheNextAreGrouped(t *testing.T) {
	s := newSite(t)
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"chat": s.asSlack()})
		r.add(notice.Held, "first", 1)
		pass(time.Second)
		for range 5 {
			r.add(notice.Denied, "later", 1)
			pass(time.Second)
		}
		requireContains(t, string(requirePosts(t, s, 1)[0].body), "acme: 1 held", "first")
		pass(time.Minute)
		requireContains(t, string(requirePosts(t, s, 2)[1].body), "acme: 5 denied", "And 2 more.")
		requireWaiting(t, r, "chat", 0)
	})
}

func TestAFloodDrainsInFewMessagesAndHidesNothingUrgent(t *testing.T) {
	chat, hook := newSite(t), newSite(t)
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"chat": chat.asTeams(), "hook": hook.asWebhook()})
		synctest.Wait()
		for _, event := range []notice.Event{notice.Held, notice.Unknown, notice.Frozen, notice.Recovery} {
			r.add(notice.Denied, "no", 24_000)
			r.add(event, "needle "+string(event), 1)
			r.add(notice.Denied, "no", 1_000)
		}
		pass(5 * time.Second)
		requireWaiting(t, r, "chat", 0)
		requireWaiting(t, r, "hook", 0)
	})
	var all string
	for _, p := range requirePosts(t, chat, 5) {
		all += string(p.body)
	}
	requireContains(t, all, "needle held", "needle unknown", "needle frozen", "needle recovery", "24999 denied")
	requireEachOnce(t, hook.received(), 100_004)
}

func requireEachOnce(t *testing.T, posts []posted, count int64) {
	t.Helper()
	var last int64
	for _, p := range posts {
		for _, n := range decodeClosed[webhookPayload](t, p.body).Data.Notices {
			if last++; n.Index != last {
				t.Fatalf("got notice %d, want %d", n.Index, last)
			}
		}
	}
	if last != count {
		t.Errorf("got %d notices, want %d", last, count)
	}
}

func TestRetriesBackOffAndRepeatTheSameMessage(t *testing.T) {
	replies := []http.HandlerFunc{answer(429, "Retry-After", "90"), answer(503, "Retry-After", "99999999")}
	s := newSite(t, append(replies, slices.Repeat([]http.HandlerFunc{answer(500)}, 9)...)...)
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"hook": s.asWebhook()})
		r.add(notice.Held, "first", 1)
		pass(time.Second)
		r.add(notice.Held, "second", 1)
		pass(time.Hour)
		requireWaiting(t, r, "hook", 2)
		pass(time.Hour)
		requireWaiting(t, r, "hook", 0)
	})
	posts := requirePosts(t, s, 13)
	var waits []int
	for i, p := range posts[1:12] {
		before, _ := strconv.Atoi(posts[i].header.Get("Webhook-Timestamp"))
		now, _ := strconv.Atoi(p.header.Get("Webhook-Timestamp"))
		waits = append(waits, now-before)
		if p.header.Get("Webhook-Id") != posts[0].header.Get("Webhook-Id") {
			t.Errorf("retry %d has a new id", i+1)
		}
	}
	if want := []int{90, 3600, 4, 8, 16, 32, 64, 128, 256, 300, 300}; !slices.Equal(waits, want) {
		t.Errorf("waited %v seconds, want %v", waits, want)
	}
	if posts[12].header.Get("Webhook-Id") == posts[0].header.Get("Webhook-Id") {
		t.Error("the next message has the same id")
	}
	requireEachOnce(t, posts[11:], 2)
}

func TestEachCauseIsLoggedOnceWithoutTheURL(t *testing.T) {
	elsewhere := newSite(t)
	s := newSite(t, hangUp, hangUp, hangUp, answer(404), answer(404), answer(307, "Location", elsewhere.url))
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"chat": s.asTeams()})
		r.add(notice.Held, "x", 1)
		pass(time.Hour)
		log := r.finalLog()
		requireContains(t, log, "the connection failed", "404", "redirects are never followed", "delivered again", "channel=chat")
		requireLacks(t, log, "SECRET", "127.0.0.1")
		if strings.Count(log, "\n") != 4 {
			t.Errorf("want four lines, got:\n%s", log)
		}
	})
	requirePosts(t, elsewhere, 0)
}

func TestAReceiverThatHangsDelaysNoOtherAndNoShutdown(t *testing.T) {
	hanging, served := make(chan struct{}), make(chan struct{})
	dead := newSite(t, func(_ http.ResponseWriter, r *http.Request) { close(hanging); <-r.Context().Done() })
	alive := newSite(t, func(http.ResponseWriter, *http.Request) { close(served) })
	r := start(t, channels{"dead": dead.asSlack()})
	r.add(notice.Held, "x", 1)
	<-hanging
	r.channels.Store(&channels{"dead": dead.asSlack(), "alive": alive.asSlack()})
	<-served
	requireLacks(t, r.finalLog(), "channel=dead") // it had not yet timed out
	requireWaiting(t, r, "dead", 1)
}

func TestAChangedChannelTakesOverAndARemovedOneStops(t *testing.T) {
	wrong, right := newSite(t, answer(429, "Retry-After", "3000")), newSite(t)
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"chat": wrong.asSlack()})
		r.add(notice.Held, "x", 1)
		pass(time.Second)
		r.channels.Store(&channels{"chat": right.asSlack()})
		pass(time.Second)
		requireWaiting(t, r, "chat", 0)
		r.channels.Store(&channels{})
		pass(time.Second)
		r.add(notice.Held, "x", 1)
		pass(time.Hour)
	})
	requirePosts(t, wrong, 1)
	requirePosts(t, right, 1)
}

func TestUnwantedEventsAreDroppedAndDelayNothing(t *testing.T) {
	s := newSite(t)
	synctest.Test(t, func(t *testing.T) {
		channel := s.asSlack()
		channel.On = []notice.Event{notice.Held}
		r := start(t, channels{"chat": channel})
		r.add(notice.Denied, "x", 3)
		pass(time.Second)
		requireWaiting(t, r, "chat", 0)
		r.add(notice.Recovery, "x", 1)
		pass(time.Second)
		requireContains(t, string(requirePosts(t, s, 1)[0].body), `"acme: 1 recovery"`)
	})
}

func TestAnOutboxThatFailsDoesNotRepeatTheMessage(t *testing.T) {
	s := newSite(t)
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"chat": s.asSlack()})
		synctest.Wait()
		r.markErrors = slices.Repeat([]error{errors.New("disk full")}, 3)
		r.add(notice.Held, "x", 1)
		pass(time.Minute)
		requireWaiting(t, r, "chat", 0)
		requireContains(t, r.finalLog(), "disk full")
	})
	requirePosts(t, s, 1)
}

func TestAWebhookThatFindsABatchTooLargeGetsSmallerOnes(t *testing.T) {
	s := newSite(t, answer(413), answer(413))
	synctest.Test(t, func(t *testing.T) {
		r := start(t, channels{"hook": s.asWebhook()})
		r.add(notice.Denied, "x", 100)
		pass(time.Minute)
	})
	requireEachOnce(t, requirePosts(t, s, 6)[2:], 100)
}

func TestCheckNamesEveryUnusableSecretAndQuotesNone(t *testing.T) {
	absent := &op.Secret{File: "absent"}
	mail := notice.Channel{Type: notice.Email, Destination: notice.Destination{Server: "localhost:25", From: "a@b.example", To: []string{"c@d.example"}, Username: "a", Password: absent}}
	good := channels{
		"slack": {Type: notice.Slack, Destination: notice.Destination{URL: secret("https://hooks.example/SECRET\n")}},
		"teams": {Type: notice.Teams, Destination: notice.Destination{URL: secret("https://flows.example:443/invoke?api-version=1&sig=SECRET")}},
		"hook":  {Type: notice.Webhook, Destination: notice.Destination{Endpoint: "https://a.example", Secret: secret(signingSecret)}},
	}
	if err := Check(good, reveal); err != nil {
		t.Error(err)
	}
	err := Check(channels{
		"a": {Type: notice.Slack, Destination: notice.Destination{URL: secret("http://hooks.example/SECRET")}},
		"b": {Type: notice.Teams, Destination: notice.Destination{URL: secret("SECRET")}},
		"c": {Type: notice.Teams, Destination: notice.Destination{URL: secret("https://flows.example/?sig=SECRET\nmore")}},
		"d": {Type: notice.Slack, Destination: notice.Destination{URL: absent}},
		"e": {Type: notice.Webhook, Destination: notice.Destination{Endpoint: "https://a.example", Secret: secret("whsec_SECRETxx")}},
		"f": mail,
	}, reveal)
	if err == nil {
		t.Fatal("nothing was refused")
	}
	requireContains(t, err.Error(), "notify.a: the secret that url names: plain HTTP", "notify.b: the secret that url names: not a URL",
		"notify.c: the secret that url names has a space", "notify.d: url: absent", "notify.e: the signing secret", "notify.f: password: absent")
	requireLacks(t, err.Error(), "SECRET")
}
