package cli

import "github.com/spf13/cobra"

func rotationCommands() []*cobra.Command { return nil }
