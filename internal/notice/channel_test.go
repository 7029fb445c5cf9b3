package notice_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/strict"
)

const email = "type: email, server: 'smtp.example:587', from: gate@acme.example, "

func load(source, dir string) (notice.Channel, error) {
	var report strict.Report
	var channel notice.Channel
	report.Root().Decode(report.FromYAML([]byte(source)), &channel)
	channel.Resolve(report.Root(), dir)
	return channel, report.Err()
}

func TestAChannelComesBackFromTheLogUnchanged(t *testing.T) {
	for _, source := range []string{
		"{type: slack, url: {env: SLACK}}",
		"{type: teams, url: {file: teams.url}, on: held}",
		"{type: webhook, endpoint: 'http://localhost:9/hook', secret: {env: KEY}, on: []}",
		"{" + email + "to: ap@acme.example}",
		"{" + email + "to: [Zoé <zoe@acme.example>, b@acme.example], username: gate, password: {file: pw}}",
	} {
		written, err := load(source, t.TempDir())
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		stored, err := json.Marshal(written)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := load(string(stored), ""); err != nil || !reflect.DeepEqual(read, written) {
			t.Errorf("%s came back as %+v, %v", stored, read, err)
		}
	}
}

func TestASecretsFileIsRelativeToTheConfiguration(t *testing.T) {
	dir := t.TempDir()
	channel, err := load("{type: teams, url: {file: teams.url}}", dir)
	if err != nil || channel.URL.File != filepath.Join(dir, "teams.url") {
		t.Errorf("got %+v, %v", channel.URL, err)
	}
}

func TestMistakesAreNamedWithoutQuotingASecret(t *testing.T) {
	for source, want := range map[string]string{
		"{}":            "email, slack, teams, webhook",
		"{type: pager}": `type: "pager" is not a type`,
		"{type: slack}": "url: say where to find",
		"{type: slack, url: 'https://hooks.example/SECRET'}":                       "url: a secret is a reference, never a value; write {env: NAME} or {file: PATH}",
		"{type: slack, url: {env: A}, on: [held, paid]}":                           `on.1: "paid" is not an event; use one of: denied, expired,`,
		"{type: teams, url: {env: A}, to: a@b.example}":                            "to: a channel of type teams has no such key",
		"{type: webhook, url: {env: A}}":                                           "url: a channel of type webhook has no such key",
		"{type: webhook, endpoint: 'https://a.example'}":                           "secret: say where to find",
		"{type: webhook, endpoint: 'http://a.example', secret: {env: A}}":          "endpoint: plain HTTP is only for localhost",
		"{type: webhook, endpoint: 'https://a.example?SECRET', secret: {env: A}}":  "endpoint: a base URL has no",
		"{type: email, server: smtp.example, from: a@b.example, to: a@b.example}":  "server: expected a host and a port",
		"{type: email, server: 'smtp.example:0', from: a@b.example, to: a@b.test}": "server: expected a host and a port",
		"{type: email, server: 'smtp.example:25', to: a@b.example}":                "from: ",
		"{" + email + "to: []}":                                                    "to: nobody would be told",
		"{" + email + "to: 'a@b.example, c@d.example'}":                            "is not one plain e-mail address",
		"{" + email + `to: "a@b.example\r\nBcc: c@d.example"}`:                     "is not one plain e-mail address",
		"{" + email + `to: '"a> b"@c.example'}`:                                    "is not one plain e-mail address",
		"{" + email + "to: a@b.example, username: gate}":                           "password: say where to find",
		"{" + email + "to: a@b.example, password: {env: PASSWORD}}":                "username: a password needs a username",
	} {
		if _, err := load(source, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestRecoveryAndFreezeCannotBeSilenced(t *testing.T) {
	for on, want := range map[string][]notice.Event{
		"":             notice.Events(),
		", on: [held]": {notice.Recovery, notice.Rail, notice.Frozen, notice.Held},
		", on: []":     {notice.Recovery, notice.Rail, notice.Frozen},
	} {
		channel, err := load("{type: slack, url: {env: A}"+on+"}", "")
		got := slices.DeleteFunc(notice.Events(), func(e notice.Event) bool { return !channel.Wants(e) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q wants %v, %v; want %v", on, got, err, want)
		}
	}
}
