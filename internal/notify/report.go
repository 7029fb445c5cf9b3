package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

// These keep a Teams card under 28 KB and a Slack message under 50 blocks, so that no report is ever cut.
const (
	MaxReportTitle = 150
	MaxReportBytes = 12_000
	MaxReportLines = 120
)

// A Report is an agent's own words, for people to read.
type Report struct {
	Action      string
	Time        time.Time
	Title, Text string
}

func (r Report) heading() string { return "An agent's report: " + r.Title }

// attribution always comes first, where the agent's text cannot imitate it.
func (r Report) attribution() string {
	return "An AI agent wrote everything below. Countersign has not checked it, and it cannot approve anything. Action " + r.Action + "."
}

// CheckReportText refuses text that some service could not show whole.
func CheckReportText(text string) error {
	text = disarmLines(text)
	size := len(text) + strings.Count(text, `"`) + strings.Count(text, `\`) // as JSON has it
	if lines := strings.Count(text, "\n") + 1; lines > MaxReportLines {
		return fmt.Errorf("has %d lines, and the limit is %d; shorten it", lines, MaxReportLines)
	}
	if size > MaxReportBytes {
		return fmt.Errorf("takes %d bytes as it is sent, and the limit is %d; shorten it", size, MaxReportBytes)
	}
	return nil
}

// CheckSecrets reports whether a channel's secrets are missing or unusable. It sends nothing.
func CheckSecrets(channel notice.Channel, reveal func(op.Secret) (string, error)) error {
	_, err := open(channel, reveal)
	return err
}

// SendReport tries once to deliver a report. The outcome quotes neither a secret nor the receiver.
func SendReport(ctx context.Context, channel notice.Channel, reveal func(op.Secret) (string, error), r Report) op.Outcome {
	to, err := open(channel, reveal)
	if err != nil { // it names a file or a variable, which is not the agent's business
		return op.Outcome{State: action.Failed, NoEffect: true, Message: "nothing was sent: the channel's secret is missing or unusable; tell the gate's operator"}
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	r.Title, r.Text = disarm(r.Title), disarmLines(r.Text)
	return outcomeOf(to.report(ctx, r))
}

func outcomeOf(err error) op.Outcome {
	if err == nil {
		return op.Outcome{State: action.Succeeded}
	}
	if rejected, ok := errors.AsType[partlyAccepted](err); ok {
		return op.Outcome{State: action.Succeeded, Warnings: []string{rejected.Error()}}
	}
	if _, ok := errors.AsType[unanswered](err); ok {
		return op.Outcome{State: action.Unknown, Message: "the report was sent and no answer came; a person must look in the channel"}
	}
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return op.Outcome{State: action.Failed, NoEffect: true, Message: "nothing was sent: " + err.Error()}
	}
	answer := fmt.Sprintf("the receiver answered %d %s", refused.status, http.StatusText(refused.status))
	if refused.status/100 == 4 && refused.status != http.StatusRequestTimeout {
		return op.Outcome{State: action.Failed, Message: answer + ", so the report was not posted"}
	}
	return op.Outcome{State: action.Unknown, Message: answer + ", and may have the report; a person must look in the channel"}
}

var (
	// Mail and chat programs make links of bare host names and of these schemes too.
	dotInHost   = regexp.MustCompile(`\.(\pL[\pL\pN])`)
	dotInIPv4   = regexp.MustCompile(`(\d\.\d+\.\d+)\.(\d)`)
	bareScheme  = regexp.MustCompile(`(?i)\b(mailto|tel|sms|sips?|callto|file|https?|msteams|slack|ms-[a-z-]+):(\S)`)
	linkOpeners = strings.NewReplacer("://", "[:]//", `\\`, `\[\]`, "](", "] (")
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\t", "    ")
)

// disarm returns one line in which nothing is hidden and nothing can be clicked.
func disarm(line string) string {
	line = linkOpeners.Replace(visible.Text(line))
	line = bareScheme.ReplaceAllString(line, "$1[:]$2")
	line = dotInIPv4.ReplaceAllString(line, "$1[.]$2")
	return unlink.Replace(dotInHost.ReplaceAllString(line, "[.]$1"))
}

func disarmLines(text string) string {
	lines := strings.Split(strings.TrimRight(lineEnds.Replace(text), "\n"), "\n")
	for i, line := range lines {
		lines[i] = disarm(line)
	}
	return strings.Join(lines, "\n")
}
