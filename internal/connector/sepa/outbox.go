package sepa

import (
	"bytes"
	"context"
	"crypto/rand"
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
	// stager marks this process's folders, so that a replica that wakes late cannot touch what another has recorded.
	stager string
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	if err := errors.Join(env.MakeFolder(s.Outbox, 0o750), env.MakeFolder(s.Staging, 0o700), s.makeStatements(env)); err != nil {
		return nil, err
	}
	// Learn now, not after people have signed, whether a rename gets from one to the other.
	stager := rand.Text()
	from, to := filepath.Join(s.Staging, ".probe"+stager), filepath.Join(s.Outbox, ".probe"+stager)
	if err := errors.Join(os.MkdirAll(from, 0o700), os.Rename(from, to), os.Remove(to)); err != nil {
		return nil, fmt.Errorf("files cannot be moved from staging to the outbox; both must be writable and on one file system: %w", err)
	}
	released, err := openRegister(s.registerPath())
	return &outbox{s, env.Now, released, stager}, err
}

func (s *Settings) makeStatements(env connector.Env) error {
	if s.Statements == "" {
		return nil
	}
	if err := env.MakeFolder(s.Statements, 0o750); err != nil {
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
	r := run{messageID, string(content), ids, o.stager}
	envelope := o.envelope(r)
	if envelope.Record, err = op.Encode(r); err != nil {
		return nil, err
	}
	envelope.Clear() // a failed commit may have left this run staged
	if before, err := o.released.hasAny(orders); err != nil {
		return nil, err
	} else if before {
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
		Run: r.MessageID,
		Send: func(context.Context) op.Outcome {
			defer o.clearRivals(r)
			return o.release(r)
		},
		Clear: func() { _, _ = os.RemoveAll(o.folder(r)), os.RemoveAll(o.folder(r)+heldBack) }, // what is left there is never sent
	}
}

// clearRivals removes what other processes staged for a run. Since this one is on record, theirs never will be.
func (o *outbox) clearRivals(r run) {
	folders, _ := os.ReadDir(o.Staging) // what is left there is never sent
	for _, folder := range folders {
		if path := filepath.Join(o.Staging, folder.Name()); strings.HasPrefix(folder.Name(), r.MessageID) && strings.TrimSuffix(path, heldBack) != o.folder(r) {
			_ = os.RemoveAll(path)
		}
	}
}

// heldBack ends the name of a folder whose file could not leave.
const heldBack = ".held-back"

func (o *outbox) folder(r run) string { return filepath.Join(o.Staging, r.MessageID+r.Stager) }
func (o *outbox) staged(r run) string { return filepath.Join(o.folder(r), r.name()) }

// release is the same code for the first attempt and for any after a crash. Replicas may run it at once: one rename wins.
func (o *outbox) release(r run) op.Outcome {
	name := r.name()
	final := filepath.Join(o.Outbox, name)
	unknown := func(why string) op.Outcome {
		return op.Outcome{State: action.Unknown, Message: fmt.Sprintf("%s; ask the bank whether it has the file %s, then run `countersign settle`", why, name)}
	}
	left := func() bool {
		_, err := os.Lstat(o.staged(r))
		return errors.Is(err, fs.ErrNotExist) && exists(o.folder(r)) || exists(final)
	}
	// A failure is certain only once the file is out of every replica's reach.
	notSent := func(why string) op.Outcome {
		if aside := o.folder(r) + heldBack; os.Rename(o.folder(r), aside) != nil || !exists(filepath.Join(aside, name)) {
			return unknown(why)
		}
		return connector.NotSent("%s, so nothing was paid; mend that and propose the payment again", why)
	}
	switch content, err := os.ReadFile(o.staged(r)); {
	case left():
	case err != nil:
		return unknown("the staged file is gone, or a payment in it has been released before")
	case !bytes.Equal(content, []byte(r.XML)):
		return unknown("the staged file is not the one that was recorded, so it was held back")
	case o.released.add(r) != nil:
		return notSent("the staging folder cannot be written")
	case os.Rename(o.staged(r), final) != nil && !left():
		return notSent("the file could not be moved to the outbox")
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
