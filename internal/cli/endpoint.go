package cli

import (
	"net"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/origin"
)

// An endpoint is where the gate listens.
type endpoint struct{ address, certFile, keyFile string }

func (p *endpoint) flags(cmd *cobra.Command, address, usage string) {
	cmd.Flags().StringVar(&p.address, "listen", address, usage)
	cmd.Flags().StringVar(&p.certFile, "tls-cert", "", "the certificate chain, as a PEM `file`")
	cmd.Flags().StringVar(&p.keyFile, "tls-key", "", "its private key, as a PEM `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// check refuses a malformed --listen before anything is made.
func (p *endpoint) check() error {
	_, number, err := net.SplitHostPort(p.address)
	if err == nil {
		_, err = strconv.ParseUint(number, 10, 16)
	}
	if err != nil {
		return usagef("--listen: %q is not an address; write it like %s", p.address, defaultAddress)
	}
	return nil
}

const defaultAddress = "127.0.0.1:8470"

func (p *endpoint) url(listener net.Listener) string {
	if p.certFile != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// addressFor returns where a gate must listen to be reached at its url. Behind a proxy the url does not tell.
func addressFor(gateURL string) string {
	if u, err := url.Parse(gateURL); err == nil && origin.IsLoopback(u.Hostname()) && u.Port() != "" {
		return "127.0.0.1:" + u.Port()
	}
	return defaultAddress
}

// listenFlag returns what serve needs beside its defaults to be reached at gateURL.
func listenFlag(gateURL string) string {
	if address := addressFor(gateURL); address != defaultAddress {
		return " --listen " + address
	}
	return ""
}
