package rail_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func (f *firm) wantStatus(want int, method, path, body string, edit func(*http.Request)) {
	f.t.Helper()
	request, err := http.NewRequestWithContext(f.t.Context(), method, f.rail.URL+path, strings.NewReader(body))
	check(f.t, err)
	edit(request)
	response, err := http.DefaultClient.Do(request)
	check(f.t, err)
	defer response.Body.Close()
	if said, _ := io.ReadAll(response.Body); response.StatusCode != want {
		f.t.Errorf("%s %s: got %d %s; want %d", method, path, response.StatusCode, said, want)
	}
}

func TestARailServesPeopleLittleAndOthersNothing(t *testing.T) {
	f := start(t)
	id := f.pay("submitted", northwind, "1.00", "D-1")
	ctx, dave := t.Context(), f.rail.As("dave")
	if listed, err := dave.List(ctx, "payees"); err != nil || len(listed) != 2 {
		t.Errorf("the rail lists %v: %v", listed, err)
	}
	if shown, err := dave.Detail(ctx, id); err != nil || shown.Hold.SignedBy[0] != "alice" {
		t.Errorf("the rail shows %+v: %v", shown, err)
	}
	_, err := dave.Config(ctx)
	check(t, err)
	_, err = dave.People(ctx)
	check(t, err)
	_, err = dave.Actions(ctx, client.Filter{})
	check(t, err)

	f.atRail("denied not_permitted", "alice", "pay", gatetest.Payment(northwind, "1.00", "D-2"))
	f.atRail("denied not_permitted", "erin", "gate.list_add.payees", fabrikam)
	_, err = f.rail.As("nightly").Call(ctx, "gate.freeze", []byte(`{}`))
	gatetest.WantError(t, err, "not_permitted")

	bearing := func(c *client.Client) func(*http.Request) {
		session, err := c.Session(ctx)
		check(t, err)
		return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+session.Token) }
	}
	f.wantStatus(http.StatusUnauthorized, http.MethodGet, "/v1/config", "", bearing(f.As("alice")))
	for _, path := range []string{"/v1/tasks", "/v1/signatures", "/oauth/token", "/mcp", "/v1/people/bob/invitations", "/api/pep_evaluate", "/"} {
		f.wantStatus(http.StatusNotFound, http.MethodPost, path, "{}", bearing(f.rail.As("alice")))
	}
	// The gate's own address would let it pass on a sign-in.
	for _, host := range []string{"rail.example", strings.TrimPrefix(f.Origin, "http://"), strings.TrimPrefix(f.URL, "http://")} {
		f.wantStatus(http.StatusForbidden, http.MethodGet, "/v1/challenge", "", func(r *http.Request) { r.Host = host })
	}
	f.wantStatus(http.StatusForbidden, http.MethodGet, "/v1/challenge", "", func(r *http.Request) { r.Header.Set("Origin", f.Origin) })
}

func TestStrangersNeitherReadNorDisturbARail(t *testing.T) {
	f := start(t)
	headers := make(chan http.Header, 1)
	f.rail.Intercept(func(r *http.Request, _ func()) bool {
		if r.URL.Path == link.Inquiries {
			headers <- r.Header.Clone()
		}
		return false
	})
	f.rail.Post(link.Inquiries, link.Inquiry{})
	f.rail.Intercept(nil)
	overheard, before := <-headers, f.rail.Verify("erin").Entries
	for _, route := range []string{link.Standing, link.Rehearsals, link.Deliveries} {
		f.wantStatus(http.StatusUnauthorized, http.MethodPost, route, `{"actions":[]}`, func(*http.Request) {})
		f.wantStatus(http.StatusUnauthorized, http.MethodPost, route, `{"actions":[]}`, func(r *http.Request) { r.Header = overheard })
	}
	f.wantStatus(http.StatusBadRequest, http.MethodPost, link.Inquiries, `{"actions":[],"void":["`+f.newID().String()+`"]}`, func(r *http.Request) { r.Header = overheard })
	if after := f.rail.Verify("erin").Entries; after != before {
		t.Errorf("the rail's log grew from %d to %d entries", before, after)
	}
	if reply := f.rail.Post(link.Inquiries, link.Inquiry{Void: make([]action.ID, 1001)}); reply.Reason == nil || reply.Reason.Code != action.TooLarge {
		t.Errorf("too many actions got %+v", reply)
	}
}
