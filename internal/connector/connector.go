// Package connector is the sending half of an operation. The gate has a
// connector stage permits into an envelope, records the envelope, and only then sends it.
package connector

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// An Opener is the op.Settings of a connector that this program can run.
type Opener interface {
	Open(Env) (Connector, error)
}

// Env is what the gate lends to a connector.
type Env struct {
	Now func() time.Time
	// Standing says what has been paid of an invoice, from any funding account.
	Standing  func(context.Context, Bill) (Standing, error)
	Documents Documents
	// MakeFolder makes a folder that the settings name, unless the gate has had it before and it is gone.
	MakeFolder func(path string, mode os.FileMode) error
	// Change returns the nth change that a rail must follow, from 1, or nil if there is none yet.
	Change func(ctx context.Context, n int64) (*state.Delivery, error)
	// Vouch signs a request to a rail with the gate's token key. It is set only for a rail's connector.
	Vouch func(message []byte) []byte
}

// ErrLater in an error from Stage leaves signed actions approved, to be tried again until their deadline.
var ErrLater = errors.New("it will be tried again")

// A Follower is the connector to a rail.
type Follower interface {
	// CatchUp brings the rail every change that it has not had, in order.
	CatchUp(context.Context) error
}

// A Connector does what permits say.
type Connector interface {
	// Capacity is how many actions fit in one envelope.
	Capacity() int
	// Stage spends the permits. It must have no effect upstream.
	Stage([]*state.Permit) (*Envelope, error)
	// Lookup takes up a recorded envelope after a crash. The envelope that it
	// returns must never repeat the effect. Nil means that it cannot know.
	Lookup(record jsontext.Value) *Envelope
}

// A Poller is a connector that can ask its upstream what became of what it sent.
type Poller interface {
	// Poll is given actions that are submitted, unknown, or payments that lately succeeded or failed, and
	// returns the outcome of each of which it has news. It must never repeat an effect.
	Poll(context.Context, []*Sent) (map[action.ID]op.Outcome, error)
}

// Sent is an action that has left the gate.
type Sent struct {
	state.Order
	State action.State
	// At is when it left.
	At time.Time
	// Run and Record are those of its envelope. An action that needed no signature has neither.
	Run    string
	Record jsontext.Value
}

// An Envelope is what is about to be sent.
type Envelope struct {
	// Record goes into the log first. It is nil where the request already says everything.
	Record jsontext.Value
	// Run is the id by which the upstream will speak of the envelope as a whole, if it has one.
	Run string
	// Send has the effect, and is called at most once. The outcome is that of every action inside, but for those in its Each.
	Send func(context.Context) op.Outcome
	// Clear, if set, removes what staging left, once the outcome is recorded or the envelope is dropped.
	Clear func()
}

// A Func is a connector that sends each request by itself, and cannot look one up later.
type Func func(context.Context, *state.Order) op.Outcome

// Capacity implements Connector.
func (Func) Capacity() int { return 1 }

// Stage implements Connector.
func (f Func) Stage(permits []*state.Permit) (*Envelope, error) {
	order, err := permits[0].Spend()
	if err != nil {
		return nil, err
	}
	return &Envelope{Send: func(ctx context.Context) op.Outcome { return f(ctx, order) }}, nil
}

// Lookup implements Connector.
func (Func) Lookup(jsontext.Value) *Envelope { return nil }

// Succeeded returns the outcome whose result is the JSON of v.
func Succeeded(v any) op.Outcome {
	result, err := op.Encode(v)
	if err != nil {
		return op.Outcome{State: action.Failed, Message: "the result cannot be written as JSON: " + err.Error()}
	}
	return op.Outcome{State: action.Succeeded, Result: result}
}

// NotSent returns the outcome of a request that certainly had no effect.
func NotSent(format string, args ...any) op.Outcome {
	return op.Outcome{State: action.Failed, Message: fmt.Sprintf(format, args...), NoEffect: true}
}

// Reveal returns a secret's value, without the line end that files and shells add.
func Reveal(secret op.Secret) (string, error) {
	value, where := os.Getenv(secret.Env), "the environment variable "+secret.Env
	if secret.File != "" {
		content, err := os.ReadFile(secret.File)
		if err != nil {
			return "", err
		}
		value, where = string(content), "the file "+secret.File
	}
	if value = strings.TrimSpace(value); value == "" {
		return "", fmt.Errorf("%s is empty; put the secret there", where)
	}
	return value, nil
}
