package cli

import "github.com/spf13/cobra"

func evidenceCommands() []*cobra.Command { return nil }
