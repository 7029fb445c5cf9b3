package invoices

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// pageSize keeps a listing within what a model can read at once.
const pageSize = 200

type inbox struct {
	connector.Func
	dir     string
	env     connector.Env
	parsed  *lru.Cache[action.Hash, *invoice.Invoice]
	glanced *lru.Cache[version, glance]
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	in := &inbox{dir: s.Dir, env: env}
	in.Func = in.do
	in.parsed, _ = lru.New[action.Hash, *invoice.Invoice](256) // fails only for a size below one
	in.glanced, _ = lru.New[version, glance](1 << 17)
	return in, os.MkdirAll(s.Dir, 0o750)
}

func (in *inbox) do(ctx context.Context, order *state.Order) op.Outcome {
	root, err := os.OpenRoot(in.dir)
	if err != nil {
		return connector.NotSent("the inbox cannot be opened: %v", withoutPath(err))
	}
	defer root.Close()
	if order.Operation == "list" {
		var args listArgs
		if err := json.Unmarshal(order.Request.Details, &args); err != nil {
			return connector.NotSent("%v", err)
		}
		return in.list(ctx, root.FS(), args)
	}
	var details readDetails
	if err := json.Unmarshal(order.Request.Details, &details); err != nil {
		return connector.NotSent("%v", err)
	}
	return in.read(ctx, root.FS(), details)
}

func (in *inbox) read(ctx context.Context, folder fs.FS, asked readDetails) op.Outcome {
	var f file
	content, err := load(folder, asked.File)
	if err == nil {
		f, err = in.parse(ctx, content)
	}
	if err != nil {
		return op.Outcome{State: action.Failed, Message: fmt.Sprintf("%q: %v", asked.File, err)}
	}
	result := struct {
		File             string      `json:"file"`
		SHA256           action.Hash `json:"sha256"`
		standing         `json:",embed"`
		*invoice.Invoice `json:",embed"`
		Hidden           []op.Hidden `json:"hidden,omitempty"`
	}{File: asked.File, SHA256: f.sum, Invoice: f.Invoice}
	if result.standing, err = in.standing(ctx, f.bill()); err != nil {
		return connector.NotSent("the invoice's state cannot be looked up; try again")
	}
	if asked.WithHidden {
		result.Hidden = f.hidden()
	}
	outcome := connector.Succeeded(result)
	outcome.Seen, outcome.Hidden = f.sightings(asked.File), f.hidden()
	return outcome
}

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
	var names []string
	err := fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(d.Name(), "."); {
		case err != nil && name == ".":
			return err
		case hidden && d.IsDir():
			return fs.SkipDir
		case !hidden && (!d.IsDir() || err != nil) && name > args.After: // a folder that cannot be opened gets a row
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return connector.NotSent("the inbox cannot be listed: %v", withoutPath(err))
	}
	slices.Sort(names)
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
		if g, err := in.glance(ctx, folder, name); !utf8.ValidString(name) {
			row.Reason = "the file's name is not UTF-8; rename it"
		} else if err != nil {
			row.Reason = err.Error()
		} else {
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
