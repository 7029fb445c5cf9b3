package governance_test

import (
	"testing"
	"time"
)

const quickList = "lists:\n  quick: { key: iban, cooling_off: 0s }\n"

// wantADaysWait lists an account, and shows that it can be paid a day after the cooling-off was shortened and no sooner.
func (f *firm) wantADaysWait(list string) {
	f.t.Helper()
	f.Govern("erin", "gate.list_add."+list, payee(stranger, "Fabrikam"))
	f.Restart()
	f.Advance(23 * time.Hour)
	f.pay("denied cooling_off", stranger, "1.00", "1")
	f.Advance(61 * time.Minute)
	f.pay("held", stranger, "1.00", "1")
	f.Govern("erin", "gate.list_add."+list, payee(account(1), "Tailspin"))
	f.pay("held", account(1), "1.00", "1")
	f.Verify("erin")
}

func TestShorterCoolingOffWaitsOutTheOldOne(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h")
	f.widen("cooling_off: 24h", "cooling_off: 0s")
	f.wantADaysWait("payees")
}

func TestShorteningInStepsIsNoQuicker(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h")
	f.widen("cooling_off: 24h", "cooling_off: 1s")
	f.widen("cooling_off: 1s", "cooling_off: 0s")
	f.wantADaysWait("payees")
}

func TestANewListIsNoQuicker(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h")
	f.widen("cooling_off: 24h", "cooling_off: 0s")
	f.widen("lists:\n", quickList, "iban: payees", "iban: quick")
	f.wantADaysWait("quick")
}

func TestSwitchingToAnOldListIsNoQuicker(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h", "lists:\n", "lists:\n  quick: { cooling_off: 0m, key: iban }\n")
	f.widen("iban: payees", "iban: quick")
	f.wantADaysWait("quick")
}
