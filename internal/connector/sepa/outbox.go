package sepa

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// An outbox releases each file by one rename out of a staging folder of its own.
// After a crash that folder tells the rest: with the file in it, nothing has left;
// empty, the file was released, even if an uploader has taken it since.
type outbox struct {
	*Settings
	now      func() time.Time
	released *register
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	if err := errors.Join(os.MkdirAll(s.Outbox, 0o750), os.MkdirAll(s.Staging, 0o700)); err != nil {
		return nil, err
	}
	if err := s.makeStatements(); err != nil {
		return nil, err
	}
	// Learn now, not after people have signed, whether a rename gets from one to the other.
	from, to := filepath.Join(s.Staging, ".probe"), filepath.Join(s.Outbox, ".probe")
	_ = os.Remove(to) // a crash may have left one
	if err := errors.Join(os.MkdirAll(from, 0o700), os.Rename(from, to), os.Remove(to)); err != nil {
		return nil, fmt.Errorf("files cannot be moved from staging to the outbox; both must be writable and on one file system: %w", err)
	}
	released, err := openRegister(s.registerPath())
	return &outbox{s, env.Now, released}, err
}

func (s *Settings) makeStatements() error {
	if s.Statements == "" {
		return nil
	}
	if err := os.MkdirAll(s.Statements, 0o750); err != nil {
		return err
	}
	outbox, outboxErr := filepath.EvalSymlinks(s.Outbox)
	statements, err := filepath.EvalSymlinks(s.Statements)
	if inside(outbox, statements) {
		return errors.New("a link leads from statements into the outbox; give statements a folder of its own")
	}
	return errors.Join(outboxErr, err)
}

func (*outbox) Capacity() int { return signature.MaxLines }

func (o *outbox) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	orders, ids := make([]state.Order, len(permits)), make([]string, len(permits))
	for i, permit := range permits {
		order, err := permit.Spend()
		if err != nil {
			return nil, err
		}
		orders[i], ids[i] = *order, order.ID.String()
	}
	messageID := "CS-" + strings.ToUpper(action.Sum([]byte(strings.Join(ids, "\n"))).String()[:20])
	content, err := o.write(messageID, o.now().UTC().Truncate(time.Second), orders)
	if err != nil {
		return nil, err
	}
	r := run{messageID, string(content), ids}
	envelope := o.envelope(r)
	if envelope.Record, err = op.Encode(r); err != nil {
		return nil, err
	}
	envelope.Clear() // a crash before the record may have left this run staged
	if o.released.hasAny(ids) {
		// The database has been wound back. With nothing staged nothing is sent, and the outcome is unknown.
		return envelope, nil
	}
	if err := errors.Join(os.Mkdir(o.folder(r), 0o700), durable.Create(o.staged(r), content, 0o640), durable.SyncDir(o.Staging)); err != nil {
		envelope.Clear()
		return nil, err
	}
	return envelope, nil
}

func (o *outbox) Lookup(record jsontext.Value) *connector.Envelope {
	r, err := runOf(record)
	if err != nil {
		return nil
	}
	return o.envelope(r)
}

func (o *outbox) envelope(r run) *connector.Envelope {
	return &connector.Envelope{
		Run:   r.MessageID,
		Send:  func(context.Context) op.Outcome { return o.release(r) },
		Clear: func() { _ = os.RemoveAll(o.folder(r)) }, // what is left there is never sent
	}
}

func (o *outbox) folder(r run) string { return filepath.Join(o.Staging, r.MessageID) }
func (o *outbox) staged(r run) string { return filepath.Join(o.folder(r), r.name()) }

// release is the same code for the first attempt and for any after a crash.
func (o *outbox) release(r run) op.Outcome {
	name := r.name()
	final := filepath.Join(o.Outbox, name)
	unknown := func(why string) op.Outcome {
		return op.Outcome{State: action.Unknown, Message: fmt.Sprintf("%s; ask the bank whether it has the file %s, then run `countersign settle`", why, name)}
	}
	switch content, err := os.ReadFile(o.staged(r)); {
	case exists(final):
	case errors.Is(err, fs.ErrNotExist) && exists(o.folder(r)):
	case err != nil:
		return unknown("the staged file is gone, or a payment in it has been released before")
	case !bytes.Equal(content, []byte(r.XML)):
		return unknown("the staged file is not the one that was recorded, so it was held back")
	case o.released.add(r) != nil:
		return connector.NotSent("the staging folder cannot be written, so nothing was paid; mend it and propose the payment again")
	default:
		if err := os.Rename(o.staged(r), final); err != nil && exists(o.staged(r)) && !exists(final) {
			return connector.NotSent("the file could not be moved to the outbox, so nothing was paid; mend the outbox and propose it again")
		}
	}
	if durable.SyncDir(o.Outbox) != nil {
		return unknown("the outbox could not be synced")
	}
	outcome := connector.Succeeded(struct {
		File      string      `json:"file"`
		MessageID string      `json:"message_id"`
		SHA256    action.Hash `json:"sha256"`
	}{name, r.MessageID, action.Sum([]byte(r.XML))})
	outcome.State = action.Submitted
	return outcome
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
