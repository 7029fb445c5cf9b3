package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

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
			latest, _ = g.latestImport(g.stopping) // the next round asks again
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
	latest, _ := g.latestImport(g.stopping) // at worst the file is read once more
	read, err := g.importStatement(g.stopping, entry.Caller{Name: config.TheGate}, dropped.bank, filepath.Base(dropped.path), file, dropped.size)
	return attempt{err, err == nil && len(read.Notes) > 0, latest}
}
