package demo

import (
	"fmt"
	"io"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/visible"
)

type narrator struct{ out io.Writer }

func (n narrator) heading(format string, args ...any) {
	fmt.Fprintf(n.out, "\n%s\n", visible.Text(fmt.Sprintf(format, args...)))
}

func (n narrator) line(who, format string, args ...any) {
	fmt.Fprintf(n.out, "  %-8s %s\n", who, visible.Text(fmt.Sprintf(format, args...)))
}

// showHidden quotes what the gate shows a signer beside a payment.
func (n narrator) showHidden(who string, payment client.Detail) {
	for _, hidden := range payment.Hidden {
		n.line(who, "warned of hidden text on page %d (%s): %q", hidden.Page, hidden.How, hidden.Text)
	}
}

func outcome(a *client.Action) string {
	switch {
	case a.State == client.Held:
		return "held: nothing runs until a person signs"
	case a.State == client.Submitted:
		return "submitted: the rail checked the signature itself, and wrote the bank file"
	case a.State == client.Refused:
		return "refused, and the agent is told why"
	case a.Stopped() && a.Reason != nil:
		return fmt.Sprintf("%s (%s): %s", a.State, a.Reason.Code, a.Reason.Message)
	}
	return a.State
}

func grouped(text string) string {
	if amount, err := money.ParseText(text); err == nil {
		return amount.Grouped()
	}
	return text
}
