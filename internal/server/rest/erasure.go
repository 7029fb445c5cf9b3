package rest

import "github.com/countersign-gate/countersign/client"

// mentions takes its text in the body, since that is someone's name or account and a URL is logged by proxies.
func (a api) mentions(x *exchange) error {
	var asked struct {
		Text string `json:"text"`
	}
	if err := x.decode(&asked); err != nil {
		return err
	}
	found, err := a.gate.Mentions(x.Context(), x.who, asked.Text)
	if err != nil {
		return err
	}
	mentions := make([]client.Mention, len(found))
	for i, m := range found {
		mentions[i] = client.Mention{ID: m.ID.String(), Stays: m.Stays}
	}
	return replyList(x, "mentions", mentions)
}
