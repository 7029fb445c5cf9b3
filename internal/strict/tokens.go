package strict

import "github.com/goccy/go-yaml/token"

// checkTokens refuses what must not reach the parser: it takes quadratic memory
// over deep nesting, and drops whatever follows an empty document.
func (r *Report) checkTokens(tokens token.Tokens) bool {
	var brackets, dashes, directiveLine int
	var begun, ended bool
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			if t.PreviousType() != t.Type || t.Prev.Position.Line != t.Position.Line {
				dashes = 0
			}
			dashes++
		case token.DirectiveType:
			directiveLine = t.Position.Line
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		}
		if t.Type == token.CommentType || t.Position.Line == directiveLine {
			continue
		}
		begun = true
		if tooDeep := max(brackets, dashes) > maxDepth; tooDeep || ended {
			r.positions[""] = position{t.Position.Line, t.Position.Column}
			if tooDeep {
				r.Root().Errorf("the document is nested deeper than %d levels", maxDepth)
			} else {
				r.Root().Errorf("a second YAML document begins here; remove the --- or ... above")
			}
			return false
		}
	}
	return true
}
