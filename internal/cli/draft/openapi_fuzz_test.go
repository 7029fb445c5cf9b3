package draft_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/cli/draft"
	"github.com/countersign-gate/countersign/internal/visible"
)

// Whatever a spec says, its draft loads, shows nothing hidden, and lets nothing run unsigned.
func FuzzAddOpenAPI(f *testing.F) {
	f.Add(shop)
	f.Add(`{"openapi":"3.1.0","security":[{"k":[]}],"components":{"securitySchemes":{"k":{"type":"apiKey","in":"header","name":"X-Key"}},"schemas":{"a":{"$ref":"#/components/schemas/a"}}},` +
		`"paths":{"/a/{id}":{"get":{"parameters":[{"name":"id","in":"path"},{"name":"url","in":"query","schema":{"$ref":"#/components/schemas/a"}}]}},"/b":{"$ref":"#/paths/~1b"},"/c":{"post":{}}}}`)
	f.Fuzz(func(t *testing.T, spec string) {
		d := draft.New()
		if d.AddOpenAPI([]byte(spec), "https://api.example") != nil {
			return
		}
		if d.Finish(); len(d.Tools()) == 0 {
			return
		}
		compiled, err := d.Compile()
		if err := cmp.Or(err, visible.Check(strings.ReplaceAll(d.YAML(), "\n", ""))); err != nil || len(compiled.Document.Tools) != len(d.Tools()) {
			t.Fatalf("%v\n%s", err, d.YAML())
		}
		for name, tool := range compiled.Document.Tools {
			if tool.Effect != action.Irreversible {
				t.Fatalf("%s is %s", name, tool.Effect)
			}
		}
	})
}
