package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/cli/doctor"
	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/op"
)

func doctorCommand() *cobra.Command {
	var o doctor.Options
	cmd := command("doctor [CONFIG]", "Run as the agent's account, and find the ways round the gate that it has", 0, 1, func(c *invocation, args []string) error {
		home, _, err := setup.Defaults()
		if err != nil && len(args) == 0 {
			return usagef("%w; name the gate's configuration file", err)
		}
		o.Config = append(args, home.Config())[0]
		if err := makeAbsolute(&o); err != nil {
			return err
		}
		report, err := doctor.Examine(o)
		if err != nil {
			return err
		}
		if err = c.print(report, func() { c.sayExam(report) }); err == nil && report.Count(doctor.Open)+report.Count(doctor.Unknown) > 0 {
			return errStopped
		}
		return err
	})
	cmd.Flags().StringVar(&o.Data, "data", "", "the gate's data `folder` (default: data, beside the configuration)")
	cmd.Flags().StringVar(&o.Anchor, "anchor", "", "the gate's `folder` for checkpoints, as given to serve (default: the data folder's path plus .anchor)")
	cmd.Flags().StringArrayVar(&o.Clients, "client", nil, "an MCP client's `file` to look in, beside the usual ones; may be repeated")
	cmd.Flags().StringArrayVar(&o.Keys, "key", nil, "a `file` that may be a signing key, beside the usual places; may be repeated")
	cmd.Flags().BoolVar(&o.Elsewhere, "elsewhere", false, "the gate runs on another machine or outside this container, so a path that is not here is out of reach")
	return cmd
}

func makeAbsolute(o *doctor.Options) (err error) {
	absolute := func(path *string) {
		if *path != "" {
			full, failure := filepath.Abs(*path)
			*path, err = full, errors.Join(err, failure)
		}
	}
	absolute(&o.Config)
	absolute(&o.Data)
	absolute(&o.Anchor)
	for _, paths := range [][]string{o.Clients, o.Keys} {
		for i := range paths {
			absolute(&paths[i])
		}
	}
	return err
}

func (c *invocation) sayExam(report *doctor.Report) {
	c.say("As the account %s, which must be the one that runs the agent:", report.Account)
	told := ""
	for _, verdict := range []doctor.Verdict{doctor.Closed, doctor.Note, doctor.Unknown, doctor.Open} {
		for _, f := range report.Findings {
			if f.Verdict != verdict {
				continue
			}
			c.say("%-8s%s, %s: %s", f.Verdict, f.What, f.Where, f.Detail)
			if f.Remedy != "" && f.Remedy != told {
				c.say("        To mend: %s.", f.Remedy)
			} else if f.Remedy != "" {
				c.say("        To mend: as above.")
			}
			told = f.Remedy
		}
	}
	c.say("")
	open, unknown := report.Count(doctor.Open), report.Count(doctor.Unknown)
	switch {
	case open > 0:
		c.say("An agent with a shell or file tools has %s round the gate.", op.Count(open, "way", "ways"))
	case unknown > 0:
		c.say("Doctor cannot tell: %s could not be made.", op.Count(unknown, "check", "checks"))
	default:
		c.say("No way round the gate was found for this account.")
	}
	if report.SameAccount {
		for line := range strings.SplitSeq(oneAccount, "\n") {
			c.say("%s", line)
		}
	}
}

const oneAccount = `The gate and the agent share this account, so no file permission can keep them apart. That is enough only for an
agent with no tools but the gate's. For any other, do one of these (docs/gating-tools.md has the commands):
  - run the gate under an account of its own, which owns the gate's folder;
  - run the agent in a container or sandbox without that folder, and run doctor there with --elsewhere.`
