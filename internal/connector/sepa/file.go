package sepa

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/durable"
)

// A run is the record of one file.
type run struct {
	MessageID string   `json:"message_id"`
	XML       string   `json:"xml"`
	Actions   []string `json:"actions"`
	// Stager ends the name of the folder that it is staged in.
	Stager string `json:"stager,omitzero"`
}

func runOf(record jsontext.Value) (r run, err error) {
	if json.Unmarshal(record, &r) != nil || !runID.MatchString(r.MessageID) || strings.ContainsAny(r.Stager, `/\.`) {
		return r, errors.New("the log holds no SEPA file for this run")
	}
	return r, nil
}

func (r run) name() string { return r.MessageID + ".xml" }

// File implements connector.Reconciler.
func (o *outbox) File(record jsontext.Value) (*connector.RunFile, error) {
	r, err := runOf(record)
	if err != nil {
		return nil, err
	}
	content := []byte(r.XML)
	file, err := pain.Read(content)
	if err != nil {
		return nil, err
	}
	return &connector.RunFile{
		Name: r.name(), Content: content, Count: len(file.Transfers), Sum: pain.Sum(file.Transfers),
		InOutbox: exists(filepath.Join(o.Outbox, r.name())),
	}, nil
}

// Recall implements connector.Reconciler.
func (o *outbox) Recall(record jsontext.Value) error {
	r, err := runOf(record)
	if err != nil {
		return err
	}
	if err = os.Remove(filepath.Join(o.Outbox, r.name())); err == nil {
		err = durable.SyncDir(o.Outbox)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; take %s out of the outbox by hand", err, r.name())
	}
	return nil
}
