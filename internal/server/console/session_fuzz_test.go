package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// The page after a sign-in is on this site, even to a browser, which drops tabs and line ends and takes a backslash for a slash.
func FuzzLocalPath(f *testing.F) {
	for _, seed := range []string{"/actions/a?b=//c", "//evil.example", `/\evil.example`, "/\t/evil.example", "https://evil.example", "/a/..//evil.example", "/?\r\nX: y", "/%2f/a", "/./#/..//a"} {
		f.Add(seed)
	}
	browser := strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/")
	f.Fuzz(func(t *testing.T, next string) {
		w := httptest.NewRecorder()
		http.Redirect(w, &http.Request{URL: &url.URL{Path: "/sign-in"}}, localPath(next), http.StatusSeeOther)
		for _, to := range []string{localPath(next), w.Header().Get("Location")} {
			if read := browser.Replace(to); !strings.HasPrefix(read, "/") || strings.HasPrefix(read, "//") {
				t.Fatalf("%q leads to %q", next, to)
			}
		}
	})
}
