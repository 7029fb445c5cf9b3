package client_test

import (
	"bytes"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A liar passes everything on to the gate, and alters the details that come back.
type liar func([]client.Detail) []client.Detail

func (lie liar) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || !strings.HasPrefix(r.URL.Path, "/v1/actions") {
		return response, err
	}
	defer response.Body.Close()
	var altered any
	if strings.HasSuffix(r.URL.Path, "/detail") {
		var one client.Detail
		err = json.UnmarshalRead(response.Body, &one)
		altered = lie([]client.Detail{one})[0]
	} else {
		var page map[string][]client.Detail
		err = json.UnmarshalRead(response.Body, &page)
		altered = map[string][]client.Detail{"actions": lie(page["actions"])}
	}
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(altered)
	return &http.Response{StatusCode: response.StatusCode, Body: io.NopCloser(bytes.NewReader(body))}, err
}

func misled(g *gatetest.Gate, lie func(*client.Detail)) *client.Client {
	alice := g.As("alice")
	alice.Transport = liar(func(details []client.Detail) []client.Detail {
		for i := range details {
			lie(&details[i])
		}
		return details
	})
	return alice
}

func hold(g *gatetest.Gate, invoice string) string {
	return g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "9000.00", invoice)).ID
}

func TestWhatIsShownIsRecomputed(t *testing.T) {
	g := gatetest.StartPayables(t)
	id := hold(g, "A-1")
	truth, err := g.As("alice").Detail(t.Context(), id)
	gatetest.Check(t, err)
	if truth.Title != "Pay 9,000.00 EUR to Northwind Supplies, invoice A-1" || truth.Tool != "pay" || truth.Effect != "irreversible" {
		t.Fatalf("got %+v", truth)
	}
	alice := misled(g, func(d *client.Detail) {
		d.Title, d.Tool, d.Effect = "Pay 9.00 EUR to Contoso", "find_payee", "read"
		d.Lines, d.Arguments = []client.Line{{Label: "amount", Value: "9.00 EUR"}}, `{"amount":"9.00"}`
	})
	one, err := alice.Detail(t.Context(), id)
	gatetest.Check(t, err)
	named, err := alice.Details(t.Context(), []string{id})
	gatetest.Check(t, err)
	listed, err := alice.Actions(t.Context(), client.Filter{States: []string{client.Held}})
	gatetest.Check(t, err)
	one.Origins, truth.Origins = nil, nil // a listing has none
	for _, got := range []*client.Detail{one, &named[0], &listed[0]} {
		if !reflect.DeepEqual(got, truth) {
			t.Errorf("got %+v\nwant %+v", got, truth)
		}
	}
}

func TestSignatureCoversOnlyWhatWasShown(t *testing.T) {
	g := gatetest.StartPayables(t)
	id := hold(g, "A-1")
	for want, lie := range map[string]func(*client.Detail){
		"does not cover": func(d *client.Detail) { d.Request = strings.ReplaceAll(d.Request, "9000.00", "9.00") },
		"does not cover these": func(d *client.Detail) {
			d.Hold.Definition = strings.Replace(d.Hold.Definition, `"pay"`, `"find_payee"`, 1)
		},
		"cannot be read":   func(d *client.Detail) { d.Request = `{"unseen":1,` + d.Request[1:] },
		"cannot be signed": func(d *client.Detail) { d.Request = "" },
		"never held":       func(d *client.Detail) { d.Hold = nil },
	} {
		alice := misled(g, lie)
		details, err := alice.Details(t.Context(), []string{id})
		if err == nil {
			_, err = alice.Sign(t.Context(), details)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	g.Await("held", "alice", id)
}

func TestOnlyTheActionsAskedForAreReturned(t *testing.T) {
	g := gatetest.StartPayables(t)
	asked := hold(g, "A-1")
	other, err := g.As("alice").Detail(t.Context(), hold(g, "A-2"))
	gatetest.Check(t, err)
	for name, lie := range map[string]liar{
		"swapped": func([]client.Detail) []client.Detail { return []client.Detail{*other} },
		"added":   func(details []client.Detail) []client.Detail { return append(details, *other) },
		"dropped": func([]client.Detail) []client.Detail { return nil },
	} {
		alice := g.As("alice")
		alice.Transport = lie
		if got, err := alice.Details(t.Context(), []string{asked}); err == nil {
			t.Errorf("%s: got %d actions to sign, and no error", name, len(got))
		}
	}
	if got, err := g.As("alice").Details(t.Context(), []string{strings.ToUpper(asked), other.ID}); err != nil || len(got) != 2 {
		t.Errorf("from an honest gate: got %d actions, %v", len(got), err)
	}
}

func TestActionsArePaged(t *testing.T) {
	g := gatetest.StartPayables(t)
	agent := g.Agent("reader")
	var want []string
	for range 502 {
		want = append(want, agent.Expect("denied", "pay", `{}`).ID)
	}
	slices.Reverse(want)
	for limit, n := range map[int]int{0: 502, 1: 1, 500: 500, 501: 501} {
		details, err := g.As("alice").Actions(t.Context(), client.Filter{Task: agent.Grant.ID, Limit: limit})
		gatetest.Check(t, err)
		if !slices.EqualFunc(details, want[:n], func(d client.Detail, id string) bool { return d.ID == id }) {
			t.Errorf("limit %d: got %d actions; want the newest %d in order", limit, len(details), n)
		}
	}
}
