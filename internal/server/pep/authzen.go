package pep

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

// authZEN is the OpenID AuthZEN access evaluation. The decision is always about
// the token's task: the subject that a request names is recorded, and gives nothing.
type authZEN struct{ gate *gate.Gate }

type entity struct {
	Type       string         `json:"type"`
	ID         string         `json:"id"`
	Properties jsontext.Value `json:"properties"`
}

type evaluation struct {
	Subject entity `json:"subject"`
	Action  struct {
		Name string `json:"name"`
	} `json:"action"`
	Resource entity `json:"resource"`
}

func (z authZEN) describe(w http.ResponseWriter, _ *http.Request) {
	url := z.gate.View().Config.Document.URL
	door.Reply(w, http.StatusOK, struct {
		DecisionPoint string `json:"policy_decision_point"`
		Evaluation    string `json:"access_evaluation_endpoint"`
	}{url, url + "/access/v1/evaluation"})
}

func (z authZEN) evaluate(w http.ResponseWriter, r *http.Request) {
	requestID := r.Header.Get("X-Request-ID")
	if requestID != "" {
		w.Header().Set("X-Request-ID", requestID)
	}
	caller, err := door.Agent(z.gate, r)
	if err != nil {
		door.Refuse(w, err)
		return
	}
	call := state.Call{Caller: caller, DecideOnly: true}
	var asked evaluation
	if call.Body, call.Fault = door.ReadBody(w, r); call.Fault == nil {
		call.Fault = asked.parse(call.Body)
	}
	if call.Tool = asked.Action.Name; call.Fault == nil {
		call.Body = asked.Resource.Properties
		call.Context = map[string]string{"subject": asked.Subject.String(), "resource": asked.Resource.String()}
		if requestID != "" {
			call.Context["request_id"] = op.Abbreviate(requestID, 256)
		}
	}
	made, err := door.Call(r.Context(), z.gate, call)
	if err == nil && made.State == action.Denied && (call.Fault != nil || made.Proposed.Code == action.Unauthenticated) {
		err = made.Reason()
	}
	if err != nil {
		door.Refuse(w, err)
		return
	}
	type about struct {
		ID     string         `json:"id"`
		Reason *client.Reason `json:"reason,omitzero"`
	}
	door.Reply(w, http.StatusOK, struct {
		Decision bool  `json:"decision"`
		Context  about `json:"context"`
	}{made.State == action.Allowed, about{made.ID.String(), door.Action(z.gate, made).Reason}})
}

func (e entity) String() string { return op.Abbreviate(e.Type+":"+e.ID, 256) }

// parse ignores members that it does not know, as the specification demands. It
// still refuses one in the wrong case, or "Properties" would get a yes for no arguments.
func (e *evaluation) parse(body []byte) *action.Reason {
	if reason := contract.CheckJSON(body); reason != nil {
		return reason
	}
	readable := json.Unmarshal(body, e, json.RejectUnknownMembers(true)) == nil
	if !readable {
		var loose evaluation
		readable = json.Unmarshal(body, e) == nil && json.Unmarshal(body, &loose, json.MatchCaseInsensitiveNames(true)) == nil &&
			string(loose.Resource.Properties) == string(e.Resource.Properties)
	}
	if !readable || e.Subject.Type == "" || e.Subject.ID == "" || e.Action.Name == "" || e.Resource.Type == "" || e.Resource.ID == "" {
		return action.Because(action.MalformedRequest, "an evaluation needs subject {type, id}, action {name} and resource {type, id, properties}, in lower case")
	}
	return nil
}
