package azure

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A namedQuery is the `with` of the operator's own query.
type namedQuery struct {
	KQL      string      `json:"kql"`
	Timespan op.Duration `json:"timespan"`
	Rows     int         `json:"rows"`
}

var (
	parameterName = regexp.MustCompile(`^\w+$`)
	// kqlToken matches comments and strings too, so that a name inside one is not taken for a use.
	kqlToken = regexp.MustCompile(`//.*|@"[^"]*"|@'[^']*'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+`)
)

func (s *Settings) bindQuery(at strict.Place, tool op.Tool) *op.Operation {
	with, q := at.At("with"), namedQuery{Timespan: day, Rows: defaultRows}
	with.Decode(tool.With, &q)
	e := extent{q.Timespan, q.Rows}
	e.check(with)
	if q.KQL = strings.TrimSpace(q.KQL); q.KQL == "" || q.KQL[0] == '.' {
		with.At("kql").Errorf("write a KQL query that gives one table")
	}
	operation := &op.Operation{Description: "Run a fixed query on the Sentinel workspace." + untrusted, Effect: action.Read}
	arguments, err := contract.Compile(tool.Input)
	if err != nil {
		return operation // the contract's own mistakes are reported where it is compiled for the tool
	}
	shape := arguments.Shape()
	checkParameters(at, shape, q.KQL)
	operation.Prepare = func(args jsontext.Value, _ op.Inputs) (*op.Request, error) {
		lets, err := declare(shape, args)
		if err != nil {
			return nil, err
		}
		return op.NewRequest(args, s.logQuery(lets+q.KQL, e, ""))
	}
	return operation
}

// checkParameters also refuses an argument that the query never reads: a task bound to it would only seem narrowed.
func checkParameters(at strict.Place, shape *contract.Shape, kql string) {
	var used []string
	for _, token := range kqlToken.FindAllString(kql, -1) {
		if name, ok := strings.CutPrefix(token, parameterPrefix); ok {
			used = append(used, name)
			if shape.Fields[name] == nil {
				at.At("with", "kql").Errorf("%s has no value; declare %s under input.properties", token, name)
			}
		}
	}
	if shape.Other != nil {
		at.At("input").Errorf("a query takes only named arguments; list them under properties, and close the object")
	}
	for _, name := range shape.Names {
		switch at := at.At("input", "properties", name); {
		case !parameterName.MatchString(name):
			at.Errorf("name a query's argument with letters, digits and _")
		case !hasLiteral(shape.Fields[name]):
			at.Errorf("give it one type: string, integer, number, boolean, or an array of one of those")
		case !slices.Contains(used, name):
			at.Errorf("the query does not use this argument; write %s%s in it, or remove the argument", parameterPrefix, name)
		}
	}
}

// declare returns a let statement for every parameter.
func declare(shape *contract.Shape, args jsontext.Value) (string, error) {
	given := map[string]jsontext.Value{}
	for _, arg := range contract.Members(args) {
		given[arg.Name] = arg.Value
	}
	var lets strings.Builder
	for _, name := range slices.Sorted(slices.Values(shape.Names)) {
		text := absent[shape.Fields[name].Types]
		if value, ok := given[name]; ok {
			var err error
			if text, err = literal(shape.Fields[name], value); err != nil {
				return "", op.Invalid(name, err)
			}
		}
		lets.WriteString(let(name, text))
	}
	return lets.String(), nil
}
