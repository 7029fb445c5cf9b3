package rest_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/client"
)

func TestAListingOfAnyLengthIsWhole(t *testing.T) {
	f := start(t)
	agent, person := f.Agent("payables"), f.token(t, "alice")
	var want []string
	for _, invoice := range []string{"A1", "B2", "C3", "D4"} {
		page := into[map[string][]client.Detail](t, f.send(t, person, "GET /v1/actions?state=held", "").want(t, http.StatusOK, ""))
		if !slices.EqualFunc(page["actions"], want, func(d client.Detail, id string) bool { return d.ID == id }) {
			t.Fatalf("got %+v; want %v", page, want)
		}
		want = slices.Insert(want, 0, hold(agent, invoice))
	}
}
