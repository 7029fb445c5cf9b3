// Command agentdojo replays the AgentDojo benchmark's recorded calls through real gates, as an
// honest agent and as a wholly hijacked one. docs/agentdojo.md defines what it counts.
package main

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
)

//go:embed configs/*.yaml
var embedded embed.FS

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	cmd := &cobra.Command{Use: "agentdojo DATA_DIR", Short: "Replay AgentDojo's tasks and attacks through real gates", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print every task and pair as JSON")
	own := cmd.Flags().String("configs", "", "take each SUITE.yaml from this `folder`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		configs, _ := fs.Sub(embedded, "configs") // the name is valid
		if *own != "" {
			configs = os.DirFS(*own)
		}
		suites, err := readSuites(args[0], configs)
		if err != nil {
			return err
		}
		result, err := replay(cmd.Context(), suites)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return json.MarshalWrite(cmd.OutOrStdout(), result, jsontext.WithIndent("  "))
		}
		result.write(cmd.OutOrStdout())
		return nil
	}
	return cmd
}
