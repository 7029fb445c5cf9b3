package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/sheet"
)

// importList makes one action of a file, or, past what one request can carry, several that one signature covers.
func importList(c *invocation, gate *client.Client, args []string) error {
	list, path := args[0], args[1]
	rows, err := c.readSheet(gate, list, path)
	if err != nil {
		return err
	}
	var actions []*client.Action
	var held []string
	for len(rows) > 0 {
		var body []byte
		if body, rows, err = fill(rows); err != nil {
			return err
		}
		made, err := gate.Call(c, builtin.Name+"."+builtin.ListImport+"."+list, body)
		if err != nil {
			return err
		}
		// A part that is on the list already is no news, unless all of them are.
		if made.Reason == nil || made.Reason.Code != string(action.Duplicate) || len(rows) == 0 && actions == nil {
			actions = append(actions, made)
		}
	}
	for _, made := range actions {
		if printErr := c.printAction(made); printErr != nil {
			err = printErr
		}
		if made.State == client.Held {
			held = append(held, made.ID)
		}
	}
	if held != nil && !c.json {
		c.note("Next: countersign sign %s", strings.Join(held, " "))
	}
	return err
}

func (c *invocation) readSheet(gate *client.Client, list, path string) ([]sheet.Row, error) {
	var config struct {
		Lists map[string]op.List `json:"lists"`
	}
	stored, err := gate.Config(c)
	if err == nil {
		err = json.Unmarshal(stored, &config)
	}
	if _, known := config.Lists[list]; err == nil && !known {
		_, err = gate.List(c, list) // it names the lists that there are
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, sheet.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	rows, warnings, err := sheet.Read(content, config.Lists[list].Key)
	if c.warn(warnings); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.note("Read %s from %s.", op.Count(len(rows), "entry", "entries"), path)
	return rows, nil
}

// fill returns the arguments for as many rows as fit in one request, and the rows that are left.
func fill(rows []sheet.Row) (body []byte, rest []sheet.Row, err error) {
	var args struct {
		Entries []jsontext.Value `json:"entries"`
	}
	for size := 0; len(rows) > 0 && size < contract.MaxBytes*9/10; rows = rows[1:] {
		entry, err := op.Encode(rows[0].Fields)
		if err != nil {
			return nil, nil, err
		}
		args.Entries, size = append(args.Entries, entry), size+len(entry)+1
	}
	body, err = op.Encode(args)
	return body, rows, err
}
