package console

import (
	"context"
	"net/http"

	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Founders looks up enrolment links and takes the passkeys made for them. A gate
// does that too, so the one page serves before there is a gate and after.
type Founders interface {
	Invitation(ctx context.Context, token string) (gate.Invitation, error)
	Enrol(ctx context.Context, token, label string, registration *signature.Registration) (gate.Invitation, error)
}

// Founding serves the enrolment page and nothing else, for a gate that does not exist yet.
func Founding(f Founders) http.Handler {
	routes := map[string]handler{"/": func(*exchange) error {
		return action.Because(action.Unavailable, "the gate is still being set up; try again once `countersign serve` is running")
	}}
	enrolment{enroller: f, Founding: true}.addTo(routes)
	mux := http.NewServeMux()
	mux.HandleFunc(assetPattern, serveAsset)
	for pattern, handle := range routes {
		mux.Handle(pattern, served(handle))
	}
	return mux
}

type enrolment struct {
	enroller Founders
	Founding bool
}

func (e enrolment) addTo(routes map[string]handler) {
	routes["GET /enrol"] = func(x *exchange) error { return x.page("enrol", "Enrol a passkey", e) }
	routes["POST /enrol/invitation"] = e.invitation
	routes["POST /enrol"] = e.enrol
}

func (e enrolment) open(x *exchange, token string) (gate.Invitation, error) {
	invitation, err := e.enroller.Invitation(x.Context(), token)
	if err == nil {
		err = x.cameFrom(invitation.URL)
	}
	return invitation, err
}

// invitation never tells a used link's fingerprint. If a thief had used the link
// first, its owner would take the thief's fingerprint for their own, and vouch for it.
func (e enrolment) invitation(x *exchange) error {
	var in struct {
		Token string `json:"token"`
	}
	if err := x.decode(&in); err != nil {
		return err
	}
	invitation, err := e.open(x, in.Token)
	if err != nil {
		return err
	}
	// The handle is new for each link, since an authenticator overwrites a passkey that has the same one.
	user := action.Sum([]byte("user " + in.Token))
	return x.reply(struct {
		Challenge    []byte                                 `json:"challenge"`
		RelyingParty string                                 `json:"relying_party"`
		Gate         string                                 `json:"gate"`
		Person       string                                 `json:"person"`
		User         []byte                                 `json:"user"`
		Algorithms   []webauthncose.COSEAlgorithmIdentifier `json:"algorithms"`
		Recovery     bool                                   `json:"recovery"`
		Step         string                                 `json:"step"`
	}{
		invitation.Challenge(in.Token), signature.RelyingParty(invitation.URL), invitation.Gate, invitation.Person,
		user[:], signature.Algorithms, invitation.Recovery, step(invitation),
	})
}

func (e enrolment) enrol(x *exchange) error {
	var in struct {
		Token        string                 `json:"token"`
		Label        string                 `json:"label"`
		Registration signature.Registration `json:"registration"`
	}
	if err := x.decode(&in); err != nil {
		return err
	}
	if _, err := e.open(x, in.Token); err != nil {
		return err
	}
	invitation, err := e.enroller.Enrol(x.Context(), in.Token, in.Label, &in.Registration)
	if err != nil {
		return err
	}
	return x.reply(struct {
		Fingerprint string `json:"fingerprint"`
		Step        string `json:"step"`
	}{invitation.Fingerprint, step(invitation)})
}

// step names the part of the page to show.
func step(invitation gate.Invitation) string {
	switch state := invitation.State; {
	case state == "":
		return "create"
	case state.Unfinished():
		return "waiting"
	case state == action.Succeeded:
		return "enrolled"
	}
	return "refused"
}
