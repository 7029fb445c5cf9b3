package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

func statementCommand() *cobra.Command {
	return group("statement", "Import what the bank says of payments", statementImportCommand(), statementListCommand())
}

func statementImportCommand() *cobra.Command {
	var connector string
	cmd := command("import FILE...", "Settle payments by the bank's reports and statements", 1, -1, withKey(func(c *invocation, gate *client.Client, paths []string) (failed error) {
		imported := []*client.Statement{}
		// One bad file does not hold up the others.
		take := func(path string) *client.Statement {
			s, err := importStatement(c, gate, connector, path)
			if err != nil {
				failed = errors.Join(failed, fmt.Errorf("%s: %w", path, err))
				return new(client.Statement)
			}
			if imported = append(imported, s); !c.json {
				c.say("%s: %s, %s: %s", path, s.Kind, op.Count(s.Entries, "entry", "entries"), moved(s))
				for _, note := range s.Notes {
					c.say("  note: %s", note)
				}
			}
			return s
		}
		// A batch's sum fits only once its rejections are known, so a file with notes is read again after any.
		var noted, again []string
		for _, path := range paths {
			s := take(path)
			if s.Moved[client.Failed] > 0 {
				again = noted
			}
			if len(s.Notes) > 0 {
				noted = append(noted, path)
			}
		}
		for _, path := range again {
			take(path)
		}
		return errors.Join(failed, c.print(imported, func() {}))
	}))
	cmd.Flags().StringVar(&connector, "connector", "", "the `name` of the bank's connector, if you sign for several")
	return explain(cmd, fmt.Sprintf(`A file is a pain.002, camt.052, camt.053 or camt.054, or a ZIP of them, of up to %d MiB.
A payment moves only when account, id, amount and currency match; a note tells of one that
nearly does. To import a file again changes nothing. It is for someone who signs the
payments. If a rail holds the connector, set COUNTERSIGN_URL to the rail.`, client.MaxStatementBytes>>20))
}

func importStatement(c *invocation, gate *client.Client, connector, path string) (*client.Statement, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("this is a folder; name the files in it")
	case info.Size() > client.MaxStatementBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; ask the bank for a shorter period", client.MaxStatementBytes>>20)
	}
	return gate.ImportStatement(c, connector, filepath.Base(path), file)
}

func moved(s *client.Statement) string {
	if len(s.Moved) == 0 {
		return "nothing changed"
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(s.Moved)) {
		parts = append(parts, op.Count(s.Moved[state], "payment", "payments")+" "+strings.Replace(state, client.Submitted, "accepted by the bank", 1))
	}
	return strings.Join(parts, ", ")
}

func statementListCommand() *cobra.Command {
	var limit int
	cmd := command("list", "List the latest imports, and files in the statements folder that could not be read", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		all, err := gate.Statements(c, limit)
		if err != nil {
			return err
		}
		defer c.pointToRails(gate)
		return c.print(all, func() {
			if len(all.Imports) == 0 {
				c.say("No statement has been imported.")
			}
			for _, i := range all.Imports {
				c.say("%s  %s  %s, by %s: %s, %s: %s", when(i.Time), i.Connector, i.File, i.By, i.Kind, op.Count(i.Entries, "entry", "entries"), moved(&i.Statement))
				for _, note := range i.Notes {
					c.say("  note: %s", note)
				}
			}
			for _, file := range all.Unreadable {
				c.say("NOT IMPORTED  %s  %s: %s", file.Connector, file.File, file.Problem)
			}
		})
	}))
	cmd.Flags().IntVar(&limit, "limit", 20, "list at most this `many`, up to 1000")
	return cmd
}
