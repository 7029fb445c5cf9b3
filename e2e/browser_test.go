//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

// A phone is a headless Chromium with a small screen, and its own cookies and authenticator.
type phone struct {
	t             *testing.T
	ctx           context.Context
	authenticator webauthn.AuthenticatorID

	mu     sync.Mutex
	errors []string
}

type keyKind bool

const deviceBound, synced keyKind = false, true

func chromiumOptions(t *testing.T) []chromedp.ExecAllocatorOption {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if i < 0 {
		t.Fatalf("none of %v is on PATH", names)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(names[i]), chromedp.StartTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP localhost 127.0.0.1, MAP * ~NOTFOUND"))
	for _, flag := range []string{
		"disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-domain-reliability", "disable-breakpad", "metrics-recording-only", "no-pings", "no-proxy-server",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	return options
}

// newPhone also fails the test if any page throws, logs an error or breaks its content security policy.
func newPhone(t *testing.T, kind keyKind) *phone {
	t.Helper()
	allocator, release := chromedp.NewExecAllocator(context.Background(), chromiumOptions(t)...)
	ctx, cancel := chromedp.NewContext(allocator)
	p := &phone{t: t, ctx: ctx}
	t.Cleanup(func() {
		cancel()
		release()
		if errors := p.takeErrors(); errors != nil {
			t.Errorf("the browser reported %q", errors)
		}
	})
	gatetest.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 844)))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.note(message)
		}
	}()
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	gatetest.Check(t, err)
	_, err = chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	gatetest.Check(t, err)
	added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Ctap2version: "ctap2_1", Transport: "internal",
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		DefaultBackupEligibility: bool(kind), DefaultBackupState: bool(kind),
	}})
	gatetest.Check(t, err)
	p.authenticator = added.AuthenticatorID
	return p
}

func (p *phone) note(message chromedp.ConsoleMessage) {
	// Tests provoke refusals, and stop gates under open pages.
	provoked := message.Source == "network" && !strings.Contains(message.Text, "status of 404") && !strings.Contains(message.Text, "status of 5")
	if !provoked && (message.Type == "error" || message.IsException()) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.errors = append(p.errors, message.String())
	}
}

func (p *phone) takeErrors() (errors []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	errors, p.errors = p.errors, nil
	return errors
}

func (p *phone) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	gatetest.Check(p.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p *phone, script string) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// await returns the first value of a script that is not null, once the page has loaded. It outlasts navigations.
func await[T any](p *phone, what, script string) T {
	p.t.Helper()
	var value *T
	var err error
	if !gatetest.Soon(func() bool {
		value, err = evaluate[*T](p, `document.readyState === "complete" ? (() => {`+script+`})() ?? null : null`)
		return err == nil && value != nil
	}) {
		page, _ := evaluate[string](p, `location.href + "\n" + document.body.innerText.slice(0, 3000)`) // only for the message
		p.t.Fatalf("waited in vain for %s (%v) at %s", what, err, page)
	}
	return *value
}

func visibleAs(selector string) string {
	return fmt.Sprintf(`const e = [...document.querySelectorAll(%q)].find((e) => e.checkVisibility()); if (!e) return;`, selector)
}

// open always loads a new page, even if only the fragment differs.
func (p *phone) open(url string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// see waits for a visible element that holds all of these words, and returns its text.
func (p *phone) see(selector string, words ...string) string {
	p.t.Helper()
	script := visibleAs(selector) + `const text = e.innerText.replace(/\s+/g, " ").trim(); if (!text) return;`
	for _, word := range words {
		script += fmt.Sprintf(`if (!text.includes(%q)) return;`, word)
	}
	return await[string](p, fmt.Sprintf("%s with %q", selector, words), script+"return text")
}

func (p *phone) wantCount(selector string, want int) {
	p.t.Helper()
	await[bool](p, fmt.Sprintf("%d of %s", want, selector), fmt.Sprintf(`if (document.querySelectorAll(%q).length === %d) return true`, selector, want))
}

// tap clicks where the element is on the screen, so it fails for one that is covered or disabled.
func (p *phone) tap(selector string) {
	p.t.Helper()
	at := await[[2]float64](p, selector+" to be within reach", visibleAs(selector)+`
		e.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
		const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
		if (!e.disabled && e.contains(document.elementFromPoint(x, y))) return [x, y]`)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p *phone) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until the element has the focus.
func (p *phone) tabTo(selector string) {
	p.t.Helper()
	await[bool](p, selector, visibleAs(selector)+"return true")
	for range 60 {
		p.press("\t")
		if await[bool](p, "the focus", fmt.Sprintf(`return document.activeElement.matches(%q)`, selector+":focus-visible")) {
			return
		}
	}
	p.t.Fatalf("Tab never reaches %s", selector)
}

// touches returns how often the phone's passkeys have signed.
func (p *phone) touches() (count int) {
	p.t.Helper()
	held, err := chromedp.Call(p.ctx, webauthn.GetCredentials, webauthn.GetCredentialsParams{AuthenticatorID: p.authenticator})
	gatetest.Check(p.t, err)
	for _, credential := range held.Credentials {
		count += int(credential.SignCount)
	}
	return count
}
