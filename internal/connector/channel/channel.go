// Package channel posts an agent's report to one destination that the configuration fixes.
package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/notify"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings is a notice.Channel that is told of no event, with service in the place of its type.
type Settings struct {
	Service            string `json:"service"`
	notice.Destination `json:",embed"`
}

// New returns empty settings.
func New() op.Settings { return new(Settings) }

// destination shares its secret references with s, so resolving it resolves them.
func (s *Settings) destination() *notice.Channel {
	return &notice.Channel{Type: s.Service, Destination: s.Destination}
}

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	services := []string{notice.Email, notice.Slack, notice.Teams, notice.Webhook}
	if !slices.Contains(services, s.Service) {
		at.At("service").Errorf("say which service the channel is on; %s", strict.Choices(services))
		return
	}
	s.destination().Resolve(at, dir)
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"post"} }

type postArgs struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// details is what a signer reads: where the report goes, as far as that is no secret, and its words.
type details struct {
	Service  string   `json:"service"`
	Endpoint string   `json:"endpoint,omitzero"`
	To       []string `json:"to,omitzero"`
	Title    string   `json:"title"`
	Text     string   `json:"text"`
}

type receipt struct {
	AcceptedBy string `json:"accepted_by"`
}

var postInput = fmt.Sprintf(`{"type":"object","required":["title","text"],"properties":{
	"title":{"type":"string","minLength":1,"maxLength":%d,"description":"One line."},
	"text":{"type":"string","minLength":1,"maxLength":%d,"description":"Plain text of at most %d lines. Markup, mentions and links have no effect."}}}`,
	notify.MaxReportTitle, notify.MaxReportBytes, notify.MaxReportLines)

// Bind implements op.Settings. It declares no effect: only the operator knows whether a post there needs a signature.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: "Post a report to a fixed channel, where people read it as an agent's words.",
		Writes:      true, // after a crash a read counts as failed, and would be posted twice
		Input:       jsontext.Value(postInput),
		Prepare:     s.prepare,
	}
}

func (s *Settings) prepare(raw jsontext.Value, _ op.Inputs) (*op.Request, error) {
	var args postArgs
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	blank := errors.New("is blank; write something")
	if strings.TrimSpace(args.Title) == "" {
		return nil, op.Invalid("title", blank)
	}
	if strings.TrimSpace(args.Text) == "" {
		return nil, op.Invalid("text", blank)
	}
	if err := notify.CheckReportText(args.Text); err != nil {
		return nil, op.Invalid("text", err)
	}
	return op.NewRequest(args, details{s.Service, s.Endpoint, s.To, args.Title, args.Text})
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	to := *s.destination()
	send := func(ctx context.Context, order *state.Order) op.Outcome {
		var d details
		if err := json.Unmarshal(order.Request.Details, &d); err != nil {
			return connector.NotSent("%v", err)
		}
		sent := notify.SendReport(ctx, to, connector.Reveal, notify.Report{Action: order.ID.String(), Time: env.Now(), Title: d.Title, Text: d.Text})
		if sent.State != action.Succeeded {
			return sent
		}
		outcome := connector.Succeeded(receipt{s.Service})
		outcome.Warnings = sent.Warnings
		return outcome
	}
	return connector.Func(send), notify.CheckSecrets(to, connector.Reveal)
}
