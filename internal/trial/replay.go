package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Bounds are what a replay may use. Its context bounds its time.
type Bounds struct {
	// Entries is how many of the newest it reads, and Bytes about how much it keeps.
	Entries int64
	Bytes   int
}

// A Replay decides the calls that agents made from From until Until again, under the configuration in force and under Next.
type Replay struct {
	History History
	Kinds   op.Kinds
	// Head is the gate's, and no later entry is read.
	Head        state.Head
	Next        *config.Config
	From, Until time.Time
	Bounds      Bounds
	// Whole makes it refuse a period of which it could cover only a part.
	Whole bool
}

// A replaying is a Replay under way.
type replaying struct {
	Replay
	*past
	report op.Replay
	// changes are those that have yet to take effect, in order.
	changes []change
	eras    []era
	tasks   map[action.ID]*task
	// texts is the size of the changes and tasks.
	texts int
	// next is the index of the first entry that has not been played.
	next int64
}

var (
	errFull = errors.New("the replay has filled its memory")
	errLong = errors.New("the period has too many entries")
)

// Run changes nothing. When it reaches a bound or its context's deadline, it refuses, or reports what it has covered.
func (r Replay) Run(ctx context.Context) (*op.Replay, error) {
	p := &past{History: r.History, ctx: ctx, carried: map[action.ID]bool{}, claims: map[action.Hash]*state.Claim{}, stretches: map[window]*stretch{}}
	run := &replaying{Replay: r, past: p, tasks: map[action.ID]*task{}, report: op.Replay{From: r.From, Until: r.From}}
	err := run.begin()
	if err == nil {
		err = run.play()
	}
	report := &run.report
	switch {
	case err == nil:
		report.Until = r.Until
	case errors.Is(err, errLong):
		return nil, run.refuse(r.Bounds.Entries, fmt.Sprintf("it has %d entries of the log, and a replay reads at most %d", r.Head.Size-run.start, r.Bounds.Entries))
	case errors.Is(err, errFull) && run.next-run.start <= 1: // so no shorter period would fit
		const why = "the lists, and whatever else came before the period, fill the replay's memory"
		if r.Whole {
			return nil, action.Because(action.InvalidArgument, "period: %s; write policy tests for this change instead", why)
		}
		report.Short = why
	case errors.Is(err, errFull), errors.Is(ctx.Err(), context.DeadlineExceeded):
		bound := map[bool]string{true: "memory", false: "time"}[errors.Is(err, errFull)]
		if r.Whole {
			return nil, run.refuse(run.next-run.start, "the replay reached its bound on "+bound)
		}
		report.Short = "it reached its bound on " + bound + "; ask for a shorter period"
	default:
		return nil, err
	}
	slices.SortFunc(report.Changes, func(a, b op.VerdictChange) int {
		rank := func(c op.VerdictChange) int {
			if c.Widens {
				return strictness(c.After)
			}
			return strictness(op.Verdict{State: action.Denied})
		}
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.String(), b.String()))
	})
	return report, nil
}

// refuse names a period that has somewhat fewer entries than would fit, since more are coming.
func (r *replaying) refuse(fit int64, why string) error {
	since, err := r.TimeOf(context.WithoutCancel(r.ctx), r.Head.Size-max(1, fit*9/10))
	if err != nil {
		return err
	}
	period := max(time.Second, r.Until.Sub(since).Truncate(time.Second))
	for _, unit := range []time.Duration{time.Minute, time.Hour} {
		if period > 2*unit {
			period = period.Truncate(unit)
		}
	}
	return action.Because(action.InvalidArgument, "period: %s; ask for a shorter one, such as %s", why, op.Duration(period))
}

// begin finds the period's first entry, and sets both worlds up as things stood before it.
func (r *replaying) begin() (err error) {
	size := r.Head.Size
	r.start, err = r.FirstSince(r.ctx, size, r.From)
	if r.next = r.start; err != nil || r.start == size {
		return err
	}
	if size-r.start > r.Bounds.Entries {
		if r.Whole {
			return errLong
		}
		// Meters are read by time, so the period cannot begin among the entries of one instant.
		last, err := r.TimeOf(r.ctx, size-r.Bounds.Entries-1)
		if err != nil {
			return err
		}
		r.report.From, r.report.Short = last.Add(time.Microsecond), fmt.Sprintf("a replay reads only the log's newest %d entries", r.Bounds.Entries)
		if r.start, err = r.FirstSince(r.ctx, size, r.report.From); err != nil {
			return err
		}
		r.next = r.start
	}
	r.until, r.report.Until = r.report.From.Add(-time.Nanosecond), r.report.From
	for i, c := range []*config.Config{r.Head.Config, r.Next} {
		w := &world{Tables: memory.New(), past: r.past, config: c}
		if w.trial, err = state.NewTrial(r.Kinds, w, r.Head, c); err != nil {
			return err
		}
		r.worlds[i] = w
	}
	// A key may have passed to another action since, so its claim would not lead to these.
	for after := int64(0); ; {
		page, err := r.Straddling(r.ctx, after, r.start)
		if err = cmp.Or(err, r.check()); err != nil {
			return err
		}
		if len(page) == 0 {
			return r.loadChanges()
		}
		for _, a := range page {
			r.carryAsItWas(a)
			after = a.ID.Index()
		}
	}
}

func (r *replaying) loadChanges() error {
	for after := (action.ID{}); ; {
		page, err := r.Changes(r.ctx, after)
		if err = cmp.Or(err, r.check()); err != nil || len(page) == 0 {
			slices.SortFunc(r.changes, func(a, b change) int { return cmp.Compare(a.index, b.index) })
			slices.SortFunc(r.eras, func(a, b era) int { return cmp.Compare(a.end, b.end) })
			return err
		}
		for _, a := range page {
			after = a.ID
			if made, done := a.Change(), a.Latest(); made == nil {
				r.gap(1, "a change to the gate whose request is altered or missing, so a list may not be as it was")
				r.eras = append(r.eras, era{end: done.Index})
			} else if made.Config != nil && done.Index >= r.start {
				r.eras = append(r.eras, era{done.Index, made.Config.Before})
				r.texts += len(made.Config.Before)
			} else if state.Enacts(made) {
				r.changes = append(r.changes, change{made, a.ID, done.Index, done.Time})
				r.texts += 3 * len(a.Proposal().Payload.Request)
			}
		}
	}
}

// check returns why the replay cannot go on.
func (r *replaying) check() error {
	size := r.texts
	for _, w := range r.worlds {
		r.fail(w.trial.Err())
		size += w.Size()
	}
	if size > r.Bounds.Bytes {
		r.fail(errFull)
	}
	return cmp.Or(r.err, r.ctx.Err())
}

func (r *replaying) play() error {
	const damaged = "an entry that is damaged or missing, and may have been a call"
	for page := range r.pages() {
		if page.err != nil {
			return page.err
		}
		for i := range page.steps {
			s := &page.steps[i]
			r.gap(int(s.Index-r.next), damaged)
			r.next = s.Index + 1
			r.enter(s)
			if err := r.check(); err != nil {
				return err
			}
			r.report.Until = s.Time
		}
	}
	r.gap(int(r.Head.Size-r.next), damaged)
	return r.ctx.Err()
}

// enter takes both worlds through one recorded entry.
func (r *replaying) enter(s *step) {
	e := s.Entry
	for ; len(r.changes) > 0 && r.changes[0].index <= e.Index; r.changes = r.changes[1:] {
		for _, w := range r.worlds {
			c := r.changes[0]
			w.listing = c.Add != nil || c.Remove != nil
			w.trial.Enact(c.id, c.Change, c.at)
			w.listing = false
		}
	}
	for _, w := range r.worlds {
		head := w.trial.Head()
		head.Size, head.Now, w.Now = e.Index, e.Time, e.Time // so an action has the id that it had
	}
	switch f := e.Facts; {
	case f.Proposed != nil && f.Proposed.By.IsAgent():
		r.call(s)
	case f.Dispatched != nil:
		for _, id := range f.Dispatched.Actions {
			r.follow(id, e)
		}
	case f.Moved != nil:
		if s.altered {
			a, err := r.Action(r.ctx, f.Moved.Action)
			if r.fail(err); a != nil && a.Proposed.By.IsAgent() {
				r.task(a.Proposed.By.Task).damaged = true
			}
		}
		f.Moved.Charges = entry.Charges{} // they were those of another configuration
		r.follow(f.Moved.Action, e)
	}
}

func (r *replaying) follow(id action.ID, e *entry.Entry) {
	r.carry(id)
	for _, w := range r.worlds {
		w.trial.Follow(id, e)
	}
}

func (r *replaying) gap(count int, reason string) {
	if r.ctx.Err() != nil { // what could not be read in time is not damaged
		return
	}
	gaps := r.report.Gaps
	if i := slices.IndexFunc(gaps, func(gap op.Gap) bool { return gap.Reason == reason }); i >= 0 {
		gaps[i].Count += count
	} else if count > 0 {
		r.report.Gaps = append(r.report.Gaps, op.Gap{Count: count, Reason: reason})
	}
}
