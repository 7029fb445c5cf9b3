// Package door is what all of the gate's doors share: reading a request within
// limits, and putting actions and refusals into the words of the public API.
package door

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/server/admission"
)

// The headers that App Service's EasyAuth sets.
const (
	principalHeader = "X-Ms-Client-Principal"
	ProviderHeader  = "X-Ms-Client-Principal-Idp"
)

// ErrNoToken is the answer to a request that brings no identity.
var ErrNoToken = action.Because(action.Unauthenticated, "a token is needed; send one as `Authorization: Bearer TOKEN`")

// IsEntra reports whether EasyAuth names Entra ID as the identity provider, or names none.
func IsEntra(provider string) bool {
	return provider == "" || strings.EqualFold(provider, "aad") || strings.EqualFold(provider, "microsoft")
}

// Bearer returns a request's bearer token, or "".
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Authenticate returns who a request speaks for, and counts it against their share of the gate.
func Authenticate(g *gate.Gate, r *http.Request) (entry.Caller, error) {
	caller, err := identify(g, r)
	if err == nil {
		return caller, Admit(g, r, caller)
	}
	if err = Stranger(r, err); Bearer(r) != "" && action.ReasonFor(err, action.Unavailable).Code == action.Unauthenticated {
		err = g.Confirm(err)
	}
	return caller, err
}

// Admit counts a request against a caller who has proved who they are, or turns it away.
func Admit(g *gate.Gate, r *http.Request, caller entry.Caller) error {
	return admission.Of(r.Context()).Admit(caller, g.View().Roster[caller.Key].Person, g)
}

// Admission is Admit for a sign-in, which costs a write like any other request.
func Admission(g *gate.Gate, r *http.Request) func(entry.Caller) error {
	return func(caller entry.Caller) error { return Admit(g, r, caller) }
}

// identify goes by a token of the gate's own, by EasyAuth's word where the operator trusts it, or by a listed issuer's token.
func identify(g *gate.Gate, r *http.Request) (caller entry.Caller, err error) {
	token := Bearer(r)
	if token != "" {
		if caller, err = g.Authenticate(token); err == nil {
			return caller, nil
		}
	}
	if principal := r.Header.Values(principalHeader); g.EasyAuth() && len(principal) == 1 && IsEntra(r.Header.Get(ProviderHeader)) {
		return g.Principal(principal[0])
	}
	if token == "" {
		return caller, ErrNoToken
	}
	if workload, why := g.Federate(token); !errors.Is(why, federation.ErrForeign) {
		return workload, why
	}
	return caller, err
}

// Agent is Authenticate for a route that calls tools. A workload that comes with
// its platform's token gets a task, of the role in ?role= if it has several.
func Agent(g *gate.Gate, r *http.Request) (entry.Caller, error) {
	caller, err := Authenticate(g, r)
	if err != nil || caller.IsAgent() {
		return caller, err
	}
	admission.Of(r.Context()).AsAgent()
	return g.AsAgent(caller, r.URL.Query().Get("role"))
}

// ReadBody returns the body, or why it was not read.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, *action.Reason) {
	pass := admission.Of(r.Context())
	if noRoom := pass.Receiving(); noRoom != nil {
		return nil, noRoom
	}
	var body []byte
	var err error
	if r.ContentLength <= contract.MaxBytes {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, contract.MaxBytes))
		pass.Received(len(body))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || r.ContentLength > contract.MaxBytes {
		return nil, action.Because(action.TooLarge, "the request is larger than the limit of 1 MiB")
	}
	if err != nil {
		return nil, action.Because(action.MalformedRequest, "the request's body broke off")
	}
	return body, nil
}

// Encode returns the JSON of an answer.
func Encode(v any) []byte {
	body, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the API's types always encode
	return body
}

// Reply writes an answer.
func Reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", `Bearer realm="countersign"`)
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(Encode(v), '\n')) // a caller that has hung up can ask again
}
