package evm

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/visible"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// The operations on a registry.
const (
	Register   = "register"
	Deregister = "deregister"
	Attest     = "attest"
	Revoke     = "revoke"
)

// SchemeECDSA is how ERC-735 names the signatures of our claims.
const SchemeECDSA = 1

// Registry configures the identity registry of an ERC-3643 token. No contract checks its signatures: the rail does.
type Registry struct {
	Chain `json:"chain"`
	Token wallet.Address `json:"token"`
	// Issuer is the contract in whose name claims are made.
	Issuer wallet.Address `json:"claim_issuer,omitzero"`
}

// NewRegistry returns the type of connector that says who may hold a token. Anywhere but at a rail, relay is nil.
func NewRegistry(relay Relay) func() op.Settings {
	return func() op.Settings { return &Registry{Chain: newChain(relay)} }
}

// Resolve implements op.Settings.
func (r *Registry) Resolve(at strict.Place, dir string) {
	r.resolve(at, dir)
	if r.Token.IsZero() && !at.At("token").Failed() {
		at.At("token").Errorf("write the address of the token's contract")
	}
}

// Operations implements op.Settings.
func (*Registry) Operations() []string { return []string{Register, Deregister, Attest, Revoke} }

// Open implements connector.Opener.
func (r *Registry) Open(env connector.Env) (connector.Connector, error) {
	if r.relay == nil {
		return nil, errNoRelay
	}
	return r.relay.OpenRegistry(r, env)
}

// A Holder is the details of a request to a registry.
type Holder struct {
	Wallet   wallet.Address `json:"wallet"`
	Identity wallet.Address `json:"identity"`
	Country  uint16         `json:"country,omitzero"`
	// Topic is a number, in decimal.
	Topic string `json:"topic,omitzero"`
	// Evidence stays in the log, and never reaches the chain.
	Evidence string         `json:"evidence,omitzero"`
	Token    wallet.Address `json:"token_contract,omitzero"`
	Issuer   wallet.Address `json:"claim_issuer,omitzero"`
	ChainID  uint64         `json:"chain_id,omitzero"`
}

const (
	holderInput = `"wallet":{"type":"string","maxLength":64,"description":"The holder's address, with the capitals that are its checksum."},
		"identity":{"type":"string","maxLength":64,"description":"The address of the holder's ONCHAINID contract, with its checksum."}`
	topicInput    = `"topic":{"type":"string","pattern":"^(0|[1-9][0-9]{0,77})$","description":"The number of the claim's topic, in a string."}`
	evidenceInput = `"evidence":{"type":"string","minLength":1,"maxLength":1000,"description":"What this rests on, such as a case number. Signers read it; it is not put on the chain."}`
)

// Bind implements op.Settings.
func (r *Registry) Bind(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	if (tool.Operation == Attest || tool.Operation == Revoke) && r.Issuer.IsZero() {
		at.At("use").Errorf("a claim needs an issuer; add claim_issuer to the connector %s", tool.Connector)
	}
	o := &op.Operation{Effect: action.Widening, Prepare: func(raw jsontext.Value, _ op.Inputs) (*op.Request, error) { return r.prepare(tool.Operation, raw) }}
	switch tool.Operation {
	case Register:
		o.Description = "Propose to register a wallet, with its identity, as a holder of the token."
		o.Input = jsontext.Value(`{"type":"object","required":["wallet","identity","country","evidence"],"properties":{` + holderInput + `,` + evidenceInput +
			`,"country":{"type":"integer","minimum":1,"maximum":999,"description":"The holder's country, as its ISO 3166 number."}}}`)
	case Deregister:
		o.Description, o.Effect = "Propose to take a holder out of the registry, so that they can receive no more of the token.", action.Irreversible
		o.Input = jsontext.Value(`{"type":"object","required":["wallet","identity","evidence"],"properties":{` + holderInput + `,` + evidenceInput + `}}`)
	case Attest:
		o.Description = "Propose to issue a claim about a registered holder, such as that their identity has been checked."
	case Revoke:
		o.Description, o.Effect = "Propose to revoke, for good, a claim that was issued about a holder.", action.Irreversible
	}
	if o.Description += " Nothing happens until people sign."; o.Input == nil {
		o.Input = jsontext.Value(`{"type":"object","required":["wallet","identity","topic","evidence"],"properties":{` + holderInput + `,` + topicInput + `,` + evidenceInput + `}}`)
	}
	return o
}

func (r *Registry) prepare(operation string, raw jsontext.Value) (*op.Request, error) {
	var args struct {
		Country  uint16 `json:"country,omitzero"`
		Evidence string `json:"evidence"`
		Identity string `json:"identity"`
		Topic    string `json:"topic,omitzero"`
		Wallet   string `json:"wallet"`
	}
	err := json.Unmarshal(raw, &args)
	if err != nil {
		return nil, err
	}
	h := Holder{Country: args.Country, Topic: args.Topic, Evidence: strings.TrimSpace(args.Evidence), Token: r.Token, Issuer: r.Issuer, ChainID: uint64(r.ChainID)}
	if h.Wallet, err = wallet.ParseChecked(args.Wallet); err != nil {
		return nil, op.Invalid("wallet", err)
	}
	if h.Identity, err = wallet.ParseChecked(args.Identity); err != nil {
		return nil, op.Invalid("identity", err)
	}
	if err := visible.Check(h.Evidence); err != nil {
		return nil, op.Invalid("evidence", err)
	}
	summary := fmt.Sprintf("Attest topic %s of %s", h.Topic, h.Wallet)
	switch _, err := h.TopicNumber(); {
	case operation == Register:
		summary, h.Issuer = fmt.Sprintf("Register %s as a holder of the token", h.Wallet), wallet.Address{}
	case operation == Deregister:
		summary, h.Issuer = fmt.Sprintf("Take %s out of the token's registry", h.Wallet), wallet.Address{}
	case err != nil:
		return nil, op.Invalid("topic", err)
	case operation == Revoke:
		summary = fmt.Sprintf("Revoke the claim on topic %s of %s", h.Topic, h.Wallet)
	}
	args.Wallet, args.Identity, args.Evidence = h.Wallet.String(), h.Identity.String(), h.Evidence
	request, err := op.NewRequest(args, h)
	request.Summary = summary
	return request, err
}

// TopicNumber returns the topic as a contract takes it.
func (h *Holder) TopicNumber() (*big.Int, error) {
	topic, ok := new(big.Int).SetString(h.Topic, 10)
	if !ok || topic.Sign() < 0 || topic.BitLen() > 256 {
		return nil, errors.New("a topic is a whole number of at most 256 bits")
	}
	return topic, nil
}
