package rest

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// uploadTime replaces the server's minute, in which a large statement would not arrive.
const uploadTime = 15 * time.Minute

var errStatementTooLarge = action.Because(action.TooLarge, "the file is larger than the limit of %d MiB; ask the bank for a shorter period", client.MaxStatementBytes>>20)

func presentStatement(s *entry.Statement) client.Statement {
	moved := map[string]int{}
	for state, count := range s.Moved {
		moved[string(state)] = count
	}
	return client.Statement{File: s.File, SHA256: s.SHA256.String(), Kind: s.Kind, Entries: s.Entries, Moved: moved, Notes: s.Notes}
}

func (a api) importStatement(x *exchange) error {
	var file io.ReaderAt = strings.NewReader("")
	var size int64
	if len(a.gate.Banks(x.who)) > 0 { // anyone else costs no disk, and the gate tells them why not
		spool, err := os.CreateTemp("", "countersign-statement-*")
		if err != nil {
			return errNoSpool(err)
		}
		defer os.Remove(spool.Name())
		defer spool.Close()
		if size, err = x.receive(spool); err != nil {
			return err
		}
		file = spool
	}
	// The key may have been revoked during a long upload.
	who, err := a.gate.Admit(x.Context(), x.caller)
	if err != nil {
		return err
	}
	query := x.URL.Query()
	name := cmp.Or(strings.ToValidUTF8(query.Get("name"), "\ufffd"), "upload")
	imported, err := a.gate.ImportStatement(x.Context(), who, query.Get("connector"), name, file, size)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, presentStatement(imported))
}

func errNoSpool(err error) error {
	return action.Because(action.Unavailable, "the gate cannot write a temporary file (%v); give it a TMPDIR with room", errors.Unwrap(err))
}

func (x *exchange) receive(into *os.File) (int64, error) {
	if x.ContentLength > client.MaxStatementBytes {
		return 0, errStatementTooLarge
	}
	_ = http.NewResponseController(x.ResponseWriter).SetReadDeadline(time.Now().Add(uploadTime)) // else the server's own holds
	size, err := io.Copy(into, http.MaxBytesReader(x.ResponseWriter, x.Body, client.MaxStatementBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return 0, errStatementTooLarge
	} else if disk, full := errors.AsType[*fs.PathError](err); full {
		return 0, errNoSpool(disk)
	} else if err != nil {
		return 0, action.Because(action.MalformedRequest, "the file broke off; send it again")
	}
	return size, nil
}

func (a api) statements(x *exchange) error {
	limit, err := x.limit()
	if err != nil {
		return err
	}
	imports, err := a.gate.Statements(x.Context(), x.who, limit)
	if err != nil {
		return err
	}
	var all client.Statements
	for _, e := range imports {
		all.Imports = append(all.Imports, client.Import{
			Statement: presentStatement(e.Payload.Statement), Connector: e.Facts.Imported.Connector, Time: e.Time, By: e.Facts.Imported.By.Name,
		})
	}
	for _, file := range a.gate.UnreadableStatements(x.who) {
		all.Unreadable = append(all.Unreadable, client.Unreadable(file))
	}
	return x.reply(http.StatusOK, all)
}
