package governance_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/verify"
)

// tamper stops the gate, and runs a statement that must change something.
func (f *firm) tamper(statement string, args ...any) {
	f.t.Helper()
	f.Stop()
	result, err := f.DB().Exec(statement, args...)
	check(f.t, err)
	if n, _ := result.RowsAffected(); n == 0 {
		f.t.Fatalf("%s changed nothing", statement)
	}
}

func (f *firm) wantForgeryFound(words string) {
	f.t.Helper()
	dir, checkpoint := f.Export("erin")
	if _, err := verify.Export(os.DirFS(dir), app.Kinds, f.LogKey, []byte(checkpoint)); err == nil || !strings.Contains(err.Error(), words) {
		f.t.Fatalf("verifying gave %v; want %q", err, words)
	}
}

func TestWindingAnActionBackToApprovedDoesNotPayTwice(t *testing.T) {
	f := start(t)
	text := f.pay("held", northwind, "10.00", "1")
	f.Sign("submitted", "bob", text)
	id, err := action.ParseID(text)
	check(t, err)
	const signedAndApproved = "substr(later, 1, 16)"
	f.tamper(`UPDATE actions SET state = 'approved', later = `+signedAndApproved+` WHERE idx = $1`, id.Index())
	check(t, os.RemoveAll(f.Path("outbox"))) // as an uploader would have
	check(t, os.Mkdir(f.Path("outbox"), 0o700))
	f.Restart()
	// Signing reads the action as sending does, and answers when it has.
	f.cannotSign("unavailable", "alice", text)
	f.Stop()
	f.WantPaid()
}

func TestEditedGovernanceStopsTheGate(t *testing.T) {
	f := start(t)
	var body []byte
	check(t, f.DB().QueryRow(`SELECT document FROM governance`).Scan(&body))
	f.tamper(`UPDATE governance SET document = $1`, bytes.Replace(body, []byte(`"quorum":2`), []byte(`"quorum":1`), 1))
	if _, err := app.Open(t.Context(), f.Options); err == nil || !strings.Contains(err.Error(), "edited") {
		t.Fatalf("opening gave %v", err)
	}
}

func TestPayeePutInTheDatabaseFailsVerificationOnceUsed(t *testing.T) {
	f := start(t)
	f.tamper(`UPDATE list_entries SET item = $1 WHERE item = $2`, []byte(stranger), []byte(contoso))
	f.Restart()
	f.pay("held", stranger, "10.00", "1")
	f.wantForgeryFound("not on the list")
}

func TestDeletedClaimFailsVerificationOnceUsed(t *testing.T) {
	f := start(t)
	f.Sign("submitted", "bob", f.pay("held", northwind, "10.00", "1"))
	f.tamper(`DELETE FROM claims`)
	f.Restart()
	f.pay("held", northwind, "10.00", "1")
	f.wantForgeryFound("should have been denied")
}

func TestWindingAnActionBackToHeldDoesNotPayTwice(t *testing.T) {
	f := start(t)
	text := f.pay("held", northwind, "10.00", "1")
	f.Sign("submitted", "bob", text)
	id, err := action.ParseID(text)
	check(t, err)
	f.tamper(`UPDATE actions SET state = 'held', later = $2 WHERE idx = $1`, id.Index(), []byte{})
	check(t, os.RemoveAll(f.Path("outbox")))
	check(t, os.Mkdir(f.Path("outbox"), 0o700))
	f.Restart()
	f.Sign("unknown upstream released before", "bob", text)
	f.WantPaid()
}

func TestOldRosterCannotBeBroughtBack(t *testing.T) {
	f := start(t)
	var body, seal []byte
	check(t, f.DB().QueryRow(`SELECT document, seal FROM governance CROSS JOIN seal`).Scan(&body, &seal))
	f.revoke("succeeded", "erin", "bob")
	f.tamper(`UPDATE governance SET document = $1`, body)
	f.tamper(`UPDATE seal SET seal = $1`, seal)
	if _, err := app.Open(t.Context(), f.Options); err == nil || !strings.Contains(err.Error(), "edited") {
		t.Fatalf("opening gave %v", err)
	}
}
