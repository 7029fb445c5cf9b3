package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/origin"
)

// maxSMTPBytes bounds all that a server may say in one session.
const maxSMTPBytes = 1 << 20

type protection int

const (
	startTLS protection = iota
	implicitTLS
	loopbackOnly // a local relay seldom has a certificate that could be checked
)

// A mailer submits e-mail to one SMTP server.
type mailer struct {
	server             string
	protection         protection
	tls                *tls.Config
	from               *mail.Address
	to                 []*mail.Address
	username, password string
}

// partlyAccepted lists the addresses that a server rejects for good. The message
// went to the others, since one person's leaving must not silence the channel.
type partlyAccepted []string

func (p partlyAccepted) Error() string {
	return "the mail server rejects " + strings.Join(p, ", ") + ", so only the others were told; correct the list in to"
}

func openMailer(channel notice.Channel, reveal revealer) (*mailer, error) {
	host, port, err := net.SplitHostPort(channel.Server)
	if err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	m := &mailer{server: channel.Server, tls: &tls.Config{ServerName: host}, username: channel.Username}
	switch {
	case port == "465":
		m.protection = implicitTLS
	case origin.IsLoopback(host):
		m.protection = loopbackOnly
	}
	if m.from, err = mail.ParseAddress(channel.From); err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	if m.to, err = mail.ParseAddressList(strings.Join(channel.To, ", ")); err != nil {
		return nil, fmt.Errorf("to: %w", err)
	}
	if m.username != "" {
		m.password, err = revealKey("password", channel.Password, reveal)
	}
	return m, err
}

func (m *mailer) send(ctx context.Context, b batch) error {
	return m.deliver(ctx, letter(m.from, m.to, b))
}

func (m *mailer) report(ctx context.Context, r Report) error {
	return m.deliver(ctx, reportLetter(m.from, m.to, r))
}

func (m *mailer) deliver(ctx context.Context, message []byte) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", m.server)
	if err != nil {
		return unreachable(ctx, err)
	}
	defer conn.Close()
	// net/smtp takes no context, so closing the connection is its deadline.
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	client, err := m.greet(ctx, boundedConn{conn, io.LimitReader(conn, maxSMTPBytes)})
	if err != nil {
		return err
	}
	if err := m.signIn(ctx, client); err != nil {
		return err
	}
	rejected, err := m.address(ctx, client)
	if err != nil {
		return err
	}
	if err := submit(client, message); err != nil {
		if _, answered := errors.AsType[*textproto.Error](err); !answered {
			return unanswered{unreachable(ctx, err)}
		}
		return smtpFailure(ctx, err, "the message; see its log")
	}
	_ = client.Quit() // the message is accepted, whatever happens now
	if len(rejected) > 0 {
		return rejected
	}
	return nil
}

func (m *mailer) greet(ctx context.Context, conn net.Conn) (*smtp.Client, error) {
	if m.protection == implicitTLS {
		conn = tls.Client(conn, m.tls)
	}
	client, err := smtp.NewClient(conn, m.tls.ServerName)
	if err == nil {
		_, domain, _ := strings.Cut(m.from.Address, "@") // some relays turn away the default, "localhost"
		err = client.Hello(domain)
	}
	if err == nil && m.protection == startTLS {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return nil, errors.New("the mail server does not offer STARTTLS, so nothing was sent; use its port 587 or 465")
		}
		err = client.StartTLS(m.tls)
	}
	if err != nil {
		return nil, smtpFailure(ctx, err, "the connection; check server")
	}
	return client, nil
}

func (m *mailer) signIn(ctx context.Context, client *smtp.Client) error {
	if m.username == "" {
		return nil
	}
	_, offered := client.Extension("AUTH")
	var auth *passwordAuth
	switch mechanisms := strings.Fields(strings.ToUpper(offered)); {
	case slices.Contains(mechanisms, "PLAIN"):
		auth = &passwordAuth{mechanism: "PLAIN", initial: []byte("\x00" + m.username + "\x00" + m.password)}
	case slices.Contains(mechanisms, "LOGIN"):
		auth = &passwordAuth{mechanism: "LOGIN", answers: []string{m.username, m.password}}
	default:
		return errors.New("the mail server offers neither AUTH PLAIN nor AUTH LOGIN; remove username and password, or use another port")
	}
	if err := client.Auth(auth); err != nil {
		return smtpFailure(ctx, err, "the sign-in; check username and password")
	}
	return nil
}

func (m *mailer) address(ctx context.Context, client *smtp.Client) (rejected partlyAccepted, err error) {
	if err := client.Mail(m.from.Address); err != nil {
		return nil, smtpFailure(ctx, err, "the sender; check from, username and password")
	}
	for _, to := range m.to {
		err := client.Rcpt(to.Address)
		if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code >= 500 && len(rejected) < len(m.to)-1 {
			rejected = append(rejected, to.Address)
		} else if err != nil {
			return nil, smtpFailure(ctx, err, "the recipient "+to.Address+"; check to")
		}
	}
	return rejected, nil
}

func submit(client *smtp.Client, message []byte) error {
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(message); err != nil {
		return err
	}
	return data.Close()
}

func smtpFailure(ctx context.Context, err error, whatAndNext string) error {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return fmt.Errorf("the mail server answered %d to %s", reply.Code, whatAndNext)
	}
	return unreachable(ctx, err)
}

// passwordAuth exists because net/smtp lacks LOGIN, which is all that some servers offer.
type passwordAuth struct {
	mechanism string
	initial   []byte
	answers   []string
}

func (a *passwordAuth) Start(*smtp.ServerInfo) (string, []byte, error) {
	return a.mechanism, a.initial, nil
}

func (a *passwordAuth) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(a.answers) == 0 {
		return nil, errors.New("unexpected challenge")
	}
	answer := a.answers[0]
	a.answers = a.answers[1:]
	return []byte(answer), nil
}

type boundedConn struct {
	net.Conn
	reader io.Reader
}

func (c boundedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
