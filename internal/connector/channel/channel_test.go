package channel_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const configuration = `
name: test.example/gate
people:
  alice: { groups: [admins], ssh_keys: [{{sk alice}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
connectors:
  soc: { type: channel, %s }
tools:
  signed:   { use: soc.post }
  post:     { use: soc.post, effect: reversible, unique: [title] }
roles:
  soc: { tools: [signed, post], started_by: [nightly] }
`

const (
	report    = `{"title":"Weekly health","text":"All connectors are well."}`
	urlSecret = "kept-from-everyone"
)

type rig struct {
	*gatetest.Gate
	agent    *gatetest.Agent
	receiver *httptest.Server
	urlFile  string
	posts    chan string
}

func start(t *testing.T, reply http.HandlerFunc) *rig {
	r := &rig{posts: make(chan string, 10), urlFile: filepath.Join(t.TempDir(), "url")}
	r.receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.posts <- string(body)
		reply(w, request)
	}))
	t.Cleanup(r.receiver.Close)
	gatetest.Check(t, os.WriteFile(r.urlFile, []byte(r.receiver.URL+"/invoke?sig="+urlSecret), 0o600))
	r.Gate = gatetest.Start(t, fmt.Sprintf(configuration, fmt.Sprintf("service: teams, url: { file: %q }", r.urlFile)))
	r.agent = r.Agent("soc")
	return r
}

// answer echoes the secret, as an error page might.
func answer(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.String())
		http.Error(w, r.URL.String(), status)
	}
}

func (r *rig) wantPosts(t *testing.T, want int) {
	t.Helper()
	if len(r.posts) != want {
		t.Fatalf("the receiver got %d posts; want %d", len(r.posts), want)
	}
}

func (r *rig) wantNoSecretInLog(t *testing.T) {
	t.Helper()
	dir, _ := r.Export("alice")
	gatetest.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), urlSecret) || strings.Contains(string(content), r.receiver.URL) {
			t.Errorf("%s has the secret URL", path)
		}
		return err
	}))
}

func TestAPostIsSignedUnlessTheOperatorSaysOtherwise(t *testing.T) {
	r := start(t, answer(http.StatusAccepted))
	held := r.agent.Expect("held", "signed", report)
	r.wantPosts(t, 0)
	r.Sign("succeeded", "alice", held.ID)
	r.wantPosts(t, 1)
	if body := <-r.posts; !strings.Contains(body, held.ID) || !strings.Contains(body, "An AI agent wrote") || !strings.Contains(body, "All connectors are well.") {
		t.Errorf("the receiver got %s", body)
	}
	if result := r.agent.Expect("succeeded", "post", report).Result; string(result) != `{"accepted_by":"teams"}` {
		t.Errorf("the result is %s", result)
	}
	r.Verify("alice")
	r.wantNoSecretInLog(t)
}

func TestWhatIsRefusedSendsNothing(t *testing.T) {
	r := start(t, answer(http.StatusAccepted))
	r.agent.Expect("denied unexpected_field", "post", `{"title":"a","text":"b","url":"https://evil.example"}`)
	r.agent.Expect("denied invalid_argument title", "post", `{"title":" ","text":"b"}`)
	r.agent.Expect("denied invalid_argument 121 lines", "post", `{"title":"a","text":"`+strings.Repeat(`b\n`, 121)+`"}`)
	r.agent.Expect("denied invalid_argument bytes", "post", `{"title":"a","text":"`+strings.Repeat("界", 4001)+`"}`)
	r.wantPosts(t, 0)
}

func TestAReportIsSentAtMostOnce(t *testing.T) {
	for want, reply := range map[string]http.HandlerFunc{
		"unknown upstream no answer came": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"unknown upstream 502":            answer(http.StatusBadGateway),
		"unknown upstream 307":            answer(http.StatusTemporaryRedirect),
		"failed upstream 429":             answer(http.StatusTooManyRequests),
	} {
		t.Run(want, func(t *testing.T) {
			r := start(t, reply)
			if made := r.agent.Expect(want, "post", report); strings.Contains(made.Reason.Message+string(made.Result), urlSecret) {
				t.Errorf("the agent is told %+v", made)
			}
			r.Restart()
			r.agent.Expect("denied duplicate", "post", report)
			r.wantPosts(t, 1)
			r.wantNoSecretInLog(t)
		})
	}
}

func TestAnUnreachableReceiverHasNoEffect(t *testing.T) {
	r := start(t, answer(http.StatusAccepted))
	r.receiver.Close()
	r.agent.Expect("failed upstream nothing was sent: the connection failed", "post", report)
	gatetest.Check(t, os.Remove(r.urlFile))
	r.agent.Expect("failed upstream secret is missing", "post", report) // not a duplicate, so the key was freed
	r.wantNoSecretInLog(t)
}

func TestMistakesInTheSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`url: { env: URL }`: "which service",
		`service: slack`:    "the webhook's URL",
		`service: slack, url: "https://hooks.example/x"`:                   "never a value",
		`service: teams, url: { env: URL }, to: [a@b.example]`:             "no such key",
		`service: teams, url: { env: URL }, on: [held]`:                    "unknown key",
		`service: email, server: "localhost:25", from: a@b.example`:        "nobody would be told",
		`service: webhook, endpoint: "http://b.example", secret: {env: S}`: "use https",
	} {
		source := new(gatetest.Keys).Fill(fmt.Sprintf(configuration, settings))
		if _, err := config.Parse([]byte(source), t.TempDir(), app.Kinds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", settings, err, want)
		}
	}
}

func TestAPostCannotBeDeclaredARead(t *testing.T) {
	source := new(gatetest.Keys).Fill(fmt.Sprintf(configuration, `service: teams, url: { env: URL }`))
	source = strings.Replace(source, "effect: reversible", "effect: read", 1)
	if _, err := config.Parse([]byte(source), t.TempDir(), app.Kinds); err == nil || !strings.Contains(err.Error(), "not a read") {
		t.Errorf("got %v", err)
	}
}
