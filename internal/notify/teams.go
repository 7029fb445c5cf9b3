package notify

import (
	"context"
	"strings"
	"time"
)

// teams posts an Adaptive Card to a Workflows webhook.
type teams struct{ url string }

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Type    string      `json:"type"`
	Version string      `json:"version"`
	Body    []paragraph `json:"body"`
}

// A paragraph is a RichTextBlock, because a TextBlock would render Markdown.
type paragraph struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string    `json:"type"`
	Text   string    `json:"text"`
	Weight string    `json:"weight,omitzero"`
	Link   *cardLink `json:"selectAction,omitzero"`
}

type cardLink struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

func (t teams) send(ctx context.Context, b batch) error {
	summary := summarize(b)
	title := plainRun(summary.title)
	title.Weight = "bolder"
	body := []paragraph{paragraphOf(title)}
	for _, line := range summary.lines {
		body = append(body, paragraphOf(plainRun(line.text+" "), linkRun(linkLabel, line.link)))
	}
	body = append(body, paragraphOf(plainRun(summary.footer+" "), linkRun(consoleLabel, summary.console)))
	return t.postCard(ctx, body, b.now)
}

func (t teams) report(ctx context.Context, r Report) error {
	title := plainRun(r.Title)
	title.Weight = "bolder"
	body := []paragraph{paragraphOf(plainRun(r.attribution())), paragraphOf(title)}
	for line := range strings.SplitSeq(r.Text, "\n") {
		if strings.TrimSpace(line) != "" {
			body = append(body, paragraphOf(plainRun(line)))
		}
	}
	return t.postCard(ctx, body, r.Time)
}

func (t teams) postCard(ctx context.Context, body []paragraph, now time.Time) error {
	attachment := teamsAttachment{"application/vnd.microsoft.card.adaptive", card{"AdaptiveCard", "1.4", body}}
	return postJSON(ctx, t.url, teamsMessage{"message", []teamsAttachment{attachment}}, now)
}

func paragraphOf(runs ...textRun) paragraph { return paragraph{"RichTextBlock", runs} }

// cardFunctions breaks up {{DATE(…)}} and {{TIME(…)}}, which a card would evaluate.
var cardFunctions = strings.NewReplacer("{{DATE", "{{ DATE", "{{TIME", "{{ TIME")

func plainRun(text string) textRun {
	return textRun{Type: "TextRun", Text: cardFunctions.Replace(text)}
}

func linkRun(label, url string) textRun {
	return textRun{Type: "TextRun", Text: label, Link: &cardLink{"Action.OpenUrl", url}}
}
