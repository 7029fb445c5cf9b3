// Package witness asks a C2SP tlog-witness to cosign checkpoints.
package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/wire"
)

// Timeout is how long a caller should give a witness.
const Timeout = 10 * time.Second

var witnessWire = wire.New(64 << 10)

// A Witness is not safe for concurrent use.
type Witness struct {
	spec config.WitnessSpec
	// size is what it last said that it holds.
	size int64
}

// New connects to nothing.
func New(spec config.WitnessSpec) *Witness { return &Witness{spec: spec} }

// A Conflict is a witness's word that it has cosigned Size entries which the checkpoint does not begin with.
type Conflict struct{ Size int64 }

func (c *Conflict) Error() string {
	return fmt.Sprintf("it has cosigned %d entries that this checkpoint does not begin with", c.Size)
}

// Cosign returns the line to append to a signed checkpoint of this size. prove shows that it extends an earlier size.
func (w *Witness) Cosign(ctx context.Context, signed []byte, size int64, prove func(old int64) (tlog.TreeProof, error)) ([]byte, error) {
	// A witness is asked what it holds by guessing wrong, as after a start or a lost reply.
	for range 3 {
		old := w.size
		if old > size {
			old = 0
		}
		body := fmt.Appendf(nil, "old %d\n", old)
		if old > 0 {
			proof, err := prove(old)
			if err != nil {
				return nil, err
			}
			for _, hash := range proof {
				body = fmt.Appendln(body, hash)
			}
		}
		status, reply, err := w.post(ctx, slices.Concat(body, []byte("\n"), signed))
		if err != nil {
			return nil, errors.New(wire.Cause(ctx, err, Timeout))
		}
		held, err := strconv.ParseUint(strings.TrimSuffix(string(reply), "\n"), 10, 63)
		switch sized := status == http.StatusConflict && err == nil; {
		case status == http.StatusOK:
			w.size = size
			return w.ownLine(signed, reply)
		case sized && int64(held) > size:
			return nil, &Conflict{int64(held)}
		case sized && int64(held) != old:
			w.size = int64(held)
		// Version 1.0.0 of the protocol answers 409 to another root at the same size, and later ones 422.
		case status == http.StatusUnprocessableEntity && old > 0, status == http.StatusConflict && old == size:
			return nil, &Conflict{old}
		case status == http.StatusNotFound, status == http.StatusForbidden:
			return nil, fmt.Errorf("it answered %d: it does not know this log or its key; give its operator what `countersign audit key` prints", status)
		default:
			return nil, fmt.Errorf("it answered %d", status)
		}
	}
	return nil, errors.New("the size that it holds keeps changing; is a second gate using this log's key?")
}

func (w *Witness) post(ctx context.Context, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.spec.URL+"/add-checkpoint", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header["Idempotency-Key"] = nil              // sends nothing, and lets the transport try again when an idle connection has died
	response, _, err := witnessWire.Send(request, false) //nolint:bodyclose // wire.Read closes it
	if err != nil {
		return 0, nil, err
	}
	reply, err = wire.Read(ctx, response.Body, 64<<10)
	return response.StatusCode, reply, err
}

// ownLine keeps, of a reply, only the cosignature that the configured key verifies.
func (w *Witness) ownLine(signed, reply []byte) ([]byte, error) {
	verifier, err := cosignature.NewVerifierForCosignatureV1(w.spec.Key)
	if err != nil {
		return nil, err
	}
	opened, err := note.Open(slices.Concat(signed, reply), note.VerifierList(verifier))
	if err != nil {
		return nil, errors.New("its answer has no cosignature by the key in the configuration; check that key")
	}
	return fmt.Appendf(nil, "— %s %s\n", opened.Sigs[0].Name, opened.Sigs[0].Base64), nil
}
