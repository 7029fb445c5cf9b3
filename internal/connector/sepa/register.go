package sepa

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/state"
)

// A register lists, outside the database, every action that has been on its way
// to the outbox. A database that is edited or restored cannot then have one paid again.
// Each run has a line: its actions' ids, then its payments' references.
type register struct {
	path string
	mu   sync.Mutex
	ids  map[action.ID]bool
	// lastLine is where in the file reading goes on, since that line may have been unfinished.
	file     fs.FileInfo
	lastLine int64
}

func openRegister(path string) (*register, error) {
	if err := durable.Create(path, nil, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	r := &register{path: path, ids: map[action.ID]bool{}}
	return r, r.catchUp()
}

// catchUp reads what any replica has added.
func (r *register) catchUp() error {
	file, err := os.OpenFile(r.path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(info, r.file) || info.Size() < r.lastLine {
		r.file, r.lastLine = info, 0
	}
	added, err := io.ReadAll(io.NewSectionReader(file, r.lastLine, info.Size()-r.lastLine))
	for _, release := range parseReleases(added) {
		for _, id := range release.Actions {
			r.ids[id] = true
		}
	}
	r.lastLine += int64(bytes.LastIndexByte(added, '\n') + 1)
	return err
}

const referenceMark = "ref="

func (s *Settings) registerPath() string { return filepath.Join(s.Staging, "released") }

// A Release is a run that has been on its way to the outbox.
type Release struct {
	Actions    []action.ID
	References []string
}

// Released reads the register, for a restore.
func (s *Settings) Released() ([]Release, error) {
	content, err := os.ReadFile(s.registerPath())
	return parseReleases(content), err
}

func parseReleases(content []byte) (releases []Release) {
	for line := range strings.Lines(string(content)) {
		var release Release
		for word := range strings.FieldsSeq(line) {
			if reference, ok := strings.CutPrefix(word, referenceMark); ok {
				release.References = append(release.References, reference)
			} else if id, err := action.ParseID(word); err == nil { // a crash may have cut one short
				release.Actions = append(release.Actions, id)
			}
		}
		releases = append(releases, release)
	}
	return releases
}

func (r *register) hasAny(orders []state.Order) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.catchUp()
	return slices.ContainsFunc(orders, func(order state.Order) bool { return r.ids[order.ID] }), err
}

func (r *register) add(run run) error {
	content, err := pain.Read([]byte(run.XML))
	if err != nil {
		return err
	}
	line := slices.Clone(run.Actions)
	for _, transfer := range content.Transfers {
		line = append(line, referenceMark+transfer.EndToEndID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// It begins a new line, in case a crash cut the last one short.
	_, err = file.WriteString("\n" + strings.Join(line, " "))
	return errors.Join(err, file.Sync(), file.Close(), r.catchUp())
}
