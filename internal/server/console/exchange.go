package console

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/visible"
)

// An exchange is one request, with as much as has been established about who sent it.
type exchange struct {
	w http.ResponseWriter
	*http.Request
	// unlimited is the body without the limit on forms, for an upload to set its own.
	unlimited io.ReadCloser
	who       state.Principal
	// frame loads what stands around a page. It is nil until there is a session.
	frame func() (*frame, error)
	// version is set for a page that keeps itself up to date.
	version string
}

type handler func(*exchange) error

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func setHeaders(w http.ResponseWriter) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentSecurityPolicy)
	// Not no-referrer, under which a browser sends a form's Origin as null.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
}

// onOrigin keeps the console on the one origin that passkeys are tied to.
func onOrigin(configured func() string, handle handler) http.Handler {
	return served(func(x *exchange) error {
		if x.Method == http.MethodPost {
			if err := x.cameFrom(configured()); err != nil {
				return err
			}
			return handle(x)
		}
		own, _ := url.Parse(configured()) // it was checked when the configuration was loaded
		asked := &url.URL{Host: x.Host}
		switch {
		case !origin.IsLoopback(asked.Hostname()) || strings.EqualFold(x.Host, own.Host):
			return handle(x)
		case origin.IsLoopback(own.Hostname()) && own.Port() == asked.Port():
			return x.redirect(own.String() + x.URL.RequestURI())
		}
		// No redirect: behind a proxy that rewrites Host it would go round for ever.
		return x.show(http.StatusMisdirectedRequest, "problem", "Another address", problem{
			Heading: "The console is at another address",
			Message: "Passkeys work only at " + own.String() + ", the url in the gate's configuration. A proxy in front of the gate must pass on the Host header.",
			Link:    own.String() + x.URL.RequestURI(), LinkText: "Open it there",
		})
	})
}

func (x *exchange) cameFrom(own string) error {
	if !strings.EqualFold(x.Header.Get("Origin"), own) {
		return action.Because(action.NotPermitted, "this request did not come from the console; open %s", own)
	}
	return nil
}

func served(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w)
		x := &exchange{w: w, Request: r, unlimited: r.Body}
		r.Body = http.MaxBytesReader(w, r.Body, contract.MaxBytes)
		if err := handle(x); err != nil {
			x.fail(action.ReasonFor(err, action.Unavailable))
		}
	})
}

type problem struct{ Heading, Message, Link, LinkText string }

func (x *exchange) fail(reason *action.Reason) {
	if x.Header.Get("Content-Type") == "application/json" || x.polling() {
		door.Refuse(x.w, action.Because(reason.Code, "%s", visible.Text(reason.Message)))
		return
	}
	status, p := http.StatusForbidden, problem{"That was not done", inConsole(reason.Message), "/", "Back to the console"}
	switch reason.Code {
	case action.Unauthenticated:
		status, p.Link, p.LinkText = http.StatusUnauthorized, "/sign-in", "Sign in"
	case action.NotFound:
		status, p.Heading = http.StatusNotFound, "Not found"
	case action.InvalidArgument, action.MalformedRequest, action.TooLarge:
		status = http.StatusBadRequest
	case action.Unavailable, action.Busy, action.TooManyRequests:
		status, p.Heading, x.frame = door.Later(x.w, reason), "The gate cannot answer just now", nil
	}
	x.version = ""
	if x.show(status, "problem", p.Heading, p) != nil {
		http.Error(x.w, visible.Text(reason.Message), status)
	}
}

func (x *exchange) redirect(to string) error {
	http.Redirect(x.w, x.Request, to, http.StatusSeeOther)
	return nil
}

// showAction leads to what a change became, whether it is done, denied or waiting for signatures.
func (x *exchange) showAction(a *state.Action, err error) error {
	if err != nil {
		return err
	}
	return x.redirect("/actions/" + a.ID.String())
}

func (x *exchange) reply(v any) error {
	door.Reply(x.w, http.StatusOK, v)
	return nil
}

func (x *exchange) decode(into any) error {
	body, reason := door.ReadBody(x.w, x.Request)
	if reason != nil {
		return reason
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return action.Because(action.MalformedRequest, "the gate could not read the request; reload the page")
	}
	return nil
}

// form refuses a form that came only in part, since its missing fields might have narrowed what it asks for.
func (x *exchange) form() (url.Values, error) {
	if x.ParseForm() != nil {
		return nil, action.Because(action.MalformedRequest, "the form was too large or broke off; go back and send it again")
	}
	return x.PostForm, nil
}

func (x *exchange) query(name string) string { return strings.TrimSpace(x.URL.Query().Get(name)) }

func (x *exchange) id() (action.ID, error) {
	id, err := action.ParseID(x.PathValue("id"))
	if err != nil {
		return id, action.Because(action.NotFound, "%v", err)
	}
	return id, nil
}
