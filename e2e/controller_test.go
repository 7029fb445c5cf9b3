//go:build e2e

package e2e

// What a controller does in the console, step by step.

// enrol makes a passkey by a link, and returns the fingerprint that the page shows.
func (p *phone) enrol(link string) string {
	p.t.Helper()
	p.open(link)
	p.tap("#label")
	p.press("Work phone")
	p.tap("#create-passkey")
	return p.see("#fingerprint")
}

func (p *phone) signIn(url, person string) {
	p.t.Helper()
	p.open(url)
	p.tap("#sign-in")
	p.wantSignedIn(person)
}

func (p *phone) wantSignedIn(person string) {
	p.t.Helper()
	if got := await[string](p, "a session", `return document.getElementById("viewer")?.textContent`); got != person {
		p.t.Fatalf("signed in as %s; want %s", got, person)
	}
}

func (p *phone) cannotSignIn(url string) {
	p.t.Helper()
	p.open(url)
	before := p.touches()
	p.tap("#sign-in")
	p.see(".problem")
	if p.touches() == before {
		p.t.Fatal("the passkey never answered, so it was not the gate that refused")
	}
	p.open(url + "/people")
	p.see("h1", "Sign in")
}

func (p *phone) sign(outcome string) {
	p.t.Helper()
	p.tap("#sign")
	p.see("#outcome", outcome)
}

func (p *phone) refuse(button, because string) {
	p.t.Helper()
	p.tap(button)
	p.tap("#because")
	p.press(because)
	p.tap("#confirm-refusal")
	p.see("#outcome", "Refused 1 action")
}

// invite returns a link from the People page.
func (p *phone) invite(url, person string) string {
	p.t.Helper()
	p.open(url)
	p.tap(`nav a[href="/people"]`)
	p.tap("#person-" + person + " [data-invite]")
	return p.see("#secret")
}

// review opens the one change that waits.
func (p *phone) review(url string) {
	p.t.Helper()
	p.open(url)
	p.wantCount("#alone-rows a", 1)
	p.tap("#alone-rows a")
}
