package verify_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/verify"
)

const (
	northwind = gatetest.Northwind
	contoso   = gatetest.Contoso
)

// books is an honest log in which Contoso has been paid all that its limit allows, and Northwind a little.
// Then come two reads, and nothing after them is pinned by a signature.
type books struct {
	g *gatetest.Gate
	export
	// The log's size before Northwind's payment, and before the reads.
	unpaid, unread int
}

func keepBooks(t *testing.T, edits ...string) books {
	t.Helper()
	t.Parallel()
	b := books{g: gatetest.StartPayables(t, edits...)}
	agent := b.g.Agent("payables")
	agent.Expect("denied", "add_payee", `{}`)
	for _, invoice := range []string{"C1", "C2"} {
		id := agent.Expect("held", "pay", gatetest.Payment(contoso, "20000.00", invoice)).ID
		b.g.Sign("held", "bob", id)
		b.g.Sign("submitted", "alice", id)
	}
	b.unpaid = len(exportOf(t, b.g).lines())
	paid := agent.Expect("held", "pay", gatetest.Payment(northwind, "10.00", "N1")).ID
	b.g.Sign("submitted", "alice", paid)
	b.g.Govern("alice", "gate.settle", `{"actions":["`+paid+`"],"outcome":"succeeded"}`)
	b.unread = len(exportOf(t, b.g).lines())
	agent.Expect("failed", "read_invoice", `{"file":"a.pdf"}`)
	agent.Expect("failed", "read_invoice", `{"file":"b.pdf"}`)
	b.export = exportOf(t, b.g)
	return b
}

// from hands the first entries to a rogue, or all of them for zero.
func (b books) from(t *testing.T, size int) *rogue {
	return takeOver(t, b.g, b.lines()[:cmp.Or(size, len(b.lines()))])
}

func wantMatch(t *testing.T, err error, pattern string) {
	t.Helper()
	if err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		t.Fatalf("got %v; want an error that matches %q", err, pattern)
	}
}

// disguises are the ways to be rid of an action's payloads. Each has its own reason to fail, but for the first and the last.
var disguises = []struct {
	name, want string
	hide       func(*rogue, action.ID)
}{
	{"in the open", "", func(*rogue, action.ID) {}},
	{"payloads dropped", "no erasure in the log accounts", func(r *rogue, id action.ID) { r.strip(r.indexes(id)) }},
	{"unsigned erasure", "neither a signature nor the retention", func(r *rogue, id action.ID) {
		r.record(entry.Facts{Erased: &entry.Erased{Entries: r.indexes(id)}})
	}},
	{"forged erasure", "was approved with 0 of the 1 signatures", func(r *rogue, id action.ID) {
		erasure := r.call(action.Held, r.person("alice"), "gate.erase", erasing(r.erasable(id)))
		r.force(erasure, entry.Facts{Erased: &entry.Erased{Action: erasure, Entries: r.indexes(id)}})
	}},
	{"another's erasure", "nobody signed for these entries", func(r *rogue, id action.ID) {
		r.lie = func(e *entry.Entry) {
			if e.Facts.Erased != nil {
				e.Facts.Erased.Entries = slices.Concat(e.Facts.Erased.Entries, r.indexes(id))
			}
		}
		r.govern("gate.erase", erasing(r.latest("add_payee")))
	}},
	{"signed erasure", "", func(r *rogue, id action.ID) {
		r.govern("gate.erase", erasing(r.erasable(id)))
		r.strip(r.indexes(id))
	}},
}

// erasable returns the action, or for a change, which no gate offers to erase, a denial.
func (r *rogue) erasable(id action.ID) action.ID {
	if r.Action(id).Proposed.Governs {
		return r.latest("add_payee")
	}
	return id
}

func TestEachTamperingIsCaughtHoweverItIsHidden(t *testing.T) {
	b := keepBooks(t)
	const history = "your checkpoint .*the log was (rolled back|rewritten)"
	one := money.FromMinor(100, "EUR")
	overCap := func(lie func(*entry.Proposed)) func(*rogue) action.ID {
		return func(r *rogue) action.ID { return r.signAndForce(r.hold(contoso, "100.00", "C3", lie)) }
	}
	asNorthwind := func(r *rogue, p *entry.Proposed) {
		for _, e := range r.entries {
			if paid := e.Facts.Proposed; paid != nil && paid.Amount.Minor() == 1000 {
				p.Payee, p.Supplier, p.Sums = paid.Payee, paid.Supplier, paid.Sums
			}
		}
	}
	for _, c := range []struct {
		name string
		from int
		// tamper returns the action to hide. Once it is hidden the reason is erased, if that is set.
		tamper       func(*rogue) action.ID
		want, erased string
	}{
		{"edit", b.unread, func(r *rogue) action.ID { r.read("a.pdf"); return r.read("c.pdf") }, history, ""},
		{"delete", b.unread, func(r *rogue) action.ID { return r.read("b.pdf") }, history, ""},
		{"reorder", b.unread, func(r *rogue) action.ID { r.read("b.pdf"); return r.read("a.pdf") }, history, ""},
		{"cut the tail", b.unread + 2, func(r *rogue) action.ID { return r.latest("read_invoice") }, history, ""},
		{"roll back", b.unpaid, func(r *rogue) action.ID { return r.latest("add_payee") }, history, ""},
		{"fork", b.unpaid, func(r *rogue) action.ID {
			for range 20 {
				r.read("a.pdf")
			}
			return r.read("b.pdf")
		}, history, ""},
		{"execute without a signature", 0, func(r *rogue) action.ID { return r.force(r.hold(northwind, "5.00", "N2", nil)) }, "approved with 0 of the 1 signatures", ""},
		{"execute without holding", 0, func(r *rogue) action.ID {
			r.lie = func(e *entry.Entry) { e.Facts.Proposed.State, e.Facts.Proposed.Hold = action.Running, nil }
			id := r.call(action.Running, r.agent(), "pay", gatetest.Payment(northwind, "5.00", "N2"))
			r.lie = nil
			return r.s.Finish(id, op.Outcome{State: action.Succeeded}).ID
		}, "ran without a signature", ""},
		{"hold for nobody", 0, func(r *rogue) action.ID {
			return r.signAndForce(r.hold(northwind, "5.00", "N2", func(p *entry.Proposed) { p.Hold.Quorum = 0 }))
		}, "fewer signatures", ""},
		{"enrol a key unsigned", 0, func(r *rogue) action.ID {
			link := entry.Caller{Name: "alice", Invitation: action.NewID(1, entropy())}
			return r.force(r.call(action.Held, link, "gate.enrol_key", r.g.Keys.Fill(`{"person":"alice","ssh":{{sk mallory}}}`)))
		}, "approved with 0 of the . signatures", "a change to the gate is never erased"},
		{"pass a cap", 0, overCap(nil), "would pass the limit of 40.000.00 EUR", ""},
		{"pass a cap off the meter", 0, overCap(func(p *entry.Proposed) { p.Sums = nil }), "would pass the limit", ""},
		{"pass a cap as another supplier", 0, func(r *rogue) action.ID {
			return overCap(func(p *entry.Proposed) { asNorthwind(r, p) })(r)
		}, "would pass the limit", "what people sign .* is not its request"},
		{"understate an amount", 0, func(r *rogue) action.ID {
			return r.signAndForce(r.hold(northwind, "9000.00", "N2", func(p *entry.Proposed) { p.Amount = one }))
		}, "not counted as its request says", "what people sign .* is not its request"},
		{"understate an amount in the line too", 0, func(r *rogue) action.ID {
			return r.signAndForce(r.hold(northwind, "9000.00", "N2", func(p *entry.Proposed) {
				p.Amount, p.Hold.Line = one, p.Hold.Line.Paying(&op.Payment{From: "FR7630006000011234567890189", To: northwind, Amount: one})
			}))
		}, "what people sign .* is not its request", "does not cover"},
		{"leave a meter out", 0, func(r *rogue) action.ID {
			return r.signAndForce(r.hold(northwind, "5.00", "N2", func(p *entry.Proposed) { p.Sums = p.Sums[1:] }))
		}, "not counted as its request says", ""},
		{"pay an invoice twice", 0, func(r *rogue) action.ID { return r.signAndForce(r.hold(northwind, "10.00", "N1", nil)) }, "belongs to an earlier action", ""},
		{"use a signature twice", 0, func(r *rogue) action.ID {
			paid := r.latest("pay")
			r.record(r.Action(paid).Entries[1].Facts)
			return paid
		}, "used already", ""},
		{"move a signature", 0, func(r *rogue) action.ID {
			again := *r.Action(r.latest("pay")).Entries[1].Facts.Signed
			id := r.hold(northwind, "10.00", "N2", nil)
			again.Lines = append(again.Lines[:0:0], r.Action(id).Proposed.Hold.Line)
			r.record(entry.Facts{Signed: &again})
			return r.force(id)
		}, "does not cover", ""},
	} {
		for i, disguise := range disguises {
			t.Run(c.name+"/"+disguise.name, func(t *testing.T) {
				r := b.from(t, c.from)
				disguise.hide(r, c.tamper(r))
				want := c.want
				if i > 0 {
					want = cmp.Or(c.erased, want)
				}
				if want == history { // checkpoints come last, so a false erasure is met first
					want = cmp.Or(disguise.want, want)
				}
				wantMatch(t, r.export().verify(b.checkpoint), want)
			})
		}
	}

	t.Run("a signed erasure alone", func(t *testing.T) {
		r := b.from(t, 0)
		r.govern("gate.erase", erasing(r.latest("pay")))
		r.wait(time.Hour)
		r.govern("gate.erase", erasing(r.task))
		report, err := r.export().report(b.checkpoint)
		if check(t, err); report.Erased != (verify.Erased{Payloads: 6, Requests: 1, Tasks: 1, TaskCalls: 4, Envelopes: 1}) {
			t.Errorf("it counts %+v", report.Erased)
		}
	})
}

func TestEachBrokenRuleIsNamed(t *testing.T) {
	b := keepBooks(t, "tools:\n", "audit: { retention: 30d }\ntools:\n")
	started := func(lie func(*rogue, *entry.Started)) func(*rogue) {
		return func(r *rogue) {
			r.lie = func(e *entry.Entry) { lie(r, e.Facts.Started) }
			r.start()
		}
	}
	// signedThen has a payment signed, and sends it only after something has happened.
	signedThen := func(happen func(*rogue)) func(*rogue) {
		return func(r *rogue) {
			id := r.hold(northwind, "5.00", "N2", nil)
			r.record(entry.Facts{Signed: r.approval(id)}, moved(id, action.Approved))
			happen(r)
			r.record(dispatch(id))
		}
	}
	readWith := func(lie func(*entry.Entry)) func(*rogue) {
		return func(r *rogue) {
			r.lie = lie
			r.call(action.Running, r.agent(), "read_invoice", `{"file":"a.pdf"}`)
		}
	}
	paidKey := func(r *rogue) action.Hash { return r.Action(r.latest("pay")).Keys[0] }
	firstPayment := func(r *rogue) action.ID {
		return r.entries[slices.IndexFunc(r.entries, func(e *entry.Entry) bool { return e.Facts.Dispatched != nil && e.Facts.Dispatched.Run != "" })].Facts.Dispatched.Actions[0]
	}
	expire := func(after time.Duration, which func(*rogue) action.ID) func(*rogue) {
		return func(r *rogue) {
			r.wait(after)
			r.record(entry.Facts{Erased: &entry.Erased{Entries: []int64{which(r).Index()}}})
		}
	}
	const month = 31 * 24 * time.Hour
	for _, c := range []struct {
		name, want string
		tamper     func(*rogue)
	}{
		{"a starter whom the role does not list", "does not list dave", started(func(r *rogue, s *entry.Started) { s.By = r.person("dave") })},
		{"a task that outlasts its role", "lasts at most", started(func(_ *rogue, s *entry.Started) { s.Ends = s.Ends.Add(time.Second) })},
		{"an unsigned delegation", "delegated without a signature", started(func(r *rogue, s *entry.Started) { s.Parent = r.task })},
		{"a renewal by a stranger", "should not have been renewed", func(r *rogue) {
			r.record(entry.Facts{Renewed: &entry.TaskEvent{Task: r.task, By: r.person("alice")}})
		}},
		{"a revocation by a stranger", "could not revoke", func(r *rogue) {
			r.record(entry.Facts{Revoked: &entry.TaskEvent{Task: r.task, By: r.person("weekly")}})
		}},
		{"a call after the task's end", "the task has ended", readWith(func(e *entry.Entry) { e.Time = e.Time.Add(time.Hour) })},
		{"an argument outside the contract", "breaks the contract", readWith(func(e *entry.Entry) {
			e.Facts.Proposed.Tool, e.Payload.Request = "list_invoices", []byte(`{"args":{"all":true},"details":{"all":true}}`)
		})},
		{"a request that its arguments do not give", "not what read_invoice makes", readWith(func(e *entry.Entry) {
			e.Payload.Request = []byte(`{"args":{"file":"a.pdf"},"details":{"file":"../keys.json"}}`)
		})},
		{"a tightening by someone who does not govern", "ran without a signature", func(r *rogue) {
			r.lie = func(e *entry.Entry) {
				if p := e.Facts.Proposed; p != nil {
					p.By = r.person("dave")
				}
			}
			r.call(action.Succeeded, r.person("alice"), "gate.list_remove.payees", `{"iban":"`+contoso+`"}`)
		}},
		{"a key revoked by someone else", "only its owner or a governance signer", func(r *rogue) {
			r.lie = func(e *entry.Entry) {
				if p := e.Facts.Proposed; p != nil {
					p.By = r.person("dave")
				}
			}
			r.call(action.Succeeded, r.person("alice"), "gate.revoke_key", fmt.Sprintf(`{"key":%q}`, r.person("bob").Key))
		}},
		{"a freeze that is not carried out", "did not take effect", func(r *rogue) {
			r.lie = func(e *entry.Entry) {
				if m := e.Facts.Moved; m != nil {
					m.State = action.Failed
				}
			}
			r.call(action.Failed, r.person("dave"), "gate.freeze", `{}`)
		}},
		{"sent during a freeze", "ran, and by then .*frozen", signedThen(func(r *rogue) { r.call(action.Succeeded, r.person("dave"), "gate.freeze", `{}`) })},
		{"sent to a removed payee", "ran, and by then .*not on the list", signedThen(func(r *rogue) {
			r.call(action.Succeeded, r.person("alice"), "gate.list_remove.payees", `{"iban":"`+northwind+`"}`)
		})},
		{"sent for a revoked task", "ran, and by then .*no longer has the tool", signedThen(func(r *rogue) {
			r.record(entry.Facts{Revoked: &entry.TaskEvent{Task: r.task, By: r.person("alice")}})
		})},
		{"sent on a revoked key", "ran with 0 of the 1", signedThen(func(r *rogue) {
			r.call(action.Succeeded, r.person("alice"), "gate.revoke_key", fmt.Sprintf(`{"key":%q}`, r.person("alice").Key))
		})},
		{"sent as it expired", "after it had expired", signedThen(func(r *rogue) { r.wait(7 * 24 * time.Hour) })},
		{"sent with no file", "not what was signed", signedThen(func(*rogue) {})},
		{"a business key freed by the bank", "without a signed decision", func(r *rogue) {
			r.record(entry.Facts{Moved: &entry.Moved{Action: firstPayment(r), State: action.Failed, Code: action.Reported, NoEffect: true}})
		}},
		{"a business key freed as a repeat", "belongs to something else", func(r *rogue) {
			key := paidKey(r)
			r.hold(northwind, "5.00", "N2", func(p *entry.Proposed) { p.Hold.Repeat = key })
		}},
		{"a business key freed as a file", "belongs to something else", func(r *rogue) { r.record(entry.Facts{Kept: &entry.Kept{Digest: paidKey(r)}}) }},
		{"a change slipped through as a lost outcome", "not one whose outcome a restore has lost", func(r *rogue) {
			id := r.call(action.Held, r.agent(), "add_payee", `{"iban":"`+gatetest.Stranger+`","name":"Stranger"}`)
			r.record(entry.Facts{Moved: &entry.Moved{Action: id, State: action.Unknown, Code: action.Restored}})
		}},
		{"erased before its time", "neither a signature nor the retention", expire(29*24*time.Hour, func(r *rogue) action.ID { return r.latest("pay") })},
		{"erased while unsettled", "had not finished", expire(month, firstPayment)},
		{"a change erased by its age", "never erased", expire(month, func(r *rogue) action.ID { return r.latest("gate.settle") })},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := b.from(t, 0)
			c.tamper(r)
			wantMatch(t, r.export().verify(b.checkpoint), `^entry \d+: .*`+c.want)
		})
	}

	t.Run("all that is due is erased", func(t *testing.T) {
		r := b.from(t, 0)
		r.wait(month)
		r.s.Expire(r.entries)
		report, err := r.export().report(b.checkpoint)
		if check(t, err); report.Erased.Requests != 3 || report.Erased.Tasks != 1 || report.Erased.TaskCalls != 2 {
			t.Errorf("it counts %+v", report.Erased)
		}
	})
}

func TestRulesOutliveErasureAsFarAsTheirInputsDo(t *testing.T) {
	b := keepBooks(t, "    rules:\n", `    rules:
      - { when: 'args.invoice == "" || task.instruction == "pay nothing"', then: deny }
      - { when: '!(task.instruction == "" || task.bindings.size() > 0)', then: sign, quorum: 2 }
`, "total: 50000.00", "total: 90000.00")
	r := b.from(t, 0)
	r.govern("gate.erase", erasing(r.signAndForce(r.hold(northwind, "10000.00", "N2", nil))))
	check(t, r.export().verify(b.checkpoint))
	r.govern("gate.erase", erasing(r.signAndForce(r.hold(northwind, "10000.01", "N3", func(p *entry.Proposed) { p.Hold.Quorum = 1 }))))
	wantError(t, r.export().verify(b.checkpoint), "fewer signatures")
}

func TestDelegationIsTheSignedOneAndOutlivesItsParentsErasure(t *testing.T) {
	b := keepBooks(t, "tools:\n", "tools:\n  delegate: { use: gate.delegate }\n", "add_payee, pay]", "add_payee, pay, delegate]")
	delegate := func(lie func(*entry.Entry)) (r *rogue, parent action.ID) {
		r = b.from(t, 0)
		task, err := r.s.StartTask(state.Start{Caller: r.person("alice"), Role: "payables", Bindings: map[string]string{"supplier": "Contoso"}, Entropy: entropy()})
		check(t, err)
		r.lie = lie
		r.governAs(r.agent(), "delegate", `{"role":"reader"}`)
		return r, task.Task
	}
	r, parent := delegate(nil)
	r.s.Finish(r.call(action.Running, r.agent(), "list_invoices", `{}`), op.Outcome{State: action.Succeeded})
	r.wait(time.Hour)
	r.govern("gate.erase", erasing(parent))
	check(t, r.export().verify(b.checkpoint))

	r, _ = delegate(func(e *entry.Entry) {
		if e.Facts.Started != nil {
			e.Payload.Bindings = nil
		}
	})
	wantError(t, r.export().verify(b.checkpoint), "not the one whose delegation was signed")

	r, parent = delegate(nil)
	r.record(entry.Facts{Revoked: &entry.TaskEvent{Task: parent, By: r.person("alice")}})
	r.call(action.Running, r.agent(), "list_invoices", `{}`)
	wantError(t, r.export().verify(b.checkpoint), "had been revoked")
}
