package origin_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/origin"
)

func TestParse(t *testing.T) {
	for text, refusal := range map[string]string{
		"https://gate.example":          "",
		"https://gate.example:8443/api": "",
		"http://localhost:8470":         "",
		"http://LOCALHOST":              "",
		"http://127.0.0.2":              "",
		"http://[::1]:8470":             "",

		"http://gate.example":                   "use https",
		"HTTP://gate.example":                   "use https",
		"http://localhost.gate.example":         "use https",
		"http://127.0.0.1.gate.example":         "use https",
		"http://localhost:hunter2@gate.example": "use https",
		"http://0.0.0.0":                        "use https",
		"http://[::]":                           "use https",
		"http://192.0.2.1":                      "use https",
		"https://me:hunter2@gate.example":       "password",
		"https://gate.example?key=hunter2":      "query",
		"https://gate.example?":                 "query",
		"https://gate.example#":                 "fragment",
		"https://me:hunter2@gate example":       "not a URL",
		"gate.example":                          "not a URL",
		"ftp://gate.example":                    "not a URL",
		"https://:8470":                         "not a URL",
		"":                                      "not a URL",
	} {
		switch _, err := origin.Parse(text); {
		case err == nil && refusal == "":
		case err == nil || refusal == "" || !strings.Contains(err.Error(), refusal):
			t.Errorf("%q: got %v; want %q", text, err, refusal)
		case strings.Contains(err.Error(), "hunter2"):
			t.Errorf("%q: the error repeats the secret: %v", text, err)
		}
	}
}
