package contract

import "strings"

// Types is a set of JSON types.
type Types uint8

// The types. A number is an Integer or a Fraction by its value, so 7.0 is an Integer.
const (
	String Types = 1 << iota
	Integer
	Fraction
	Boolean
	Array
	Object
	Null

	Number    = Integer | Fraction
	container = Array | Object
	anyType   = String | Number | Boolean | container | Null
)

var typesByName = map[string]Types{
	"string": String, "integer": Integer, "number": Number, "boolean": Boolean, "array": Array, "object": Object, "null": Null,
}

// Has reports whether the two sets have a type in common.
func (t Types) Has(other Types) bool { return t&other != 0 }

// String says the set in words: "a string or null".
func (t Types) String() string {
	if t.Has(Fraction) {
		t &^= Integer
	}
	var words []string
	for i, word := range []string{"a string", "an integer", "a number", "true or false", "an array", "an object", "null"} {
		if t.Has(1 << i) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " or ")
}
