package origin_test

import (
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/origin"
)

// Whatever path follows a base URL, the request goes to its host, over TLS or to this machine.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"https://gate.example/a", "HTTP://LocalHost:8470", "http://[::1]", "http://127.0.0.1.evil.example", "http://localhost@evil.example", "http://localhoſt", "https://a?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		base, err := origin.Parse(text)
		if err != nil {
			return
		}
		u, err := url.Parse(text + "/v1/tools")
		if err != nil || u.Host != base.Host || u.User != nil || !strings.HasSuffix(u.Path, "/v1/tools") {
			t.Fatalf("%q leads to %v, %v", text, u, err)
		}
		host, _, _ := strings.Cut(u.Hostname(), "%")
		if local := strings.ToLower(host) == "localhost" || net.ParseIP(host).IsLoopback(); u.Scheme != "https" && !local {
			t.Fatalf("%q is plain HTTP to another machine", text)
		}
	})
}
