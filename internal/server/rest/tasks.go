package rest

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

func (a api) challenge(x *exchange) error {
	return x.reply(http.StatusOK, client.Challenge{Challenge: a.gate.Challenge()})
}

func (a api) signIn(x *exchange) error {
	var in client.SignIn
	if err := x.decode(&in); err != nil {
		return err
	}
	if !a.ownAddress(x) {
		return door.Stranger(x.Request, action.Because(action.Unauthenticated, "sign in at the url in the gate's configuration, or at the port that it listens on"))
	}
	caller, token, err := a.gate.SignIn(x.Host, in.Challenge, in.Signature, door.Admission(a.gate, x.Request))
	if err != nil {
		return door.Stranger(x.Request, err)
	}
	return x.reply(http.StatusCreated, client.Session{Name: caller.Name, Token: token.Value, Expires: token.Expires})
}

// ownAddress reports whether the host that a key signed for is this gate. Any port on
// loopback passes for Host, and a program listening on one could pass a sign-in on.
func (a api) ownAddress(x *exchange) bool {
	dialled := &url.URL{Host: strings.ToLower(x.Host)}
	local, _ := x.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return !origin.IsLoopback(dialled.Hostname()) || strings.HasSuffix(a.gate.View().Config.Document.URL, "//"+dialled.Host) ||
		local != nil && strconv.Itoa(local.Port) == dialled.Port()
}

func (a api) startTask(x *exchange) error {
	var in client.TaskRequest
	if err := x.decode(&in); err != nil {
		return err
	}
	var ttl op.Duration
	if in.TTL != "" {
		if err := ttl.UnmarshalText([]byte(in.TTL)); err != nil || ttl == 0 {
			return action.Because(action.InvalidArgument, "ttl: write a length of time above zero, like 10m")
		}
	}
	task, token, err := a.gate.StartTask(state.Start{Caller: x.caller, Role: in.Role, TTL: time.Duration(ttl), Bindings: in.Bindings, Instruction: in.Instruction})
	if err != nil {
		return err
	}
	grant := a.grant(task, token)
	grant.Warnings = a.bindingWarnings(task)
	return x.reply(http.StatusCreated, grant)
}

func (a api) bindingWarnings(task *state.Task) (warnings []string) {
	for _, name := range a.gate.View().IdleBindings(task) {
		warnings = append(warnings, fmt.Sprintf("no tool of this role has an argument %q, so that binding stops no call; it only keeps this task's actions apart from others'", name))
	}
	return warnings
}

func (a api) renewTask(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	task, token, err := a.gate.RenewTask(x.caller, id)
	if err != nil {
		return err
	}
	return x.reply(http.StatusCreated, a.grant(task, token))
}

func (a api) grant(task *state.Task, token gate.Token) client.Grant {
	return client.Grant{Task: door.Task(a.gate, task), Token: token.Value, Expires: token.Expires}
}

func (a api) revokeTask(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	task, err := a.gate.RevokeTask(x.caller, id)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, door.Task(a.gate, task))
}

func (a api) tasks(x *exchange) error {
	found, err := a.gate.Tasks(x.Context(), x.who, x.URL.Query().Get("all") == "true", maxPage)
	if err != nil {
		return err
	}
	return streamList(x, "tasks", func(yield func(client.Task, error) bool) {
		for _, task := range found {
			if !yield(door.Task(a.gate, task), nil) {
				return
			}
		}
	})
}
