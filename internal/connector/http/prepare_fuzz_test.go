package http

import (
	"net/url"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
)

// As net/url reads the request, an agent's text is one segment, or one parameter beside the fixed one.
func FuzzPrepare(f *testing.F) {
	f.Add("a/b?c#d", "x&tenant", "1&tenant=b")
	f.Add("..;", "TENANT", "")
	f.Add("%2e%2e", "q", "é\r\n")
	r := &route{base: "https://api.example", Method: "GET", Path: "/items/{id}/notes", Query: map[string]jsontext.Value{"tenant": []byte(`"acme"`)}}
	f.Fuzz(func(t *testing.T, id, name, value string) {
		args, err := op.Encode(map[string]string{"id": id, name: value})
		if err != nil || name == "id" {
			return
		}
		request, err := r.prepare(args, nil)
		if err != nil {
			return
		}
		var sent details
		err = json.Unmarshal(request.Details, &sent)
		u, badURL := url.Parse(sent.URL)
		if err != nil || badURL != nil || u.Host != "api.example" || u.Path != "/items/"+id+"/notes" || strings.Count(u.EscapedPath(), "/") != 3 ||
			!strings.HasPrefix(path.Clean(u.Path), "/items/") || !reflect.DeepEqual(u.Query(), url.Values{"tenant": {"acme"}, name: {value}}) {
			t.Fatalf("%s is sent to %s", args, sent.URL)
		}
	})
}
