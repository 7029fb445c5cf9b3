package azure

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// withoutMarkup disarms the HTML and Markdown that Sentinel renders: an image in a comment would carry data out through an analyst's browser.
var withoutMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", "[", "&#91;")

type commentArgs struct {
	Incident incidentNumber `json:"incident"`
	Message  string         `json:"message"`
}

type commentDetails struct {
	On      incidentRef `json:",embed"`
	Message string      `json:"message"`
	ID      string      `json:"comment_id"`
}

type commentResource struct {
	Properties struct {
		Message string `json:"message"`
	} `json:"properties"`
}

type commented struct {
	Incident incidentNumber `json:"incident"`
	ID       string         `json:"comment_id"`
}

func (s *Settings) bindComment(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: "Add a comment to a Sentinel incident. The same text again adds no second comment.",
		Effect:      action.Reversible,
		Input: jsontext.Value(`{"type":"object","required":["incident","message"],"properties":{` + incidentProperty + `,
			"message":{"type":"string","minLength":1,"maxLength":5000,"description":"Plain text."}}}`),
		Prepare: preparing(func(args *commentArgs, _ op.Inputs) (commentDetails, error) {
			return commentDetails{s.incidentRef(args.Incident), withoutMarkup.Replace(args.Message), args.id()}, nil
		}),
	}
}

// id is a version 8 GUID of the content, so that a repeat lands on the comment that is there.
func (a commentArgs) id() string {
	return connector.UUIDOf(8, fmt.Sprintf("countersign comment\n%d\n%s", a.Incident, a.Message))
}

func (s *session) comment(ctx context.Context, d commentDetails) op.Outcome {
	incident, err := s.locate(ctx, d.On)
	if err != nil {
		return unchanged(err)
	}
	var body commentResource
	body.Properties.Message = d.Message
	put := call{to: s.arm(), method: http.MethodPut, url: incident + "/comments/" + d.ID + sentinelVersion, body: body}
	return s.write(ctx, put, func(r *reply) op.Outcome {
		var stored commentResource
		if r.decode(&stored) != nil || stored.Properties.Message == "" {
			return unknown(r.unreadable())
		}
		return connector.Succeeded(commented{d.On.Number, d.ID})
	})
}
