package notify

import (
	"bytes"
	"io"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/notice"
)

func reportOf(title, text string) Report {
	return Report{Action: "a7", Time: time.Unix(1_800_000_100, 0), Title: title, Text: text}
}

func postReport(t *testing.T, as func(*site) notice.Channel, r Report) posted {
	t.Helper()
	s := newSite(t)
	if outcome := SendReport(t.Context(), as(s), reveal, r); outcome.State != action.Succeeded {
		t.Fatal(outcome.Message)
	}
	return s.received()[0]
}

func TestDisarm(t *testing.T) {
	for text, want := range map[string]string{
		"3 of 4.5 are well, e.g. at 08:00. Next": "3 of 4.5 are well, e.g. at 08:00. Next",
		"https://a.evil.example/x":               "https[:]//a[.]evil[.]example/x",
		"WwW.evil.example and x@evil.example":    "WwW[.]evil[.]example and x@evil[.]example",
		"[here](tel:123) 10.0.0.1":               "[here] (tel[:]123) 10.0.0[.]1",
		`\\host\share`:                           `\[\]host\share`,
		"a\u202eb\x1b[2J":                        "a<U+202E>b<U+001B>[2J",
	} {
		if got := disarm(text); got != want {
			t.Errorf("%q became %q; want %q", text, got, want)
		}
	}
}

func TestAReportStaysTextAndNamesItsAuthor(t *testing.T) {
	for name, as := range map[string]func(*site) notice.Channel{"slack": (*site).asSlack, "teams": (*site).asTeams, "webhook": (*site).asWebhook} {
		t.Run(name, func(t *testing.T) {
			body := string(postReport(t, as, reportOf(hostileText, hostileText)).body)
			requireContains(t, body, "An AI agent wrote everything below", "Action a7.", "https[:]//evil[.]example", "U+202E")
			requireLacks(t, body, "://", "evil.example", "\u202e", "Action.OpenUrl", `"link"`, `"type":"TextBlock"`, `"type":"mrkdwn"`)
			switch name {
			case "slack":
				requireLacks(t, body, "<")
			case "teams":
				requireLacks(t, body, "{{DATE")
			}
		})
	}
}

func TestAWebhookReportIsSigned(t *testing.T) {
	got := postReport(t, (*site).asWebhook, reportOf("Health", "one\r\ntwo\n"))
	signer, err := openWebhook(notice.Channel{Destination: notice.Destination{Endpoint: console, Secret: secret(signingSecret)}}, reveal)
	if err != nil {
		t.Fatal(err)
	}
	if want := signer.sign(got.header.Get("Webhook-Id"), "1800000100", got.body); got.header.Get("Webhook-Signature") != want {
		t.Errorf("the headers are %v; want the signature %s", got.header, want)
	}
	if p := decodeClosed[reportPayload](t, got.body); p.Type != "countersign.report" || p.Data.Action != "a7" || p.Data.Text != "one\ntwo" {
		t.Errorf("got %+v", p)
	}
}

func TestTheLargestReportFitsEveryServiceWhole(t *testing.T) {
	for _, filler := range []string{"&", `"`, "{{DATE", "\U000e0041", "界"} {
		for _, lines := range []int{1, 21, MaxReportLines} {
			var text string
			for n := MaxReportBytes / lines / len(filler); text == "" || CheckReportText(text) != nil; n -= 1 + n/50 {
				text = strings.Repeat(strings.Repeat(filler, n)+"\n", lines)
			}
			r := reportOf(strings.Repeat("\U000e0041", MaxReportTitle), text)
			if size := len(postReport(t, (*site).asTeams, r).body); size > 28_000 {
				t.Errorf("%d lines of %q: the card has %d bytes", lines, filler, size)
			}
			blocks := decodeClosed[slackMessage](t, postReport(t, (*site).asSlack, r).body).Blocks
			var shown string
			for i, block := range blocks {
				if len(block.Text.Text) > 3000 || i >= 50 {
					t.Fatalf("%d lines of %q: block %d has %d bytes", lines, filler, i, len(block.Text.Text))
				}
				shown += block.Text.Text
			}
			if !strings.HasSuffix(strings.ReplaceAll(shown, "\n", ""), slackEscaper.Replace(strings.ReplaceAll(disarmLines(text), "\n", ""))) {
				t.Errorf("%d lines of %q: Slack does not get the whole text", lines, filler)
			}
		}
	}
}

func TestAReportCannotAddOrHideAMailHeader(t *testing.T) {
	address := &mail.Address{Address: "soc@acme.example"}
	r := reportOf(disarm("=?utf-8?q?x?=\r\nBcc: x@evil.example"), disarmLines(hostileText))
	message, err := mail.ReadMessage(bytes.NewReader(reportLetter(address, []*mail.Address{address}, r)))
	if err != nil {
		t.Fatal(err)
	}
	if subject := message.Header.Get("Subject"); message.Header.Get("Bcc") != "" || !strings.HasPrefix(subject, "An agent's report: = ?utf-8") {
		t.Errorf("the headers are %v", message.Header)
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil || !strings.HasPrefix(string(body), r.attribution()) {
		t.Errorf("the body is %q, %v", body, err)
	}
}

func TestWhatAMailServersLastWordMeans(t *testing.T) {
	for lastWord, want := range map[string]action.State{"250 queued": action.Succeeded, "554 no": action.Failed, "": action.Unknown} {
		listener, _ := listen(t)
		go func() {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			text := textproto.NewConn(conn)
			for line := ""; line != "DATA" && err == nil; line, err = text.ReadLine() {
				_ = text.PrintfLine("%s", map[bool]string{true: "220 ready", false: "250 ok"}[line == ""])
			}
			_ = text.PrintfLine("354 go on")
			if _, err := text.ReadDotBytes(); err == nil && lastWord != "" {
				_ = text.PrintfLine("%s", lastWord)
			}
		}()
		channel := notice.Channel{Type: notice.Email, Destination: notice.Destination{Server: listener.Addr().String(), From: "gate@acme.example", To: []string{"soc@acme.example"}}}
		if got := SendReport(t.Context(), channel, reveal, reportOf("Health", "Well.")); got.State != want || got.NoEffect != (want == action.Failed) {
			t.Errorf("after %q the outcome is %+v; want %s", lastWord, got, want)
		}
	}
}
