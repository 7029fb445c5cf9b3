package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/notice"
)

func messageBatches() []batch {
	return []batch{
		batchOf(noticeAt(1, notice.Held, hostileText), notice.Notice{Index: 2, Event: notice.Frozen, Text: "bad bytes \xff"}),
		largestBatch(`"`), largestBatch("&"), largestBatch("😀"), largestBatch("\u202e"),
	}
}

func TestEveryEventHasALineAndTheUrgentComeFirst(t *testing.T) {
	s := summarize(largestBatch("x"))
	var all string
	for _, l := range s.lines {
		all += l.text + "\n"
	}
	for _, event := range notice.Events() {
		requireContains(t, all, string(event)+" (pay): ")
		requireContains(t, s.title, "20 "+string(event))
	}
	if len(s.lines) != maxLines || !strings.HasPrefix(all, "recovery") {
		t.Errorf("got these lines:\n%s", all)
	}
	requireContains(t, s.footer, "And 285 more.", "cannot approve")
}

func TestSlackGetsPlainTextWithinItsLimits(t *testing.T) {
	type message struct {
		Text        string `json:"text"`
		Markup      *bool  `json:"mrkdwn"`
		UnfurlLinks *bool  `json:"unfurl_links"`
		UnfurlMedia *bool  `json:"unfurl_media"`
		Blocks      []struct {
			Type string `json:"type"`
			Text struct {
				Type  string `json:"type"`
				Text  string `json:"text"`
				Emoji bool   `json:"emoji"`
			} `json:"text"`
			Elements []struct {
				Type     string              `json:"type"`
				Elements []map[string]string `json:"elements"`
			} `json:"elements"`
		} `json:"blocks"`
	}
	for i, b := range messageBatches() {
		body := postOnce(t, (*site).asSlack, b).body
		m := decodeClosed[message](t, body)
		if m.Text == "" || *m.Markup || *m.UnfurlLinks || *m.UnfurlMedia || len(m.Blocks) > 50 {
			t.Errorf("got %s", body)
		}
		for _, block := range m.Blocks {
			if block.Type == "rich_text" {
				section := block.Elements[0]
				if link := section.Elements[0]; section.Type != "rich_text_section" || link["type"] != "link" || !strings.HasPrefix(link["url"], console) {
					t.Errorf("not a link to the console: %+v", block)
				}
			} else if length := utf8.RuneCountInString(block.Text.Text); block.Type != "section" || block.Text.Type != "plain_text" || block.Text.Emoji || length < 1 || length > 3000 {
				t.Errorf("not a plain section: %+v", block)
			}
		}
		requireLacks(t, string(body), "<", ">", "\u202e", "://evil", "www.evil")
		if i == 0 {
			requireContains(t, string(body), "&lt;!channel&gt;", "*now* &amp;", "&lt;U+202E&gt;", console+"/actions/a1", caution)
		}
	}
}

func TestTeamsGetsASmallCardWithoutMarkdownOrButtons(t *testing.T) {
	for i, b := range messageBatches() {
		body := string(postOnce(t, (*site).asTeams, b).body)
		if len(body) >= 28_000 {
			t.Errorf("the card has %d bytes", len(body))
		}
		requireContains(t, body, caution,
			`{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":{"type":"AdaptiveCard","version":"1.4","body":[`)
		requireLacks(t, body, `"TextBlock"`, `"actions"`, "Action.Submit", "{{DATE", "\u202e", "://evil")
		if strings.Count(body, `"url":`) != strings.Count(body, `"url":"`+console) {
			t.Errorf("a link leaves the console: %s", body)
		}
		if i == 0 {
			requireContains(t, body, "[x](www[.]evil.example) *now*", "<U+202E>", console+"/actions/a1")
		}
	}
}

func TestSignatureMatchesTheStandardWebhooksVector(t *testing.T) {
	w, err := openWebhook(notice.Channel{Destination: notice.Destination{Endpoint: "http://localhost", Secret: secret(signingSecret)}}, reveal)
	got := w.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if want := "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAWebhooksReceiverCanVerifyWhatItGets(t *testing.T) {
	p := postOnce(t, (*site).asWebhook, batchOf(noticeAt(7, notice.Held, "Müller\u202e & Co")))
	want := `{"type":"countersign.notices","timestamp":"2027-01-15T08:00:07Z","data":{"gate":"acme.example/gate","console":"https://gate.example",` +
		`"notices":[{"index":7,"time":"2027-01-15T08:00:07Z","event":"held","action":"a7","tool":"pay","text":"Müller<U+202E> & Co","url":"https://gate.example/actions/a7"}]}}`
	if string(p.body) != want {
		t.Errorf("got  %s\nwant %s", p.body, want)
	}
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(signingSecret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.1800000100.%s", p.header.Get("Webhook-Id"), p.body)
	if p.header.Get("Webhook-Timestamp") != "1800000100" || p.header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		t.Errorf("these headers do not verify: %v", p.header)
	}
}
