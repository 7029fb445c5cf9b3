package invoices

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
)

// pageSize keeps a listing within what a model can read at once.
const pageSize = 200

type listed struct {
	File      string `json:"file"`
	standing  `json:",embed"`
	Number    string `json:"number,omitzero"`
	Seller    string `json:"seller,omitzero"`
	AmountDue string `json:"amount_due,omitzero"`
	Currency  string `json:"currency,omitzero"`
	DueDate   string `json:"due_date,omitzero"`
	// PlainPDF has only text, which reading it gives.
	PlainPDF bool `json:"plain_pdf,omitzero"`
	Payable  bool `json:"payable"`
	// Reason says why it is not payable, or could not be read.
	Reason string `json:"reason,omitzero"`
}

func (in *inbox) list(ctx context.Context, folder fs.FS, args listArgs) op.Outcome {
	names, err := in.namesAfter(folder, args.After)
	if err != nil {
		return connector.NotSent("the inbox cannot be listed: %v", withoutPath(err))
	}
	var page struct {
		Invoices []listed `json:"invoices"`
		Next     string   `json:"next,omitzero"`
	}
	var warnings []string
	for _, name := range names {
		if len(page.Invoices) == pageSize {
			page.Next = page.Invoices[pageSize-1].File
			warnings = append(warnings, "there are more invoices; call again with after set to next")
			break
		}
		row := listed{File: strings.ToValidUTF8(name, "\uFFFD"), standing: standing{State: "new"}}
		switch g, err := in.glance(ctx, folder, name); {
		case !utf8.ValidString(name):
			row.Reason = "the file's name is not UTF-8; rename it"
		case err != nil && isGone(folder, name):
			continue
		case err != nil:
			row.Reason = err.Error()
		default:
			row = g.row
			if row.standing, err = in.standing(ctx, g.bill); err != nil {
				return connector.NotSent("the invoices' states cannot be looked up; try again")
			}
		}
		if args.State == "" || args.State == row.State {
			page.Invoices = append(page.Invoices, row)
		}
	}
	outcome := connector.Succeeded(page)
	outcome.Warnings = warnings
	return outcome
}

// isGone tells a file that was taken away after the walk from a link that leads nowhere.
func isGone(folder fs.FS, name string) bool {
	_, err := fs.Lstat(folder, name)
	return errors.Is(err, fs.ErrNotExist)
}

// A walk is the names that the inbox had at one time, in order, less those that its pages have passed.
type walk struct {
	names []string
	used  time.Time
}

// namesAfter walks the inbox for a first page. Each page that soon follows another goes on in that walk, or
// reading them all would take the square of the inbox's size. What has arrived since is in the next listing.
func (in *inbox) namesAfter(folder fs.FS, after string) ([]string, error) {
	const soon = time.Minute // for a model to read a page
	if w := in.walked.Load(); w != nil && time.Since(w.used) < soon {
		if at, found := slices.BinarySearch(w.names, after); found && at+1 < len(w.names) {
			in.walked.CompareAndSwap(w, &walk{w.names[at+1:], time.Now()})
			return w.names[at+1:], nil
		}
	}
	var names []string
	err := fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(d.Name(), "."); {
		case err != nil && name == ".":
			return err
		case hidden && d.IsDir():
			return fs.SkipDir
		case !hidden && (!d.IsDir() || err != nil): // a folder that cannot be opened gets a row
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	at, _ := slices.BinarySearch(names, after+"\x00")
	in.walked.Store(&walk{names[at:], time.Now()})
	return names[at:], nil
}
