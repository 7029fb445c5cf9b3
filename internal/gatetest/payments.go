package gatetest

import (
	"context"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/signature"
)

// WantPaid ends the test unless the outbox holds exactly these files, in any order,
// each with a true count and control sum. A file is written "IBAN AMOUNT, IBAN AMOUNT".
func (g *Gate) WantPaid(want ...string) {
	g.t.Helper()
	var got []string
	for _, content := range g.Outbox() {
		var file struct {
			Count     int    `xml:"CstmrCdtTrfInitn>GrpHdr>NbOfTxs"`
			Sum       string `xml:"CstmrCdtTrfInitn>GrpHdr>CtrlSum"`
			Transfers []struct {
				IBAN   string `xml:"CdtrAcct>Id>IBAN"`
				Amount string `xml:"Amt>InstdAmt"`
			} `xml:"CstmrCdtTrfInitn>PmtInf>CdtTrfTxInf"`
		}
		Check(g.t, xml.Unmarshal([]byte(content), &file))
		var lines []string
		var cents int64
		for _, transfer := range file.Transfers {
			amount, err := money.Parse(transfer.Amount, "EUR")
			Check(g.t, err)
			lines, cents = append(lines, transfer.IBAN+" "+transfer.Amount), cents+amount.Minor()
		}
		if file.Count != len(lines) || file.Sum != money.FromMinor(cents, "EUR").Number() {
			g.t.Fatalf("a file counts %d transfers for %s, and holds %q", file.Count, file.Sum, lines)
		}
		got = append(got, strings.Join(lines, ", "))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		g.t.Fatalf("the outbox holds %q; want %q", got, want)
	}
}

// Statement returns the approval that a signer of this name would sign now, for a test to spoil.
func (g *Gate) Statement(signer string, ids ...string) *signature.Statement {
	g.t.Helper()
	c := g.As("alice")
	details, err := c.Details(g.t.Context(), ids)
	Check(g.t, err)
	log, err := c.Log(g.t.Context())
	Check(g.t, err)
	head, err := audit.Open([]byte(log.Checkpoint), g.LogKey)
	Check(g.t, err)
	s := &signature.Statement{Decision: signature.Approve, Signer: action.Sum([]byte(signer)), LogSize: head.Size, LogRoot: head.Root}
	rand.Read(s.Nonce[:])
	Check(g.t, s.Gate.UnmarshalText([]byte(log.Identity)))
	var lines []signature.Line
	for _, d := range details {
		var salt action.Salt
		id, err := action.ParseID(d.ID)
		Check(g.t, errors.Join(err, salt.UnmarshalText([]byte(d.Hold.Salt))))
		line, err := signature.LineFor(id, []byte(d.Hold.Definition), salt, []byte(d.Request))
		Check(g.t, err)
		lines, s.Expires = append(lines, line), d.Hold.Deadline.Unix()
	}
	s.Cover(lines)
	return s
}

// Signature returns a statement signed by the key of this name, ready to submit for these actions.
func (g *Gate) Signature(key string, s *signature.Statement, ids ...string) client.Signature {
	g.t.Helper()
	signed, err := client.SignerKey(g.Keys.Signer(key)).Sign(g.t.Context(), signature.StatementNamespace, s.Bytes())
	Check(g.t, err)
	return client.Signature{Statement: s.Bytes(), SSH: signed, Actions: ids}
}

// A Fault is a commit that is reported as failed.
type Fault struct {
	// Commit counts from 1.
	Commit int
	// Kept is whether the write lands all the same.
	Kept bool
}

// Where a gate can die between the last signature and the bank file.
var (
	AfterApproval = Fault{1, true}
	AfterStaging  = Fault{2, false}
	AfterDispatch = Fault{2, true}
	AfterRelease  = Fault{3, false}
	AfterOutcome  = Fault{3, true}
)

// ErrDisk is what a commit fails with.
var ErrDisk = errors.New("the disk failed")

// CrashWhileSigning has the holder of a key approve actions, and leaves the gate
// stopped as if it had died at the fault: nothing after it is written.
func (g *Gate) CrashWhileSigning(at Fault, key string, ids ...string) {
	g.t.Helper()
	c := g.As(key)
	details, err := c.Details(g.t.Context(), ids)
	Check(g.t, err)
	ctx, hangUp := context.WithCancel(g.t.Context())
	defer hangUp()
	var commits atomic.Int64
	stopping := make(chan struct{})
	g.AroundCommit(func(commit func() error) error {
		n := int(commits.Add(1))
		if n < at.Commit {
			return commit()
		}
		// The failure is told only as the gate stops, which leaves it no time to recover.
		defer func() {
			hangUp()
			<-stopping
		}()
		if n == at.Commit && at.Kept {
			return errors.Join(ErrDisk, commit())
		}
		return ErrDisk
	})
	_, err = c.Sign(ctx, details)
	close(stopping)
	g.Stop()
	g.AroundCommit(nil)
	if int(commits.Load()) < at.Commit {
		g.t.Fatalf("signing ended after %d commits, before the fault at %d: %v", commits.Load(), at.Commit, err)
	}
}
