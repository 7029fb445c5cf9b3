package client

import (
	"encoding/json"
	"time"
)

// The states of an action.
const (
	Denied    = "denied"
	Held      = "held"
	Refused   = "refused"
	Expired   = "expired"
	Cancelled = "cancelled"
	Approved  = "approved"
	Running   = "running"
	Succeeded = "succeeded"
	Failed    = "failed"
	Unknown   = "unknown"
	Submitted = "submitted"
	Returned  = "returned"
	Allowed   = "allowed"
)

// An Action is one attempt to use a tool, and where it stands.
type Action struct {
	ID       string          `json:"id"`
	Tool     string          `json:"tool"`
	State    string          `json:"state"`
	Reason   *Reason         `json:"reason,omitzero"`
	Result   json.RawMessage `json:"result,omitzero"`
	Warnings []string        `json:"warnings"`
	URL      string          `json:"url"`
}

// Pending reports whether the action is held or under way, so that waiting can change it.
func (a *Action) Pending() bool { return a.State == Held || a.State == Approved || a.State == Running }

// Stopped reports whether the action has ended without doing what was asked.
func (a *Action) Stopped() bool {
	switch a.State {
	case Denied, Refused, Expired, Cancelled, Failed, Returned:
		return true
	}
	return false
}

// A Reason says why the answer is not a plain yes. Programs may rely on Code.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// An Error is the gate's answer when there is no action to show.
type Error struct {
	Status int    `json:"-"`
	Reason Reason `json:"reason"`
	// RetryAfter is how long the gate asked to be left alone, if it did.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string { return e.Reason.Message }

// A Tool is something that the caller may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Effect      string          `json:"effect"`
	Input       json.RawMessage `json:"input"`
}

// A Detail is an action as a person sees it.
type Detail struct {
	Action
	Effect   string    `json:"effect,omitzero"`
	Proposed time.Time `json:"proposed"`
	// By is the person who proposed it, or who started its Task.
	By   string `json:"by"`
	Task *Task  `json:"task,omitzero"`
	// Title and Lines derive from Request. This client computes them again itself.
	Title string `json:"title"`
	Lines []Line `json:"lines"`
	// Request is the exact JSON text of what will be done.
	Request string `json:"request,omitzero"`
	// Arguments is what was sent, for a call that was denied before it became a request.
	Arguments string `json:"arguments,omitzero"`
	// Note is the agent's own words. Nothing vouches for them.
	Note string `json:"agent_note,omitzero"`
	// Context holds the ids that the caller sent, such as a workflow's run.
	Context map[string]string `json:"context,omitempty"`
	// Alarms are the serious ones among the warnings.
	Alarms []string `json:"alarms,omitempty"`
	Hold   *Hold    `json:"hold,omitzero"`
	// SourceFile is what the gate read in the file that a payment names.
	SourceFile *SourceFile `json:"source_file,omitzero"`
	// Hidden is the hidden text of that file, or of the invoice that this action read.
	Hidden []Hidden `json:"hidden,omitempty"`
	// Twin is an earlier payment that this one may repeat.
	Twin *Summary `json:"twin,omitzero"`
	// Sources are the task's latest reads before this action. Only Client.Detail fills them in.
	Sources []Source `json:"sources,omitempty"`
	// Origins say where its values came from, the untrusted first. Only Client.Detail fills them in.
	Origins []Origin `json:"origins,omitempty"`
	// Erased is set once its payload is gone, and only facts are left.
	Erased  bool    `json:"erased,omitzero"`
	History []Event `json:"history"`
}

// An Origin is where one value in an agent's call came from.
type Origin struct {
	Argument string `json:"argument"`
	Value    string `json:"value"`
	// Says completes a sentence whose subject is the value.
	Says    string `json:"says"`
	Trusted bool   `json:"trusted"`
	// Hidden is set if it first appears in an invoice's hidden text.
	Hidden bool `json:"hidden,omitzero"`
	// Action is the call that read it.
	Action string `json:"action,omitzero"`
}

// A Line is one thing that a signer reads. Escape it before you show it.
type Line struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// A Hold is what an action waits, or waited, for.
type Hold struct {
	Quorum   int       `json:"quorum"`
	Signers  []string  `json:"signers"`
	SignedBy []string  `json:"signed_by"`
	Deadline time.Time `json:"deadline"`
	// DeviceBound counts only keys that cannot be copied.
	DeviceBound bool `json:"device_bound,omitzero"`
	// NotAlone is a person whose signature is not enough by itself.
	NotAlone string `json:"not_alone,omitzero"`
	// ByItself is set when the action cannot be signed together with others.
	ByItself bool `json:"by_itself,omitzero"`
	// Matures is when a signed recovery takes effect, unless it is vetoed.
	Matures time.Time `json:"matures,omitzero"`
	// Definition is the exact JSON text of the tool's definition. With Salt and the request it gives what is signed.
	Definition string `json:"definition"`
	Salt       string `json:"salt"`
}

// A Source is a read whose result the log keeps.
type Source struct {
	ID        string `json:"id"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
}

// An Event is one entry of the log that concerns an action.
type Event struct {
	Index int64     `json:"index"`
	Time  time.Time `json:"time"`
	// What is the state that the action took, or "signed" or "reminded".
	What string `json:"what"`
	By   string `json:"by,omitzero"`
}

// A Task is one run of a role.
type Task struct {
	ID          string            `json:"id"`
	Role        string            `json:"role"`
	Starter     string            `json:"starter"`
	State       string            `json:"state"` // running, ended, suspended or revoked
	Began       time.Time         `json:"began"`
	Ends        time.Time         `json:"ends"`
	Instruction string            `json:"instruction,omitzero"`
	Bindings    map[string]string `json:"bindings,omitempty"`
}

// A TaskRequest asks for a task.
type TaskRequest struct {
	Role string `json:"role"`
	// TTL is written like 10m. Empty means the role's own.
	TTL         string            `json:"ttl,omitzero"`
	Bindings    map[string]string `json:"bindings,omitempty"`
	Instruction string            `json:"instruction,omitzero"`
}

// A Grant is a task with a token for its agent.
type Grant struct {
	Task
	Token    string    `json:"token"`
	Expires  time.Time `json:"expires"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A Challenge is what a key signs to get a Session.
type Challenge struct {
	Challenge string `json:"challenge"`
}

// A SignIn answers a Challenge with an SSHSIG signature, in wire format.
type SignIn struct {
	Challenge string `json:"challenge"`
	Signature []byte `json:"signature"`
}

// A Session is a person's or a workload's token.
type Session struct {
	Name    string    `json:"name"`
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// A Signature is a signed statement, with the actions that it covers in its order.
type Signature struct {
	Statement []byte   `json:"statement"`
	SSH       []byte   `json:"ssh"`
	Actions   []string `json:"actions"`
	Because   string   `json:"because,omitzero"`
}

// A ListEntry is one row of a list.
type ListEntry struct {
	Key        string            `json:"key"`
	Fields     map[string]string `json:"fields"`
	Added      time.Time         `json:"added"`
	UsableFrom time.Time         `json:"usable_from"`
	// Action is the signed action that added it.
	Action string `json:"action"`
}

// A Log is the head of a gate's log.
type Log struct {
	Name string `json:"name"`
	// Identity is the hash of the first entry, to which signatures are made out.
	Identity string `json:"identity"`
	// Key verifies checkpoints.
	Key        string `json:"key"`
	Size       int64  `json:"size"`
	Checkpoint string `json:"checkpoint"`
	Frozen     bool   `json:"frozen"`
}
