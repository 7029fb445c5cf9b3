package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
)

// spell replaces the {names} in a text.
func (e *estate) spell(text string) string {
	n := e.next()
	for _, name := range [...][2]string{
		{"{n}", strconv.Itoa(n)}, {"{KiB}", strconv.Itoa(e.has.resultKiB)}, {"{held}", english.Sprint(e.has.held)},
		{"{half the window}", fmt.Sprint((e.has.window + 1) / 2)},
		{"{waiting}", e.waiting}, {"{paid}", e.paid}, {"{invoice}", e.invoice}, {"{run}", e.run}, {"{reader}", e.readerTask},
		{"{last tool}", e.tools[len(e.tools)-1]}, {"{last name}", fmt.Sprint("supplier", e.has.payees-1)},
		{"{first payee}", e.payees[0]}, {"{last payee}", e.payees[e.has.payees-1]}, {"{new payee}", germanIBAN(e.has.payees + n)},
	} {
		text = strings.ReplaceAll(text, name[0], name[1])
	}
	return text
}

func (e *estate) spellAll(texts []string) (spelt []string) {
	for _, text := range texts {
		spelt = append(spelt, e.spell(text))
	}
	return spelt
}

// A caller returns a bearer token.
type caller func(*estate) string

func anAgent(e *estate) string   { return e.tokens[0] }
func theReader(e *estate) string { return e.reader.token }
func thePerson(e *estate) string { return e.personToken }

func (e *estate) answer(ctx context.Context, x exchange, status int) ([]byte, error) {
	deadline, _ := ctx.Deadline()
	c, err := dial(e.gate.address, deadline)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = c.do(x, status)
	return c.answer.Bytes(), err
}

func get(who caller, path string) use { return post(who, path, "", http.StatusOK) }

func post(who caller, path, body string, status int) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		return e.answer(ctx, exchange{path: e.spell(path), token: who(e), body: e.spell(body)}, status)
	}
}

func overMCP(who caller, tool, arguments string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		return e.answer(ctx, mcpToolCall(mcpCurrent, who(e), e.spell(tool), e.next(), e.spell(arguments)), http.StatusOK)
	}
}

func listTools(ctx context.Context, e *estate) ([]byte, error) {
	return e.answer(ctx, mcpRequest(mcpCurrent, anAgent(e), "tools/list", "", e.next()), http.StatusOK)
}

func page(path string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		return e.browser.send(ctx, http.MethodGet, e.spell(path), http.Header{}, nil, http.StatusOK)
	}
}

func pollUnchanged(ctx context.Context, e *estate) ([]byte, error) {
	return e.browser.send(ctx, http.MethodGet, "/", http.Header{"Countersign-Seen": {strconv.FormatInt(e.filledTo, 10)}}, nil, http.StatusNoContent)
}

func cli(args ...string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) { return e.command(ctx, e.spellAll(args)...) }
}

func cliAs(who caller, args ...string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		return e.commandAs(ctx, "COUNTERSIGN_TOKEN="+who(e), e.spellAll(args)...)
	}
}

// saved is cli for a command that writes a file.
func saved(args ...string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		file := e.spell("saved-{n}")
		if _, err := e.command(ctx, append(e.spellAll(args), "-o", file)...); err != nil {
			return nil, err
		}
		return os.ReadFile(e.path(file))
	}
}

// replayWith asks what would have come of the configuration with some text exchanged.
func replayWith(old, edited string) use {
	return func(ctx context.Context, e *estate) ([]byte, error) {
		if err := e.writeEdited("edited.yaml", old, e.spell(edited)); err != nil {
			return nil, err
		}
		return e.command(ctx, "check", "edited.yaml", "--replay")
	}
}

func (e *estate) writeEdited(file, old, edited string) error {
	config, err := os.ReadFile(e.path(configFile))
	if err != nil {
		return err
	}
	return os.WriteFile(e.path(file), bytes.ReplaceAll(config, []byte(old), []byte(edited)), 0o600)
}

// propose runs a command that holds a change, and returns its id.
func (e *estate) propose(ctx context.Context, args ...string) (string, error) {
	out, err := e.command(ctx, append(e.spellAll(args), "--json")...)
	if err != nil {
		return "", err
	}
	var change client.Action
	err = json.Unmarshal(out, &change)
	return change.ID, err
}

func addPayee(ctx context.Context, e *estate) ([]byte, error) {
	id, err := e.propose(ctx, "list", "add", "payees", "name=Supplier {n}", "iban={new payee}")
	if err != nil {
		return nil, err
	}
	return e.command(ctx, "sign", "--yes", id)
}

// apply signs through the client, since `sign` would first wait for a replay, which is timed by itself.
func (e *estate) apply(ctx context.Context, file string) ([]byte, error) {
	id, err := e.propose(ctx, "apply", file)
	if err != nil {
		return nil, err
	}
	held, err := e.controller.Details(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	signed, err := e.sign(ctx, held, client.Succeeded)
	if err != nil {
		return nil, err
	}
	return []byte(signed[0].State), nil
}

// applyAndSign widens the configuration a little more each time.
func applyAndSign(ctx context.Context, e *estate) ([]byte, error) {
	if err := e.writeEdited("wider.yaml", "20000.00 EUR", fmt.Sprintf("%d.00 EUR", 20000+e.next())); err != nil {
		return nil, err
	}
	return e.apply(ctx, "wider.yaml")
}
