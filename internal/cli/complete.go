package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
)

// A lookup asks the gate what may be typed. Each choice is a word and, after a tab, another that describes it.
type lookup func(context.Context, *client.Client) ([]string, error)

// lookups are by command and placeholder, or by flag.
var lookups = map[string]lookup{
	"sign ID": heldActions, "refuse ID": heldActions,
	"show ID": actionsIn(), "override ID": actionsIn(client.Denied), "settle ID": actionsIn(client.Unknown, client.Submitted),
	"audit receipt ID": actionsIn(), "audit bundle ID": actionsIn(),
	"task start ROLE": namesIn("roles"), "task renew ID": runningTasks, "task revoke ID": runningTasks, "--task": runningTasks,
	"list add LIST": namesIn("lists"), "list remove LIST": namesIn("lists"), "list import LIST": namesIn("lists"), "list show LIST": namesIn("lists"),
	"people invite NAME": namesIn("people"), "--person": namesIn("people"),
	"run show RUN": latestRuns, "run download RUN": latestRuns, "run cancel RUN": latestRuns,
	"call TOOL": ownTools, "--tool": namesIn("tools"), "--connector": namesIn("connectors"),
}

var choices = map[string][]string{
	"--as": {client.Succeeded, client.Failed}, "--log-format": {"text", "json"}, "--log-level": {"debug", "info", "warn", "error"},
	"--state": wordsOf(action.States, func(s action.State) string { return string(s) }),
}

// addCompletion works from the placeholders in each command's usage.
func addCompletion(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		addCompletion(below)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(flag); placeholder != "" {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
				return complete(cmd, "--"+flag.Name, placeholder)
			}))
		}
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		usage, _, _ := strings.Cut(cmd.Use, " --")
		placeholders := strings.Fields(usage)[1:]
		if len(placeholders) == 0 || len(args) >= len(placeholders) && !strings.Contains(usage, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		placeholder := strings.Trim(placeholders[min(len(args), len(placeholders)-1)], "[].")
		found, directive := complete(cmd, strings.TrimPrefix(cmd.CommandPath(), "countersign ")+" "+placeholder, placeholder)
		return slices.DeleteFunc(found, func(choice string) bool { return slices.Contains(args, strings.Fields(choice)[0]) }), directive
	}
}

// plainChoice keeps out whatever a shell might expand. For that reason no choice is described in an agent's words.
var plainChoice = regexp.MustCompile(`^\w[\w.-]*(\t[\w.-]+)?$`)

func complete(cmd *cobra.Command, what, placeholder string) ([]string, cobra.ShellCompDirective) {
	switch placeholder = strings.ToLower(placeholder); {
	case strings.Contains(placeholder, "file") || placeholder == "config" || placeholder == "source":
		return nil, cobra.ShellCompDirectiveDefault
	case placeholder == "folder" || placeholder == "dir" || placeholder == "backup":
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	found := choices[what]
	if look := lookups[what]; look != nil {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		if gate := silentClient(what == "call TOOL"); gate != nil {
			found, _ = look(ctx, gate) // then there is nothing to offer
			found = slices.DeleteFunc(found, func(choice string) bool { return !plainChoice.MatchString(choice) })
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

// silentClient returns nil if signing in could ask for a touch or a passphrase. People must not learn to give those at the press of Tab.
func silentClient(asAgent bool) (gate *client.Client) {
	token, keyFile := os.Getenv("COUNTERSIGN_SESSION"), os.Getenv("COUNTERSIGN_KEY")
	if asAgent {
		token, keyFile = os.Getenv("COUNTERSIGN_TOKEN"), ""
	}
	content, _ := os.ReadFile(keyFile) // then it is no key
	if signer, err := ssh.ParsePrivateKey(content); err == nil {
		gate, _ = client.WithKey(gateURL(), client.SignerKey(signer)) // the command itself says what is wrong with a URL
	} else if token != "" {
		gate, _ = client.WithToken(gateURL(), strings.TrimSpace(token))
	}
	return gate
}

func wordsOf[T any](items []T, word func(T) string) (words []string) {
	for _, item := range items {
		words = append(words, word(item))
	}
	return words
}

const mostChoices = 50

var heldActions = actionsIn(client.Held)

func actionsIn(states ...string) lookup {
	return func(ctx context.Context, gate *client.Client) ([]string, error) {
		found, err := gate.Actions(ctx, client.Filter{States: states, Limit: mostChoices})
		return wordsOf(found, func(d client.Detail) string {
			if d.State == client.Denied { // an agent can ask for a tool of any name
				d.Tool = ""
			}
			return d.ID + "\t" + cmp.Or(d.Tool, d.State)
		}), err
	}
}

func runningTasks(ctx context.Context, gate *client.Client) ([]string, error) {
	tasks, err := gate.Tasks(ctx, false)
	return wordsOf(tasks, func(t client.Task) string { return t.ID + "\t" + t.Role }), err
}

func latestRuns(ctx context.Context, gate *client.Client) ([]string, error) {
	runs, err := gate.Runs(ctx, mostChoices)
	return wordsOf(runs, func(r client.Run) string { return r.ID + "\t" + r.Connector }), err
}

func ownTools(ctx context.Context, gate *client.Client) ([]string, error) {
	tools, err := gate.Tools(ctx)
	return wordsOf(tools, func(t client.Tool) string { return t.Name + "\t" + t.Effect }), err
}

// namesIn gives the names in one section of the configuration.
func namesIn(section string) lookup {
	return func(ctx context.Context, gate *client.Client) ([]string, error) {
		var sections, named map[string]jsontext.Value
		stored, err := gate.Config(ctx)
		if err == nil {
			err = json.Unmarshal(stored, &sections)
		}
		if err == nil {
			err = json.Unmarshal(sections[section], &named)
		}
		return slices.Sorted(maps.Keys(named)), err
	}
}
