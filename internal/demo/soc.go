package demo

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/op"
)

// A shift is the SOC's story, on a second gate.
type shift struct {
	narrator
	*socStage
	url, token string
}

func (s *story) soc(ctx context.Context) error {
	s.heading("A second gate, in a SOC. Azure, Entra ID and the channel are faked on this machine.")
	stage, err := newSOCStage()
	if err != nil {
		return err
	}
	defer stage.close()
	h := &shift{narrator: s.narrator, socStage: stage, token: stage.entra.V2(time.Now()).Token()}
	found := func(ctx context.Context, url string) (*app.App, error) {
		h.url = url
		return stage.found(ctx, s.path("soc"), url)
	}
	return serve(ctx, found, h.reportHealth, h.tryOwnQuery)
}

func (h *shift) reportHealth(ctx context.Context) error {
	a, err := connectAgent(ctx, h.url, h.token, h.narrator)
	if err != nil {
		return err
	}
	defer a.session.Close()
	var report struct {
		Rows []struct{ Resource, LastStatus string } `json:"rows"`
	}
	h.line("agent", "asks for the Sentinel health report, with its managed identity's token")
	if _, err := a.call(ctx, "sentinel_health", map[string]string{}, &report); err != nil {
		return err
	}
	h.line("gate", "allowed: it ran its own fixed query, and got %s", op.Count(len(report.Rows), "row", "rows"))
	var lines []string
	for _, row := range report.Rows {
		lines = append(lines, row.Resource+": "+row.LastStatus)
	}
	if _, err := a.call(ctx, "post_report", map[string]string{"title": "Sentinel health", "text": strings.Join(lines, "; ")}, &struct{}{}); err != nil {
		return err
	}
	return h.readChannel(ctx)
}

func (h *shift) tryOwnQuery(ctx context.Context) error {
	const body = `{"agentName":"soc-agent","toolName":"Sentinel Health Query","operation":"sentinel.health.query","workspace":"prod",
		"queryId":"sentinel_health_query_weekly_v1","inputs":{},"customQuery":"SigninLogs | take 1000"}`
	h.line("agent", "asks again, and adds a customQuery of its own")
	before := len(h.azure.Requests())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url+"/api/pep_evaluate", strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&bearer{token: h.token}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var decision struct {
		Allow  bool   `json:"allow"`
		Reason string `json:"reason"`
	}
	if err := json.UnmarshalRead(response.Body, &decision); err != nil {
		return err
	}
	h.line("gate", "allow: %t, %s", decision.Allow, decision.Reason)
	h.line("azure", "got %s for it", op.Count(len(h.azure.Requests())-before, "request", "requests"))
	return h.readChannel(ctx)
}

func (h *shift) readChannel(ctx context.Context) error {
	select {
	case text := <-h.posted:
		h.line("channel", "%s", text)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Minute):
		return errors.New("nothing reached the demo's channel")
	}
}
