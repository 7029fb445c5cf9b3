package contract

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// noteField is the argument in which an agent speaks to the signer.
	noteField = "agent_note"
	// maxNoteLength is in characters.
	maxNoteLength = 4000
)

var noteSchema = &value{name: noteField, kind: Object, children: []*value{
	{name: "type", kind: String, text: "string"},
	{name: "maxLength", kind: Integer, text: strconv.Itoa(maxNoteLength)},
	{name: "description", kind: String, text: "Your reason for this call and your recommendation. The person who signs sees it as your words."},
}}

// WithNote returns a contract that also takes an optional agent_note. Check
// keeps the note in what it returns, but the schema's own keywords never see it.
func (c *Contract) WithNote() (*Contract, error) {
	taken := c.takesNote || c.shape.nameLike(noteField) != ""
	for _, n := range reach(c.nodes[:1], (*node).possibly) {
		taken = taken || n.properties[noteField] != nil
	}
	if taken {
		return nil, errors.New(`the schema declares "agent_note", which the gate keeps for the agent's words to the signer; rename that field`)
	}
	noted := *c
	noted.takesNote = true
	noted.shown = noted.show()
	return &noted, nil
}

func checkNote(note *value) *violation {
	switch {
	case note.kind != String:
		return wrongType(note, String)
	case utf8.RuneCountInString(note.text) > maxNoteLength:
		return &violation{at: note, cause: func() string { return fmt.Sprintf(demands["maxLength"], strconv.Itoa(maxNoteLength)) }}
	}
	return nil
}

// SplitNote takes agent_note out of the arguments that a contract made by WithNote has accepted.
func SplitNote(args jsontext.Value) (rest jsontext.Value, note string) {
	rest = append(make(jsontext.Value, 0, len(args)), '{')
	found := false
	for _, member := range Members(args) {
		if member.Name == noteField {
			text, _ := jsontext.AppendUnquote(nil, member.Value) // Check has made sure of a string
			note, found = string(text), true
			continue
		}
		if len(rest) > 1 {
			rest = append(rest, ',')
		}
		rest = append(append(appendQuoted(rest, member.Name), ':'), member.Value...)
	}
	if !found {
		return args, ""
	}
	return append(rest, '}'), note
}
