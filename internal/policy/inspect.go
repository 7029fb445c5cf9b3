package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-gate/countersign/internal/money"
)

var decimalLiteral = regexp.MustCompile(`[0-9.]+([eE][-+]?[0-9]+)?`)

// reads is what a condition reads beside the call itself.
type reads struct {
	lists    []string
	bindings bool
	origins  bool
	sources  []string
	// arguments has the fields of args that are named, and "" if args is used in another way.
	arguments []string
}

// inspect fills in r, and finds the faults that the type checker cannot.
func (r *reads) inspect(checked *cel.Ast, s Scope) *cel.Issues {
	tree, source := checked.NativeRep(), []rune(checked.Source().Content())
	issues := cel.NewIssuesWithSourceInfo(common.NewErrors(checked.Source()), tree.SourceInfo())
	if result := checked.OutputType(); result.Kind() != types.BoolKind && result.Kind() != types.DynKind {
		issues.ReportErrorAtID(tree.Expr().ID(), "the condition gives %s; it must give true or false", cel.FormatCELType(result))
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		var err error
		switch {
		case e.Type().TypeName() == listsType.TypeName():
			err = r.noteList(e)
		case e.Type().TypeName() == taskType.TypeName():
			field, _ := selectedFrom(e)
			r.bindings = r.bindings || field == "" || field == "bindings"
		case e.Kind() == ast.IdentKind && e.AsIdent() == "args":
			field, _ := selectedFrom(e)
			r.arguments = append(r.arguments, field)
		case e.Kind() == ast.IdentKind && e.AsIdent() == tracerName:
			r.origins = true
		case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == originFunction:
			err = checkOrigin(e)
		case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == trustedFunction:
			err = r.noteSources(e.AsCall().Args()[2:])
		case e.Kind() == ast.CallKind:
			err = checkLiterals(e.AsCall(), s)
		case e.Kind() == ast.LiteralKind && e.Type().Kind() == types.DoubleKind:
			written, _ := tree.SourceInfo().GetOffsetRange(e.ID())
			err, _ = exactDouble(decimalLiteral.FindString(string(source[written.Start:]))).Value().(error)
		}
		if err != nil {
			issues.ReportErrorAtID(e.ID(), "%s", err)
		}
	}
	slices.Sort(r.lists)
	r.lists = slices.Compact(r.lists)
	return issues
}

// selectedFrom returns the f and the whole of e.f, or "" if e is used in another way.
func selectedFrom(e ast.NavigableExpr) (field string, selection ast.NavigableExpr) {
	parent, ok := e.Parent()
	if !ok || parent.Kind() != ast.SelectKind {
		return "", nil
	}
	return parent.AsSelect().FieldName(), parent
}

func (r *reads) noteList(lists ast.NavigableExpr) error {
	name, list := selectedFrom(lists)
	if name == "" || list.AsSelect().IsTestOnly() {
		return errLookUpOnly
	}
	use, ok := list.Parent()
	if !ok || use.Kind() != ast.CallKind {
		return errLookUpOnly
	}
	place, isLookUp := map[string]int{operators.In: 1, operators.Index: 0, operators.OptIndex: 0}[use.AsCall().FunctionName()]
	if !isLookUp || use.AsCall().Args()[place].ID() != list.ID() {
		return errLookUpOnly
	}
	r.lists = append(r.lists, name)
	return nil
}

// checkLiterals checks the text that a call takes last: an amount, a pattern or a time zone.
func checkLiterals(call ast.CallExpr, s Scope) error {
	args := call.Args()
	if len(args) == 0 {
		return nil
	}
	text, literal := args[len(args)-1].AsLiteral().(types.String)
	var err error
	switch function := call.FunctionName(); {
	case function == "money" && literal:
		var amount money.Amount
		if amount, err = money.ParseText(string(text)); amount.IsToken() && !slices.Contains(s.Currencies, amount.Currency()) {
			err = fmt.Errorf("%q is not a currency, nor a token that this tool pays; use an ISO 4217 code such as EUR", amount.Currency())
		}
	case function == overloads.Matches && !literal:
		err = errors.New("a pattern must be written in the rule, in quotes, since its cost must be known")
	case function == overloads.Matches:
		if _, err = regexp.Compile(string(text)); err != nil {
			err = fmt.Errorf("%w; use RE2 syntax", err)
		}
	case slices.Contains(zonedFunctions, function) && !literal:
		err = errors.New(`a time zone must be written in the rule, like "Europe/Paris"`)
	case slices.Contains(zonedFunctions, function):
		_, err = loadZone(string(text))
	}
	return err
}
