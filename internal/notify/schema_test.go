//go:build e2e

package notify

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func TestTeamsCardsMeetTheAdaptiveCardSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(corpus.Path(t, "azure/teams/adaptive-card-1.4.0.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(card []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(card))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
	for _, b := range messageBatches() {
		var message struct {
			Attachments []struct {
				Content jsontext.Value `json:"content"`
			} `json:"attachments"`
		}
		if err := json.Unmarshal(postOnce(t, (*site).asTeams, b).body, &message); err != nil {
			t.Fatal(err)
		}
		card := message.Attachments[0].Content
		if err := validate(card); err != nil {
			t.Error(err)
		}
		if validate(bytes.ReplaceAll(card, []byte("selectAction"), []byte("onSelect"))) == nil {
			t.Error("the schema takes a misspelt card too")
		}
	}
}
