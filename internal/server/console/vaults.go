package console

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

type vaultView struct {
	Name, Problem string
	op.Survey
	Facts  []fact
	Reader bool
}

// vaults names the connectors that have one.
func (c console) vaults() []string {
	return slices.DeleteFunc(c.payers(), func(name string) bool {
		_, vaulted := c.gate.View().Config.Connectors[name].(op.Vaulted)
		return !vaulted
	})
}

func (c console) vaultsPage(x *exchange) error {
	var views []vaultView
	for _, name := range c.vaults() {
		view := vaultView{Name: name, Reader: c.reads(x)}
		if survey, err := c.gate.Vault(x.Context(), x.who, name); err != nil {
			view.Problem = capitalised(err.Error())
		} else {
			view.Survey = *survey
		}
		for _, line := range view.Survey.Facts {
			view.Facts = append(view.Facts, newFact(capitalised(line.Label), line.Value))
		}
		for i, difference := range view.Differences {
			view.Differences[i] = capitalised(difference)
		}
		view.Alarm = capitalised(view.Alarm)
		views = append(views, view)
	}
	return x.page("vaults", "Vault", views)
}

func (c console) proposeToVault(x *exchange) error {
	name := x.PathValue("name")
	if !slices.Contains(c.vaults(), name) {
		return action.Because(action.NotFound, "no connector named %.64q has a vault", name)
	}
	return x.showAction(c.gate.Call(state.Call{Caller: x.who.Caller, Tool: name + "." + x.PathValue("operation"), Body: []byte("{}")}))
}
