package sepa

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-gate/countersign/internal/durable"
)

// A register lists, outside the database, every action that has been on its way
// to the outbox. A database that is edited or restored cannot then have one paid again.
type register struct {
	path string
	mu   sync.Mutex
	ids  map[string]bool
}

func openRegister(path string) (*register, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = durable.Create(path, nil, 0o600)
	}
	r := &register{path: path, ids: map[string]bool{}}
	for id := range strings.FieldsSeq(string(content)) {
		r.ids[id] = true
	}
	return r, err
}

func (r *register) hasAny(ids []string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(ids, func(id string) bool { return r.ids[id] })
}

func (r *register) add(ids []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		r.ids[id] = true
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// It begins a new line, in case a crash cut the last one short.
	_, err = file.WriteString("\n" + strings.Join(ids, "\n"))
	return errors.Join(err, file.Sync(), file.Close())
}
