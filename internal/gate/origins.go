package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/state"
)

// trailPage is how many calls are read at once. A result can be large.
const trailPage = 64

// A trail is a task's provenance.Trail, as far as the log has been read into it.
type trail struct {
	mu sync.Mutex
	provenance.Trail
	under *config.Config
	next  int64
	// open has the calls with no result yet, by index, and whether their arguments have been noted.
	open map[int64]bool
	// seen is a size of the log up to which open is up to date.
	seen int64
	// firstErased is the index of the first call that has lost its payload, or zero.
	firstErased int64
	size        atomic.Int64
}

// trailOf returns a task's trail locked and up to date. Trails are made only for tasks that need them.
func (g *Gate) trailOf(ctx context.Context, task action.ID) (*trail, error) {
	const budget = 256 << 20
	t := new(trail)
	if known, ok, _ := g.trails.PeekOrAdd(task, t); ok {
		t = known
		g.trails.Get(task)
	}
	t.mu.Lock()
	if inForce := g.View().Config; t.under != inForce {
		t.Trail, t.under, t.next, t.firstErased, t.open = provenance.Trail{}, inForce, 0, 0, map[int64]bool{}
	}
	if err := g.extend(ctx, t, task); err != nil {
		t.mu.Unlock()
		return nil, g.unavailable(err)
	}
	const step = 1 << 16 // so that small trails are not all counted at each call
	if size := int64(t.Size()); t.size.Swap(size)/step != size/step {
		var total int64
		for _, key := range slices.Backward(g.trails.Keys()) {
			if other, ok := g.trails.Peek(key); ok {
				if total += other.size.Load(); total > budget {
					g.trails.Remove(key)
				}
			}
		}
	}
	return t, nil
}

func (g *Gate) extend(ctx context.Context, t *trail, task action.ID) error {
	size := g.View().Size
	changed, err := g.mayHaveChanged(ctx, t, size)
	if err != nil {
		return err
	}
	changed = slices.DeleteFunc(changed, func(index int64) bool { _, open := t.open[index]; return !open })
	slices.Sort(changed)
	for page := range slices.Chunk(slices.Compact(changed), trailPage) {
		if err := g.noteAll(ctx, t, page); err != nil {
			return err
		}
	}
	t.seen = size
	calls, err := g.ledger.Standings(ctx, task, t.next)
	if err != nil {
		return err
	}
	for page := range slices.Chunk(calls, trailPage) {
		var unread []int64
		for _, call := range page {
			if !call.State.Waiting() && call.State != action.Allowed { // those have sent and read nothing
				unread = append(unread, call.Index)
			}
		}
		if err := g.noteAll(ctx, t, unread); err != nil {
			return err
		}
		for _, call := range page {
			if call.State.Waiting() {
				t.open[call.Index] = false
			}
		}
		t.next = page[len(page)-1].Index + 1
	}
	return nil
}

func (g *Gate) noteAll(ctx context.Context, t *trail, indexes []int64) error {
	calls, err := g.ledger.ActionsAt(ctx, indexes)
	for _, a := range calls {
		t.note(a)
	}
	return err
}

// mayHaveChanged takes the shorter way to learn what became of the open calls: the log's new entries, or all of those calls.
func (g *Gate) mayHaveChanged(ctx context.Context, t *trail, size int64) ([]int64, error) {
	const entriesPerAction = 4 // reading an action takes about as long as reading the facts of so many entries
	if size-t.seen < entriesPerAction*int64(len(t.open)) {
		return g.ledger.MovedSince(ctx, t.seen)
	}
	return slices.Collect(maps.Keys(t.open)), nil
}

func (t *trail) note(a *state.Action) {
	index := a.ID.Index()
	if a.Proposal().Erased && (t.firstErased == 0 || index < t.firstErased) {
		t.firstErased = index
	}
	noted := t.open[index]
	if a.State.Waiting() {
		t.open[index] = false
		return
	}
	delete(t.open, index)
	left := a.Dispatch()
	if a.Proposed.State == action.Running {
		left = a.Proposal()
	}
	request, err := a.Request()
	if left == nil || err != nil {
		return
	}
	if !noted {
		t.Sent(left.Index, request.Args)
	}
	if a.State == action.Running {
		t.open[index] = true
		return
	}
	came := a.Latest()
	for _, hidden := range came.Payload.Hidden {
		files, _ := contract.Values(request.Args, "file")
		t.Hidden(came.Index, a.ID, a.Proposed.Tool, op.Abbreviate(append(files, "an invoice")[0], 200), hidden.Text)
	}
	var trust []provenance.Path
	if a.State == action.Succeeded {
		trust = t.under.Document.Tools[a.Proposed.Tool].Trust
	}
	t.Read(came.Index, a.ID, a.Proposed.Tool, came.Payload.Result, trust)
}

// find is Trail.Find, with what the log says was planted.
func (g *Gate) find(ctx context.Context, t *trail, folded string, before int64, searches *int) (origin provenance.Origin, err error) {
	origin = t.Find(folded, before, func() int64 {
		var planted *state.Claim
		if planted, err = g.ledger.Claim(ctx, g.View().PlantedKey(folded)); planted == nil {
			return provenance.Never
		}
		return planted.Index
	}, searches)
	return origin, g.unavailable(err)
}

// trace gives a call the origins that deciding on it needs. A call that needs none costs nothing.
func (g *Gate) trace(call *state.Call) error {
	tool, args := call.Args()
	if tool == nil || !call.Caller.IsAgent() {
		return nil
	}
	writes := tool.Effect != action.Read && g.View().Config.TrustsFields()
	if !writes && !tool.Traces() {
		return nil
	}
	ctx := context.Background()
	t, err := g.trailOf(ctx, call.Caller.Task)
	if err != nil {
		return err
	}
	defer t.mu.Unlock()
	done, searches := map[string]bool{}, t.Searches()
	add := func(folded string) {
		if done[folded] || err != nil {
			return
		}
		done[folded] = true
		var origin provenance.Origin
		if origin, err = g.find(ctx, t, folded, provenance.Never, &searches); origin.Kind != provenance.Nowhere || origin.Vouchers != nil {
			call.Origins = append(call.Origins, origin)
		}
	}
	for _, value := range provenance.Values(args) {
		if tool.TracesArgument(value.Argument) {
			add(provenance.Fold(value.Text))
		}
	}
	if writes {
		call.Planted, searches = provenance.Planted(args), 0
		for _, folded := range call.Planted[:min(len(call.Planted), provenance.Most)] { // more is denied
			add(folded)
		}
	}
	return err
}

// A Traced is a value in an action's arguments, and where it came from.
type Traced struct {
	provenance.Value
	Origin provenance.Origin
	// AfterErasure is set if an earlier call of the task has been erased, so the origin may be gone.
	AfterErasure bool
}

// Origins returns to a person where the values in an agent's call came from, going by what the task had read by then.
// It gives the first 64, and leaves out prose, amounts, dates and other short or everyday values.
func (g *Gate) Origins(ctx context.Context, who state.Principal, a *state.Action) (traced []Traced, err error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	root, err := g.TaskOf(ctx, a.Proposed.By)
	for root != nil && !root.Parent.IsZero() && err == nil {
		root, err = g.ledger.Task(ctx, root.Parent)
	}
	if root == nil || err != nil {
		return nil, g.unavailable(err)
	}
	t, err := g.trailOf(ctx, a.Proposed.By.Task)
	if err != nil {
		return nil, err
	}
	defer t.mu.Unlock()
	head := g.View().Head
	head.Now = g.Now()
	listed := func(list, key string) *op.ListEntry {
		e, failure := g.ledger.ListEntry(ctx, list, key)
		if err = cmp.Or(err, g.unavailable(failure)); e == nil || e.Added.After(a.Proposal().Time) {
			return nil
		}
		return e
	}
	const most = 64
	values := slices.DeleteFunc(provenance.Values(argumentsOf(a)), func(v provenance.Value) bool { return !provenance.Telling(v.Text) })
	given, searches := head.Given(root, listed), most
	for _, value := range values[:min(len(values), most)] {
		origin, isGiven := given(value.Text, nil)
		if !isGiven && err == nil {
			origin, err = g.find(ctx, t, origin.Value, a.Proposal().Index, &searches)
		}
		traced = append(traced, Traced{value, origin, t.firstErased != 0 && t.firstErased < a.ID.Index()})
	}
	return traced, err
}

func argumentsOf(a *state.Action) jsontext.Value {
	if request, err := a.Request(); err == nil {
		return request.Args
	}
	return a.Proposal().Payload.Args
}
