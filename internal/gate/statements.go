package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		before, err := g.ledger.Claim(ctx, view.LastImportKey())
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
			if s.LastImport() != cmp.Or(before, new(state.Claim)).Index { // by another replica, so it is matched again
				return nil, nil
			}
			return s.Import(by, bank, statement, news), nil
		})
		if imported != nil || err != nil {
			return imported, err
		}
	}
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

// An Unreadable is a file in a statements folder that could not be imported.
type Unreadable struct{ Connector, File, Problem string }

func unreadableFile(connector, file, problem string) Unreadable {
	return Unreadable{connector, strings.ToValidUTF8(file, "\uFFFD"), strings.ToValidUTF8(problem, "\uFFFD")}
}

// UnreadableStatements returns to a person what lies in the folders and was not imported.
func (g *Gate) UnreadableStatements(who state.Principal) (files []Unreadable) {
	if !who.Person {
		return nil
	}
	if _, err := g.ledger.Note(g.stopping, unreadableNote, &files); err != nil {
		return []Unreadable{{Problem: g.unavailable(err).Error()}}
	}
	return files
}

const unreadableNote = "unreadable statements"

// A droppedFile is one version of a file in a statements folder.
type droppedFile struct {
	bank, path string
	size       int64
	changed    time.Time
}

// An attempt is what came of importing a droppedFile.
type attempt struct {
	err error
	// noted says that something in it did not match, when latest was the latest import.
	noted  bool
	latest int64
}

// keepImporting reads each file that appears in a statements folder, and again whenever it changes. One with
// notes is also read after each later import, since a batch's sum fits only once its rejections are known.
func (g *Gate) keepImporting() {
	var tried map[droppedFile]attempt
	for ok := g.lead(); ok; ok = g.pause() && g.lead() {
		now := map[droppedFile]attempt{}
		files, unreadable := g.droppedFiles()
		var latest int64
		if slices.ContainsFunc(files, func(file droppedFile) bool { return tried[file].noted }) {
			latest = g.latestImport()
		}
		for _, file := range files {
			last, done := tried[file]
			if (!done || last.noted && last.latest < latest) && g.stopping.Err() == nil {
				if last = g.importDropped(file); last.err != nil {
					g.options.Log.Warn("a file in the statements folder was not imported", "file", file.path, "error", last.err)
				}
			}
			if reason, ok := errors.AsType[*action.Reason](last.err); !ok || reason.Code == action.InvalidArgument {
				now[file] = last // only a passing failure is tried again
			}
			if last.err != nil {
				unreadable = append(unreadable, unreadableFile(file.bank, filepath.Base(file.path), last.err.Error()))
			}
		}
		tried = now
		var noted []Unreadable
		if _, err := g.ledger.Note(g.stopping, unreadableNote, &noted); err == nil && !slices.Equal(noted, unreadable) {
			_ = g.ledger.SetNote(unreadableNote, unreadable, forGood) // the next round tries again
		}
	}
}

func (g *Gate) latestImport() int64 {
	claim, _ := g.ledger.Claim(g.stopping, g.View().LastImportKey()) // the next round asks again
	return cmp.Or(claim, new(state.Claim)).Index
}

// droppedFiles follows links to files. It enters no folder, since one could be an inbox that strangers write to.
func (g *Gate) droppedFiles() (files []droppedFile, passedOver []Unreadable) {
	reconcilers := g.reconcilers()
	for _, bank := range slices.Sorted(maps.Keys(reconcilers)) {
		folder := reconcilers[bank].Statements()
		if folder == "" {
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			passedOver = append(passedOver, unreadableFile(bank, filepath.Base(folder), unopened(err).Error()))
		}
		for _, e := range entries {
			path := filepath.Join(folder, e.Name())
			switch info, err := os.Stat(path); {
			case strings.HasPrefix(e.Name(), "."), errors.Is(err, fs.ErrNotExist) && e.Type() != fs.ModeSymlink:
			case err != nil:
				passedOver = append(passedOver, unreadableFile(bank, e.Name(), unopened(err).Error()))
			case !info.Mode().IsRegular():
				passedOver = append(passedOver, unreadableFile(bank, e.Name(), "only files are read, and no subfolder; move its files up, or begin its name with a dot"))
			case info.Size() > 0:
				files = append(files, droppedFile{bank, path, info.Size(), info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(files, func(a, b droppedFile) int { return a.changed.Compare(b.changed) })
	return files, passedOver
}

func unopened(err error) error { return fmt.Errorf("it cannot be opened: %w", errors.Unwrap(err)) }

func (g *Gate) importDropped(dropped droppedFile) attempt {
	file, err := os.Open(dropped.path)
	if err != nil {
		return attempt{err: unopened(err)}
	}
	defer file.Close()
	latest := g.latestImport()
	read, err := g.importStatement(g.stopping, entry.Caller{Name: config.TheGate}, dropped.bank, filepath.Base(dropped.path), file, dropped.size)
	return attempt{err, err == nil && len(read.Notes) > 0, latest}
}
