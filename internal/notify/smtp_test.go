package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/notice"
)

// A mailServer plays one SMTP session.
type mailServer struct {
	offers  []string
	replies map[string]string // by command, in place of a yes
	tls     *tls.Config

	inClear, inTLS string // the commands heard, with credentials decoded
	message        []byte
}

// exchange sends a batch to the server, after adjust has had its way with the mailer.
func (s *mailServer) exchange(t *testing.T, b batch, adjust func(*mailer)) error {
	t.Helper()
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	s.tls = &tls.Config{Certificates: certified.TLS.Certificates}
	listener, m := listen(t)
	m.tls.RootCAs = x509.NewCertPool()
	m.tls.RootCAs.AddCert(certified.Certificate())
	adjust(m)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			s.serve(conn, m.protection == implicitTLS)
		}
	}()
	err := m.send(t.Context(), b)
	<-done
	return err
}

func listen(t *testing.T) (net.Listener, *mailer) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	m, err := openMailer(notice.Channel{Destination: notice.Destination{
		Server: listener.Addr().String(), From: "Gate <gate@acme.example>", To: []string{"Zoé <zoe@acme.example>", "max@acme.example"},
		Username: "gate", Password: secret("SECRET"),
	}}, reveal)
	if err != nil {
		t.Fatal(err)
	}
	return listener, m
}

func (s *mailServer) serve(conn net.Conn, implicit bool) {
	text, heard := textproto.NewConn(conn), &s.inClear
	encrypt := func() { text, heard = textproto.NewConn(tls.Server(conn, s.tls)), &s.inTLS }
	say := func(line string) { _ = text.PrintfLine("%s", line) }
	hearEncoded := func(line string) {
		decoded, _ := base64.StdEncoding.DecodeString(line)
		*heard += string(decoded) + "\n"
	}
	if implicit {
		encrypt()
	}
	say("220 ready")
	for line, err := text.ReadLine(); err == nil; line, err = text.ReadLine() {
		*heard += line + "\n"
		reply := "250 ok"
		switch {
		case s.replies[line] != "":
			reply = s.replies[line]
		case strings.HasPrefix(line, "EHLO "):
			for _, offer := range append([]string{"mail.example"}, s.offers...) {
				say("250-" + offer)
			}
		case line == "STARTTLS":
			say("220 go on")
			encrypt()
			continue
		case strings.HasPrefix(line, "AUTH PLAIN "):
			hearEncoded(strings.TrimPrefix(line, "AUTH PLAIN "))
			reply = "235 welcome"
		case line == "AUTH LOGIN":
			for _, prompt := range []string{"Username:", "Password:"} {
				say("334 " + base64.StdEncoding.EncodeToString([]byte(prompt)))
				answer, _ := text.ReadLine()
				hearEncoded(answer)
			}
			reply = "235 welcome"
		case line == "DATA":
			say("354 go on")
			s.message, _ = text.ReadDotBytes()
			if refusal := s.replies["."]; refusal != "" {
				reply = refusal
			}
		case line == "QUIT":
			return // without a reply, which must not undo the delivery
		}
		say(reply)
	}
}

func with(p protection) func(*mailer) { return func(m *mailer) { m.protection = p } }

func oneHeld() batch { return batchOf(noticeAt(1, notice.Held, "x")) }

func TestOnlyLoopbackMayGoWithoutTLS(t *testing.T) {
	for server, want := range map[string]protection{
		"smtp.example:587": startTLS, "smtp.example:25": startTLS, "localhost.example:25": startTLS,
		"smtp.example:465": implicitTLS, "localhost:465": implicitTLS, "localhost:25": loopbackOnly, "[::1]:587": loopbackOnly,
	} {
		m, err := openMailer(notice.Channel{Destination: notice.Destination{Server: server, From: "a@b.example", To: []string{"c@d.example"}}}, reveal)
		if err != nil || m.protection != want {
			t.Errorf("%s: got %+v, %v; want protection %d", server, m, err, want)
		}
	}
}

func TestThePasswordAndTheMessageTravelInsideTLS(t *testing.T) {
	for _, p := range []protection{startTLS, implicitTLS} {
		for offer, credentials := range map[string]string{"AUTH LOGIN PLAIN": "\x00gate\x00SECRET\n", "AUTH XOAUTH2 LOGIN": "\ngate\nSECRET\n"} {
			s := mailServer{offers: []string{"STARTTLS", offer}}
			if err := s.exchange(t, oneHeld(), with(p)); err != nil {
				t.Fatal(err)
			}
			requireContains(t, s.inTLS, credentials+"MAIL FROM:<gate@acme.example>\nRCPT TO:<zoe@acme.example>\nRCPT TO:<max@acme.example>\nDATA\n")
			requireLacks(t, s.inClear, "AUTH", "MAIL")
		}
	}
}

func TestNothingIsSentToAServerThatCannotBeTrusted(t *testing.T) {
	for _, c := range []struct {
		offer, want string
		protection  protection
	}{{"SIZE", "does not offer STARTTLS", startTLS}, {"STARTTLS", "not trusted", startTLS}, {"SIZE", "not trusted", implicitTLS}} {
		s := mailServer{offers: []string{c.offer, "AUTH PLAIN"}}
		err := s.exchange(t, oneHeld(), func(m *mailer) { m.protection, m.tls.RootCAs = c.protection, x509.NewCertPool() })
		if err == nil {
			t.Fatalf("%+v: it was sent", c)
		}
		requireContains(t, err.Error(), c.want)
		requireLacks(t, s.inClear+s.inTLS, "AUTH", "MAIL")
	}
}

func TestTextReachesNoHeader(t *testing.T) {
	b := batchOf(noticeAt(1, notice.Held, "Société "+hostileText))
	b.gate = strings.Repeat("é", 30) + "\r\nBcc: x@evil.example"
	s := mailServer{offers: []string{"AUTH PLAIN"}}
	if err := s.exchange(t, b, with(loopbackOnly)); err != nil {
		t.Fatal(err)
	}
	message, err := mail.ReadMessage(bytes.NewReader(s.message))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	to, _ := message.Header.AddressList("To")
	date, _ := message.Header.Date()
	if subject != strings.Repeat("é", 30)+"<U+000D><U+000A>Bcc: x@evil.example: 1 held" ||
		len(to) != 2 || to[0].Name != "Zoé" || !date.Equal(b.now) || message.Header.Get("Bcc") != "" {
		t.Errorf("got %q and %v", subject, message.Header)
	}
	body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
	requireContains(t, string(body), "held (pay): Société pay <!channel>", "<U+202E><U+000D><U+000A>Bcc", "\n"+console+"/actions/a1\n", caution)
}

func TestRefusalsGiveTheCodeAndNotTheServersWords(t *testing.T) {
	const zoe, other = "RCPT TO:<zoe@acme.example>", "RCPT TO:<max@acme.example>"
	for want, replies := range map[string]map[string]string{
		"535 to the sign-in":       {"AUTH LOGIN": "535 SECRET is wrong"},
		"451 to the recipient zoe": {zoe: "451 SECRET"},
		"550 to the recipient max": {zoe: "550 SECRET", other: "550 SECRET"},
		"554 to the message":       {".": "554 SECRET"},
		"rejects zoe@acme.example": {zoe: "550 SECRET"},
		"the connection failed":    {zoe: strings.Repeat("250-SECRET\r\n", maxSMTPBytes/10) + "250 ok"},
	} {
		s := mailServer{offers: []string{"AUTH LOGIN"}, replies: replies}
		err := s.exchange(t, oneHeld(), with(loopbackOnly))
		if err == nil {
			t.Fatalf("no error; want %q", want)
		}
		requireContains(t, err.Error(), want)
		requireLacks(t, err.Error(), "SECRET")
		if _, partly := errors.AsType[partlyAccepted](err); partly != strings.HasPrefix(want, "rejects") || partly && s.message == nil {
			t.Errorf("%v: counts as accepted: %t; the server has %q", err, partly, s.message)
		}
	}
}

func TestASilentMailServerIsGivenUpOn(t *testing.T) {
	listener, m := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		conn, err := listener.Accept()
		cancel()
		if err == nil {
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	if err := m.send(ctx, oneHeld()); err == nil || !strings.Contains(err.Error(), "did not answer in time") {
		t.Errorf("got %v", err)
	}
}
