package azure

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

type reply struct {
	from   service
	status int
	header http.Header
	// body is nil unless it is JSON.
	body jsontext.Value
}

// redact returns a body without the token, which an error page may echo. Formatting first undoes
// any escaping of it, and mends the broken Unicode that logs can hold.
func redact(body jsontext.Value, token string) jsontext.Value {
	if body.Format(jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	return bytes.ReplaceAll(body, []byte(token), []byte("[redacted]"))
}

func (r *reply) decode(into any) error {
	if json.Unmarshal(r.body, into) != nil {
		return r.unreadable()
	}
	return nil
}

func (r *reply) unreadable() error {
	return fmt.Errorf("%s answered %d with a body that is empty or not what it documents", r.from.name, r.status)
}

func (r *reply) throttled() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
}

func (r *reply) retryAfter() (wait time.Duration, told bool) {
	wait, told = wire.RetryAfter(r.header, time.Now())
	return wait.Round(time.Second), told
}

// refusal explains any answer but a 2xx.
func (r *reply) refusal() error {
	text := fmt.Sprintf("%s answered %d", r.from.name, r.status)
	var body struct {
		Error *fault `json:"error"`
	}
	if r.decode(&body) == nil && body.Error != nil {
		text += " (" + body.Error.String() + ")"
	}
	switch wait, told := r.retryAfter(); {
	case r.throttled() && told:
		text += "; call again in " + wait.String()
	case r.throttled():
		text += "; call again later"
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		text += "; the operator must check the roles of the gate's identity"
	case r.status == http.StatusConflict || r.status == http.StatusPreconditionFailed:
		text += "; someone changed it meanwhile, so read it and ask again"
	case r.status/100 == 3:
		text += "; redirects are never followed"
	}
	return errors.New(text)
}

// A fault is the error object that all four services use.
type fault struct {
	Code    string  `json:"code"`
	Message string  `json:"message"`
	Inner   *fault  `json:"innererror"`
	Details []fault `json:"details"`
}

// String goes down to the innermost cause, since the outer message is the same for most faults.
func (f *fault) String() string {
	var codes []string
	var message string
	for f != nil {
		if f.Code != "" {
			codes = append(codes, f.Code)
		}
		if f.Message != "" {
			message = f.Message
		}
		if f.Inner == nil && len(f.Details) > 0 {
			f = &f.Details[0]
		} else {
			f = f.Inner
		}
	}
	return op.Abbreviate(strings.Join(codes, ", ")+": "+message, 400)
}
