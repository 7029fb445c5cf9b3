package trial

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// An era is the entries before end that were made under one stored configuration, which is nil if it is not known.
type era struct {
	end    int64
	stored jsontext.Value
}

// A holding is how much of the gate's recorded work on a call that it let through holds under another configuration too.
type holding uint8

const (
	nothing holding = iota
	// request holds if the tool is defined as it was.
	request
	// guards hold if its tool's lists and rules are as they were too. Its task, keys and limits are left to decide.
	guards
)

// A checker takes a period's calls in order.
type checker struct {
	kinds   op.Kinds
	configs [2]*config.Config
	eras    []era
	// holds is by tool, for the first of the eras. It is nil until a call needs it.
	holds map[string][2]holding
}

func (c *checker) check(s *step) {
	call, recorded, err := recordedCall(s.Entry)
	if err != nil {
		return
	}
	s.calls, s.recorded = &[2]state.Call{call, call}, recorded
	if facts := s.Facts.Proposed; recorded != nil && !facts.Governs && (facts.State == action.Running || facts.State == action.Allowed) {
		s.holds = c.holdsAt(s.Index)[call.Tool]
	}
	for i, under := range c.configs {
		if s.holds[i] == nothing {
			s.calls[i].Check(under)
		}
	}
}

func (c *checker) holdsAt(index int64) map[string][2]holding {
	for len(c.eras) > 0 && c.eras[0].end < index {
		c.eras, c.holds = c.eras[1:], nil
	}
	if c.holds != nil {
		return c.holds
	}
	c.holds = map[string][2]holding{}
	then := c.configs[0]
	if len(c.eras) > 0 && !bytes.Equal(c.eras[0].stored, then.Stored) {
		var err error
		if then, err = config.Load(c.eras[0].stored, c.kinds); err != nil {
			return c.holds
		}
	}
	for i, now := range c.configs {
		sameLists := reflect.DeepEqual(then.Document.Lists, now.Document.Lists)
		for name, tool := range now.Tools {
			holds := c.holds[name]
			holds[i] = holdingOf(then.Tools[name], tool, sameLists)
			c.holds[name] = holds
		}
	}
	return c.holds
}

func holdingOf(then, now *config.Tool, sameLists bool) holding {
	sameRule := func(a, b config.Rule) bool { return a.RuleSpec == b.RuleSpec }
	switch {
	// Origins go by other tools' settings, and a request that has inputs may go by the lists.
	case then == nil || then.Digest != now.Digest || now.Traces() || !now.Operation.NoInputs && !sameLists:
		return nothing
	case sameLists && slices.Equal(then.OnList, now.OnList) && slices.EqualFunc(then.Rules, now.Rules, sameRule):
		return guards
	}
	return request
}
