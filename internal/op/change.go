package op

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Change is something done to the gate itself. Beside Affects, exactly one field is set.
type Change struct {
	Add      *ListChange      `json:"add,omitzero"`
	Remove   *ListChange      `json:"remove,omitzero"`
	Freeze   *Freeze          `json:"freeze,omitzero"`
	Unfreeze *Unfreeze        `json:"unfreeze,omitzero"`
	Settle   *Settlement      `json:"settle,omitzero"`
	Override *Override        `json:"override,omitzero"`
	Paid     *Paid            `json:"paid,omitzero"`
	Erase    *Erasure         `json:"erase,omitzero"`
	Rotate   *GateKeys        `json:"rotate,omitzero"`
	Config   *Reconfiguration `json:"config,omitzero"`
	Invite   *Invitation      `json:"invite,omitzero"`
	Enrol    *Key             `json:"enrol,omitzero"`
	// Recover enrols a key in place of all of its person's others.
	Recover  *Key        `json:"recover,omitzero"`
	Revoke   *Revocation `json:"revoke,omitzero"`
	Delegate *Delegation `json:"delegate,omitzero"`

	// Affects has each quorum above governance's that the change could be used to get round.
	Affects []Quorum `json:"affects,omitempty"`
}

// A Quorum is so many of some people.
type Quorum struct {
	Of      int      `json:"quorum"`
	Signers []string `json:"signers"`
}

// A ListChange adds rows to a list or removes them.
type ListChange struct {
	List string `json:"list"`
	Rows []Row  `json:"rows"`
}

// A Row is one entry of a ListChange.
type Row struct {
	Key    string            `json:"key"`
	Fields map[string]string `json:"fields"`
	// Replaces holds the fields that stand under this key now.
	Replaces map[string]string `json:"replaces,omitempty"`
	// Follows lists the other accounts that the supplier has now. Retires is one that goes as this one comes.
	Follows []string `json:"follows,omitempty"`
	Retires string   `json:"retires,omitzero"`
}

// Kind is what people call the account in a row of payees.
func (r Row) Kind() string {
	if r.Fields["wallet"] != "" {
		return "wallet"
	}
	return "bank account"
}

// A Freeze stops everything that is not yet running.
type Freeze struct {
	Because string `json:"because,omitzero"`
}

// An Unfreeze names the freeze that it ends, so that it cannot end a later one.
type Unfreeze struct {
	Freeze action.ID `json:"freeze"`
	// AtRail is set for a freeze that people made at a rail.
	AtRail bool `json:"at_rail,omitzero"`
	// Restored is set for the freeze with which a successor begins.
	Restored *Restoration `json:"restored,omitzero"`
}

// A Restoration counts the entries that a backup had, and the later ones that are known to be lost.
type Restoration struct {
	Kept int64 `json:"kept"`
	Lost int64 `json:"lost"`
}

// A Settlement is people's word on outcomes that the gate cannot learn by itself.
type Settlement struct {
	Outcome action.State `json:"outcome"`
	Actions []Titled     `json:"actions"`
}

// Titled is an action with the words that let a signer recognise it.
type Titled struct {
	ID    action.ID `json:"id"`
	Title string    `json:"title"`
}

// An Override lets an invoice be paid in parts, or again. Each part is then proposed and signed like any payment.
type Override struct {
	// Parts differ only in number and amount.
	Parts   []Payment `json:"parts"`
	Because string    `json:"because"`
}

// Paid lists invoices that were paid from an account without the gate.
type Paid struct {
	From string `json:"from"`
	// List is the account's list of payees.
	List     string        `json:"list"`
	Invoices []PaidInvoice `json:"invoices"`
}

// A PaidInvoice names its payee by supplier, by account, or by both.
type PaidInvoice struct {
	Supplier string `json:"supplier,omitzero"`
	IBAN     string `json:"iban,omitzero"`
	Invoice  string `json:"invoice"`
}

// A Reconfiguration holds both documents, so that a signer's own program can work out the differences.
type Reconfiguration struct {
	Before jsontext.Value `json:"before"`
	After  jsontext.Value `json:"after"`
	// Tightens is set when the change can only take access away.
	Tightens bool `json:"tightens,omitzero"`
}

// An Invitation lets its holder propose one passkey for a person.
type Invitation struct {
	Person string `json:"person"`
}

// A Key is a passkey, or the line of an SSH public key, for a person.
type Key struct {
	Person  string   `json:"person"`
	Label   string   `json:"label,omitzero"`
	Passkey *Passkey `json:"passkey,omitzero"`
	SSH     string   `json:"ssh,omitzero"`
}

// A Passkey is the public half of a WebAuthn credential.
type Passkey struct {
	ID []byte `json:"id"`
	// PublicKey is in COSE form.
	PublicKey []byte `json:"public_key"`
	// DeviceBound is the authenticator's own word that the key cannot be backed up or synced.
	DeviceBound bool `json:"device_bound,omitzero"`
}

// Fingerprint names the passkey in groups that two people can read to each other.
func (p *Passkey) Fingerprint() string {
	sum := action.Sum(slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(p.ID))), p.ID, p.PublicKey))
	var groups []string
	for pair := range slices.Chunk(sum[:16], 2) {
		groups = append(groups, fmt.Sprintf("%X", pair))
	}
	return strings.Join(groups, "-")
}

// A Revocation ends a key for good.
type Revocation struct {
	Key    string `json:"key"`
	Holder string `json:"holder"`
}

// A Delegation starts a narrower task for another agent.
type Delegation struct {
	Parent      action.ID         `json:"parent"`
	Role        string            `json:"role"`
	Tools       []string          `json:"tools"`
	Bindings    map[string]string `json:"bindings,omitempty"`
	Instruction string            `json:"instruction,omitzero"`
	// It lasts TTL from when it is signed, and never past Until.
	TTL   Duration  `json:"ttl"`
	Until time.Time `json:"until"`
}
