// Package treasurytest stands in for Modern Treasury on loopback. It keeps payment orders and
// idempotency keys as the vendor documents them, and fails in the ways that a test asks for.
package treasurytest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// What the stand-in knows from the start.
const (
	Organization = "0a0a0a0a-0000-4000-8000-000000000001"
	AccountID    = "0a0a0a0a-0000-4000-8000-000000000002"
	AccountIBAN  = "FR7630006000011234567890189"
)

// A Fault is what happens to one request for an order.
type Fault int

// The faults.
const (
	LoseRequest Fault = iota + 1 // no order, and the connection drops
	LoseReply                    // an order, and the connection drops
	Stall                        // an order, and no answer until the client hangs up
	FailBefore                   // no order, and a 500
	FailAfter                    // an order, and a 500
	Garble                       // an order, and a 201 that is not one
	Linger                       // the connection drops, and the order is made only as a 409 is answered to the same key
	Reject                       // a 422 that echoes the credentials
	Throttle                     // a 429 that asks for no wait
)

// Behaviour is what a test can change.
type Behaviour struct {
	Now    func() time.Time
	APIKey string
	// Faults are used up by requests for orders, one each.
	Faults []Fault
	// Lagging leaves every order out of lists.
	Lagging bool
	// Private leaves the receiving account out of an order, and shows only the end of an account's number.
	Private bool
	Sandbox bool
	// RetryAfter, if set, is that header of a 429 to every request.
	RetryAfter string
	// Edit changes an order as it is made.
	Edit func(*Order)
	// Observe is shown every exchange whose reply is meant to be well-formed.
	Observe func(request *http.Request, body []byte, reply *httptest.ResponseRecorder)
}

// A Server is the stand-in.
type Server struct {
	URL string

	mu sync.Mutex
	Behaviour
	orders   []*Order
	keys     map[[2]string]*key
	requests []string
}

// Start serves until the test ends.
func Start(t testing.TB, apiKey string) *Server {
	s := &Server{Behaviour: Behaviour{Now: time.Now, APIKey: apiKey}, keys: map[[2]string]*key{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /api/payment_orders", s.create)
	routes.HandleFunc("GET /api/payment_orders", s.list)
	routes.HandleFunc("GET /api/internal_accounts/{id}", s.internalAccount)
	routes.HandleFunc("GET /api/external_accounts/{id}", s.externalAccount)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		reply := httptest.NewRecorder()
		switch user, password, _ := r.BasicAuth(); {
		case s.RetryAfter != "":
			reply.Header().Set("Retry-After", s.RetryAfter)
			refuse(reply, http.StatusTooManyRequests, "too_many_requests", "slow down")
		case user != Organization || password != s.APIKey:
			refuse(reply, http.StatusUnauthorized, "invalid_key", "no such key: "+password)
		default:
			routes.ServeHTTP(reply, r)
		}
		if s.Observe != nil && reply.Header().Get("Content-Type") == "application/json" {
			s.Observe(r, body, reply)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Set changes the behaviour between two requests.
func (s *Server) Set(change func(*Behaviour)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.Behaviour)
}

// Fail sets the faults of the next requests for orders.
func (s *Server) Fail(faults ...Fault) { s.Set(func(b *Behaviour) { b.Faults = slices.Clone(faults) }) }

// Orders returns every order, oldest first.
func (s *Server) Orders() (orders []Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		orders = append(orders, *o)
	}
	return orders
}

// Change edits an order, as a bank or a person at the vendor would.
func (s *Server) Change(index int, edit func(*Order)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.orders[index])
}

// Add makes an order that came from elsewhere.
func (s *Server) Add(o Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(&o)
}

// Requests returns "METHOD PATH" for each request since it was last called.
func (s *Server) Requests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}
