package console

import (
	"github.com/countersign-gate/countersign/internal/gate"
)

// protection is how far the log is held outside the database.
type protection struct {
	Unprotected int64
	Keepers     []gate.Keeper
	// Trouble is empty when all is well. A few entries always wait for the next checkpoint.
	Trouble string
}

func protectionOf(report gate.Protection, size int64) protection {
	p := protection{Unprotected: max(size-report.Protected, 0), Keepers: report.Keepers}
	if n := failing(report); n > 0 {
		p.Trouble = count(n, "witness or anchor is", "witnesses or anchors are") + " failing."
	} else if len(p.Keepers) == 0 {
		p.Trouble = "No witness or anchor keeps this log’s checkpoints."
	}
	return p
}

func failing(report gate.Protection) (n int64) {
	for _, keeper := range report.Keepers {
		if keeper.Problem != "" {
			n++
		}
	}
	return n
}

// Words says how many entries a rollback could take unseen.
func (p protection) Words() string {
	if p.Unprotected == 0 {
		return "Every entry is protected by a checkpoint outside the database."
	}
	return count(p.Unprotected, "entry is", "entries are") + " not yet protected by a checkpoint outside the database."
}
