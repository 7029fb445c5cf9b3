package strict

import "github.com/go-json-experiment/json/jsontext"

// Flow is ToYAML for any JSON value, on one line.
func Flow(value jsontext.Value) string { return flow(value) }
