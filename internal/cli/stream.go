package cli

import "github.com/spf13/cobra"

func streamCommands() []*cobra.Command { return nil }
