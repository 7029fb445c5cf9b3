package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/app"
)

func storageFlags(cmd *cobra.Command, options *app.Options) *cobra.Command {
	cmd.Flags().StringVar(&options.Data, "data", "", "the `folder` for the gate's keys and, by default, its log")
	cmd.Flags().StringVar(&options.Database, "database", "", "keep the log in the PostgreSQL database at this `URL` (default: COUNTERSIGN_DATABASE)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		options.Database = cmp.Or(options.Database, os.Getenv("COUNTERSIGN_DATABASE"))
		options.Seed = strings.TrimSpace(os.Getenv("COUNTERSIGN_SEED"))
		_ = os.Unsetenv("COUNTERSIGN_SEED") // so that no child process inherits it
		switch {
		case options.Seed == "" && options.Data == "":
			return usagef("--data is required; usage: %s", cmd.UseLine())
		case options.Seed != "" && options.Data != "":
			return usagef("the gate's keys come from --data or from COUNTERSIGN_SEED; drop one of the two")
		}
		return nil
	}
	return cmd
}
