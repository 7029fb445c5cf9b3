package treasurytest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// An Order is a payment order.
type Order struct {
	ID            string            `json:"-"`
	Status        string            `json:"-"`
	Created       time.Time         `json:"-"`
	Type          string            `json:"type"`
	Direction     string            `json:"direction"`
	Amount        int64             `json:"amount"`
	Currency      string            `json:"currency"`
	From          string            `json:"originating_account_id"`
	ExternalID    string            `json:"external_id"`
	Remittance    string            `json:"remittance_information"`
	EffectiveDate string            `json:"effective_date"`
	Metadata      map[string]string `json:"metadata"`
	To            struct {
		Name    string `json:"party_name"`
		Numbers [1]struct {
			IBAN string `json:"account_number"`
		} `json:"account_details"`
		Routing []struct {
			BIC string `json:"routing_number"`
		} `json:"routing_details"`
	} `json:"receiving_account"`
}

// A key belongs to the API key that sent it. Only successes are remembered, for 24 hours.
type key struct {
	order    *Order
	at       time.Time
	inFlight bool
}

func (s *Server) add(o *Order) {
	o.ID, o.Status, o.Created = fmt.Sprintf("0b0b0b0b-0000-4000-8000-%012d", len(s.orders)), cmp.Or(o.Status, "approved"), s.Now().UTC()
	if s.Edit != nil {
		s.Edit(o)
	}
	s.orders = append(s.orders, o)
}

// create accepts an external id twice, since the vendor does not say what it answers to one.
func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	var fault Fault
	if len(s.Faults) > 0 {
		fault, s.Faults = s.Faults[0], s.Faults[1:]
	}
	o := new(Order)
	switch err := json.UnmarshalRead(r.Body, o); {
	case fault == LoseRequest:
		panic(http.ErrAbortHandler)
	case fault == FailBefore:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case fault == Throttle:
		w.Header().Set("Retry-After", "0")
		refuse(w, http.StatusTooManyRequests, "too_many_requests", "slow down")
		return
	case fault == Reject || err != nil || o.From != AccountID:
		refuse(w, http.StatusUnprocessableEntity, "parameter_invalid", "not valid for "+s.APIKey+" or "+r.Header.Get("Authorization"))
		return
	}
	name := [2]string{s.APIKey, r.Header.Get("Idempotency-Key")}
	k := s.keys[name]
	switch {
	case k == nil || name[1] == "" || s.Now().Sub(k.at) >= 24*time.Hour:
		k = &key{o, s.Now(), fault == Linger}
		if s.keys[name] = k; !k.inFlight {
			s.add(o)
		}
	case k.inFlight:
		k.inFlight = false
		s.add(k.order)
		refuse(w, http.StatusConflict, "conflict", "a request with this key is in flight")
		return
	}
	switch fault {
	case Stall:
		s.mu.Unlock()
		<-r.Context().Done()
		s.mu.Lock()
		fallthrough
	case LoseReply, Linger:
		panic(http.ErrAbortHandler)
	case FailAfter:
		w.WriteHeader(http.StatusInternalServerError)
	case Garble:
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, "{}")
	default:
		answer(w, http.StatusCreated, s.orderJSON(k.order))
	}
}

// list answers the newest first.
func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "25"))
	passes := func(o *Order) bool {
		for name := range query {
			value := query.Get(name)
			field, inMetadata := strings.CutPrefix(strings.TrimSuffix(name, "]"), "metadata[")
			if inMetadata && o.Metadata[field] != value || name == "external_id" && o.ExternalID != value ||
				name == "created_at_start" && o.Created.Format(time.DateOnly) < value || name == "after_cursor" && o.ID >= value {
				return false
			}
		}
		return !s.Lagging
	}
	page, last := []object{}, ""
	for _, o := range slices.Backward(s.orders) {
		if !passes(o) {
			continue
		}
		if len(page) == min(size, 100) {
			w.Header().Set("X-After-Cursor", last)
			break
		}
		page, last = append(page, s.orderJSON(o)), o.ID
	}
	answer(w, http.StatusOK, page)
}

func (s *Server) internalAccount(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("id") != AccountID {
		refuse(w, http.StatusNotFound, "resource_not_found", "no such account")
		return
	}
	answer(w, http.StatusOK, s.internalJSON())
}

// An order's receiving account has the order's id.
func (s *Server) externalAccount(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.orders, func(o *Order) bool { return o.ID == r.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "resource_not_found", "no such account")
		return
	}
	answer(w, http.StatusOK, s.externalJSON(s.orders[i]))
}
