package cli

import "github.com/spf13/cobra"

func onboardingCommands() []*cobra.Command {
	return []*cobra.Command{setupCommand(), connectCommand(), doctorCommand()}
}
