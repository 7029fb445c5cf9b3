//go:build e2e

package treasury_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/countersign-gate/countersign/internal/connector/treasury"
	fake "github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

// closeObjects makes a member that a schema does not name an error, as the vendor's request schemas do not.
func closeObjects(s *openapi3.Schema) {
	if s.Items != nil {
		closeObjects(s.Items.Value)
	}
	if len(s.Properties) > 0 && s.AdditionalProperties.Has == nil {
		s.AdditionalProperties.Has = new(false)
		for _, property := range s.Properties {
			closeObjects(property.Value)
		}
	}
}

func TestExchangesFitTheVendorsSpec(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromFile(corpus.Path(t, "moderntreasury/mt_openapi_spec_v1.yaml"))
	gatetest.Check(t, err)
	schemas := spec.Components.Schemas
	closeObjects(schemas["payment_order_create_request"].Value)
	// The file marks these as nullable beside a $ref, where OpenAPI 3.0 does not look.
	for _, name := range []string{"return", "hold", "foreign_exchange_rate"} {
		schemas[name].Value.Nullable = true
	}
	statuses := schemas["payment_order"].Value.Properties["status"].Value.Enum
	if known := slices.Sorted(maps.Keys(treasury.States)); fmt.Sprint(known) != fmt.Sprint(statuses) {
		t.Errorf("we know the statuses %v, and the vendor has %v", known, statuses)
	}

	seen := map[string]bool{}
	observe := func(r *http.Request, body []byte, reply *httptest.ResponseRecorder) {
		method, path, _ := strings.Cut(r.Pattern, " ")
		seen[fmt.Sprint(r.Pattern, " ", reply.Code)] = true
		item := spec.Paths.Value(path)
		operation := item.GetOperation(method)
		r.Body = io.NopCloser(bytes.NewReader(body))
		request := &openapi3filter.RequestValidationInput{
			Request: r, PathParams: map[string]string{"id": r.PathValue("id")},
			Route:   &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation},
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}
		if err := openapi3filter.ValidateRequest(t.Context(), request); err != nil {
			t.Errorf("%s: %.600v", r.URL, err)
		}
		for name := range r.URL.Query() {
			if name, _, _ = strings.Cut(name, "["); operation.Parameters.GetByInAndName("query", name) == nil {
				t.Errorf("%s has no parameter %s", r.Pattern, name)
			}
		}
		if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}); err != nil {
			t.Errorf("the reply to %s: %.600v", r.URL, err)
		}
	}
	f := start(t)
	f.bank.Set(func(b *fake.Behaviour) { b.Observe = observe })
	f.Govern("erin", "gate.list_add.payees", `{"iban":"`+gatetest.Northwind+`","name":"Northwind Supplies","bic":"COBADEFFXXX"}`)
	day := f.Now().AddDate(0, 0, 9).Format(time.DateOnly)
	f.bank.Fail(fake.Linger)
	f.sign("submitted", f.Agent("payables").Expect("held", "send", `{"iban":"`+gatetest.Northwind+`","amount":"1","currency":"EUR","invoice":"1","execute_on":"`+day+`"}`).ID)
	f.bank.Fail(fake.Reject)
	f.pay("failed", "2")
	for _, status := range []string{"returned", "failed"} {
		f.bank.Set(func(b *fake.Behaviour) { b.Private, b.Edit = true, func(o *fake.Order) { o.Status = status } })
		f.pay("failed upstream "+status, status)
	}
	f.Stop()
	f.bank.Set(func(b *fake.Behaviour) { b.Observe = nil })
	if got, want := slices.Sorted(maps.Keys(seen)), []string{
		"GET /api/external_accounts/{id} 200", "GET /api/internal_accounts/{id} 200", "GET /api/payment_orders 200",
		"POST /api/payment_orders 201", "POST /api/payment_orders 409", "POST /api/payment_orders 422",
	}; !slices.Equal(got, want) {
		t.Errorf("checked %q; want %q", got, want)
	}
}
