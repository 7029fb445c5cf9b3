package relay

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A slot is one nonce of one key, and every transaction that has been signed for it. At most one of them is ever mined.
type slot struct {
	Record evm.Record     `json:"record"`
	From   wallet.Address `json:"from"`
	Nonce  uint64         `json:"nonce"`
	// Signed has the transactions, oldest first, and SignedAt is when the last was made.
	Signed   [][]byte  `json:"signed"`
	SignedAt time.Time `json:"signed_at"`
	// GivenUp is set once nobody wants the action's transaction. The nonce must still be used, or every later one would wait.
	GivenUp bool `json:"given_up,omitzero"`
	// End is set once a final block has used the nonce, unless the action goes on under another.
	End *ending `json:"end,omitzero"`
}

type ending struct {
	State   action.State   `json:"state"`
	Message string         `json:"message,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
}

func (s *slot) transaction(i int) (*types.Transaction, error) {
	tx := new(types.Transaction)
	return tx, tx.UnmarshalBinary(s.Signed[i])
}

// A journal keeps the slots of one chain, in a file each. Its lock is held for all that is done with them.
type journal struct {
	sync.Mutex
	dir  string
	open map[action.ID]*slot
	// unexplained has when the chain was first seen to have passed an open slot by, with no receipt to say how.
	unexplained map[action.ID]time.Time
}

const openSlots, closedSlots = "open", "closed"

func openJournal(dir string) (*journal, error) {
	j := &journal{dir: dir, open: map[action.ID]*slot{}, unexplained: map[action.ID]time.Time{}}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, openSlots), 0o700), os.MkdirAll(filepath.Join(dir, closedSlots), 0o700),
		durable.SyncDir(dir), durable.SyncDir(filepath.Dir(dir)))
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(filepath.Join(dir, openSlots))
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		s, err := readSlot(filepath.Join(dir, openSlots, file.Name()))
		if err != nil {
			return nil, err
		}
		j.open[s.Record.Action] = s
	}
	return j, err
}

func readSlot(path string) (*slot, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(slot)
	if json.Unmarshal(content, s) != nil || len(s.Signed) == 0 {
		return nil, errors.New(path + " is damaged; once its key has no pending transaction, move it away")
	}
	return s, nil
}

func (j *journal) path(folder string, id action.ID) string {
	return filepath.Join(j.dir, folder, id.String()+".json")
}

// save returns once the slot would survive a power cut. Until then, what the journal has in memory stays as it was.
func (j *journal) save(s slot) error {
	if err := j.write(openSlots, &s); err != nil {
		return err
	}
	j.open[s.Record.Action] = &s
	return nil
}

func (j *journal) close(s slot) error {
	id := s.Record.Action
	if err := j.write(closedSlots, &s); err != nil {
		return err
	}
	if err := os.Remove(j.path(openSlots, id)); err != nil { // one that a power cut brings back is closed again
		return err
	}
	delete(j.open, id)
	delete(j.unexplained, id)
	return nil
}

func (j *journal) write(folder string, s *slot) error {
	content, err := op.Encode(s)
	if err != nil {
		return err
	}
	path := j.path(folder, s.Record.Action)
	if err := os.RemoveAll(path + ".new"); err != nil {
		return err
	}
	if err := durable.Create(path+".new", content, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Rename(path+".new", path), durable.SyncDir(filepath.Dir(path)))
}

// closed returns an action's last closed slot, or nil.
func (j *journal) closed(id action.ID) (*slot, error) {
	s, err := readSlot(j.path(closedSlots, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return s, err
}

// nonceAfter returns a key's next nonce, given how many the chain has seen it use.
func (j *journal) nonceAfter(from wallet.Address, used uint64) uint64 {
	taken := map[uint64]bool{}
	for _, s := range j.open {
		taken[s.Nonce] = taken[s.Nonce] || s.From == from
	}
	for taken[used] {
		used++
	}
	return used
}
