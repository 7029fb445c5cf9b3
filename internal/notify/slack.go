package notify

import (
	"cmp"
	"context"
	"strings"
)

// slack posts to an incoming webhook.
type slack struct{ url string }

type slackMessage struct {
	Text        string       `json:"text"` // shown in push notifications
	Markup      bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string         `json:"type"`
	Text     *slackText     `json:"text,omitzero"`
	Elements []slackElement `json:"elements,omitzero"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

type slackElement struct {
	Type     string         `json:"type"`
	Elements []slackElement `json:"elements,omitzero"`
	URL      string         `json:"url,omitzero"`
	Text     string         `json:"text,omitzero"`
}

// slackEscaper disarms <!channel> and <url|label>. Slack decodes these three entities and no others.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (s slack) send(ctx context.Context, b batch) error {
	summary := summarize(b)
	blocks := []slackBlock{slackPlain(summary.title)}
	for _, line := range summary.lines {
		blocks = append(blocks, slackPlain(line.text), slackLink(linkLabel, line.link))
	}
	blocks = append(blocks, slackPlain(summary.footer), slackLink(consoleLabel, summary.console))
	return postJSON(ctx, s.url, slackMessage{Text: slackEscaper.Replace(summary.title), Blocks: blocks}, b.now)
}

func (s slack) report(ctx context.Context, r Report) error {
	blocks := []slackBlock{slackPlain(r.attribution()), slackPlain(r.Title)}
	for _, section := range slackSections(r.Text) {
		blocks = append(blocks, slackPlain(section))
	}
	return postJSON(ctx, s.url, slackMessage{Text: slackEscaper.Replace(r.heading()), Blocks: blocks}, r.Time)
}

// slackSections cuts text, between lines where it can, into parts that fit a section once they are escaped.
func slackSections(text string) (sections []string) {
	const maxSection = 3000
	for text != "" {
		end, size := len(text), 0
		for i, r := range text {
			if size += len(slackEscaper.Replace(string(r))); size > maxSection {
				end = cmp.Or(strings.LastIndexByte(text[:i], '\n')+1, i)
				break
			}
		}
		if section := strings.Trim(text[:end], "\n"); strings.TrimSpace(section) != "" {
			sections = append(sections, section)
		}
		text = text[end:]
	}
	return sections
}

func slackPlain(text string) slackBlock {
	return slackBlock{Type: "section", Text: &slackText{Type: "plain_text", Text: slackEscaper.Replace(text)}}
}

func slackLink(label, url string) slackBlock {
	link := slackElement{Type: "link", URL: url, Text: label}
	return slackBlock{Type: "rich_text", Elements: []slackElement{{Type: "rich_text_section", Elements: []slackElement{link}}}}
}
