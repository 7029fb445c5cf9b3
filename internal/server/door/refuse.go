package door

import (
	"net/http"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/admission"
)

var statuses = map[action.Code]int{
	action.Unauthenticated:  http.StatusUnauthorized,
	action.NotFound:         http.StatusNotFound,
	action.MalformedRequest: http.StatusBadRequest,
	action.InvalidArgument:  http.StatusBadRequest,
	action.TooLarge:         http.StatusRequestEntityTooLarge,
	action.WrongState:       http.StatusConflict,
	action.Unavailable:      http.StatusServiceUnavailable,
	action.Busy:             http.StatusServiceUnavailable,
	action.TooManyRequests:  http.StatusTooManyRequests,
}

// Refuse answers with an error from the gate.
func Refuse(w http.ResponseWriter, err error) {
	reason := action.ReasonFor(err, action.Unavailable)
	status, special := statuses[reason.Code]
	if !special {
		status = http.StatusForbidden
	}
	Later(w, reason)
	Reply(w, status, client.Error{Reason: *reasonOf(reason)})
}

func isOverload(code action.Code) bool { return code == action.Busy || code == action.TooManyRequests }

// Later is for a refusal with no action to show. If that only means "not now", it sets Retry-After and returns the status. Otherwise it returns 0.
func Later(w http.ResponseWriter, reason *action.Reason) (status int) {
	if !isOverload(reason.Code) && reason.Code != action.Unavailable {
		return 0
	}
	if w.Header().Get("Retry-After") == "" { // else the desk has turned it away, and counted it
		w.Header().Set("Retry-After", "1")
		if pass, ok := w.(*admission.Pass); ok && isOverload(reason.Code) {
			pass.Note(reason)
		}
	}
	return statuses[reason.Code]
}

// Stranger is for a request whose proof of identity failed with err. It returns that, or that there have been too many.
func Stranger(r *http.Request, err error) error {
	if reason := action.ReasonFor(err, action.Unavailable); reason.Code == action.Unavailable || isOverload(reason.Code) {
		return err
	}
	if tooMany := admission.Of(r.Context()).Stranger(); tooMany != nil {
		return tooMany
	}
	return err
}
