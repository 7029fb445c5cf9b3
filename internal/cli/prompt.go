package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/countersign-gate/countersign/internal/visible"
)

var errUnanswered = errors.New("the answers ran out, and nothing was written; run setup again")

// prompt asks until accept takes the answer.
func (c *invocation) prompt(question string, accept func(answer string) error) error {
	for {
		fmt.Fprint(c.errOut, visible.Text(question), " ")
		answer, err := c.in.ReadString('\n')
		if !term.IsTerminal(int(os.Stdin.Fd())) || err != nil {
			fmt.Fprintln(c.errOut)
		}
		if err != nil && answer == "" {
			return errUnanswered
		}
		if err = accept(strings.TrimSpace(strings.TrimPrefix(answer, "\ufeff"))); err == nil || errors.Is(err, errUnanswered) {
			return err
		}
		c.note("%v", err)
	}
}

func (c *invocation) promptYes(question string) (yes bool, err error) {
	err = c.prompt(question+" [y/N]", func(answer string) error {
		answer = strings.ToLower(answer)
		if yes = answer == "y" || answer == "yes"; !yes && !slices.Contains([]string{"", "n", "no"}, answer) {
			return errors.New("answer y or n")
		}
		return nil
	})
	return yes, err
}

func (c *invocation) promptHidden(question string) (value string, err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		err = c.prompt(question, func(answer string) error { value = answer; return nil })
		return value, err
	}
	fmt.Fprint(c.errOut, visible.Text(question), " ")
	typed, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(c.errOut)
	return strings.TrimSpace(string(typed)), err
}

// ask puts a question on standard error. Anything but a yes is a no; the error says that input has ended.
func (c *invocation) ask(format string, args ...any) (yes bool, err error) {
	fmt.Fprint(c.errOut, visible.Text(fmt.Sprintf(format, args...)), " [y/N] ")
	answer, err := c.in.ReadString('\n')
	if err != nil {
		fmt.Fprintln(c.errOut)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}
