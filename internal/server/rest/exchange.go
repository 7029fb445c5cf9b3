package rest

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	exchangeGrant = "urn:ietf:params:oauth:grant-type:token-exchange"
	tokenType     = "urn:ietf:params:oauth:token-type:"
)

// An oauthError is an error in the form of RFC 6749.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// exchangeToken is RFC 8693: a workload's token from its own platform buys a task, whose role is the scope.
func (a api) exchangeToken(x *exchange) error {
	body, reason := door.ReadBody(x.ResponseWriter, x.Request)
	if reason != nil {
		return reason
	}
	form, err := url.ParseQuery(string(body))
	start, problem := a.readExchange(form)
	if err != nil {
		problem = &oauthError{"invalid_request", "the body is not a form"}
	}
	if problem != nil {
		return x.reply(http.StatusBadRequest, problem)
	}
	if start.Caller, err = a.gate.Federate(form.Get("subject_token")); errors.Is(err, federation.ErrForeign) {
		err = action.Because(action.Unauthenticated, "no workload has this token's issuer")
	}
	if err != nil {
		return x.refuseExchange(door.Stranger(x.Request, err))
	}
	if err := door.Admit(a.gate, x.Request, start.Caller); err != nil {
		return err
	}
	start.Role = a.gate.RoleOf(start.Caller, form.Get("scope"))
	task, token, err := a.gate.StartTask(start)
	if err != nil {
		return x.refuseExchange(err)
	}
	return x.reply(http.StatusOK, struct {
		Token     string   `json:"access_token"`
		Issued    string   `json:"issued_token_type"`
		Type      string   `json:"token_type"`
		ExpiresIn int      `json:"expires_in"`
		Scope     string   `json:"scope"`
		Task      string   `json:"task"`
		Warnings  []string `json:"warnings,omitempty"`
	}{token.Value, tokenType + "access_token", "Bearer", int(token.Expires.Sub(a.gate.Now()).Seconds()), task.Role, task.Task.String(), a.bindingWarnings(task)})
}

func (a api) readExchange(form url.Values) (start state.Start, _ *oauthError) {
	for name, values := range form {
		if !utf8.ValidString(strings.Join(values, " ")) { // the log would keep other text than the task was scoped by
			return start, &oauthError{"invalid_request", "the form is not in UTF-8"}
		}
		if len(values) > 1 && name != "binding" && name != "resource" && name != "audience" {
			return start, &oauthError{"invalid_request", op.Abbreviate(name, 64) + " is given twice"}
		}
	}
	doc := a.gate.View().Config.Document
	foreign := func(target string) bool {
		return target != doc.Name && target != doc.URL && !strings.HasPrefix(target, doc.URL+"/")
	}
	switch {
	case form.Get("grant_type") == "":
		return start, &oauthError{"invalid_request", "grant_type is missing; the body is a form"}
	case form.Get("grant_type") != exchangeGrant:
		return start, &oauthError{"unsupported_grant_type", "grant_type must be " + exchangeGrant}
	case !slices.Contains([]string{tokenType + "jwt", tokenType + "id_token", tokenType + "access_token"}, form.Get("subject_token_type")):
		return start, &oauthError{"invalid_request", "subject_token_type must be " + tokenType + "jwt"}
	case form.Has("actor_token") || cmp.Or(form.Get("requested_token_type"), tokenType+"access_token") != tokenType+"access_token":
		return start, &oauthError{"invalid_request", "only an access token is issued, and there is no actor"}
	case slices.ContainsFunc(slices.Concat(form["resource"], form["audience"]), foreign):
		return start, &oauthError{"invalid_target", "this gate issues tokens only for " + doc.URL}
	}
	start = state.Start{Instruction: form.Get("instruction"), Bindings: map[string]string{}}
	for _, binding := range form["binding"] {
		name, value, _ := strings.Cut(binding, "=")
		if _, twice := start.Bindings[name]; twice {
			return start, &oauthError{"invalid_request", "binding: each is written KEY=VALUE, once"}
		}
		start.Bindings[name] = value
	}
	return start, nil
}

func (x *exchange) refuseExchange(err error) error {
	switch reason := action.ReasonFor(err, action.Unavailable); reason.Code {
	case action.Unavailable, action.Busy, action.TooManyRequests:
		return reason
	case action.NotPermitted:
		return x.reply(http.StatusBadRequest, oauthError{"invalid_scope", reason.Message})
	default:
		return x.reply(http.StatusBadRequest, oauthError{"invalid_request", reason.Message})
	}
}
