package state

import (
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// AccountHash is the fact by which payments to an IBAN are found, even once they are erased.
func (h *Head) AccountHash(iban string) action.Hash { return h.key("payee", iban) }

// SupplierHash is the same for a supplier's whole name.
func (h *Head) SupplierHash(name string) action.Hash { return h.key("supplier", op.FoldName(name)) }
