package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/cli/draft"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
)

type draftFlags struct {
	only              []string
	list              bool
	baseURL, tokenEnv string
}

func draftCommand() *cobra.Command {
	var flags draftFlags
	cmd := command("draft SOURCE", "Print a configuration for the tools of a .mcp.json, an MCP server's URL or an OpenAPI 3 file", 1, 1, func(c *invocation, args []string) error {
		d := draft.New()
		if err := c.draftFrom(d, args[0], flags); err != nil {
			return err
		}
		if err := d.Pick(flags.only); err != nil {
			return usagef("--only: %w", err)
		}
		if !flags.list {
			if d.Overflows() {
				return fmt.Errorf("these %d tools are over the 1 MiB that a configuration can have; pick some with --only, which --list helps with", len(d.Tools()))
			}
			d.Finish()
		}
		for _, why := range d.LeftOut {
			c.note("Left out %s", why)
		}
		if len(d.Tools()) == 0 {
			return errors.New("there is no tool to draft")
		}
		if flags.list {
			return c.listDrafted(d.Tools())
		}
		return c.printDraft(d)
	})
	cmd.Flags().StringArrayVar(&flags.only, "only", nil, "keep the tools whose name, tag, path or \"METHOD path\" matches this `pattern`, where * is any text; may be repeated")
	cmd.Flags().BoolVar(&flags.list, "list", false, "list the tools instead")
	cmd.Flags().StringVar(&flags.baseURL, "url", "", "for an OpenAPI file, the API's base `URL` (default: the file's first HTTPS server)")
	cmd.Flags().StringVar(&flags.tokenEnv, "bearer-env", "", "for an MCP URL, the `variable` that holds its token")
	return cmd
}

func (c *invocation) draftFrom(d *draft.Draft, source string, flags draftFlags) error {
	if _, err := origin.Parse(flags.baseURL); err != nil && flags.baseURL != "" {
		return usagef("--url: %w", err)
	}
	if strings.Contains(source, "://") {
		return c.draftURL(d, source, flags)
	}
	if flags.tokenEnv != "" {
		return usagef("--bearer-env is for an MCP URL; a file says itself what its upstreams need")
	}
	_, text, err := clientfile.ReadText(source)
	if err != nil {
		return err
	}
	file, notClients := clientfile.Read(source)
	if notClients == nil {
		if flags.baseURL != "" {
			return usagef("--url is for an OpenAPI file")
		}
		c.draftServers(d, file)
		return nil
	}
	if strings.ContainsAny(strings.TrimSpace(string(text) + "-")[:1], "{/") && !errors.Is(notClients, clientfile.ErrNoServers) {
		return notClients // it sets out as JSON, and is none
	}
	if err = d.AddOpenAPI(text, flags.baseURL); errors.Is(err, draft.ErrNotOpenAPI) {
		return fmt.Errorf("%s is neither an MCP client's file nor OpenAPI 3: %w, and %w", source, clientfile.ErrNoServers, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func (c *invocation) draftServers(d *draft.Draft, file *clientfile.File) {
	for _, server := range file.Servers {
		err := draft.Unfit(server)
		if err == nil {
			c.note("Asking %s for its tools…", server.Name)
			_, err = d.AddServer(c, file, server)
		}
		if err != nil {
			d.LeaveOut(server.Name, err)
		}
	}
}

func (c *invocation) draftURL(d *draft.Draft, source string, flags draftFlags) error {
	u, err := origin.Parse(source)
	token := "${" + flags.tokenEnv + "}"
	switch {
	case err != nil:
		return usagef("the server's URL: %w", err)
	case slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(u.Path)):
		return usagef("a URL must be an MCP server's; save an OpenAPI document as a file, and name that")
	case flags.baseURL != "":
		return usagef("--url is for an OpenAPI file")
	case flags.tokenEnv != "" && (!clientfile.IsVariable(token) || clientfile.IsSecret("", flags.tokenEnv)):
		return usagef("--bearer-env: write the variable's name, like API_TOKEN, and never its value")
	}
	server := &clientfile.Server{Name: serverName(u), URL: source}
	if flags.tokenEnv != "" {
		server.Headers = map[string]clientfile.Text{"Authorization": clientfile.Text("Bearer " + token)}
	}
	c.draftServers(d, &clientfile.File{Servers: []*clientfile.Server{server}})
	return nil
}

// serverName is "linear" for mcp.linear.app.
func serverName(u *url.URL) string {
	if labels := strings.Split(u.Hostname(), "."); len(labels) > 1 && !origin.IsLoopback(u.Hostname()) {
		return labels[len(labels)-2]
	}
	return "local"
}

func (c *invocation) listDrafted(tools []*draft.Tool) error {
	return c.print(tools, func() {
		rows := [][]string{{"NAME", "SUGGESTED", "UPSTREAM", "TAGS"}}
		for _, t := range tools {
			rows = append(rows, []string{t.Name, string(t.Suggested), op.Abbreviate(t.Upstream, 80), op.Abbreviate(strings.Join(t.Tags, ", "), 60)})
		}
		c.table("", rows)
	})
}

func (c *invocation) printDraft(d *draft.Draft) error {
	if _, err := d.Compile(); err != nil {
		return fmt.Errorf("no gate would load these tools together; pick some with --only (%w)", err)
	}
	var variables []string
	for _, connector := range d.Connectors {
		for _, secret := range connector.Secrets {
			variables = append(variables, secret.Reference.Env)
		}
	}
	c.note("Drafted %s. Each call is held for a signature until you confirm its tool's effect.", op.Count(len(d.Tools()), "tool", "tools"))
	if variables != nil {
		c.note("No secret is in the draft. Set these where the gate runs, and nowhere else: %s", strings.Join(variables, ", "))
	}
	if c.json {
		return c.printJSON(struct {
			YAML      string        `json:"yaml"`
			Tools     []*draft.Tool `json:"tools"`
			Variables []string      `json:"variables"`
			LeftOut   []string      `json:"left_out"`
		}{d.YAML(), d.Tools(), variables, d.LeftOut})
	}
	_, err := io.WriteString(c.out, d.YAML())
	return err
}
