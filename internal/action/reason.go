package action

import (
	"errors"
	"fmt"
)

// A Code names a kind of reason. Programs may rely on codes; messages change.
type Code string

// The reason codes.
const (
	Unauthenticated     Code = "unauthenticated"
	NotPermitted        Code = "not_permitted"
	NotFound            Code = "not_found"
	MalformedRequest    Code = "malformed_request"
	TooLarge            Code = "too_large"
	UnexpectedField     Code = "unexpected_field"
	InvalidArgument     Code = "invalid_argument"
	NotOnList           Code = "not_on_list"
	CoolingOff          Code = "cooling_off"
	LimitExceeded       Code = "limit_exceeded"
	Duplicate           Code = "duplicate"
	DiffersFromSource   Code = "differs_from_source"
	NotPayable          Code = "not_payable"
	IdempotencyConflict Code = "idempotency_conflict"
	Rule                Code = "rule"
	Frozen              Code = "frozen"
	Suspended           Code = "suspended"
	Changed             Code = "changed"
	BadSignature        Code = "bad_signature"
	WrongState          Code = "wrong_state"
	SignatureRequired   Code = "signature_required"
	SignerRefused       Code = "refused"
	NotSignedInTime     Code = "expired"
	Withdrawn           Code = "withdrawn"
	TaskRevoked         Code = "task_revoked"
	Upstream            Code = "upstream"
	Reported            Code = "reported"
	Restored            Code = "restored"
	Erased              Code = "erased"
	Settled             Code = "settled"
	Unavailable         Code = "unavailable"
	Busy                Code = "busy"
	TooManyRequests     Code = "too_many_requests"
)

// A Reason says why the answer is not a plain yes. Its message is for the
// caller, so it never holds a secret or an internal cause.
type Reason struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Because returns a reason with a formatted message.
func Because(code Code, format string, args ...any) *Reason {
	return &Reason{code, fmt.Sprintf(format, args...)}
}

func (r *Reason) Error() string { return r.Message }

// ReasonFor returns the reason inside err, or else err's text under the fallback code.
func ReasonFor(err error, fallback Code) *Reason {
	if reason, ok := errors.AsType[*Reason](err); ok {
		return reason
	}
	return &Reason{fallback, err.Error()}
}
