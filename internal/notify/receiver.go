package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

// A batch is what one message tells. It has at least one notice.
type batch struct {
	gate, console string
	now           time.Time
	notices       []notice.Notice
}

// A receiver is a channel with its secrets revealed.
type receiver interface {
	// send returns nil once the message is accepted. Errors are logged, so they
	// quote neither a secret nor the other side, which could echo one.
	send(context.Context, batch) error
	// report is send for an agent's report that has been disarmed.
	report(context.Context, Report) error
}

// unanswered marks a failure after which the receiver may have the message.
type unanswered struct{ error }

type revealer = func(op.Secret) (string, error)

func open(channel notice.Channel, reveal revealer) (receiver, error) {
	switch channel.Type {
	case notice.Slack:
		url, err := revealURL(channel.URL, reveal)
		return slack{url}, err
	case notice.Teams:
		url, err := revealURL(channel.URL, reveal)
		return teams{url}, err
	case notice.Webhook:
		return openWebhook(channel, reveal)
	case notice.Email:
		return openMailer(channel, reveal)
	}
	return nil, fmt.Errorf("%q is not a type of channel; run countersign check", channel.Type)
}

func revealKey(key string, secret *op.Secret, reveal revealer) (string, error) {
	if secret == nil {
		return "", fmt.Errorf("%s is missing; write {env: NAME} or {file: PATH}", key)
	}
	value, err := reveal(*secret)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return value, nil
}

// unreachable puts a network error in our own words: the original can quote a
// secret URL, and its port numbers would make each try look like a new cause.
func unreachable(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate is not trusted; check its name, its dates and this system's root certificates")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the receiver's host name does not resolve; check its spelling and DNS")
	}
	if ctx.Err() != nil {
		return errors.New("the receiver did not answer in time; check that it is up and that no firewall is in the way")
	}
	return errors.New("the connection failed; check the address and that the receiver is up")
}
