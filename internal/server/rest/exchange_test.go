package rest_test

import (
	"net/url"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

const tokenType = "urn:ietf:params:oauth:token-type:"

// exchangeForm takes names and values to add, and an empty value to drop a name.
func exchangeForm(token string, edits ...string) string {
	form := url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "subject_token_type": {tokenType + "jwt"}, "subject_token": {token}}
	for i := 0; i < len(edits); i += 2 {
		if form.Add(edits[i], edits[i+1]); edits[i+1] == "" {
			form.Del(edits[i])
		}
	}
	return form.Encode()
}

func exchange(t *testing.T, s *gatetest.SOC, form string) *answer {
	t.Helper()
	return (&fixture{Gate: s.Gate}).send(t, "", "POST /oauth/token", form, header("Content-Type", "application/x-www-form-urlencoded"))
}

func workflow(s *gatetest.SOC) issuertest.Claims {
	return issuertest.Claims{
		"iss": s.Issuer.URL, "aud": "gate", "sub": "repo:acme/soc:ref:refs/heads/main", "exp": s.Now().Unix() + 300,
		"repository": "acme/soc", "repository_id": "74", "run_id": "9",
	}
}

func TestExchangeGivesABoundTask(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	for _, form := range []string{
		exchangeForm(s.Pod().Token(), "scope", "triage", "binding", "id=7", "resource", s.Origin+"/mcp"),
		exchangeForm(workflow(s).Token(), "binding", "id=7", "instruction", "Look at incident 7.", "audience", "test.example/soc"),
	} {
		got := into[struct {
			Token     string `json:"access_token"`
			Issued    string `json:"issued_token_type"`
			Type      string `json:"token_type"`
			Scope     string `json:"scope"`
			ExpiresIn int    `json:"expires_in"`
		}](t, exchange(t, s, form).want(t, 200, ""))
		if got.Issued != tokenType+"access_token" || got.Type != "Bearer" || got.Scope != "triage" || got.ExpiresIn < 1 || got.ExpiresIn > 900 {
			t.Errorf("got %+v", got)
		}
		s.Send(got.Token, "POST /v1/tools/incident", `{"id":7}`).Want(t, 200, "succeeded")
		s.Send(got.Token, "POST /v1/tools/incident", `{"id":8}`).Want(t, 403, "bound to")
		s.Send(got.Token, "POST /v1/tools/health?role=soc", "").Want(t, 403, "not_permitted")
		exchange(t, s, exchangeForm(got.Token)).want(t, 400, "")
	}
	s.WantUpstream(2)
	s.Verify("alice")
}

func TestExchangeErrors(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	good := workflow(s).Token()
	for name, test := range map[string]struct{ form, want string }{
		"no form":            {"%zz", "invalid_request"},
		"no grant":           {exchangeForm(good, "grant_type", ""), "invalid_request"},
		"another grant":      {exchangeForm(good, "grant_type", "", "grant_type", "client_credentials"), "unsupported_grant_type"},
		"no token type":      {exchangeForm(good, "subject_token_type", ""), "invalid_request"},
		"no token":           {exchangeForm(""), "invalid_request"},
		"two tokens":         {exchangeForm(good, "subject_token", good), "invalid_request"},
		"an actor":           {exchangeForm(good, "actor_token", good), "invalid_request"},
		"a refresh token":    {exchangeForm(good, "requested_token_type", tokenType+"refresh_token"), "invalid_request"},
		"another target":     {exchangeForm(good, "resource", s.Origin+".example"), "invalid_target"},
		"another's role":     {exchangeForm(good, "scope", "soc"), "invalid_scope"},
		"no role of several": {exchangeForm(s.Pod().Token()), "invalid_scope"},
		"another repository": {exchangeForm(workflow(s).With("repository_id", "75").Token()), "invalid_request"},
		"expired":            {exchangeForm(workflow(s).With("exp", 1).Token()), "invalid_request"},
		"bound twice":        {exchangeForm(good, "binding", "id=7", "binding", "id=8"), "invalid_request"},
		"bound to nothing":   {exchangeForm(good, "binding", "id"), "invalid_request"},
		"not UTF-8":          {exchangeForm(good, "binding", "week\xff=1", "binding", "week\xfe=1"), "invalid_request"},
	} {
		if got := exchange(t, s, test.form); got.status != 400 || into[map[string]string](t, got)["error"] != test.want {
			t.Errorf("%s: got %d %s; want %s", name, got.status, got.body, test.want)
		}
	}
	if tasks, err := s.As("alice").Tasks(t.Context(), true); err != nil || len(tasks) > 0 {
		t.Errorf("the tasks are %v, %v", tasks, err)
	}
	s.Issuer.Down.Store(true)
	exchange(t, s, exchangeForm(s.LogicApp())).want(t, 503, "unavailable")
	s.Verify("alice")
}
