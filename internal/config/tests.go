package config

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Test is a call, what came before it, and the verdict that it must get.
type Test struct {
	Name        string            `json:"name"`
	Role        string            `json:"role"`
	StartedBy   string            `json:"started_by"`
	Instruction string            `json:"instruction"`
	Bindings    map[string]string `json:"bindings"`
	// Lists has, for each entry, its key or its fields.
	Lists   map[string][]jsontext.Value `json:"lists"`
	At      Moment                      `json:"at"`
	Earlier []EarlierCall               `json:"earlier"`

	Tool string         `json:"tool"`
	Args jsontext.Value `json:"args"`

	Expect action.State `json:"expect"`
	Quorum int          `json:"quorum"`
	Code   action.Code  `json:"code"`
}

// An EarlierCall was signed if need be, and succeeded. With Ago it was another task's.
type EarlierCall struct {
	Tool   string         `json:"tool"`
	Args   jsontext.Value `json:"args"`
	Result jsontext.Value `json:"result"`
	Ago    op.Duration    `json:"ago"`
	Times  int            `json:"times"`
}

// A Moment is when a test's call is made.
type Moment struct{ time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	if m.Time.UnmarshalText(text) != nil || m.Year() < 2000 {
		return errors.New("write a time since 2000 with its offset, like 2030-01-07T12:00:00Z")
	}
	return nil
}

// Tests are those of a file. The log does not keep them.
type Tests struct {
	All []Test
	// file knows where each stands, and has no problems.
	file strict.Report
}

// Run hands over each test with its place in the file, and returns as strict.Problems what was reported there.
func (ts Tests) Run(run func(at strict.Place, test *Test)) error {
	for i := range ts.All {
		run(ts.file.Root().At("tests").Item(i), &ts.All[i])
	}
	return ts.file.Err()
}

// testCodes are the reasons for which a test's call can be denied.
var testCodes = []string{
	string(action.NotPermitted), string(action.MalformedRequest), string(action.TooLarge), string(action.UnexpectedField), string(action.InvalidArgument),
	string(action.NotOnList), string(action.CoolingOff), string(action.LimitExceeded), string(action.Duplicate), string(action.Rule),
	string(action.Frozen), string(action.NotFound), string(action.WrongState),
}

// tests checks what the tests name, and takes them out of the document.
func (c *compiler) tests(file *strict.Report) {
	const mostCalls = 100_000
	calls := 0
	for i := range c.doc.Tests {
		test, at := &c.doc.Tests[i], c.root.At("tests").Item(i)
		if role := c.Roles[test.Role]; role == nil {
			at.At("role").Errorf("name a role; %s", choices(c.Roles))
		} else if test.StartedBy == "" && len(role.Starters) > 0 {
			test.StartedBy = slices.Min(role.Starters)
		} else if test.StartedBy != "" && !slices.Contains(role.Starters, test.StartedBy) {
			at.At("started_by").Errorf("name someone who may start the role; %s", strict.Choices(role.Starters))
		}
		for list := range test.Lists {
			if _, known := c.doc.Lists[list]; !known {
				at.At("lists", list).Errorf("no list is named %q; %s", list, choices(c.doc.Lists))
			}
		}
		// A Monday noon, so that a test gives the same answer whenever it is run.
		test.At = cmp.Or(test.At, Moment{time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)})
		for j := range test.Earlier {
			call, at := &test.Earlier[j], at.At("earlier").Item(j)
			c.testedCall(at, call.Tool, &call.Args)
			if call.Times = max(call.Times, 1); call.Ago > 0 && call.Result != nil {
				at.At("result").Errorf("a call with ago is another task's, so this one has not read its result; drop one of the two")
			}
			if j > 0 && call.Ago > test.Earlier[j-1].Ago {
				at.At("ago").Errorf("list the calls in the order in which they were made")
			}
			if calls += call.Times; calls > mostCalls {
				at.Errorf("a file's tests can make at most %d earlier calls in all", mostCalls)
			}
		}
		c.testedCall(at, test.Tool, &test.Args)
		checkExpectation(at, test)
	}
	c.Tests, c.doc.Tests = Tests{c.doc.Tests, *file}, nil
}

func (c *compiler) testedCall(at strict.Place, tool string, args *jsontext.Value) {
	if _, known := c.doc.Tools[tool]; !known {
		at.At("tool").Errorf("name a tool; %s", choices(c.doc.Tools))
	}
	if *args == nil {
		*args = jsontext.Value("{}")
	}
}

func checkExpectation(at strict.Place, test *Test) {
	switch {
	case test.Expect != action.Allowed && test.Expect != action.Held && test.Expect != action.Denied:
		at.At("expect").Errorf("say what the test expects: allowed, held or denied")
	case test.Quorum > 0 && test.Expect != action.Held:
		at.At("quorum").Errorf("only what is held has a quorum")
	case test.Code != "" && test.Expect != action.Denied:
		at.At("code").Errorf("only what is denied has a code")
	case test.Code != "" && !slices.Contains(testCodes, string(test.Code)):
		at.At("code").Errorf("no test is denied as %q; %s", test.Code, strict.Choices(testCodes))
	}
}
