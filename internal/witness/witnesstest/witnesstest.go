// Package witnesstest is a witness on loopback that keeps to C2SP tlog-witness.
package witnesstest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/transparency-dev/formats/log"
	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Witness follows one log, once it has been given that log's key.
type Witness struct {
	URL, Key string
	// Down answers 503. LoseReplies hangs up after it has cosigned. Old answers a fork of the same size with 409.
	Down, LoseReplies, Old atomic.Bool
	// Most, unless it is zero, is the largest size for which it is up.
	Most atomic.Int64

	signer note.Signer
	mu     sync.Mutex
	log    note.Verifier
	size   int64
	root   tlog.Hash
}

// Start serves a witness until the test ends.
func Start(t testing.TB) *Witness {
	t.Helper()
	w := new(Witness)
	private, public, err := note.GenerateKey(rand.Reader, "witness.example")
	if err == nil {
		w.signer, err = cosignature.NewSignerForCosignatureV1(private)
	}
	if err == nil {
		w.Key, err = cosignature.VKeyToCosignatureV1(public)
	}
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /add-checkpoint", func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, answer := w.add(string(body))
		if w.LoseReplies.Load() && status == http.StatusOK {
			panic(http.ErrAbortHandler)
		}
		reply.WriteHeader(status)
		_, _ = io.WriteString(reply, answer)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.URL = server.URL
	return w
}

// Follow registers a log's key.
func (w *Witness) Follow(key string) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log, err = note.NewVerifier(key)
	return err
}

// Size is that of the last checkpoint that it cosigned.
func (w *Witness) Size() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.size
}

func (w *Witness) add(body string) (status int, answer string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, signed, _ := strings.Cut(body, "\n\n")
	lines := strings.Split(head, "\n")
	digits, prefixed := strings.CutPrefix(lines[0], "old ")
	old, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case w.Down.Load():
		return http.StatusServiceUnavailable, ""
	case err != nil || !prefixed || len(lines) > 64:
		return http.StatusBadRequest, ""
	case w.log == nil || !strings.HasPrefix(signed, w.log.Name()+"\n"):
		return http.StatusNotFound, ""
	}
	var proof tlog.TreeProof
	for _, line := range lines[1:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return http.StatusBadRequest, ""
		}
		proof = append(proof, hash)
	}
	checkpoint, _, opened, err := log.ParseCheckpoint([]byte(signed), w.log.Name(), w.log)
	if err != nil {
		return http.StatusForbidden, ""
	}
	size, root := int64(checkpoint.Size), tlog.Hash(checkpoint.Hash)
	switch most := w.Most.Load(); {
	case most > 0 && size > most:
		return http.StatusServiceUnavailable, ""
	case old > size:
		return http.StatusBadRequest, ""
	case old != w.size, old == size && root != w.root && w.Old.Load():
		return http.StatusConflict, fmt.Sprintln(w.size)
	case old == 0 && proof != nil, old > 0 && tlog.CheckTree(proof, size, root, old, w.root) != nil:
		return http.StatusUnprocessableEntity, ""
	}
	cosigned, err := note.Sign(&note.Note{Text: opened.Text}, w.signer)
	if err != nil {
		return http.StatusInternalServerError, ""
	}
	w.size, w.root = size, root
	return http.StatusOK, strings.TrimPrefix(string(cosigned), opened.Text+"\n")
}
