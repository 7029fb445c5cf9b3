//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/money"
)

// errMaybe marks a refusal that followed a try with no clear answer, and so may be the refusal of a repeat.
var errMaybe = errors.New("an earlier try may have counted")

// persist tries until the gate gives a clear answer, as the manual tells clients to.
func persist[T any](ctx context.Context, j *journal, try func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for tries := 1; ; tries++ {
		result, err := try(ctx)
		refusal, refused := errors.AsType[*client.Error](err)
		// A sign-in is unauthorised if its challenge died with a process.
		final := refused && refusal.Status < 500 && refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusTooManyRequests
		switch {
		case err == nil || final && tries == 1:
			return result, err
		case final:
			return result, errors.Join(err, errMaybe)
		case ctx.Err() != nil:
			j.broken(serves, "no clear answer in %d tries: %v", tries, err)
			return result, err
		}
		time.Sleep(time.Duration(min(tries, 20)) * 5 * time.Millisecond)
	}
}

// A task is an agent with its token.
type task struct {
	*client.Client
	id string
}

func (r *rig) startTask(ctx context.Context, ttl string) *task {
	grant, err := persist(ctx, r.journal, func(ctx context.Context) (*client.Grant, error) {
		return r.people["erin"].StartTask(ctx, client.TaskRequest{Role: "clerk", TTL: ttl})
	})
	if err != nil {
		r.journal.broken(serves, "a task was not started: %v", err)
		grant = new(client.Grant)
	} else {
		r.journal.acknowledged(grant.ID, "started")
	}
	agent := &task{must(client.WithToken(gateURL, grant.Token)), grant.ID}
	agent.Transport = r.balancer
	return agent
}

// fresh returns a request with a task and a business key of its own, which nothing stands in the way of.
func (r *rig) fresh(tool string) *request {
	return r.journal.want(r.startTask(r.t.Context(), ""), tool, "", 1)
}

// try sends a request once.
func (r *rig) try(ctx context.Context, q *request) (*client.Action, error) {
	arguments := fmt.Sprintf(`{"key":%q,"nonce":%q}`, q.key, q.nonce)
	if q.tool == "pay" {
		arguments = fmt.Sprintf(`{"iban":%q,"amount":%q,"currency":"EUR","invoice":%q,"reference":%q}`,
			gatetest.Northwind, money.FromMinor(q.cost, "EUR").Number(), q.key, q.nonce)
	}
	a, err := q.task.CallOnce(ctx, q.tool, []byte(arguments), q.nonce)
	if err == nil {
		r.journal.answered(q, *a)
	}
	return a, err
}

// ask sends a request until it has an action. If it gets none, that is a violation, and the action is empty.
func (r *rig) ask(ctx context.Context, q *request) *client.Action {
	a, err := persist(ctx, r.journal, func(ctx context.Context) (*client.Action, error) { return r.try(ctx, q) })
	if err != nil {
		r.journal.broken(serves, "%s %s got no action: %v", q.tool, q.nonce, err)
		return new(client.Action)
	}
	return a
}

// expect ends the test unless the answer to a request is as gatetest.Want describes it, and returns the action's id.
func (r *rig) expect(ctx context.Context, want string, q *request) string {
	r.t.Helper()
	a := r.ask(ctx, q)
	gatetest.Want(r.t, a, want)
	return a.ID
}

// read returns an action's state.
func (r *rig) read(ctx context.Context, id string) string {
	a, err := persist(ctx, r.journal, func(ctx context.Context) (*client.Action, error) { return r.people["erin"].Action(ctx, id, 0) })
	if err != nil {
		r.journal.broken(nothingLost, "action %s cannot be read: %v", id, err)
		return ""
	}
	r.journal.told(*a)
	return a.State
}

// await ends the test unless an action comes to one of these states.
func (r *rig) await(id string, states ...string) {
	r.t.Helper()
	var state string
	gatetest.Eventually(r.t, fmt.Sprint(id, " became one of ", states), func() bool {
		state = r.read(r.t.Context(), id)
		return slices.Contains(states, state) || !action.State(state).Unfinished()
	})
	if !slices.Contains(states, state) {
		r.t.Fatalf("action %s ended as %q; want one of %q", id, state, states)
	}
}

type decision bool

const approve, refuse decision = true, false

// decide has a person sign for actions together, or one by one if any of them demands that.
func (r *rig) decide(ctx context.Context, person string, d decision, ids ...string) ([]client.Action, error) {
	c := r.people[person]
	details, err := persist(ctx, r.journal, func(ctx context.Context) ([]client.Detail, error) { return c.Details(ctx, ids) })
	if err != nil {
		return nil, err
	}
	if len(ids) > 1 && slices.ContainsFunc(details, func(d client.Detail) bool { return d.Hold != nil && d.Hold.ByItself }) {
		var all []client.Action
		for _, id := range ids {
			one, failure := r.decide(ctx, person, d, id)
			all, err = append(all, one...), errors.Join(err, failure)
		}
		return all, err
	}
	actions, err := persist(ctx, r.journal, func(ctx context.Context) ([]client.Action, error) {
		if d == refuse {
			return c.Refuse(ctx, details, "")
		}
		r.journal.approving(person, ids)
		return c.Sign(ctx, details)
	})
	for _, a := range actions {
		r.journal.told(a)
		r.journal.acknowledged(a.ID, "signed by "+person)
	}
	return actions, err
}

// signOff brings held actions of one tool to their quorum.
func (r *rig) signOff(ctx context.Context, tool string, ids ...string) {
	for _, person := range signers[:terms[tool].quorum] {
		_, err := r.decide(ctx, person, approve, ids...)
		r.mustCount("a signature", err)
	}
}

// mustCount takes the refusal of something that had to be accepted for a violation.
func (r *rig) mustCount(what string, err error) {
	if err != nil && !errors.Is(err, errMaybe) {
		r.journal.broken(serves, "%s was refused: %v", what, err)
	}
}

func (r *rig) withdraw(ctx context.Context, by *task, id string) error {
	a, err := persist(ctx, r.journal, func(ctx context.Context) (*client.Action, error) { return by.Withdraw(ctx, id) })
	if err == nil {
		r.journal.told(*a)
	}
	return err
}

// carryOut asks, signs if the action is held, and returns its id.
func (r *rig) carryOut(ctx context.Context, q *request) string {
	a := r.ask(ctx, q)
	if a.State == client.Held {
		r.signOff(ctx, q.tool, a.ID)
	}
	return a.ID
}

// meanwhile starts something that a fault will hold up, and returns a function that waits for its result.
func meanwhile[T any](work func() T) (wait func() T) {
	result := make(chan T, 1)
	go func() { result <- work() }()
	return func() T { return <-result }
}
