package payments_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func erasure(ids ...string) string {
	return fmt.Sprintf(`{"ids":["%s"],"because":"on request"}`, strings.Join(ids, `","`))
}

// has reports whether an export, or any file of the gate's own, has some text.
func (o *office) has(text string) bool {
	o.t.Helper()
	dir, _ := o.Export("alice")
	files := []string{filepath.Join(dir, audit.EntriesFile)}
	if o.Options.Database == "" {
		o.Stop() // closing a descriptor would drop the gate's locks
		defer o.Restart()
		stored, err := filepath.Glob(o.Path("data", "ledger.db*"))
		check(o.t, err)
		files = append(files, stored...)
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if check(o.t, err); bytes.Contains(bytes.ToLower(content), []byte(strings.ToLower(text))) {
			return true
		}
	}
	return false
}

func TestASignedErasureRemovesAPaymentsWordsAndKeepsItsGuards(t *testing.T) {
	const secret = "ZEBRA4711"
	o := start(t, "total: 50000.00 EUR", "total: 2000.00 EUR")
	defer o.Verify("alice")
	invoice := ubl(t, secret)
	o.receive("a.xml", invoice)
	o.agent = o.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "Pay " + secret})
	o.agent.Expect("succeeded", "read_invoice", `{"file":"a.xml"}`)
	o.pay("denied differs_from_source", northwind, "1.00", "other", from("a.xml"))
	paid := o.pay("held", northwind, "1350.00", secret, from("a.xml")).ID
	o.pay("held", northwind, "1350.00", secret, from("a.xml"), `"agent_note":"again `+secret+`"`)
	other := o.pay("held", contoso, "5.00", "B").ID
	o.call("denied wrong_state once it has finished", "erin", "gate.erase", erasure(paid))
	o.call("denied wrong_state revoke it first", "erin", "gate.erase", erasure(o.agent.Grant.ID))
	file := o.run(paid, other)
	debits := banktest.Debits(file, o.Now())
	o.hear(statement(file, debits[0]))
	o.until(paid, sent+" succeeded")
	o.call("denied wrong_state settle those first", "erin", "gate.erase", erasure(paid))
	o.hear(statement(file, debits[1]))
	o.until(other, sent+" succeeded")
	_, err := o.As("alice").RevokeTask(t.Context(), o.agent.Grant.ID)
	check(t, err)

	mentions, err := o.As("erin").Mentions(t.Context(), strings.ToLower(secret))
	check(t, err)
	var ids []string
	for _, m := range mentions {
		ids = append(ids, m.ID)
	}
	erase := o.call("held", "bob", "gate.erase", erasure(ids...))
	kept := base64.StdEncoding.EncodeToString(invoice)[:200]
	if !o.has(secret) || !o.has(kept) {
		t.Fatal("it is gone before anyone has signed")
	}
	o.Sign("succeeded", "erin", erase.ID)
	if o.has(secret) || o.has(kept) {
		t.Errorf("something is left after erasing %d actions and tasks", len(ids))
	}
	o.call("denied not_permitted never erased", "erin", "gate.erase", erasure(erase.ID))
	if d := o.detail(paid); d.State != "succeeded" || d.Title != "Pay 1,350.00 EUR (the rest has been erased)" || o.detail(other).Request == "" {
		t.Errorf("the erased payment is %s: %s", d.State, d.Title)
	}

	o.agent = o.Agent("payables")
	o.wantListing("a.xml paid")
	o.pay("denied limit_exceeded", contoso, "700.00", "C")
	again := o.pay("denied duplicate", northwind, "1350.00", secret, from("a.xml"))
	if content, err := o.As("alice").Source(t.Context(), again); err != nil || !bytes.Equal(content, invoice) {
		t.Errorf("the file was not kept again: %v", err)
	}
}

func TestRetentionErasesWhatFinishedLongEnoughAgo(t *testing.T) {
	for name, by := range map[string]func(*office){
		"retention": func(*office) {},
		"a signed date": func(o *office) {
			o.Govern("erin", "gate.erase", `{"before":"`+o.Now().UTC().AddDate(0, 0, -30).Format(time.DateOnly)+`","because":"old"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := start(t, "lists:", map[bool]string{true: "audit: { retention: 30d }\nlists:", false: "lists:"}[name == "retention"])
			defer o.Verify("alice")
			unsettled := o.pay("held", northwind, "1.00", "OPEN1111").ID
			o.run(unsettled)
			for i := range 1100 { // more than a page
				o.agent.Expect("denied", "pay", gatetest.Payment(northwind, "0.001", fmt.Sprint("OLD2222-", i)))
			}
			last := o.pay("denied", stranger, "1.00", "OLD2222").ID
			o.Advance(20 * 24 * time.Hour)
			o.agent = o.Agent("payables")
			o.pay("denied not_on_list", stranger, "1.00", "YOUNG3333")
			o.Advance(12 * 24 * time.Hour)
			by(o)
			for giveUp := time.Now().Add(time.Minute); !strings.Contains(o.detail(last).Title, "erased") && time.Now().Before(giveUp); {
				time.Sleep(20 * time.Millisecond)
			}
			if o.has("OLD2222") || !o.has("YOUNG3333") || !o.has("OPEN1111") || !o.has("Northwind Supplies") {
				t.Error("the wrong payloads are left")
			}
		})
	}
}

func TestATaskWhosePayloadIsGoneCannotAct(t *testing.T) {
	o := start(t)
	o.agent = o.AgentOf("nightly", client.TaskRequest{Role: "payables", Bindings: map[string]string{"supplier": "Contoso"}})
	o.pay("denied not_permitted", northwind, "1.00", "A")
	o.Stop()
	_, err := o.DB().Exec(`UPDATE entries SET payload = NULL, salt = NULL WHERE idx IN (SELECT idx FROM tasks)`)
	check(t, err)
	o.Restart()
	o.agent.Expect("denied unauthenticated", "pay", gatetest.Payment(northwind, "1.00", "A"))
}

func TestAFileStaysWhileAPaymentThatNamesItIsUnfinished(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	o.receive("a.xml", ubl(t, "A1"))
	denied := o.pay("denied differs_from_source", northwind, "1.00", "A1", from("a.xml")).ID
	held := o.pay("held", northwind, "1350.00", "A1", from("a.xml")).ID
	o.call("denied wrong_state names the same file", "erin", "gate.erase", erasure(denied))
	o.run(held)
	o.Govern("erin", "gate.settle", `{"outcome":"succeeded","actions":["`+held+`"]}`)
	o.Govern("erin", "gate.erase", erasure(denied))
}

func TestMentionsTellOfWhatNoErasureCanName(t *testing.T) {
	o := start(t)
	file := o.run(o.pay("held", northwind, "1.00", "A").ID)
	_, err := o.As("alice").ImportStatement(t.Context(), "bank", "zebra.xml", bytes.NewReader(statement(file, banktest.Debits(file, o.Now())...)))
	check(t, err)
	for text, want := range map[string]string{"zebra": "--before", "weekly": "founding"} {
		mentions, err := o.As("erin").Mentions(t.Context(), text)
		if check(t, err); len(mentions) != 1 || !strings.Contains(mentions[0].Stays, want) {
			t.Errorf("%s is mentioned in %+v", text, mentions)
		}
	}
}
