package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Tool is one of an upstream's tools.
type Tool struct {
	Name string
	// Raw is its whole definition as the upstream gave it, digit for digit, less any secret.
	Raw jsontext.Value
	// Pin is what a configuration keeps of that, under the tool's `pin`. It is nil if the definition is not MCP.
	Pin jsontext.Value
}

// List connects to the upstream, returns its tools in its own order, and hangs up. The settings must have been resolved.
func (s *Settings) List(ctx context.Context) ([]Tool, error) {
	u, err := s.open(time.Now, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, u.setUpTime())
	defer cancel()
	session, err := u.connect(ctx, func() {})
	if err != nil {
		return nil, err
	}
	defer session.close()
	return session.list(ctx)
}

// Definitions implements op.Catalog.
func (s *Settings) Definitions(ctx context.Context) (map[string]jsontext.Value, error) {
	tools, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	definitions := map[string]jsontext.Value{}
	for _, tool := range tools {
		definitions[tool.Name] = tool.Raw
	}
	return definitions, nil
}

func (s *session) list(ctx context.Context) (tools []Tool, err error) {
	const mostPages = 1000
	size, cursor, named := 0, "", map[string]bool{}
	for range mostPages {
		var page struct {
			Tools []jsontext.Value `json:"tools"`
			Next  string           `json:"nextCursor"`
		}
		if err := s.ask(ctx, "tools/list", params{Cursor: cursor}, &page); err != nil {
			return nil, err
		}
		for _, raw := range page.Tools {
			var head struct {
				Name string `json:"name"`
			}
			if size += len(raw); size > maxMessageBytes {
				return nil, fmt.Errorf("its list of tools is larger than the limit of %d MiB", maxMessageBytes>>20)
			}
			if json.Unmarshal(raw, &head) != nil || head.Name == "" {
				continue
			}
			if named[head.Name] {
				return nil, &fault{refused, "it lists two tools of one name", fmt.Sprintf("%.64q", head.Name)}
			}
			tool := Tool{Name: head.Name, Raw: raw}
			if pinned, err := readPin(raw); err == nil {
				tool.Pin = pinned.Definition
			}
			tools, named[head.Name] = append(tools, tool), true
		}
		if cursor = page.Next; cursor == "" {
			return tools, nil
		}
	}
	return nil, errors.New("its list of tools has no last page")
}
