package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
)

func eraseCommand() *cobra.Command {
	var args builtin.EraseArgs
	var text string
	cmd := command("erase [ID...] --because TEXT", "Propose to erase payloads: of these actions and tasks, of all that mention something, or by date", 0, -1,
		func(c *invocation, ids []string) error {
			if given := min(len(ids), 1) + min(len(text), 1) + min(len(args.Before), 1); given != 1 {
				return usagef("give one of: ids, --mentioning or --before")
			}
			return withKey(func(c *invocation, gate *client.Client, ids []string) (err error) {
				if args.IDs = ids; text != "" {
					if args.IDs, err = c.mentioning(gate, text); err != nil {
						return err
					}
				}
				return c.propose(gate, builtin.Erase, args)
			})(c, ids)
		})
	cmd.Flags().StringVar(&text, "mentioning", "", "every action and task that has this `text`, such as a name, an address or an IBAN")
	cmd.Flags().StringVar(&args.Before, "before", "", "everything that had finished before this `day`, as YYYY-MM-DD")
	cmd.Flags().StringVar(&args.Because, "because", "", "why, in `words` that name nobody: they stay in the log")
	return require(cmd, "because")
}

// mentioning returns as much as one erasure can name, and says what it leaves.
func (c *invocation) mentioning(gate *client.Client, text string) (ids []string, err error) {
	mentions, err := gate.Mentions(c, text)
	for _, m := range mentions {
		if m.Stays == "" {
			ids = append(ids, m.ID)
		} else {
			c.note("stays: %s", m.Stays)
		}
	}
	if more := len(ids) - builtin.MostErased; more > 0 {
		c.note("%s not fit in one erasure; run this again once it is signed", op.Count(more, "more does", "more do"))
		ids = ids[:builtin.MostErased]
	}
	if err == nil && ids == nil {
		err = errors.New("nothing that can be erased has this text")
	}
	return ids, err
}
