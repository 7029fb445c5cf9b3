package demo

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/datadir" //nolint:depguard // the intruder steals the gate's keys
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// intrude brings the rail a payment that is right in everything but the signature that it lacks.
func (s *story) intrude(ctx context.Context) error {
	s.heading("Last, suppose that someone takes over the payments gate itself")
	s.line("intruder", "uses the gate's own key to order 9,900.00 EUR straight from the rail: a listed payee, under the cap, unsigned")
	view := s.gate.View()
	request, err := view.Config.Tools["pay"].Operation.Prepare([]byte(`{"iban":"`+northwindIBAN+`","amount":"9900.00","currency":"EUR","invoice":"INV-9900"}`), stolenList{})
	if err != nil {
		return err
	}
	var random action.Entropy
	rand.Read(random[:])
	forged := state.Dossier{ID: action.NewID(view.Size, random), Tool: "pay"}
	if forged.Request, err = op.Encode(request); err != nil {
		return err
	}
	reply, err := s.deliverAsTheGate(ctx, forged)
	if err != nil {
		return err
	}
	answer := reply.Answers[forged.ID]
	if answer.State != action.Denied {
		return fmt.Errorf("the rail did not deny an unsigned payment: %+v", reply)
	}
	s.line("rail", "%s (%s): %s", answer.State, answer.Reason.Code, answer.Reason.Message)
	return nil
}

// A stolenList is what the intruder knows of the payees.
type stolenList struct{}

func (stolenList) Proposed() time.Time { return time.Now() }

func (stolenList) ListEntry(_, iban string) *op.ListEntry {
	return &op.ListEntry{Fields: map[string]string{"iban": iban, "name": northwind, "supplier": northwind}}
}

func (s *story) deliverAsTheGate(ctx context.Context, payment state.Dossier) (reply link.Reply, _ error) {
	stolen, err := datadir.ReadKeys(s.path("data"))
	if err != nil {
		return reply, err
	}
	body, err := op.Encode(state.Delivery{Actions: []state.Dossier{payment}})
	if err != nil {
		return reply, err
	}
	url, digest := s.railURL()+link.Deliveries, action.Sum(body).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set(link.DigestHeader, digest)
	request.Header.Set(link.VouchHeader, base64.StdEncoding.EncodeToString(ed25519.Sign(stolen.TokenKey(), gate.Vouched(link.Message(url, digest)))))
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	err = json.UnmarshalRead(response.Body, &reply)
	return reply, err
}
