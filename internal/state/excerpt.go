package state

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// An Excerpt folds some entries of a log, and checks what needs no others: lines, signatures, quorums
// and rules. It knows nothing of lists, limits and business keys.
type Excerpt struct {
	s      *State
	tables *excerptTables
}

// NewExcerpt takes the roots that the log is known to have had, by size.
func NewExcerpt(kinds op.Kinds, roots map[int64]action.Hash) *Excerpt {
	tables := &excerptTables{roots: roots, actions: map[action.ID]*Action{}, tasks: map[action.ID]*Task{}, claims: map[action.Hash]*Claim{}, untold: map[action.ID]bool{}}
	return &Excerpt{New(kinds, tables, nil), tables}
}

// Head returns what the entries so far have put in force.
func (x *Excerpt) Head() *Head { return &x.s.Head }

// Action returns an action as the entries so far leave it, or nil.
func (x *Excerpt) Action(id action.ID) *Action { return x.tables.actions[id] }

// ChangesAuthority reports whether a change, which may be nil, bears on whose keys count or on the log's own.
func ChangesAuthority(c *op.Change) bool {
	return c != nil && (c.Config != nil || c.Enrol != nil || c.Recover != nil || c.Revoke != nil || c.Rotate != nil)
}

// Add checks and folds a later entry than the last. The first must be the founding one, with its payload.
func (x *Excerpt) Add(e *entry.Entry) error {
	s, f := x.s, e.Facts
	switch {
	case s.Size == 0 && (e.Index != 0 || e.Erased):
		return errors.New("the founding entry, with its configuration, must come first")
	case e.Index < s.Size || e.Time.Before(s.Now) || f.Kinds() != 1:
		return errors.New("it cannot follow the entry above it")
	}
	s.Size = e.Index
	s.Advance(e.Time)
	if err := x.check(e); err != nil {
		return err
	}
	if f.Started != nil {
		x.tables.untold[f.Started.Task] = e.Erased || x.tables.untold[f.Started.Parent]
	}
	if f.Actions() == nil {
		return s.Apply(e)
	}
	s.Size++
	for _, id := range f.Actions() {
		before := x.Action(id)
		if before == nil && f.Dispatched != nil { // another line of the run
			continue
		}
		a, err := before.after(e)
		if err != nil {
			return err
		}
		if x.tables.SaveAction(a); a.State == action.Succeeded && ChangesAuthority(a.Change()) {
			return s.applyChange(a, a.Change())
		}
	}
	return nil
}

func (x *Excerpt) check(e *entry.Entry) error {
	s := x.s
	switch f := e.Facts; {
	case f.Proposed != nil && f.Proposed.Action.Index() != e.Index:
		return fmt.Errorf("the id %s does not belong to this entry", f.Proposed.Action)
	case f.Proposed != nil && f.Proposed.State != action.Denied:
		return x.checkProposal(e)
	case f.Signed != nil:
		d, err := s.openFresh(f.Signed)
		if err == nil && d.key != f.Signed.Key {
			err = errors.New("the entry names another key than the one that signed")
		}
		return err
	case f.Dispatched != nil, f.Moved != nil && f.Moved.State == action.Approved:
		for _, id := range f.Actions() {
			if a := x.Action(id); a != nil && (a.Proposed.Hold == nil || !s.quorate(a, s.PanelOf(a)) || s.Now.Before(a.Matures())) {
				return fmt.Errorf("action %s went ahead without the signatures that it needed, or before others could veto it", id)
			}
		}
	case f.Moved != nil && f.Moved.State == action.Unknown && f.Moved.Code == action.Restored:
		// This is the one way past a hold without a signature.
		if a := x.Action(f.Moved.Action); a != nil && (a.Proposed.Governs || a.ID.Index() > s.Restored) {
			return fmt.Errorf("the outcome of action %s cannot have been lost in a restore", a.ID)
		}
	case f.Moved != nil && !f.Moved.SettledBy.IsZero():
		by := x.Action(f.Moved.SettledBy)
		if by == nil || by.Dispatch() == nil || !by.Proposed.Governs || !by.Proposal().Erased && !settles(by.Change(), f.Moved.Action) {
			return fmt.Errorf("action %s was settled without a signed decision", f.Moved.Action)
		}
	}
	return nil
}

func settles(change *op.Change, id action.ID) bool {
	return change != nil && change.Settle != nil && slices.ContainsFunc(change.Settle.Actions, func(t op.Titled) bool { return t.ID == id })
}

func (x *Excerpt) checkProposal(e *entry.Entry) (err error) {
	s, p := x.s, e.Facts.Proposed
	tool, request := s.Config.Tools[p.Tool], new(op.Request)
	if tool == nil {
		return fmt.Errorf("action %s uses the tool %q, which the configuration does not have", p.Action, p.Tool)
	}
	if !e.Erased {
		if request, err = op.ParseRequest(e.Payload.Request); err != nil {
			return err
		}
	} else if !p.Amount.IsZero() {
		request.Payment = &op.Payment{Amount: p.Amount}
	}
	if !couldMake(tool, request) {
		return fmt.Errorf("the request of action %s is not one that %s makes", p.Action, tool.Name)
	}
	if request.Payment != nil && request.Payment.Amount != p.Amount {
		return fmt.Errorf("action %s is not counted as its request says", p.Action)
	}
	if ChangesAuthority(request.Change) {
		if _, stored, _ := s.prepare(tool, request.Args, p.By, e.Time); string(stored) != string(e.Payload.Request) {
			return fmt.Errorf("action %s is not a change that %s makes, or an earlier change is left out", p.Action, tool.Name)
		}
	}
	need, err := x.needs(tool, request, e)
	switch hold := p.Hold; {
	case err != nil:
		return err
	case hold == nil && need.Quorum > 0 && !s.appliesAtOnce(tool, request, p.By):
		return fmt.Errorf("action %s needed a signature, and ran without one", p.Action)
	case hold == nil:
		return nil
	case hold.Quorum < need.Quorum || need.DeviceBound && !hold.DeviceBound || time.Duration(hold.Delay) < tool.Delay:
		return fmt.Errorf("action %s waits for fewer signatures, or weaker ones, than %s needs", p.Action, tool.Name)
	case hold.Line.Action == p.Action && e.Erased:
		return nil
	}
	if line, err := signature.LineFor(p.Action, tool.Definition, e.Payload.RequestSalt, e.Payload.Request); err != nil || line != p.Hold.Line {
		return errors.Join(fmt.Errorf("what people sign for action %s is not its request", p.Action), err)
	}
	return nil
}

// couldMake reports whether a request is of its tool's kind, or a payment or a change could pass under a laxer tool's name.
func couldMake(tool *config.Tool, request *op.Request) bool {
	c := request.Change
	if request.Payment != nil && tool.Account == "" || c != nil && tool.Connector != builtin.Name {
		return false
	}
	onlyBy := func(made bool, operations ...string) bool {
		return !made || slices.Contains(operations, tool.OperationName)
	}
	// A change of authority is prepared again.
	return c == nil || onlyBy(c.Add != nil, builtin.ListAdd, builtin.ListImport) && onlyBy(c.Remove != nil, builtin.ListRemove) &&
		onlyBy(c.Freeze != nil, builtin.Freeze) && onlyBy(c.Unfreeze != nil, builtin.Unfreeze) && onlyBy(c.Settle != nil, builtin.Settle) &&
		onlyBy(c.Override != nil, builtin.Override) && onlyBy(c.Paid != nil, builtin.PaidImport) && onlyBy(c.Erase != nil, builtin.Erase) &&
		onlyBy(c.Invite != nil, builtin.Invite) && onlyBy(c.Delegate != nil, builtin.Delegate)
}

// needs returns what the tool asks for, and each of its rules that can be evaluated here.
func (x *Excerpt) needs(tool *config.Tool, request *op.Request, e *entry.Entry) (need Panel, _ error) {
	s, p := x.s, e.Facts.Proposed
	if tool.Effect.NeedsSignature() {
		need = s.panel(tool, request.Change)
	}
	task := s.taskOf(p.By)
	taskUnknown := p.By.IsAgent() && task == nil
	partial := e.Erased || taskUnknown || task != nil && x.tables.untold[task.Task]
	for _, rule := range tool.Rules {
		if partial && lostRule(rule, e, task, taskUnknown) {
			continue
		}
		one, v := *tool, verdict{}
		one.Rules, x.tables.listAsked = []config.Rule{rule}, false
		switch reason := s.rules(&v, &one, task, request, &e.Payload); {
		case x.tables.listAsked:
		case reason != nil:
			return need, fmt.Errorf("action %s should have been denied by the rule %q", p.Action, rule.When)
		default:
			need = need.and(v.Panel)
		}
	}
	return need, nil
}

// excerptTables have no lists and no meters.
type excerptTables struct {
	roots   map[int64]action.Hash
	actions map[action.ID]*Action
	tasks   map[action.ID]*Task
	claims  map[action.Hash]*Claim
	// untold marks the tasks whose instruction and bindings are missing.
	untold map[action.ID]bool
	// listAsked is set by a look at a list, which makes whatever follows from it worthless.
	listAsked bool
}

func (t *excerptTables) Root(size int64) (action.Hash, bool) {
	root, known := t.roots[size]
	return root, known
}

func (t *excerptTables) ListEntry(string, string) *op.ListEntry {
	t.listAsked = true
	return nil
}

func (t *excerptTables) Action(id action.ID) *Action               { return t.actions[id] }
func (t *excerptTables) SaveAction(a *Action)                      { t.actions[a.ID] = a }
func (t *excerptTables) Task(id action.ID) *Task                   { return t.tasks[id] }
func (t *excerptTables) SaveTask(task *Task)                       { t.tasks[task.Task] = task }
func (t *excerptTables) Claim(key action.Hash) *Claim              { return t.claims[key] }
func (t *excerptTables) SaveClaim(key action.Hash, c *Claim)       { t.claims[key] = c }
func (*excerptTables) SaveListEntry(string, string, *op.ListEntry) {}
func (*excerptTables) Meter(action.Hash) Meter                     { return Meter{} }
func (*excerptTables) MeterAt(action.Hash, time.Time) Meter        { return Meter{} }
func (*excerptTables) SaveMeter(action.Hash, Meter)                {}
