package events_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func read(t *testing.T, c *client.Client, q client.EventQuery) *client.EventPage {
	t.Helper()
	page, err := c.Events(t.Context(), q)
	gatetest.Check(t, err)
	return page
}

func TestEventsTellAPaymentAndNoneOfAnAgentsWords(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "PLANTED", Bindings: map[string]string{"week": "PLANTED"}})
	agent.Expect("denied", "PLANTED", `{"PLANTED":1}`)
	paid := agent.Expect("held", "pay", strings.Replace(gatetest.Payment(gatetest.Northwind, "12.50", "PLANTED"), "{", `{"agent_note":"PLANTED",`, 1)).ID
	g.Sign("submitted", "alice", paid)

	page := read(t, g.As("dave"), client.EventQuery{})
	var story []string
	for i, e := range page.Events {
		if e.Index != int64(i) || e.Gate != "test.example/gate" || e.Log != e.Gate || e.Hash == "" || e.Time.IsZero() {
			t.Errorf("event %d is %+v", i, e)
		}
		if e.Task == agent.Grant.ID {
			story = append(story, strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.Who, e.Decision, e.Role, e.Starter, e.Action == paid, e.Tool, e.Effect, e.Amount, e.Currency, e.State, e.Code)), " "))
		}
	}
	const payment = "payables nightly true pay irreversible 12.50 EUR"
	want := []string{
		"started nightly payables nightly false", "proposed payables nightly false denied not_permitted", "proposed " + payment + " held signature_required",
		"signed alice approve " + payment, "moved " + payment + " approved", "dispatched " + payment + " running", "moved " + payment + " submitted",
	}
	if !slices.Equal(story, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(story, "\n"), strings.Join(want, "\n"))
	}
	for _, private := range []string{"PLANTED", gatetest.Northwind, "Northwind"} {
		if strings.Contains(fmt.Sprint(page.Events), private) {
			t.Errorf("an event has %s", private)
		}
	}

	// An event is the same wherever its page begins, and with no payload left.
	_, err := g.DB().Exec(`UPDATE entries SET payload = NULL, salt = NULL WHERE idx > 0`)
	gatetest.Check(t, err)
	for i, e := range page.Events {
		if got := read(t, g.As("dave"), client.EventQuery{From: int64(i)}).Events[0]; !reflect.DeepEqual(got, e) {
			t.Errorf("got %+v; want %+v", got, e)
		}
	}
}

func TestWhoReadsEvents(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "lists:", "audit: { readers: [dave] }\nlists:")
	if last := read(t, g.As("dave"), client.EventQuery{From: -1}).Events; len(last) != 1 || last[0].Index != g.Core().View().Size-1 {
		t.Errorf("the last event is %+v", last)
	}
	for _, c := range []*client.Client{g.Agent("payables").Client, g.As("nightly")} {
		_, err := c.Events(t.Context(), client.EventQuery{})
		gatetest.WantError(t, err, "not_permitted")
	}
	invited, err := client.WithToken(g.URL, g.Invite("alice", "dave"))
	gatetest.Check(t, err)
	if _, err := invited.Events(t.Context(), client.EventQuery{}); err == nil {
		t.Error("a reader's invitation reads events")
	}
}

func TestAPlaceThatTheLogLacksIsRefused(t *testing.T) {
	t.Parallel()
	g, other := gatetest.StartPayables(t), gatetest.Start(t, gatetest.Payables)
	own := read(t, g.As("dave"), client.EventQuery{}).Cursor
	for q, want := range map[client.EventQuery]string{
		{Cursor: read(t, other.As("dave"), client.EventQuery{}).Cursor}: "wrong_state",
		{Cursor: "9" + own}: "wrong_state",
		{Cursor: own + "0"}: "invalid_argument",
		{Cursor: "7"}:       "invalid_argument",
		{From: 1000}:        "invalid_argument",
	} {
		_, err := g.As("dave").Events(t.Context(), q)
		gatetest.WantError(t, err, want)
	}
}

func TestDamageIsAnEventAndStopsNothing(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	for _, edit := range []string{`UPDATE entries SET at = at + 1 WHERE idx = 1`, `DELETE FROM entries WHERE idx = 2`} {
		_, err := g.DB().Exec(edit)
		gatetest.Check(t, err)
	}
	events := read(t, g.As("dave"), client.EventQuery{}).Events
	if int64(len(events)) != g.Core().View().Size {
		t.Fatalf("got %d events", len(events))
	}
	for i, e := range events {
		if e.Index != int64(i) || (e.Kind == "damaged") != (i == 1 || i == 2) {
			t.Errorf("event %d is %+v", i, e)
		}
	}
}

func TestACommitEndsAWait(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	reader := g.As("dave")
	cursor := read(t, reader, client.EventQuery{}).Cursor
	if quiet := read(t, reader, client.EventQuery{Cursor: cursor, Wait: time.Millisecond}); len(quiet.Events) > 0 || quiet.Cursor != cursor {
		t.Errorf("a quiet log gave %+v", quiet)
	}
	// The request ends before its wait would, so only the commit can answer it.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	defer cancel()
	answered := make(chan string)
	go func() {
		page, err := reader.Events(ctx, client.EventQuery{Cursor: cursor, Wait: time.Minute})
		answered <- fmt.Sprint(page, err)
	}()
	task := g.Agent("payables").Grant.ID
	if got := <-answered; !strings.Contains(got, task) {
		t.Errorf("got %s", got)
	}
}

// A cable can be pulled.
type cable struct {
	http.RoundTripper
	pulled atomic.Bool
}

func (c *cable) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.pulled.Load() {
		return nil, errors.New("no route")
	}
	return c.RoundTripper.RoundTrip(r)
}

func TestFollowOutlastsARestartAndItsToken(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	reader, done := g.As("dave"), errors.New("done")
	line := &cable{RoundTripper: reader.Transport}
	reader.Transport = line
	var next int64
	var task string
	err := reader.Follow(t.Context(), client.EventQuery{}, func(page *client.EventPage) error {
		for _, e := range page.Events {
			if next++; e.Index != next-1 {
				t.Errorf("event %d stands where %d should", e.Index, next-1)
			}
			if task != "" && e.Task == task {
				return done
			}
		}
		line.pulled.Store(task == "")
		return nil
	}, func(error) {
		g.Restart()
		g.Advance(24 * time.Hour)
		task = g.Agent("payables").Grant.ID
		line.pulled.Store(false)
	})
	if !errors.Is(err, done) {
		t.Fatal(err)
	}
}
