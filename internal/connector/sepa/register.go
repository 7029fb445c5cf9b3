package sepa

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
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
	// recent has every action of the file whose index is above forgotten. For the others the file is read again.
	recent    map[action.ID]bool
	forgotten int64
	// lastLine is where in the file reading goes on, since that line may have been unfinished.
	file     fs.FileInfo
	lastLine int64
}

func openRegister(path string) (*register, error) {
	if err := durable.Create(path, nil, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	r := &register{path: path, recent: map[action.ID]bool{}}
	return r, r.catchUp()
}

// remembered bounds the register's memory. An action is seldom signed after so many later ones have left.
const remembered = 1 << 13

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
	whole, err := eachRelease(io.NewSectionReader(file, r.lastLine, info.Size()-r.lastLine), r.remember)
	r.lastLine += whole
	return err
}

func (r *register) remember(release Release) {
	for _, id := range release.Actions {
		r.recent[id] = true
	}
	if len(r.recent) <= remembered {
		return
	}
	ids := slices.SortedFunc(maps.Keys(r.recent), func(a, b action.ID) int { return cmp.Compare(a.Index(), b.Index()) })
	for _, id := range ids[:len(ids)-remembered/2] {
		r.forgotten = max(r.forgotten, id.Index())
		delete(r.recent, id)
	}
}

const referenceMark = "ref="

func (s *Settings) registerPath() string { return filepath.Join(s.Staging, "released") }

// A Release is a run that has been on its way to the outbox.
type Release struct {
	Actions    []action.ID
	References []string
}

// Released reads the register, for a restore.
func (s *Settings) Released() (all []Release, err error) {
	err = readRegister(s.registerPath(), func(release Release) { all = append(all, release) })
	return all, err
}

func readRegister(path string, yield func(Release)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = eachRelease(file, yield)
	return err
}

// eachRelease returns the length of the lines that have ended.
func eachRelease(from io.Reader, yield func(Release)) (whole int64, _ error) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			yield(parseRelease(line))
		}
		if errors.Is(err, io.EOF) {
			return whole, nil
		} else if err != nil {
			return whole, err
		}
		whole += int64(len(line))
	}
}

func parseRelease(line string) (release Release) {
	for word := range strings.FieldsSeq(line) {
		if reference, ok := strings.CutPrefix(word, referenceMark); ok {
			release.References = append(release.References, reference)
		} else if id, err := action.ParseID(word); err == nil { // a crash may have cut one short
			release.Actions = append(release.Actions, id)
		}
	}
	return release
}

func (r *register) hasAny(orders []state.Order) (found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.catchUp()
	old := map[action.ID]bool{}
	for _, order := range orders {
		if found = found || r.recent[order.ID]; order.ID.Index() <= r.forgotten {
			old[order.ID] = true
		}
	}
	if found || err != nil || len(old) == 0 {
		return found, err
	}
	err = readRegister(r.path, func(release Release) {
		found = found || slices.ContainsFunc(release.Actions, func(id action.ID) bool { return old[id] })
	})
	return found, err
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
