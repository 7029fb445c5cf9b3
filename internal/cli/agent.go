package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/agent"
	"github.com/countersign-gate/countersign/internal/azureid"
	"github.com/countersign-gate/countersign/internal/op"
)

const modelKeyVariable = "COUNTERSIGN_MODEL_KEY"

type agentFlags struct {
	agent.Options
	endpoint, model, keyVariable string
	azureIdentity                bool
	azureResource                string
	timeout                      time.Duration
	task                         client.TaskRequest
	bindings                     []string
}

func agentCommand() *cobra.Command {
	var f agentFlags
	cmd := command("agent [PROMPT]", "Run a model whose only tools are the gate's; without PROMPT, read standard input", 0, 1, f.run)
	flags := cmd.Flags()
	flags.StringVar(&f.endpoint, "endpoint", "", "the base `URL` of an OpenAI-compatible API, like https://HOST/v1 (required)")
	flags.StringVar(&f.model, "model", "", "the `name` of the model, or of its deployment (required)")
	flags.StringVar(&f.keyVariable, "key-env", "", "the environment `variable` that holds the API key (default "+modelKeyVariable+", if it is set)")
	flags.BoolVar(&f.azureIdentity, "azure-identity", false, "sign in to Azure OpenAI as the managed identity; AZURE_CLIENT_ID picks a user-assigned one")
	flags.StringVar(&f.azureResource, "azure-resource", "https://cognitiveservices.azure.com", "the `audience` of that identity's tokens")
	flags.StringVar(&f.task.Role, "role", "", "start a task of this `role` with COUNTERSIGN_KEY, and renew its tokens (default: use COUNTERSIGN_TOKEN)")
	flags.StringVar(&f.task.TTL, "ttl", "", "with --role, end the task after this `time`")
	flags.StringArrayVar(&f.bindings, "bind", nil, "with --role, narrow the task to calls with `KEY=VALUE`; may be repeated")
	flags.StringVar(&f.task.Instruction, "instruction", "", "with --role, the `text` of what the task is for, which signers and rules see")
	flags.DurationVar(&f.Wait, "wait", 0, "in each step, wait this long for held actions to be signed")
	flags.IntVar(&f.MaxSteps, "max-steps", 20, "ask the model at most this many times")
	flags.IntVar(&f.MaxCalls, "max-calls", 16, "send at most this many calls in one step")
	flags.DurationVar(&f.timeout, "timeout", 2*time.Minute, "how long one reply of the model may take")
	return cmd
}

func (f *agentFlags) run(c *invocation, args []string) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	credential, err := f.credential()
	if err != nil {
		return err
	}
	if f.Model, err = agent.NewModel(f.endpoint, f.model, credential, f.timeout); err != nil {
		return usagef("--endpoint: %w", err)
	}
	if f.Prompt, err = c.readPrompt(args); err != nil {
		return err
	}
	if err := f.enterTask(c); err != nil {
		return err
	}
	f.Watch = c.noteCall
	// An interrupted run still owes its summary.
	ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
	defer stop()
	report := agent.Run(ctx, f.Options)
	if err := c.print(report, func() { c.sayRun(report) }); err != nil || report.OK() {
		return err
	}
	if report.Stopped != "" {
		c.note("countersign: the run stopped: %s", report.Stopped)
	}
	return errStopped
}

func (f *agentFlags) check() error {
	switch {
	case f.endpoint == "" || f.model == "":
		return usagef("give --endpoint and --model; there is no default, since the model sees every result")
	case f.MaxSteps < 1 || f.MaxCalls < 1 || f.timeout <= 0 || f.Wait < 0:
		return usagef("--max-steps, --max-calls and --timeout must be above zero, and --wait cannot be negative")
	case f.azureIdentity && f.keyVariable != "":
		return usagef("give --azure-identity or --key-env, not both")
	case f.task.Role == "" && (f.task.TTL != "" || f.task.Instruction != "" || f.bindings != nil):
		return usagef("--ttl, --bind and --instruction are for a new task; add --role")
	}
	return readTaskFlags(&f.task, f.bindings)
}

func (f *agentFlags) credential() (agent.Credential, error) {
	if f.azureIdentity {
		identity, err := azureid.FromEnvironment(os.Getenv("AZURE_CLIENT_ID"))
		if err != nil {
			return nil, usagef("--azure-identity: %w", err)
		}
		return func(ctx context.Context) (string, error) { return identity.Token(ctx, f.azureResource) }, nil
	}
	key := strings.TrimSpace(os.Getenv(cmp.Or(f.keyVariable, modelKeyVariable)))
	switch {
	case key == "" && f.keyVariable != "": // not repeated, in case it is the key itself
		return nil, usagef("--key-env names a variable that is not set; give the variable's name, never the key")
	case key != "" && key == strings.TrimSpace(os.Getenv("COUNTERSIGN_TOKEN")):
		return nil, usagef("the model's key is the gate's token, which a model must never get; name another variable with --key-env")
	}
	return func(context.Context) (string, error) { return key, nil }, nil
}

func (c *invocation) readPrompt(args []string) (string, error) {
	const maxPromptBytes = 1 << 20
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		c.note("Type the prompt, and end it with Ctrl-D.")
	}
	prompt, err := io.ReadAll(io.LimitReader(c.in, maxPromptBytes+1))
	if err == nil && (len(prompt) > maxPromptBytes || strings.TrimSpace(string(prompt)) == "") {
		err = usagef("give a prompt of up to %d MiB, as the argument or on standard input", maxPromptBytes>>20)
	}
	return string(prompt), err
}

func (f *agentFlags) enterTask(c *invocation) error {
	if f.task.Role == "" {
		return withToken(func(_ *invocation, gate *client.Client, _ []string) error {
			f.Task = agent.JoinTask(gate)
			return nil
		})(c, nil)
	}
	key, err := client.KeyFile(os.Getenv("COUNTERSIGN_KEY"))
	if err != nil {
		return usagef("--role needs COUNTERSIGN_KEY to name the SSH key file of someone who may start it: %w", err)
	}
	if err := checkGateURL(); err != nil {
		return err
	}
	var warnings []string
	f.Task, warnings, err = agent.StartTask(c, gateURL(), key, f.task)
	c.warn(warnings)
	return err
}

func (c *invocation) noteCall(call agent.Call) {
	c.note("step %d: %.64q %s", call.Step, call.Tool, op.Abbreviate(call.Arguments, 500))
	c.note("  %s", callOutcome(call))
	if call.Action == nil {
		return
	}
	c.warn(call.Action.Warnings)
	if call.Action.State == client.Held {
		c.note("  sign at %s", call.Action.URL)
	}
}

func callOutcome(call agent.Call) string {
	switch {
	case call.Action != nil:
		return summary(call.Action)
	case call.Refused != nil:
		return "no action (" + call.Refused.Code + "): " + call.Refused.Message
	}
	return "the gate did not answer, so it is not known whether this ran; see `countersign actions`"
}

// sayRun marks every line of the model's, and has the last word, so that an answer cannot pass for the summary.
func (c *invocation) sayRun(report *agent.Report) {
	if report.Answer != "" {
		c.say("The model says:")
		for line := range strings.Lines(report.Answer) {
			c.say("| %s", strings.TrimRight(line, "\r\n"))
		}
		c.say("")
	}
	c.say("The gate says:")
	attempts := report.Attempts()
	if len(attempts) == 0 {
		c.say("  Nothing was asked of it, so nothing was done.")
	}
	for _, call := range attempts {
		if call.Action == nil {
			c.say("  %.64q: %s", call.Tool, callOutcome(call))
			continue
		}
		c.say("  %s", callOutcome(call))
		if meaning := agent.Meaning(call.Action.State); meaning != "" && !call.Action.Stopped() {
			c.say("    %s", meaning)
		}
		if call.Stale {
			c.say("    That was its last answer, and may have changed; see `countersign show %s`.", call.Action.ID)
		}
		for _, warning := range call.Action.Warnings {
			c.say("    warning: %s", warning)
		}
	}
	if report.Dropped > 0 {
		c.say("  %s beyond --max-calls never reached it.", op.Count(report.Dropped, "call", "calls"))
	}
}
