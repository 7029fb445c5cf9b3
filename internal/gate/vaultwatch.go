package gate

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const watchVaultsEvery, repeatAlarmAfter = 5 * time.Minute, 12 * time.Hour

// A vaultAlarm is what people were last told of a vault.
type vaultAlarm struct {
	text string
	told time.Time
}

// keepWatchingVaults has a rail tell people of a change that a vault has announced. They have
// 72 hours to veto it, and a gate in an intruder's hands would not tell them.
func (g *Gate) keepWatchingVaults() {
	var watched time.Time
	alarms, failures := map[string]vaultAlarm{}, failureLog{g, "a vault could not be watched for an announced change; it is tried again", ""}
	for g.pause() {
		if g.Now().Sub(watched) < watchVaultsEvery {
			continue
		}
		watched = g.Now()
		var err error
		view := g.View()
		for _, name := range slices.Sorted(maps.Keys(view.Config.Connectors)) {
			if _, vaulted := view.Config.Connectors[name].(op.Vaulted); vaulted && view.Config.Document.Connectors[name].Rail == view.Founded.Follows.URL {
				err = errors.Join(err, g.watchVault(name, alarms))
			}
		}
		failures.note(err)
	}
}

func (g *Gate) watchVault(name string, alarms map[string]vaultAlarm) error {
	survey, err := g.Survey(g.stopping, &connector.Question{Connector: name, Terms: g.View().Terms(name), AlarmOnly: true})
	if err != nil || survey.Alarm == "" {
		return err
	}
	if last := alarms[name]; last.text == survey.Alarm && g.Now().Sub(last.told) < repeatAlarmAfter {
		return nil
	}
	g.options.Log.Warn(survey.Alarm, "connector", name)
	if err = g.ledger.Do(func(s *state.State) { s.WarnOfVault(name, survey.Alarm) }); err == nil {
		alarms[name] = vaultAlarm{survey.Alarm, g.Now()}
	}
	return err
}
