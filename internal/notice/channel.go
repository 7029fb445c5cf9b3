package notice

import (
	"maps"
	"net"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/visible"
)

// The types of channel.
const (
	Slack   = "slack"
	Teams   = "teams"
	Email   = "email"
	Webhook = "webhook"
)

var keysByType = map[string][]string{
	Slack:   {"url"},
	Teams:   {"url"},
	Email:   {"server", "from", "to", "username", "password"},
	Webhook: {"endpoint", "secret"},
}

// A Channel is one place that notices go to.
type Channel struct {
	Type string `json:"type"`
	// On is every event when nil. An empty list leaves those that cannot be turned off.
	On          []Event `json:"on,omitzero"`
	Destination `json:",embed"`
}

// A Destination has the keys of every type of channel.
type Destination struct {
	// URL is a secret because whoever knows it can post in the gate's name.
	URL *op.Secret `json:"url,omitzero"`

	Endpoint string     `json:"endpoint,omitzero"`
	Secret   *op.Secret `json:"secret,omitzero"`

	Server   string     `json:"server,omitzero"`
	From     string     `json:"from,omitzero"`
	To       []string   `json:"to,omitzero"`
	Username string     `json:"username,omitzero"`
	Password *op.Secret `json:"password,omitzero"`
}

// Wants reports whether the channel is told of an event. A recovery is safe only
// if people hear of it in time to veto, so no setting silences that, or a freeze.
func (c Channel) Wants(event Event) bool {
	return event == Recovery || event == Rail || event == Frozen || c.On == nil || slices.Contains(c.On, event)
}

// Resolve checks the channel and fills in its defaults. dir is "" for one read back from the log.
func (c *Channel) Resolve(at strict.Place, dir string) {
	if c.On == nil {
		c.On = Events()
	}
	switch c.Type {
	case Slack, Teams:
		requireSecret(at.At("url"), dir, c.URL, "the webhook's URL")
	case Webhook:
		if _, err := origin.Parse(c.Endpoint); err != nil {
			at.At("endpoint").Errorf("%v", err)
		}
		requireSecret(at.At("secret"), dir, c.Secret, "the signing secret")
	case Email:
		c.resolveEmail(at, dir)
	default:
		at.At("type").Errorf("%.40q is not a type of channel; %s", c.Type, strict.Choices(slices.Collect(maps.Keys(keysByType))))
		return
	}
	c.refuseKeysOfOtherTypes(at)
}

func (c *Channel) refuseKeysOfOtherTypes(at strict.Place) {
	written := map[string]bool{
		"url": c.URL != nil, "endpoint": c.Endpoint != "", "secret": c.Secret != nil, "server": c.Server != "",
		"from": c.From != "", "to": c.To != nil, "username": c.Username != "", "password": c.Password != nil,
	}
	own := keysByType[c.Type]
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if written[key] && !slices.Contains(own, key) {
			at.At(key).Errorf("a channel of type %s has no such key; remove it, or %s", c.Type, strict.Choices(own))
		}
	}
}

func (c *Channel) resolveEmail(at strict.Place, dir string) {
	if !isHostAndPort(c.Server) {
		at.At("server").Errorf("expected a host and a port; write it like smtp.example.com:587")
	}
	checkAddress(at.At("from"), c.From)
	if len(c.To) == 0 {
		at.At("to").Errorf("nobody would be told; list at least one address")
	}
	for i, address := range c.To {
		checkAddress(at.At("to").Item(i), address)
	}
	if err := visible.Check(c.Username); err != nil {
		at.At("username").Errorf("%v", err)
	}
	switch {
	case c.Username != "":
		requireSecret(at.At("password"), dir, c.Password, "the user's password")
	case c.Password != nil:
		at.At("username").Errorf("a password needs a username; add one, or remove the password")
	}
}

func requireSecret(at strict.Place, dir string, secret *op.Secret, what string) {
	if secret == nil {
		at.Errorf("say where to find %s: write {env: NAME} or {file: PATH}", what)
		return
	}
	secret.Resolve(at, dir)
}

func isHostAndPort(server string) bool {
	host, port, err := net.SplitHostPort(server)
	if err != nil || host == "" || strings.ContainsAny(host, " /@") || visible.Check(host) != nil {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

// checkAddress takes only an address that SMTP carries as it is, with no quoting and no extension.
func checkAddress(at strict.Place, text string) {
	address, err := mail.ParseAddress(text)
	if err != nil || visible.Check(text) != nil || strings.ContainsFunc(address.Address, needsQuoting) || strings.Count(address.Address, "@") != 1 {
		at.Errorf("%.60q is not one plain e-mail address; write it like ap@acme.example or Payables <ap@acme.example>", text)
	}
}

func needsQuoting(r rune) bool {
	return r > unicode.MaxASCII || strings.ContainsRune(` "(),:;<>[\]`, r)
}
