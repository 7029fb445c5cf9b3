package state

import (
	"bytes"
	"time"

	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// Prepared is a proposal's request that has been found to be what a tool gives. The zero value says nothing.
type Prepared struct {
	tool    *config.Tool
	request *op.Request
}

// Prepare does the part of Fold's work on an entry that needs no state but the configuration, and is safe to call
// meanwhile. If it finds fault, or the configuration changes before the entry's turn, Fold does that work again.
func (au *Auditor) Prepare(e *entry.Entry) Prepared {
	p, c := e.Facts.Proposed, au.config.Load()
	if p == nil || c == nil || e.Payload.Request == nil {
		return Prepared{}
	}
	tool := c.Tools[p.Tool]
	recorded, err := op.ParseRequest(e.Payload.Request)
	if err != nil || tool == nil || tool.Connector == builtin.Name {
		return Prepared{}
	}
	if _, reason := tool.Contract.Check(recorded.Args); reason != nil {
		return Prepared{}
	}
	in := &listless{proposed: e.Time}
	request, err := tool.Operation.Prepare(recorded.Args, in)
	if err != nil || in.asked {
		return Prepared{}
	}
	if stored, _ := op.Encode(request); !bytes.Equal(stored, e.Payload.Request) {
		return Prepared{}
	}
	return Prepared{tool, request}
}

// listless are inputs that note whether a list was wanted.
type listless struct {
	proposed time.Time
	asked    bool
}

func (in *listless) Proposed() time.Time { return in.proposed }

func (in *listless) ListEntry(string, string) *op.ListEntry {
	in.asked = true
	return nil
}
