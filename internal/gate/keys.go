package gate

import (
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/ledger"
)

// signCheckpoint signs a committed head with the key that is in force at it.
func (g *Gate) signCheckpoint(view *ledger.View) ([]byte, error) {
	return audit.Sign(g.options.LogSigner, &view.Tree)
}
