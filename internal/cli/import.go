package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	actions, err := proposeRows(c, gate, list, rows)
	if actions == nil && err == nil {
		return c.print([]*client.Action{}, func() { c.say("Every entry is on the list %s already, so there is nothing to sign.", list) })
	}
	return c.printImport(gate, actions, err)
}

// printImport prints a file's actions, in JSON as an array. Those that were proposed before an error are held all the same.
func (c *invocation) printImport(gate *client.Client, actions []*client.Action, err error) error {
	if actions == nil {
		return err
	}
	printErr := c.print(actions, func() {
		for _, made := range actions {
			c.say("%s", summary(made))
			c.warn(made.Warnings)
		}
	})
	if err = cmp.Or(err, printErr); err == nil && !c.json {
		err = c.suggestSigning(gate, actions)
	}
	if err == nil && slices.ContainsFunc(actions, (*client.Action).Stopped) {
		return errStopped
	}
	return err
}

func proposeRows(c *invocation, gate *client.Client, list string, rows []sheet.Row) (actions []*client.Action, err error) {
	for len(rows) > 0 {
		var body []byte
		if body, rows, err = fill(rows); err != nil {
			return actions, err
		}
		made, err := gate.Call(c, builtin.Name+"."+builtin.ListImport+"."+list, body)
		if err != nil {
			return actions, err
		}
		if made.Reason == nil || made.Reason.Code != string(action.Duplicate) { // a part that is on the list already is no news
			actions = append(actions, made)
		}
	}
	return actions, nil
}

// suggestSigning prints one command for the held actions, and another for each that must be signed by itself.
func (c *invocation) suggestSigning(gate *client.Client, actions []*client.Action) error {
	var held, together []string
	for _, made := range actions {
		if made.State == client.Held {
			held = append(held, made.ID)
		}
	}
	details, err := gate.Details(c, held)
	for _, d := range details {
		if d.Hold.ByItself {
			c.note("Next: countersign sign %s", d.ID)
		} else {
			together = append(together, d.ID)
		}
	}
	if together != nil {
		c.note("Next: countersign sign %s", strings.Join(together, " "))
	}
	return err
}

func (c *invocation) readSheet(gate *client.Client, list, path string) ([]sheet.Row, error) {
	config, err := c.configured(gate)
	if _, known := config.Lists[list]; err == nil && !known {
		_, err = gate.List(c, list) // it names the lists that there are
	}
	if err != nil {
		return nil, err
	}
	content, err := readCSV(path)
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
