package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A page that polls says which version it shows, and whether someone has touched it since it last asked.
const (
	seenHeader    = "Countersign-Seen"
	touchedHeader = "Countersign-Touched"
)

func (x *exchange) polling() bool { return x.Header.Get(seenHeader) != "" }

// cookie has no expiry of its own. The token in it does, by the gate's clock.
func (c console) cookie(token string) *http.Cookie {
	cookie := &http.Cookie{Name: "countersign", Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(c.url(), "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (c console) session(x *exchange) (gate.Session, error) {
	var token string
	if sent, err := x.Cookie(c.cookie("").Name); err == nil {
		token = sent.Value
	}
	session, err := c.gate.Session(x.Context(), token)
	if err == nil {
		err = door.Admit(c.gate, x.Request, session.Caller)
	}
	return session, err
}

// private needs a session, and extends it unless the request is a page polling by itself.
func (c console) private(handle handler) handler {
	return func(x *exchange) error {
		session, err := c.session(x)
		if err != nil {
			if action.ReasonFor(err, action.Unavailable).Code != action.Unauthenticated {
				return err
			}
			if x.Method == http.MethodPost || x.polling() {
				return door.Stranger(x.Request, err)
			}
			return x.redirect("/sign-in?" + url.Values{"next": {x.URL.RequestURI()}}.Encode())
		}
		if !x.polling() || x.Header.Get(touchedHeader) != "" {
			token, err := c.gate.Renew(session)
			if err != nil {
				return err
			}
			http.SetCookie(x.w, c.cookie(token.Value))
		}
		x.who, x.frame = session.Principal, func() (*frame, error) { return c.frame(x) }
		return handle(x)
	}
}

// reads reports whether the viewer is one of the audit's readers. Pages only hide what the gate would refuse them.
func (c console) reads(x *exchange) bool { return c.gate.View().OnlyReads(x.who) }

// form is a private page that does nothing but lead to a change.
func (c console) form(handle handler) handler {
	return c.private(func(x *exchange) error {
		if c.reads(x) {
			return errOnlyReads
		}
		return handle(x)
	})
}

var errOnlyReads = action.Because(action.NotPermitted, "you are one of the audit's readers, who see everything and change nothing")

// live is a private page that polls. Until the log grows, a poll reads nothing from the database.
func (c console) live(handle handler) handler {
	return c.private(func(x *exchange) error {
		x.version = strconv.FormatInt(c.gate.View().Size, 10)
		if n := failing(c.gate.Protection()); n > 0 { // its banner comes and goes without an entry
			x.version += "-" + strconv.FormatInt(n, 10)
		}
		if x.Header.Get(seenHeader) == x.version {
			x.w.WriteHeader(http.StatusNoContent)
			return nil
		}
		return handle(x)
	})
}

// localPath keeps a path of this site, and turns anything that a browser could read as another site into the front page.
func localPath(next string) string {
	misread := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }
	path, _, _ := strings.Cut(next, "?")
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.ContainsFunc(next, misread) {
		return "/"
	}
	return next
}

func (c console) signInPage(x *exchange) error {
	next := localPath(x.query("next"))
	if _, err := c.session(x); err == nil {
		return x.redirect(next)
	}
	return x.page("signin", "Sign in", struct{ Gate, Next string }{c.gate.View().Config.Document.Name, next})
}

// A prompt is what the page needs to ask a passkey for its signature.
type prompt struct {
	Challenge    []byte   `json:"challenge"`
	RelyingParty string   `json:"relying_party"`
	Credentials  [][]byte `json:"credentials"`
	Statement    []byte   `json:"statement,omitzero"`
	Ticket       string   `json:"ticket,omitzero"`
}

func (c console) challenge(x *exchange) error {
	return x.reply(prompt{Challenge: []byte(c.gate.Challenge()), RelyingParty: signature.RelyingParty(c.url())})
}

func (c console) signIn(x *exchange) error {
	var in struct {
		Challenge []byte              `json:"challenge"`
		Assertion signature.Assertion `json:"assertion"`
	}
	if err := x.decode(&in); err != nil {
		return err
	}
	token, err := c.gate.SignInWithPasskey(string(in.Challenge), &in.Assertion, door.Admission(c.gate, x.Request))
	if err != nil {
		return door.Stranger(x.Request, err)
	}
	http.SetCookie(x.w, c.cookie(token.Value))
	return x.reply(struct{}{})
}

func (c console) signOut(x *exchange) error {
	if session, _ := c.session(x); session.Name != "" { // even one that is over its rate
		if err := c.gate.SignOut(session); err != nil {
			return err
		}
	}
	gone := c.cookie("")
	gone.MaxAge = -1
	http.SetCookie(x.w, gone)
	return x.redirect("/sign-in")
}
