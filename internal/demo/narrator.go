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

func outcome(a *client.Action) string {
	switch {
	case a.State == client.Held:
		return "held: nothing runs until a person signs"
	case a.State == client.Submitted:
		return "submitted: the bank file is in the outbox"
	case a.Reason != nil:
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
