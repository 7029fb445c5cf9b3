package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Unfit says why a server cannot be put behind a gate, where that is plain from its entry.
func Unfit(s *clientfile.Server) error {
	switch {
	case s.Fault != nil:
		return s.Fault
	case s.IsBridge():
		return errors.New("it leads to a gate already")
	case s.Disabled:
		return errors.New("it is disabled")
	case s.Command == "" && (s.URL == "" || s.Type == "sse" || s.Type == "ws"):
		return errors.New("the gate speaks only stdio and streamable HTTP; give the server's command, or its streamable URL")
	}
	return nil
}

// AddServer starts or calls a server of a client's file, and drafts its tools.
func (d *Draft) AddServer(ctx context.Context, f *clientfile.File, s *clientfile.Server) (c *Connector, err error) {
	c = d.newConnector(s.Name)
	c.settings.Type = "mcp"
	if s.Command != "" {
		err = c.readCommand(f, s)
	} else {
		err = c.readURL(f, s)
	}
	if err == nil {
		err = c.listTools(ctx)
	}
	if missing := f.Missing(s); err != nil && missing != nil {
		err = fmt.Errorf("%w (no value was found for %s)", err, strings.Join(missing, ", "))
	}
	if err != nil {
		return nil, err
	}
	for _, t := range c.Tools {
		t.Tags = []string{s.Name}
	}
	d.add(c)
	return c, nil
}

// inTheOpen fills in text that will stand in the configuration, and so in the log.
func inTheOpen(f *clientfile.File, s *clientfile.Server, what, before, text string) (string, error) {
	switch v := f.Expand(text, s.Env); {
	case v.Missing != nil:
		return "", fmt.Errorf("%s needs a variable; set it", what)
	case clientfile.IsSecretArgument(before, v.Text):
		return "", fmt.Errorf("%s looks like a secret, which the log would keep; give the server its secrets under env or headers", what)
	case v.Private:
		return "", fmt.Errorf("%s comes from a variable that may be a secret; write the value there if it is none, or give it under env or headers", what)
	default:
		return v.Text, nil
	}
}

func (c *Connector) readCommand(f *clientfile.File, s *clientfile.Server) error {
	before := ""
	for i, text := range slices.Concat([]clientfile.Text{clientfile.Text(s.Command)}, s.Args) {
		what := fmt.Sprint("argument ", i)
		if i == 0 {
			what = "its command"
		}
		argument, err := inTheOpen(f, s, what, before, string(text))
		if err != nil {
			return err
		}
		c.settings.Command, before = append(c.settings.Command, argument), argument
	}
	if len(s.Args) == 0 && !strings.HasPrefix(before, "/") && !strings.ContainsAny(before, `"'\`) { // Cursor takes a whole command line
		c.settings.Command = strings.Fields(before)
	}
	dir, err := inTheOpen(f, s, "its cwd", "", s.Dir)
	c.settings.Dir, c.settings.Env = f.InProject(dir), map[string]variable{}
	env := map[string]clientfile.Text{}
	if path := f.EnvPath(s); path != "" && err == nil {
		env, err = clientfile.ReadEnv(path)
	}
	maps.Copy(env, s.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch v := f.Expand(string(env[name]), nil); {
		case v.IsEmpty() && mcp.LooksSecret(name, ""): // a secret cannot be empty
		case v.Private || v.Missing != nil || clientfile.IsSecret(name, v.Text) || mcp.LooksSecret(name, v.Text):
			c.settings.Env[name] = variable{secret: c.secretFrom(f, name, string(env[name]))}
		default:
			c.settings.Env[name] = variable{text: v.Text}
		}
	}
	return err
}

func (c *Connector) readURL(f *clientfile.File, s *clientfile.Server) (err error) {
	c.settings.URL, err = inTheOpen(f, s, "its URL", "", s.URL)
	c.settings.Headers = map[string]*Secret{}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		text := string(s.Headers[name])
		switch scheme, token, _ := strings.Cut(text, " "); {
		case f.Expand(text, nil).IsEmpty() || slices.Contains([]string{"accept", "content-type", "user-agent"}, strings.ToLower(name)): // the gate sets its own
		case strings.EqualFold(name, "Authorization") && strings.EqualFold(scheme, "Bearer"):
			if !f.Expand(token, nil).IsEmpty() {
				c.settings.Bearer = c.secretFrom(f, "token", token)
			}
		default:
			c.settings.Headers[name] = c.secretFrom(f, name, text)
		}
	}
	return err
}

func (c *Connector) secretFrom(f *clientfile.File, name, text string) *Secret {
	v, s := f.Expand(text, nil), c.secret(name)
	if s.Value, s.Variables = v.Text, v.Variables; clientfile.IsVariable(text) && len(v.Variables) == 1 {
		s.Reference.Env = v.Variables[0]
	}
	return s
}

func (c *Connector) listTools(ctx context.Context) error {
	upstream, forget, err := c.open()
	defer forget()
	if err != nil {
		return err
	}
	listed, err := upstream.List(ctx)
	if err != nil {
		return fmt.Errorf("its tools could not be listed: %w", err)
	}
	if len(listed) == 0 {
		return errors.New("it offers no tools, and the gate passes nothing else")
	}
	for _, tool := range listed {
		c.Tools = append(c.Tools, pinnedTool(tool))
	}
	return nil
}

// open hands the secrets to the connector by reference, so that it takes them out of all that the server says.
func (c *Connector) open() (upstream *mcp.Settings, forget func(), err error) {
	var undo []func()
	for i, s := range c.Secrets {
		kept, name := s.Reference, fmt.Sprint("COUNTERSIGN_DRAFT_", i)
		// Many servers list their tools whatever their key is.
		s.Reference, err = op.Secret{Env: name}, errors.Join(err, os.Setenv(name, cmp.Or(s.Value, "no-value-was-given")))
		undo = append(undo, func() { s.Reference, _ = kept, os.Unsetenv(name) })
	}
	var spec config.ConnectorSpec
	var report strict.Report
	upstream = mcp.New().(*mcp.Settings)
	report.Root().Decode(encode(c.settings), &spec)
	report.Root().Decode(spec.Settings, upstream)
	upstream.Resolve(report.Root(), "/")
	return upstream, func() {
		for _, step := range undo {
			step()
		}
	}, errors.Join(err, report.Err())
}

func pinnedTool(listed mcp.Tool) *Tool {
	var pin mcp.Pin
	t := &Tool{Name: listed.Name, Upstream: listed.Name, operation: listed.Name, spec: config.ToolSpec{Pin: listed.Pin}}
	if json.Unmarshal(listed.Pin, &pin) != nil {
		t.fault = errors.New("its definition is not MCP")
	}
	t.Summary = cmp.Or(pin.Description, pin.Title)
	t.Suggested, t.Because = suggest(listed.Name, readObject(pin.Annotations))
	if arguments, err := contract.Adopt(pin.Input); err == nil {
		for _, path := range arguments.EmptyObjects() {
			t.notes = append(t.notes, fmt.Sprintf("The upstream does not say which fields %q has, so it takes none. To let some in, write an input.", path))
		}
	}
	return t
}

var readingVerbs = strings.Fields("get list read search find fetch describe show view lookup")

// suggest never says reversible, since "not destructive" is said of sending a message too.
func suggest(name string, hints object) (effect action.Effect, because string) {
	switch verbs := words(name); {
	case hints.is("readOnlyHint"):
		return action.Read, "the server says that it only reads"
	case hints.get("readOnlyHint") != nil || hints.is("destructiveHint"):
		return action.Irreversible, "the server says that it writes"
	case len(verbs) > 0 && slices.Contains(readingVerbs, verbs[0]) && !slices.Contains(verbs, "and") && !slices.Contains(verbs, "or"):
		return action.Read, "its name begins with " + verbs[0]
	}
	return action.Irreversible, "nothing says that it only reads"
}
