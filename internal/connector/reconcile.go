package connector

import (
	"context"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Reconciler is a connector that gives its bank files, and hears back in files.
type Reconciler interface {
	// Reconcile reads a bank's report or statement. It has no effect, and gives all of the file's news or none.
	Reconcile(ctx context.Context, file io.ReaderAt, size int64, books Books) (*Reconciliation, error)
	// Statements returns the folder in which such files arrive, or "".
	Statements() string
	// File returns the file of a recorded envelope.
	File(record jsontext.Value) (*RunFile, error)
	// Recall takes a run's file out of the outbox, if it is still there.
	Recall(record jsontext.Value) error
}

// Books are the gate's record of what has left one funding account, whatever became of it.
type Books interface {
	// Payments returns those with this reference, newest first.
	Payments(ctx context.Context, reference string) ([]*Sent, error)
	// Run returns the payments of one envelope.
	Run(ctx context.Context, id string) ([]*Sent, error)
	// Told reports whether news with this key has been recorded.
	Told(ctx context.Context, key string) (bool, error)
}

// News is what a bank says of one payment.
type News struct {
	Action action.ID
	op.Outcome
	// Key names the bank's event, so that it moves one action, once.
	Key string
}

// A Reconciliation is what one file from the bank comes to.
type Reconciliation struct {
	Kind    string
	Entries int
	News    []News
	// Notes say what needs a person, such as a line that names a payment and does not match it.
	Notes []string
}

// A RunFile is what was written for the bank.
type RunFile struct {
	Name     string
	Content  []byte
	Count    int
	Sum      money.Amount
	InOutbox bool
}
