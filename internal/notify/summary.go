package notify

import (
	"fmt"
	"strings"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/visible"
)

// These keep a Teams card under 28 KB and a Slack section under 3,000 characters, however much needs escaping.
const (
	maxLines     = 15
	maxTextBytes = 500
	maxNameBytes = 100
	maxLinkBytes = 300
	// maxRoutineLines is for each event that asks nothing of the reader.
	maxRoutineLines = 3
)

const (
	linkLabel    = "Open"
	consoleLabel = "Open the console"
	caution      = "This message cannot approve anything. Read and sign only in the console."
)

// A summary is a batch as people read it. Its text is bounded and has no hidden characters.
type summary struct {
	title   string // the gate's name and the counts, and nothing that an agent chose
	lines   []line
	footer  string
	console string
}

type line struct{ text, link string }

func summarize(b batch) summary {
	byEvent := map[notice.Event][]*notice.Notice{}
	for i, n := range b.notices {
		byEvent[n.Event] = append(byEvent[n.Event], &b.notices[i])
	}
	s := summary{footer: caution, console: b.console}
	var counts []string
	spare := maxLines - len(byEvent) // each event has one line for certain, so no flood can push it out
	for _, event := range notice.Events() {
		notices := byEvent[event]
		if len(notices) == 0 {
			continue
		}
		counts = append(counts, fmt.Sprintf("%d %s", len(notices), event))
		shown := min(len(notices), 1+spare)
		if isRoutine(event) {
			shown = min(shown, maxRoutineLines)
		}
		spare -= shown - 1
		for _, n := range notices[:shown] {
			s.lines = append(s.lines, lineFor(n, b.console))
		}
	}
	s.title = clip(visible.Text(b.gate), maxNameBytes) + ": " + strings.Join(counts, ", ")
	if rest := len(b.notices) - len(s.lines); rest > 0 {
		s.footer = fmt.Sprintf("And %d more. %s", rest, caution)
	}
	return s
}

func isRoutine(event notice.Event) bool {
	return event == notice.Denied || event == notice.Succeeded || event == notice.Expired
}

// unlink keeps a reader's program from making a link of an address inside a payee's name.
var unlink = strings.NewReplacer("://", "[:]//", "www.", "www[.]", "WWW.", "WWW[.]")

func lineFor(n *notice.Notice, console string) line {
	label := string(n.Event)
	if n.Tool != "" {
		label += " (" + clip(n.Tool, maxNameBytes) + ")"
	}
	l := line{text: clip(unlink.Replace(visible.Text(label+": "+n.Text)), maxTextBytes), link: n.URL}
	if l.link == "" || len(l.link) > maxLinkBytes || visible.Check(l.link) != nil {
		l.link = console
	}
	return l
}

func clip(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}
