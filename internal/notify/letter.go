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
	recipients := make([]string, len(to))
	for i, address := range to {
		recipients[i] = address.String()
	}
	first, last := b.notices[0], b.notices[len(b.notices)-1]
	id := sha256.Sum256(fmt.Appendf(nil, "%s %q %d %d %d", b.gate, recipients, first.Index, last.Index, last.Time.UnixNano()))
	_, domain, _ := strings.Cut(from.Address, "@")

	var out bytes.Buffer
	for _, header := range []string{
		"From: " + from.String(),
		"To: " + strings.Join(recipients, ",\r\n "),
		"Subject: " + strings.ReplaceAll(mime.QEncoding.Encode("utf-8", summary.title), "?= =?", "?=\r\n =?"),
		"Date: " + b.now.Format(time.RFC1123Z),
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
	for _, line := range summary.lines {
		fmt.Fprintf(body, "%s\n%s\n\n", line.text, line.link)
	}
	fmt.Fprintf(body, "%s\n%s\n", summary.footer, summary.console)
	body.Close()
	return out.Bytes()
}
