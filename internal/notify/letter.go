package notify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"time"
)

// letter writes a batch as a plain-text e-mail. No notice's text reaches a header.
func letter(from *mail.Address, to []*mail.Address, b batch) []byte {
	summary := summarize(b)
	var text strings.Builder
	for _, line := range summary.lines {
		fmt.Fprintf(&text, "%s\n%s\n\n", line.text, line.link)
	}
	fmt.Fprintf(&text, "%s\n%s\n", summary.footer, summary.console)
	first, last := b.notices[0], b.notices[len(b.notices)-1]
	identity := fmt.Sprintf("%s %d %d %d", b.gate, first.Index, last.Index, last.Time.UnixNano())
	return compose(from, to, identity, summary.title, text.String(), b.now)
}

func reportLetter(from *mail.Address, to []*mail.Address, r Report) []byte {
	// A mail program would decode =?…?= in a subject, and so undo the disarming.
	subject := clip(strings.ReplaceAll(r.heading(), "=?", "= ?"), 2*maxNameBytes)
	return compose(from, to, r.Action, subject, r.attribution()+"\n\n"+r.Title+"\n\n"+r.Text+"\n", r.Time)
}

// compose gives letters with the same identity and recipients the same Message-ID.
func compose(from *mail.Address, to []*mail.Address, identity, subject, text string, now time.Time) []byte {
	recipients := make([]string, len(to))
	for i, address := range to {
		recipients[i] = address.String()
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %s", recipients, identity))
	_, domain, _ := strings.Cut(from.Address, "@")

	var out bytes.Buffer
	for _, header := range []string{
		"From: " + from.String(),
		"To: " + strings.Join(recipients, ",\r\n "),
		"Subject: " + strings.ReplaceAll(mime.QEncoding.Encode("utf-8", subject), "?= =?", "?=\r\n =?"),
		"Date: " + now.Format(time.RFC1123Z),
		fmt.Sprintf("Message-ID: <%x@%s>", id[:16], domain),
		"Auto-Submitted: auto-generated",
		"MIME-Version: 1.0",
		"Content-Type: text/plain; charset=utf-8",
		"Content-Transfer-Encoding: quoted-printable",
		"",
	} {
		out.WriteString(header + "\r\n")
	}
	body := quotedprintable.NewWriter(&out)
	fmt.Fprint(body, text)
	body.Close()
	return out.Bytes()
}
