package op

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// Railed marks a connector that only a rail can open. Before one of its actions is held, the rail is asked for a Foresight.
type Railed interface{ Railed() }

// Vaulted is a payment connector whose upstream checks passkeys itself, under terms that it keeps itself.
// Its Bind takes the three operations below, which people call and no role has.
type Vaulted interface {
	Funded
	Railed
	Vaulted()
}

// The operations of a Vaulted connector. A resume is an update that also ends a pause.
const (
	VaultUpdate = "update"
	VaultResume = "resume"
	VaultPause  = "pause"
)

// Terms are what the configuration and the roster say that a vault should enforce.
type Terms struct {
	// Gate is the identity to which signatures are made out, and Origin where they are made.
	Gate   action.Hash `json:"gate"`
	Origin string      `json:"origin"`
	// Quorum of the Signers must sign a payment.
	Quorum  int      `json:"quorum"`
	Signers []string `json:"signers"`
	// Passkeys are everybody's, since a vault may still have those of a former signer.
	Passkeys []Key `json:"passkeys"`
	// Caps are the limits on amounts that go by nothing but the account.
	Caps []Limit `json:"caps"`
	// List is the list of payees.
	List string `json:"list"`
}

// TermsInputs is the Inputs that a Vaulted connector's operations are prepared with.
type TermsInputs interface {
	Inputs
	Terms(connector string) Terms
}

// A Foresight is what an upstream says of a request before anyone is asked to sign it. It can only tighten.
type Foresight struct {
	// Denial says why the request would fail.
	Denial *action.Reason `json:"denial,omitzero"`
	// Quorum people must sign, each with a key whose fingerprint is among Keys, if the upstream checks signatures itself.
	Quorum   int      `json:"quorum,omitzero"`
	Keys     []string `json:"keys,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Survey is how a vault stands.
type Survey struct {
	Facts  []Line `json:"facts"`
	Paused bool   `json:"paused,omitzero"`
	// Alarm is set while a change that the rail did not send is about to take effect.
	Alarm string `json:"alarm,omitzero"`
	// Differences say where it departs from its terms and its list, and Update has the arguments that would mend them.
	Differences []string       `json:"differences,omitempty"`
	Update      jsontext.Value `json:"update"`
}
