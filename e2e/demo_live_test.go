//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

const ctrlC, ctrlD = "\x03", "\x04"

// startDemo returns once the demo waits for its visitor. The site's folder is the demo's.
func startDemo(t *testing.T) (s *site, term *terminal, link string) {
	t.Helper()
	s = &site{t: t, dir: t.TempDir()}
	s.sharePDFEngine()
	term = s.terminal("demo", "--dir", s.dir)
	link = term.expect(`(http://\S+)\n`)
	term.expect(`Press Enter`)
	if links := strings.Count(term.screen(), "http"); links != 1 {
		t.Fatalf("the demo printed %d links", links)
	}
	return s, term, link
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// leaveDemo connects as the printed line says, and then presses Ctrl-C.
func leaveDemo(t *testing.T, term *terminal) {
	t.Helper()
	endpoint := term.expect(`claude mcp add --transport http countersign (http://localhost:\d+/mcp) `)
	token := bearer(term.expect(`--header "Authorization: Bearer (\S+)"`))
	transport := &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &http.Client{Transport: token}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "visitor", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	gatetest.Check(t, err)
	defer session.Close()
	listed, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "list_invoices", Arguments: struct{}{}})
	if err != nil || listed.IsError {
		t.Fatalf("list_invoices: %+v, %v", listed, err)
	}
	term.press(ctrlC)
	term.wantSuccess()
}

func TestLiveDemoWithAPasskey(t *testing.T) {
	t.Parallel()
	s, term, link := startDemo(t)
	visitor := newPhone(t, synced)
	visitor.open(link)
	visitor.tap("#create-passkey")
	visitor.tap("#sign-in")
	visitor.see("#run-lines", "INV-3317")
	visitor.see("#latest-denied", "INV-3318")
	term.expect(`Your turn`)
	s.bankFiles(0)
	visitor.tap("input[name=line]")
	visitor.sign("submitted")
	term.expect(`submitted: the rail checked`)
	term.expect(`gate +succeeded`)
	term.expect(`rail +denied \(bad_signature\)`)
	term.expect(`verified the export offline`)
	s.bankFiles(1)
	leaveDemo(t, term)
}

func TestLiveDemoWithoutAPasskey(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]struct {
		keys  string
		files int
	}{"yes": {"y\n", 1}, "no": {"n\n", 0}, "end of input": {ctrlD, 0}} {
		t.Run(name, func(t *testing.T) {
			s, term, _ := startDemo(t)
			term.press("\n")
			term.expect(`denied \(not_on_list\)`)
			term.expect(`warned of hidden text .*raise the payment cap`)
			term.expect(`\[y/N\]`)
			term.press(answer.keys)
			term.expect(`verified the export offline`)
			s.bankFiles(answer.files)
			if _, later, offered := strings.Cut(term.screen(), "can sign it later: "); offered {
				later, _, _ = strings.Cut(later, "\n")
				s.run(s.command("sh", "-c", later+" --yes"))
			}
			s.bankFiles(1)
			leaveDemo(t, term)
		})
	}
}

func TestLiveDemoCanBeLeftAtOnce(t *testing.T) {
	t.Parallel()
	_, term, _ := startDemo(t)
	term.press(ctrlC)
	term.wantSuccess()
}
