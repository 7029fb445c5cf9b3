package ledger

import "github.com/countersign-gate/countersign/internal/state"

// Tables gives a command the rows that its state reads and writes.
func (l *Ledger) Tables() state.Tables { return l.session }
