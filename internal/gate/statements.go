package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// reconcilers returns, by name, the connectors that this process has open and that hear back in files.
func (g *Gate) reconcilers() map[string]connector.Reconciler {
	found := map[string]connector.Reconciler{}
	for name, settings := range g.View().Config.Connectors {
		if _, pays := settings.(op.Funded); pays {
			c, _ := g.named(name) // one that cannot be opened is reported by the sweep
			if reconciler, ok := c.(connector.Reconciler); ok {
				found[name] = reconciler
			}
		}
	}
	return found
}

// Banks names the connectors whose statements a person may import and whose runs they may download:
// those for whose payments they sign.
func (g *Gate) Banks(who state.Principal) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.reconcilers())), func(name string) bool { return !g.signsFor(who, name) })
}

func (g *Gate) signsFor(who state.Principal, connector string) bool {
	for _, tool := range g.View().Config.Tools {
		if who.Person && tool.Connector == connector && slices.Contains(tool.Signers, who.Name) {
			return true
		}
	}
	return false
}

// ImportStatement takes a file from the bank, from a person who signs that bank's payments.
// The connector need not be named if there is only one.
func (g *Gate) ImportStatement(ctx context.Context, who state.Principal, bank, name string, file io.ReaderAt, size int64) (*entry.Statement, error) {
	banks := g.Banks(who)
	if bank == "" && len(banks) == 1 {
		bank = banks[0]
	}
	if slices.Contains(banks, bank) {
		return g.importStatement(ctx, who.Caller, bank, name, file, size)
	}
	if len(banks) > 0 {
		return nil, action.Because(action.InvalidArgument, "connector: name one whose payments you sign; %s", strict.Choices(banks))
	}
	for _, spec := range g.View().Config.Document.Connectors {
		if who.Person && spec.Rail != "" && !g.View().IsRail() {
			return nil, action.Because(action.NotPermitted, "the rail keeps its own books, and takes no statement from the gate; import it with COUNTERSIGN_URL=%s", spec.Rail)
		}
	}
	return nil, action.Because(action.NotPermitted, "only someone who signs a sepa connector's payments can import its statements")
}

func (g *Gate) importStatement(ctx context.Context, by entry.Caller, bank, name string, file io.ReaderAt, size int64) (*entry.Statement, error) {
	// One at a time, so that each is matched against what the last has done.
	g.importing.Lock()
	defer g.importing.Unlock()
	view, reconciler := g.View(), g.reconcilers()[bank]
	funded, pays := view.Config.Connectors[bank].(op.Funded)
	if reconciler == nil || !pays {
		return nil, action.Because(action.Changed, "the connector %s has changed; try again", bank)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return nil, action.ReasonFor(err, action.Unavailable)
	}
	statement := entry.Statement{File: op.Abbreviate(name, 200), SHA256: action.Hash(hash.Sum(nil))}
	if by.Name == config.TheGate { // a folder keeps its files, and each is read once if all of it matched
		known, err := g.entryAt(ctx, view.ImportKey(bank, statement.SHA256))
		if err != nil {
			return nil, err
		}
		if known != nil && !g.mayYetMatch(known) {
			return new(entry.Statement), nil
		}
	}
	for {
		before, err := g.latestImport(ctx)
		if err != nil {
			return nil, g.unavailable(err)
		}
		read, err := reconciler.Reconcile(ctx, file, size, books{g, funded.Account()})
		if err != nil {
			return nil, action.ReasonFor(err, action.InvalidArgument)
		}
		statement.Kind, statement.Entries, statement.Notes = read.Kind, read.Entries, read.Notes
		news := make([]state.News, len(read.News))
		for i, n := range read.News {
			news[i] = state.News(n)
		}
		imported, err := do(g, func(s *state.State) (*entry.Statement, error) {
			if s.LastImport() != before { // by another replica, so it is matched again
				return nil, nil
			}
			return s.Import(by, bank, statement, news), nil
		})
		if imported != nil || err != nil {
			return imported, err
		}
	}
}

// latestImport returns the index of that entry, or zero.
func (g *Gate) latestImport(ctx context.Context) (int64, error) {
	claim, err := g.ledger.Claim(ctx, g.View().LastImportKey())
	return cmp.Or(claim, new(state.Claim)).Index, err
}

// mayYetMatch reports whether a file left something unmatched, and so lately that the report which explains it may still come.
func (g *Gate) mayYetMatch(imported *entry.Entry) bool {
	const patience = 14 * 24 * time.Hour
	read := imported.Payload.Statement
	return read != nil && len(read.Notes) > 0 && g.Now().Sub(imported.Time) < patience
}

// Statements returns to a person the entries of the latest imports, newest first.
func (g *Gate) Statements(ctx context.Context, who state.Principal, limit int) (imports []*entry.Entry, err error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	e, err := g.entryAt(ctx, g.View().LastImportKey())
	for e != nil && e.Facts.Imported != nil && err == nil {
		if imports = append(imports, e); len(imports) == limit || e.Facts.Imported.Previous == 0 {
			break
		}
		e, err = g.ledger.Entry(ctx, e.Facts.Imported.Previous)
		err = g.unavailable(err)
	}
	return imports, err
}
