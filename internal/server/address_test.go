package server_test

import (
	"net/http"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestHostAndOrigin(t *testing.T) {
	g := gatetest.StartPayables(t, "{{url}}", "https://gate.example")
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"gate.example", "", 200},
		{"GATE.example:443", "", 200},
		{"localhost:8470", "", 200},
		{"127.0.0.1:8470", "", 200},
		{"[::1]:8470", "", 200},
		{"other.example", "", 403},
		{"gate.example.other.example", "", 403},
		{"sub.gate.example", "", 403},
		{"localhost.other.example", "", 403},
		{"127.0.0.1.other.example", "", 403},
		{"0.0.0.0:8470", "", 403},

		{"gate.example", "https://gate.example", 200},
		{"localhost:8470", "http://localhost:8470", 200},
		{"gate.example", "http://gate.example", 403},
		{"gate.example:8443", "https://gate.example:8443", 403},
		{"gate.example", "https://gate.example.other.example", 403},
		{"gate.example", "http://localhost:8470", 403},
		{"gate.example", "null", 403},
		{"localhost:8470", "http://localhost:3000", 403},
		{"other.example", "http://other.example", 403},
	} {
		// A path that does not exist shows that the check comes before any route.
		for path, found := range map[string]int{"/healthz": 200, "/nowhere": 404} {
			r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.URL+path, nil)
			gatetest.Check(t, err)
			if r.Host = c.host; c.origin != "" {
				r.Header.Set("Origin", c.origin)
			}
			response, err := http.DefaultTransport.RoundTrip(r)
			gatetest.Check(t, err)
			response.Body.Close()
			want := c.want
			if want == http.StatusOK {
				want = found
			}
			if response.StatusCode != want {
				t.Errorf("%s with Host %q and Origin %q: got %d; want %d", path, c.host, c.origin, response.StatusCode, want)
			}
			if h := response.Header; h.Get("Cache-Control") != "no-store" || h.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with Host %q and Origin %q: the headers are %v", path, c.host, c.origin, h)
			}
		}
	}
}
