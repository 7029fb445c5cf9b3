package azure

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
)

// parameterPrefix keeps parameters apart from columns, which win a clash of names and would make a filter always true.
const parameterPrefix = "param_"

// let stands in for bind parameters, which this API lacks.
func let(name, literal string) string {
	return "let " + parameterPrefix + name + " = " + literal + ";\n"
}

// stringLiteral writes printable ASCII only. strconv.Quote will not do: KQL misreads its \U escapes.
func stringLiteral(text string) string {
	out := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"' || unit == '\\':
			out = append(out, '\\', byte(unit))
		case unit < ' ' || unit > '~':
			out = fmt.Appendf(out, `\u%04X`, unit)
		default:
			out = append(out, byte(unit))
		}
	}
	return string(append(out, '"'))
}

// absent maps each type that a parameter can have to its value when the argument is left out.
var absent = map[contract.Types]string{
	contract.String:  `""`,
	contract.Integer: "long(null)",
	contract.Number:  "real(null)",
	contract.Boolean: "bool(null)",
	contract.Array:   "dynamic([])",
}

func hasLiteral(shape *contract.Shape) bool {
	if shape != nil && shape.Types == contract.Array {
		return shape.Items != nil && shape.Items.Types != contract.Array && hasLiteral(shape.Items)
	}
	return shape != nil && absent[shape.Types] != ""
}

// literal writes a value that has passed the contract, and whose shape has a literal.
func literal(shape *contract.Shape, value jsontext.Value) (string, error) {
	switch shape.Types {
	case contract.Integer:
		whole, fits := contract.DecimalOf(string(value)).Int64()
		if !fits {
			return "", errors.New("must fit in 64 bits")
		}
		return fmt.Sprintf("long(%d)", whole), nil
	case contract.Number:
		if _, err := strconv.ParseFloat(string(value), 64); err != nil {
			return "", errors.New("is too large for KQL")
		}
		return "real(" + string(value) + ")", nil
	case contract.Boolean:
		return strconv.FormatBool(value.Kind() == 't'), nil
	case contract.Array:
		return arrayLiteral(shape.Items, value)
	}
	return stringLiteral(textOf(value)), nil
}

func arrayLiteral(item *contract.Shape, value jsontext.Value) (string, error) {
	var items []jsontext.Value
	err := json.Unmarshal(value, &items)
	literals := make([]string, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		literals[i], err = literal(item, items[i])
	}
	return "dynamic([" + strings.Join(literals, ", ") + "])", err
}
