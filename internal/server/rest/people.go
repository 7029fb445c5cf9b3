package rest

import (
	"encoding/json"
	"net/http"

	"github.com/countersign-gate/countersign/client"
)

func (a api) people(x *exchange) error {
	found, err := a.gate.Members(x.who)
	if err != nil {
		return err
	}
	members := make([]client.Member, len(found))
	for i, m := range found {
		members[i] = client.Member{Name: m.Name, Kind: m.Kind, Groups: m.Groups, Governs: m.Governs}
		for _, key := range m.Keys {
			members[i].Keys = append(members[i].Keys, client.MemberKey{
				Fingerprint: key.Fingerprint, Passkey: key.Passkey != nil, Label: key.Label, Counts: key.Counts, DeviceBound: key.DeviceBound,
			})
		}
	}
	return replyList(x, "people", members)
}

func (a api) invite(x *exchange) error {
	link, err := a.gate.Invite(x.caller, x.PathValue("name"))
	if err != nil {
		return err
	}
	return x.reply(http.StatusCreated, client.Invitation{Person: x.PathValue("name"), URL: link})
}

func (a api) config(x *exchange) error {
	config, err := a.gate.Config(x.who)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, json.RawMessage(config.Stored))
}
