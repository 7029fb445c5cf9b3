package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/client"
)

// A visit is the story with a real person as the controller.
type visit struct {
	*story
	typed chan string
	// watching is set once a browser has signed in and opened the page of what waits.
	watching atomic.Bool
}

// Live lets a visitor sign, with a passkey or in the terminal, and then keeps the gate up until ctx ends.
func Live(ctx context.Context, dir string, in io.Reader, out io.Writer) error {
	v := &visit{story: &story{narrator: narrator{out}, dir: dir}, typed: make(chan string)}
	// A cookie alone says nothing: browsers send an earlier demo's to every port of localhost.
	var triedPasskey atomic.Bool
	v.onRequest = func(r *http.Request) {
		switch {
		case r.Method == http.MethodPost && r.URL.Path == "/sign-in":
			triedPasskey.Store(true)
		case r.URL.Path == "/" && triedPasskey.Load():
			v.watching.Store(true)
		}
	}
	go func() {
		defer close(v.typed) // the end of input then answers every question with an empty line
		for lines := bufio.NewScanner(in); lines.Scan(); {
			v.typed <- lines.Text()
		}
	}()
	fmt.Fprintln(out, "The gate and its rail are real, and you are the controller. The agent and the bank are scripted: no model and no money is involved.")
	return v.tell(ctx, v.addPayee, v.welcome, func(ctx context.Context) error { return v.payInvoices(ctx, v.breathe) }, v.awaitSignature, v.soc, v.intrude, v.audit, v.stay)
}

// until asks done a few times a second, and returns early if the visitor presses Enter.
func (v *visit) until(ctx context.Context, done func() (bool, error)) (entered bool, err error) {
	for {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-v.typed:
			return true, nil
		case <-time.After(250 * time.Millisecond):
			if finished, err := done(); finished || err != nil {
				return false, err
			}
		}
	}
}

func (v *visit) welcome(ctx context.Context) error {
	invitation, err := v.as[setup].Invite(ctx, controller)
	if err != nil {
		return err
	}
	v.heading("To sign payments you need a passkey. Open this link in a browser on this computer, and make one:")
	fmt.Fprintf(v.out, "\n  %s\n\nNo passkey? Press Enter, and sign here in the terminal instead.\n", invitation.URL)
	enrolled := false
	_, err = v.until(ctx, func() (bool, error) {
		held, err := v.held(ctx)
		if len(held) > 0 && !enrolled {
			enrolled = true
			v.heading("Your passkey counts once governance has signed its fingerprint. Here a script does that.")
			err = v.govern(ctx)
			v.line("you", "sign in with it in the browser, and watch the invoices arrive")
		}
		return enrolled && v.watching.Load(), err
	})
	if err != nil {
		return err
	}
	return v.breathe(ctx)
}

// breathe gives someone who is watching the console time to see each invoice arrive.
func (v *visit) breathe(ctx context.Context) error {
	if v.watching.Load() {
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
	return ctx.Err()
}

func (v *visit) awaitSignature(ctx context.Context) error {
	proposed, err := v.as[setup].Actions(ctx, client.Filter{States: []string{client.Held, client.Approved, client.Running, client.Submitted, client.Refused}})
	if err != nil {
		return err
	}
	for _, payment := range proposed { // newest first
		if payment.Hidden == nil {
			return v.offer(ctx, payment)
		}
		v.showHidden("you", payment)
		if v.watching.Load() {
			v.line("you", "can see its page, and refuse it, at %s", payment.URL)
		}
	}
	return nil
}

func (v *visit) offer(ctx context.Context, payment client.Detail) (err error) {
	v.heading("Your turn: %s", payment.Title)
	entered := payment.State == client.Held // a quick visitor has decided already
	if entered && v.watching.Load() {
		v.line("you", "sign it at %s, or press Enter to sign here", payment.URL)
		entered, err = v.until(ctx, func() (bool, error) {
			now, err := v.as[setup].Action(ctx, payment.ID, 0)
			return err == nil && !now.Pending(), err
		})
	}
	if err == nil && entered {
		err = v.signInTerminal(ctx, payment)
	}
	if err != nil {
		return err
	}
	state, err := v.follow(ctx, payment.ID)
	if state == client.Held {
		v.line("you", "can sign it later: %s sign %s", v.commandAs(controller), payment.ID)
	}
	return err
}

func (v *visit) signInTerminal(ctx context.Context, payment client.Detail) error {
	for _, line := range payment.Lines {
		v.line("", "%-22s %s", strings.ReplaceAll(line.Label, "_", " "), line.Value)
	}
	fmt.Fprint(v.out, "Sign it with the demo's key file? [y/N] ")
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-v.typed:
		now, err := v.as[setup].Action(ctx, payment.ID, 0)
		if err == nil && now.State == client.Held && strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y") {
			_, err = v.as[controller].Sign(ctx, []client.Detail{payment})
		}
		return err
	}
}

// commandAs returns the start of a shell command that acts with a holder's key file.
func (v *visit) commandAs(holder string) string {
	return fmt.Sprintf("COUNTERSIGN_URL=%s COUNTERSIGN_KEY=%q COUNTERSIGN_STATE=%q %s", v.url, v.path(holder+".key"), v.path("seen"), program())
}

func (v *visit) stay(ctx context.Context) error {
	grant, err := v.startTask(ctx)
	if err != nil {
		return err
	}
	v.heading("The payables gate stays up until you press Ctrl-C. Connect a real MCP client, such as Claude Code:")
	fmt.Fprintf(v.out, "  claude mcp add --transport http countersign %s/mcp --header \"Authorization: Bearer %s\"\n", v.url, grant.Token)
	v.heading("That token lasts 15 minutes. For another:")
	fmt.Fprintf(v.out, "  %s task start payables\n", v.commandAs(nightly))
	v.heading("Put more invoices in %s, and ask your agent to pay the new ones.", v.path("inbox"))
	<-ctx.Done()
	return nil
}
