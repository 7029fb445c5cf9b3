package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-gate/countersign/client"
)

const (
	consoleScenario = "console"
	visitsPerRound  = 7
	denials         = 20
	longestPageRun  = 500
)

// A page is one request to the console, and what a right answer holds.
type page struct {
	title, path string
	// seen is the version that a polling page says it shows.
	seen string
	// want is text that must be there at least this many times. It is nil for an answer with no content.
	want map[string]int
}

type pageTimings struct {
	page
	bytes  int
	visits []time.Duration
}

// measureConsole has a gate of its own, so that the number of held actions is exact.
func measureConsole(ctx context.Context, first *rig) ([]pageTimings, error) {
	fmt.Fprintln(first.progress, "console pages")
	r, err := first.filled(ctx, variant{})
	if err != nil {
		return nil, err
	}
	s, err := r.signIn(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.flood(ctx); err != nil {
		return nil, err
	}
	all, err := r.pages(ctx)
	for range min(r.rounds, mostJobRounds) * visitsPerRound {
		for i := 0; err == nil && i < len(all); i++ {
			err = all[i].visit(ctx, s)
		}
	}
	return all, err
}

// flood leaves one run paid, some payments denied, and the rest held.
func (r *rig) flood(ctx context.Context) error {
	if _, err := signRun(ctx, r); err != nil {
		return err
	}
	agent, err := client.WithToken("http://"+r.gate.address, r.tokens[0])
	if err != nil {
		return err
	}
	callers, ctx := errgroup.WithContext(ctx)
	callers.SetLimit(16)
	for i := range denials + r.size.held {
		n := r.next()
		payee, want := nth(r.payees, n), client.Held
		if i < denials {
			payee, want = germanIBAN(r.size.payees), client.Denied
		}
		callers.Go(func() error {
			made, err := agent.Call(ctx, "pay", []byte(payment(n, payee)))
			if err != nil {
				return err
			}
			return expectState(made, want)
		})
	}
	return callers.Wait()
}

func (r *rig) pages(ctx context.Context) (all []pageTimings, _ error) {
	newest, err := r.controller.Actions(ctx, client.Filter{States: []string{client.Held}, Limit: 1})
	if err != nil {
		return nil, err
	}
	log, err := r.controller.Log(ctx)
	if err != nil {
		return nil, err
	}
	type text = map[string]int
	const heldRow = `data-state="held"`
	some := func(of int) int { return min(of, 20) }
	queue := text{`name="line"`: min(r.size.held, longestPageRun), english.Sprintf(`class="count">%d<`, r.size.held): 1}
	for _, p := range []page{
		{title: "to sign", path: "/", want: queue},
		{title: "its poll, after a change", path: "/", seen: "1", want: queue},
		{title: "its poll, with no change", path: "/", seen: strconv.FormatInt(log.Size, 10)},
		{title: "one action", path: "/actions/" + newest[0].ID, want: text{"12.50": 1, `id="sign"`: 1, `class="gauge"`: 2}},
		{title: "denied", path: "/denied", want: text{`data-state="denied"`: denials}},
		{title: "tasks", path: "/tasks", want: text{"data-task=": some(r.size.tasks)}},
		{title: "one task", path: "/tasks/" + newest[0].Task.ID, want: text{heldRow: some(r.size.held)}},
		{title: "lists", path: "/lists", want: text{`href="/lists/payees"`: 1}},
		{title: "one list", path: "/lists/payees", want: text{"data-entry": some(r.size.payees)}},
		{title: "limits", path: "/limits", want: text{"data-limit": 3, "data-chart": 1}},
		{title: "log", path: "/log", want: text{heldRow: some(r.size.held)}},
		// A paid invoice, so that the search passes all that is held.
		{title: "log, searched for text", path: "/log?q=INV-" + strconv.Itoa(r.size.runLines), want: text{`data-state="submitted"`: 1}},
		{title: "log, searched in vain", path: "/log?q=nobody", want: text{"No action found": 1}},
		{title: "people", path: "/people", want: text{"Passkey, bound to one device": 1}},
	} {
		all = append(all, pageTimings{page: p})
	}
	return all, nil
}

func (p *pageTimings) visit(ctx context.Context, s *session) error {
	header, status := http.Header{}, http.StatusOK
	if p.seen != "" {
		header.Set("Countersign-Seen", p.seen)
	}
	if p.want == nil {
		status = http.StatusNoContent
	}
	began := time.Now()
	body, err := s.send(ctx, http.MethodGet, p.path, header, nil, status)
	if err != nil {
		return err
	}
	p.visits, p.bytes = append(p.visits, time.Since(began)), len(body)
	for text, want := range p.want {
		if got := bytes.Count(body, []byte(text)); got < want {
			return fmt.Errorf("%s has %s %d times; want at least %d", p.title, text, got, want)
		}
	}
	return nil
}
