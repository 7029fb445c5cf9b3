package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A question is what both the gate and OPA are asked.
type question struct{ token, tool, arguments string }

func (r *rig) question(n int) question {
	return question{nth(r.tokens, n), nth(r.tools, n), note(n, nth(r.payees, n))}
}

// members are those of an AuthZEN evaluation.
func (q question) members() string {
	return `"subject":{"type":"agent","id":"bench"},"action":{"name":"` + q.tool + `"},"resource":{"type":"note","id":"new","properties":` + q.arguments + `}`
}

// A decider turns a question into a request. Its answer must be yes, or else no with this reason.
type decider func(q question, refusal string) (x exchange, status int)

func askGate(q question, refusal string) (exchange, int) {
	x := exchange{path: "/access/v1/evaluation", token: q.token, body: "{" + q.members() + "}"}
	switch refusal {
	case "":
		x.want[0] = `"decision":true`
	case "unauthenticated":
		return x, http.StatusUnauthorized
	default:
		x.want = [2]string{`"decision":false`, `"code":` + strconv.Quote(refusal)}
	}
	return x, http.StatusOK
}

func decision(r *rig, n int) exchange {
	x, _ := askGate(r.question(n), "")
	return x
}

func provenGate(_ context.Context, r *rig) (*subject, error) {
	return r.subject(), r.prove(r.gate, askGate)
}

// prove fails unless a server allows a good call, and refuses it with each thing wrong in turn.
func (r *rig) prove(server *process, ask decider) error {
	c, err := dial(server.address, time.Now().Add(patience))
	if err != nil {
		return err
	}
	defer c.Close()
	good := r.question(0)
	good.arguments = note(1, r.payees[0])
	with := func(old, changed string) question {
		return question{good.token, good.tool, strings.Replace(good.arguments, old, changed, 1)}
	}
	signed, other := good.token[:strings.LastIndex(good.token, ".")], r.tokens[1][strings.LastIndex(r.tokens[1], "."):]
	for _, trial := range []struct {
		what string
		question
		refusal string
	}{
		{"a good call", good, ""},
		{"another token's signature", question{signed + other, good.tool, good.arguments}, "unauthenticated"},
		{"a tool outside the role", question{good.token, "in_no_role", good.arguments}, "not_permitted"},
		{"an account that is not listed", with(r.payees[0], unlisted), "not_on_list"},
		{"a priority against the rule", with(`"priority":3`, `"priority":6`), "rule"},
		{"a word against the rule", with("remittance", "password"), "rule"},
		{"an unknown field", with(`{`, `{"urgent":true,`), "unexpected_field"},
		{"a missing field", with(`"priority":3,`, ""), "invalid_argument"},
		{"a field of the wrong type", with(`"id":1`, `"id":"1"`), "invalid_argument"},
		{"a text that is too long", with("remittance", strings.Repeat("x", 500)), "invalid_argument"},
	} {
		if err := c.do(ask(trial.question, trial.refusal)); err != nil {
			return fmt.Errorf("%s: %w", trial.what, err)
		}
	}
	return nil
}
