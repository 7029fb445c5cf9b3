package invoices

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// pageSize keeps a listing within what a model can read at once.
const pageSize = 200

type inbox struct {
	dir string
	env connector.Env
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	return connector.Func(inbox{s.Dir, env}.do), os.MkdirAll(s.Dir, 0o750)
}

func (in inbox) do(ctx context.Context, order *state.Order) op.Outcome {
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
	var args readArgs
	if err := json.Unmarshal(order.Request.Details, &args); err != nil {
		return connector.NotSent("%v", err)
	}
	read, digest, err := ReadFile(root.FS(), args.File)
	if err != nil {
		return op.Outcome{State: action.Failed, Message: fmt.Sprintf("%q: %v", args.File, err)}
	}
	standing, err := in.standing(ctx, read)
	if err != nil {
		return connector.NotSent("the invoice's state cannot be looked up; try again")
	}
	outcome := connector.Succeeded(struct {
		File             string      `json:"file"`
		SHA256           action.Hash `json:"sha256"`
		State            string      `json:"state"`
		*invoice.Invoice `json:",embed"`
	}{args.File, digest, standing, read})
	if len(read.Hidden) > 0 {
		outcome.Seen = []op.Sighting{op.Hiding(read.Number), op.Hiding(args.File)}
	}
	return outcome
}

// ReadFile reads the invoice in a file, and hashes the bytes that it read.
func ReadFile(folder fs.FS, name string) (*invoice.Invoice, action.Hash, error) {
	switch info, err := fs.Stat(folder, name); {
	case err != nil:
		return nil, action.Hash{}, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, action.Hash{}, errors.New("not an ordinary file")
	case info.Size() > invoice.MaxBytes:
		return nil, action.Hash{}, fmt.Errorf("the file is larger than the limit of %d MiB", invoice.MaxBytes>>20)
	}
	content, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, action.Hash{}, withoutPath(err)
	}
	read, err := invoice.Read(content)
	return read, action.Sum(content), err
}

// withoutPath keeps the gate's own folders out of what an agent is told.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

type listed struct {
	File      string `json:"file"`
	State     string `json:"state"`
	Number    string `json:"number,omitzero"`
	Seller    string `json:"seller,omitzero"`
	AmountDue string `json:"amount_due,omitzero"`
	Currency  string `json:"currency,omitzero"`
	DueDate   string `json:"due_date,omitzero"`
	Payable   bool   `json:"payable"`
	// Reason says why it is not payable, or could not be read.
	Reason string `json:"reason,omitzero"`
}

func (in inbox) list(ctx context.Context, folder fs.FS, args listArgs) op.Outcome {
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
		row := listed{File: strings.ToValidUTF8(name, "\uFFFD"), State: "new"}
		if read, _, err := ReadFile(folder, name); !utf8.ValidString(name) {
			row.Reason = "the file's name is not UTF-8; rename it"
		} else if err != nil {
			row.Reason = err.Error()
		} else {
			row = listed{name, "", read.Number, read.Seller, read.AmountDue, read.Currency, read.DueDate, read.Payable, read.Reason}
			if row.State, err = in.standing(ctx, read); err != nil {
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

// standing says whether an agent should still propose to pay an invoice.
func (in inbox) standing(ctx context.Context, read *invoice.Invoice) (string, error) {
	switch last, err := in.env.Standing(ctx, connector.Bill{Number: read.Number, Seller: read.Seller, IBANs: read.IBANs}); last.State {
	case action.Held, action.Approved:
		return "held", err
	case action.Refused:
		return "refused", err
	case action.Running, action.Submitted, action.Unknown, action.Succeeded:
		return "paid", err
	default:
		return "new", err
	}
}
