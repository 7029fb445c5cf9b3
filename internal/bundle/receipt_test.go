package bundle_test

import (
	"bytes"
	"testing"

	"github.com/transparency-dev/formats/log"
	"github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAReceiptIsATlogProof(t *testing.T) {
	o := start(t)
	verifier, err := note.NewVerifier(o.LogKey)
	check(t, err)
	for who, c := range map[string]*client.Client{"person": o.As("dave"), "agent": o.agent.Client, "starter": o.As("nightly")} {
		file, err := c.Receipt(t.Context(), o.ours)
		check(t, err)
		var receipt proof.TLogProof
		check(t, receipt.Unmarshal(file))
		head, _, _, err := log.ParseCheckpoint(receipt.Checkpoint, "test.example/gate", verifier)
		check(t, err)
		var path tlog.RecordProof
		for _, h := range receipt.Hashes {
			path = append(path, h)
		}
		check(t, tlog.CheckRecord(path, int64(head.Size), tlog.Hash(head.Hash), int64(receipt.Index), tlog.RecordHash(receipt.ExtraData[:audit.LeafBytes])))
		if hasFacts := len(receipt.ExtraData) > audit.LeafBytes; hasFacts != (who == "person") {
			t.Errorf("the %s's receipt has the extra data %q", who, receipt.ExtraData)
		}
		o.wantTold(file, "1 entry", "cannot show")

		for name, alter := range map[string]func(*proof.TLogProof){
			"index": func(p *proof.TLogProof) { p.Index-- },
			"path":  func(p *proof.TLogProof) { p.Hashes[0][0]++ },
			"time":  func(p *proof.TLogProof) { p.ExtraData[16]++ },
			"leaf":  func(p *proof.TLogProof) { p.ExtraData = nil },
			"facts": func(p *proof.TLogProof) {
				p.ExtraData = append(p.ExtraData[:audit.LeafBytes], `{"moved":{"action":"`+o.ours+`","state":"succeeded"}}`...)
			},
			"checkpoint": func(p *proof.TLogProof) {
				p.Checkpoint = bytes.Replace(p.Checkpoint, []byte("gate\n"), []byte("gate\n1"), 1)
			},
		} {
			var altered proof.TLogProof
			check(t, altered.Unmarshal(file))
			alter(&altered)
			if _, err := bundle.Verify(altered.Marshal(), app.Kinds, o.LogKey); err == nil {
				t.Errorf("a receipt verifies with another %s", name)
			}
		}
	}
	_, err = o.AgentOf("weekly", client.TaskRequest{Role: "payables"}).Receipt(t.Context(), o.ours)
	gatetest.WantError(t, err, "not_found")
}
