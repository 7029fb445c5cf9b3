package trial

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Test runs a file's tests, each in a state of its own. Its error is strict.Problems, with one for each that fails.
func Test(c *config.Config, kinds op.Kinds) error {
	return c.Tests.Run(func(at strict.Place, test *config.Test) {
		s := scene{test: test, tables: memory.New()}
		var err error
		if s.Trial, err = state.NewTrial(kinds, s.tables, state.Head{}, c); err == nil {
			s.play(at)
			err = s.Err()
		}
		if err != nil {
			at.Errorf("the test could not be run: %v", err)
		}
	})
}

// A scene is one test as it is played, with the task that is calling and what that has read.
type scene struct {
	*state.Trial
	test   *config.Test
	tables *memory.Tables
	task   *state.Task
	trail  provenance.Trail
}

func (s *scene) play(at strict.Place) {
	test := s.test
	if s.fillLists(at.At("lists")); at.Failed() {
		return
	}
	for i, call := range test.Earlier {
		if !s.startTask(at, test.At.Add(-time.Duration(call.Ago))) {
			return
		}
		for n := range call.Times {
			facts, message := s.call(call.Tool, call.Args)
			if facts.State == action.Denied {
				at.At("earlier").Item(i).Errorf("an earlier call must go through, and try %d of this one is %s: %s", n+1, verdictOf(facts), message)
				return
			}
			s.succeed(facts, call.Result)
		}
	}
	if !s.startTask(at, test.At.Time) {
		return
	}
	facts, message := s.call(test.Tool, test.Args)
	want, got := op.Verdict{State: test.Expect, Quorum: test.Quorum, Code: test.Code}, verdictOf(facts)
	name := ""
	if test.Name != "" {
		name = test.Name + ": "
	}
	if message != "" {
		message = ": " + message
	}
	switch {
	case got.State != want.State || want.Quorum > 0 && got.Quorum != want.Quorum || want.Code != "" && got.Code != want.Code:
		at.At("expect").Errorf("%sexpected %s, got %s%s", name, want, got, message)
	case want.Code == "" && slices.Contains([]action.Code{action.MalformedRequest, action.UnexpectedField, action.InvalidArgument}, got.Code):
		// Or a slip in the arguments would pass for the policy at work.
		at.At("expect").Errorf("%sit is denied only for its arguments%s. Mend them, or expect that with code: %s", name, message, got.Code)
	}
}

func (s *scene) fillLists(at strict.Place) {
	for _, list := range slices.Sorted(maps.Keys(s.test.Lists)) {
		definition := s.Head().Config.Document.Lists[list]
		for i, given := range s.test.Lists[list] {
			at, fields := at.At(list).Item(i), map[string]string{}
			if given.Kind() == '{' {
				at.Decode(given, &fields)
			} else {
				var key string
				at.Decode(given, &key)
				fields[definition.Key] = key
			}
			added := time.Time{} // before any cooling-off that could still last
			if text, timed := fields["ago"]; timed {
				var ago op.Duration
				if err := ago.UnmarshalText([]byte(text)); err != nil {
					at.At("ago").Errorf("%v", err)
				}
				added = s.test.At.Add(-time.Duration(ago))
				delete(fields, "ago")
			}
			args, _ := op.Encode(fields) // strings always encode
			if change, reason := s.Listing(list, args); reason != nil {
				at.Errorf("%s", reason.Message)
			} else {
				s.Enact(action.ID{}, change, added)
			}
		}
	}
}

// startTask begins a task at a time, unless the one in hand began then.
func (s *scene) startTask(at strict.Place, now time.Time) bool {
	if s.task != nil && s.task.Began.Equal(now) {
		return true
	}
	s.Head().Now, s.tables.Now, s.trail = now.UTC(), now, provenance.Trail{}
	starter := entry.Caller{Name: s.test.StartedBy, Key: "test"}
	s.Enrol(starter)
	var err error
	if s.task, err = s.StartTask(state.Start{Caller: starter, Role: s.test.Role, Instruction: s.test.Instruction, Bindings: s.test.Bindings}); err != nil {
		at.At("bindings").Errorf("the task cannot start: %v", err)
	}
	return err == nil
}

func (s *scene) call(name string, body jsontext.Value) (*entry.Proposed, string) {
	s.Enrol(s.task.By) // again, since an earlier call may have changed the configuration
	call := &state.Call{Caller: entry.Caller{Task: s.task.Task}, Tool: name, Body: body}
	call.Check(s.Head().Config)
	tool, args := call.Args()
	if tool == nil {
		return s.Propose(call)
	}
	if tool.Effect != action.Read && s.Head().Config.TrustsFields() {
		call.Planted = provenance.Planted(args)
	}
	for _, folded := range slices.Concat(traced(tool, args), call.Planted) {
		call.Origins = append(call.Origins, s.originOf(folded))
	}
	s.trail.Sent(s.Head().Size, args)
	return s.Propose(call)
}

func (s *scene) succeed(facts *entry.Proposed, result jsontext.Value) {
	if s.Succeed(facts.Action); result != nil {
		s.trail.Read(s.Head().Size-1, facts.Action, facts.Tool, result, s.Head().Config.Document.Tools[facts.Tool].Trust)
	}
}

func (s *scene) originOf(folded string) provenance.Origin {
	return s.trail.Find(folded, provenance.Never, func() int64 {
		if planted := s.tables.Claim(s.Head().PlantedKey(folded)); planted != nil {
			return planted.Index
		}
		return provenance.Never
	}, new(1))
}

// traced returns the folded values whose origins a tool's rules can ask for, each once.
func traced(tool *config.Tool, args jsontext.Value) (values []string) {
	if !tool.Traces() {
		return nil
	}
	seen := map[string]bool{}
	for _, value := range provenance.Values(args) {
		if folded := provenance.Fold(value.Text); tool.TracesArgument(value.Argument) && !seen[folded] {
			seen[folded], values = true, append(values, folded)
		}
	}
	return values
}
