package metrics

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/server/port"
)

// readToken returns the token that a scraper must bring.
func readToken(file string) (string, error) {
	const shortest = 16
	content, err := os.ReadFile(file)
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if err == nil && (len(token) < shortest || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = fmt.Errorf("%s must hold one token of at least %d ASCII characters; make it with `openssl rand -hex 32`", file, shortest)
	}
	return token, err
}

// Handler serves /metrics to whoever has the token that is now in the file. Loopback alone would let in an agent on the same host.
func (m *Metrics) Handler(tokenFile string, logger *slog.Logger) http.Handler {
	scrape := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		token, err := readToken(tokenFile)
		if err != nil {
			logger.Error("the metrics token cannot be read, so no scrape is answered", "error", err)
		}
		wanted, brought := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(door.Bearer(r)))
		if err != nil || subtle.ConstantTimeCompare(wanted[:], brought[:]) != 1 {
			door.Refuse(w, door.Stranger(r, action.Because(action.Unauthenticated, "send the token in --metrics-token-file as `Authorization: Bearer TOKEN`")))
			return
		}
		scrape.ServeHTTP(w, r)
	})
	return port.Guard(mux, m.checkAddress, logger)
}

// checkAddress allows any IP address too, since a scraper dials each replica by its own. A web page can point only a name at us.
func (m *Metrics) checkAddress(r *http.Request) *action.Reason {
	view := m.gate.View()
	configured := view.Config.Document.URL
	if view.IsRail() {
		configured = view.Founded.Follows.URL
	}
	own, _ := url.Parse(configured) // it was checked before it was recorded
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	switch {
	case notIP != nil && !origin.IsLoopback(host) && !strings.EqualFold(host, own.Hostname()):
		return action.Because(action.NotPermitted, "the Host header names another server; scrape by IP address, or by the host in the gate's or rail's url")
	case r.Header.Get("Origin") != "":
		return action.Because(action.NotPermitted, "metrics are not for web pages")
	}
	return nil
}
