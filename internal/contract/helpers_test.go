package contract_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
)

const payment = `{"type":"object","required":["iban","amount","currency"],"properties":{
	"iban":{"type":"string","pattern":"^[A-Z]{2}[0-9A-Z]+$","maxLength":34},
	"amount":{"type":"string"},
	"currency":{"enum":["EUR","USD"]},
	"invoice":{"type":"string"},
	"execute_on":{"type":"string","format":"date"},
	"count":{"type":"integer","maximum":9007199254740992},
	"rate":{"type":"number","multipleOf":0.01},
	"payee":{"type":"object","properties":{"name":{"type":"string"}}},
	"lines":{"type":"array","maxItems":2,"items":{"type":"object","required":["sku"],"properties":{"sku":{"type":"string"}}}}}}`

// openSchema takes any arguments.
const openSchema = `{"additionalProperties":true}`

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func compile(t fataler, schema string) *contract.Contract {
	t.Helper()
	c, err := contract.Compile([]byte(schema))
	if err != nil {
		t.Fatalf("Compile(%s): %v", schema, err)
	}
	return c
}

// field returns the schema of arguments with one field, v.
func field(schema string) string { return `{"properties":{"v":` + schema + `}}` }

// repeated returns arguments whose field v is an array of as many items as fit.
func repeated(item string) string {
	return `{"v":[` + strings.Repeat(item+",", (contract.MaxBytes-8)/(len(item)+1)-1) + item + `]}`
}

// wantReason checks a refusal's code and a part of its message. No code means no refusal.
func wantReason(t *testing.T, got *action.Reason, code action.Code, message string) {
	t.Helper()
	switch {
	case got == nil && code == "":
	case got == nil:
		t.Errorf("accepted, want %s", code)
	case got.Code != code || !strings.Contains(got.Message, message):
		t.Errorf("got %s: %s\nwant %s: %s", got.Code, got.Message, code, message)
	case len(got.Message) > 600:
		t.Errorf("the message has %d bytes", len(got.Message))
	}
}
