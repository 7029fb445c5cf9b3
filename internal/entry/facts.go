package entry

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Facts says what happened. Exactly one field is set.
type Facts struct {
	Founded    *Founded    `json:"founded,omitzero"`
	Started    *Started    `json:"started,omitzero"`
	Renewed    *TaskEvent  `json:"renewed,omitzero"`
	Revoked    *TaskEvent  `json:"revoked,omitzero"`
	Suspended  *TaskEvent  `json:"suspended,omitzero"`
	Proposed   *Proposed   `json:"proposed,omitzero"`
	Repeated   *Repeated   `json:"repeated,omitzero"`
	Signed     *Signed     `json:"signed,omitzero"`
	Dispatched *Dispatched `json:"dispatched,omitzero"`
	Moved      *Moved      `json:"moved,omitzero"`
	Reminded   *Reminded   `json:"reminded,omitzero"`
	Rejected   *Rejected   `json:"rejected,omitzero"`
	Kept       *Kept       `json:"kept,omitzero"`
	Imported   *Imported   `json:"imported,omitzero"`
	Downloaded *Downloaded `json:"downloaded,omitzero"`
	Erased     *Erased     `json:"erased,omitzero"`
	Restored   *Restored   `json:"restored,omitzero"`
}

// Actions returns the actions in whose story the entry stands, or which it repeats. For a signature, see its lines.
func (f *Facts) Actions() []action.ID {
	switch {
	case f.Proposed != nil:
		return []action.ID{f.Proposed.Action}
	case f.Repeated != nil:
		return []action.ID{f.Repeated.Action}
	case f.Moved != nil:
		return []action.ID{f.Moved.Action}
	case f.Reminded != nil:
		return []action.ID{f.Reminded.Action}
	case f.Dispatched != nil:
		return f.Dispatched.Actions
	}
	return nil
}

// Kinds counts the fields that are set.
func (f *Facts) Kinds() (n int) {
	for _, set := range [...]bool{
		f.Founded != nil, f.Started != nil, f.Renewed != nil, f.Revoked != nil, f.Suspended != nil, f.Proposed != nil,
		f.Repeated != nil, f.Signed != nil, f.Dispatched != nil, f.Moved != nil, f.Reminded != nil, f.Rejected != nil,
		f.Kept != nil, f.Imported != nil, f.Downloaded != nil, f.Erased != nil, f.Restored != nil,
	} {
		if set {
			n++
		}
	}
	return n
}

// Founded is the first entry. Its payload holds the configuration and the hash key.
type Founded struct {
	// LogKey verifies checkpoints, and TokenKey verifies tokens.
	LogKey   string `json:"log_key"`
	TokenKey []byte `json:"token_key"`
	// RecoveryKey is the line of an SSH public key.
	RecoveryKey string `json:"recovery_key,omitzero"`
	// Passkeys are those of the first roster.
	Passkeys []op.Key `json:"passkeys,omitempty"`
	// Follows is set in the log of a rail.
	Follows *Follows `json:"follows,omitzero"`
}

// Follows pins the gate whose people's signatures a rail obeys.
type Follows struct {
	// Gate is the hash of that gate's first entry, and TokenKey its key.
	Gate     action.Hash `json:"gate"`
	TokenKey []byte      `json:"token_key"`
	// URL is what the gate's configuration calls this rail.
	URL string `json:"url"`
	// From is the size of the gate's log when the rail was made. No earlier payment is made here.
	From int64 `json:"from"`
}

// A Caller is who asked: an agent by its task, or a person or workload by name and key.
type Caller struct {
	Task action.ID `json:"task,omitzero"`
	Name string    `json:"name,omitzero"`
	Key  string    `json:"key,omitzero"`
	// Invitation is set for whoever holds a link to enrol as Name, and has proved nothing else.
	Invitation action.ID `json:"invitation,omitzero"`
}

// IsAgent reports whether the caller holds a task's token.
func (c Caller) IsAgent() bool { return !c.Task.IsZero() }

// Started begins a task. Its payload holds the instruction and the bindings.
type Started struct {
	Task action.ID `json:"task"`
	Role string    `json:"role"`
	By   Caller    `json:"by"`
	Ends time.Time `json:"ends"`
	// Scope is the keyed hash of role, starter and bindings. Tasks that share it see each other's actions.
	Scope action.Hash `json:"scope"`
	// Implicit marks a task that a workload uses with its own token.
	Implicit bool `json:"implicit,omitzero"`
	// Parent is the task that delegated this one, and Delegation the signed action by which it did.
	Parent     action.ID `json:"parent,omitzero"`
	Delegation action.ID `json:"delegation,omitzero"`
}

// A TaskEvent renews a task's token, or revokes or suspends the task.
type TaskEvent struct {
	Task action.ID `json:"task"`
	By   Caller    `json:"by,omitzero"`
}

// Proposed begins an action and gives the first verdict on it.
type Proposed struct {
	Action action.ID `json:"action"`
	By     Caller    `json:"by"`
	// Origin is, in a rail's log, the action's id at the gate, and Sequence a change's place among that gate's changes.
	Origin   action.ID `json:"origin,omitzero"`
	Sequence int64     `json:"sequence,omitzero"`
	// Tool is empty if no such tool exists; the payload then has the name that was asked for.
	Tool   string        `json:"tool,omitzero"`
	Effect action.Effect `json:"effect,omitzero"`
	State  action.State  `json:"state"`
	Code   action.Code   `json:"code,omitzero"`
	// DecideOnly marks a question from a caller that would act by itself.
	DecideOnly bool `json:"decide_only,omitzero"`
	// Governs marks a change to the gate itself. State folds from its request, which is never erased.
	Governs bool         `json:"governs,omitzero"`
	Amount  money.Amount `json:"amount,omitzero"`
	// Payee and Supplier are the keyed hashes of the account paid and of who is paid.
	Payee    action.Hash `json:"payee,omitzero"`
	Supplier action.Hash `json:"supplier,omitzero"`
	// Source is the digest of the file that was kept for it.
	Source  action.Hash `json:"source,omitzero"`
	Charges `json:",embed"`
	// Marks are keyed hashes by which a payment is found: from a statement, from its source, or as a near duplicate.
	Marks []action.Hash `json:"marks,omitempty"`
	// Planted has the keyed hashes of the untrusted values that a write sends.
	Planted []action.Hash `json:"planted,omitempty"`
	Retry   *Retry        `json:"retry,omitzero"`
	Hold    *Hold         `json:"hold,omitzero"`
}

// A Retry ties an idempotency key to the call that first used it. Both are keyed hashes.
type Retry struct {
	Key  action.Hash `json:"key"`
	Call action.Hash `json:"call"`
}

// A Hold is what a held action waits for.
type Hold struct {
	Quorum   int       `json:"quorum"`
	Deadline time.Time `json:"deadline"`
	// DeviceBound counts only keys that cannot be copied.
	DeviceBound bool `json:"device_bound,omitzero"`
	// NotAlone is a person whose signature is not enough by itself.
	NotAlone string `json:"not_alone,omitzero"`
	// Keys, if set, has the fingerprints of the only keys that can approve, since the upstream checks signatures itself.
	Keys []string `json:"keys,omitempty"`
	// ByItself forbids signing the action together with others.
	ByItself bool `json:"by_itself,omitzero"`
	// Delay is how long after its signature the action can still be vetoed.
	Delay op.Duration `json:"delay,omitzero"`
	// Remind is when to tell people that the deadline is near.
	Remind time.Time `json:"remind,omitzero"`
	// Line is what people sign for this action.
	Line signature.Line `json:"line"`
	// Repeat is the keyed hash by which the same call finds this action again.
	Repeat action.Hash `json:"repeat"`
}

// Takes reports whether the upstream would take an approval by the key with this fingerprint.
func (h *Hold) Takes(key string) bool { return h.Keys == nil || slices.Contains(h.Keys, key) }

// Repeated is a call that was answered with an earlier action.
type Repeated struct {
	Action action.ID `json:"action"`
	By     Caller    `json:"by"`
	Retry  *Retry    `json:"retry,omitzero"`
	// Noted is set when its payload has a note.
	Noted bool `json:"noted,omitzero"`
}

// Signed holds everything that is needed to check a person's decision offline.
type Signed struct {
	Person string `json:"person"`
	// Key is the fingerprint of the key that signed.
	Key       string `json:"key"`
	Statement []byte `json:"statement"`
	// One of SSH and Passkey is set.
	SSH     []byte               `json:"ssh,omitempty"`
	Passkey *signature.Assertion `json:"passkey,omitzero"`
	Lines   []signature.Line     `json:"lines"`
}

// Dispatched starts approved actions. Its payload holds the envelope that is about to be sent.
type Dispatched struct {
	Connector string      `json:"connector"`
	Actions   []action.ID `json:"actions"`
	// Run is what the upstream calls the envelope.
	Run string `json:"run,omitzero"`
}

// Moved takes one action to its next state.
type Moved struct {
	Action action.ID    `json:"action"`
	State  action.State `json:"state"`
	Code   action.Code  `json:"code,omitzero"`
	By     Caller       `json:"by,omitzero"`
	// Charges, at approval, are for limits and keys that were configured while the action was held.
	Charges `json:",embed"`
	// NoEffect marks a failure of which it is certain that nothing happened upstream.
	NoEffect bool `json:"no_effect,omitzero"`
	// Seen has the keyed hashes by which a payment finds what its task has read of its invoice.
	Seen []action.Hash `json:"seen,omitempty"`
	// News is the keyed hash of the bank's event that this entry records.
	News action.Hash `json:"news,omitzero"`
	// Booked is the day of that event in the bank's books, as YYYY-MM-DD.
	Booked string `json:"booked,omitzero"`
	// SettledBy is the signed action that decided this outcome.
	SettledBy action.ID `json:"settled_by,omitzero"`
}

// Reminded notes that people were told of a held action's deadline, or that the bank has said nothing of a submitted one's run.
type Reminded struct {
	Action action.ID `json:"action"`
}

// Kept has, in its payload, a file that a payment names as its source.
type Kept struct {
	// Digest is the keyed hash of the file's SHA-256.
	Digest action.Hash `json:"digest"`
}

// Downloaded is a run's file handed to a person, who may give it to the bank.
type Downloaded struct {
	Run string `json:"run"`
	By  Caller `json:"by"`
}

// Imported is a file from the bank. The entries that follow it move the payments that it speaks of.
type Imported struct {
	Connector string      `json:"connector"`
	By        Caller      `json:"by"`
	Digest    action.Hash `json:"digest"`
	// Previous is the index of the import before, or zero.
	Previous int64 `json:"previous,omitzero"`
}

// Erased says that the payloads of earlier entries are gone.
type Erased struct {
	// Action is the signed erasure that names them. With none they were due by their age.
	Action  action.ID `json:"action,omitzero"`
	Entries []int64   `json:"entries"`
	// Files are the digests of those that kept a file.
	Files []action.Hash `json:"files,omitempty"`
}

// Restored begins a successor: a log that was restored from a backup which lacked its end.
type Restored struct {
	// Anchor is the signed checkpoint that showed how much is lost.
	Anchor string      `json:"anchor"`
	Keys   op.GateKeys `json:"keys"`
	// Freeze is the id that people name to sign the gate back into service.
	Freeze action.ID `json:"freeze"`
	// Revoked are fingerprints of people's keys, and Released keyed hashes of payments' references, that are known from outside the backup.
	Revoked  []string      `json:"revoked,omitempty"`
	Released []action.Hash `json:"released,omitempty"`
}

// Rejected is an attempt at something other than a call, such as a bad signature.
type Rejected struct {
	Attempt string      `json:"attempt"`
	By      Caller      `json:"by"`
	Code    action.Code `json:"code"`
}
