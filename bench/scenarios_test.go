//go:build !e2e

package main

import (
	"slices"
	"testing"
)

// needOtherPrograms are the loads that the test behind the e2e tag runs, in place of this one.
var needOtherPrograms = []string{"opa", "postgres", "replicas"}

func TestEveryScenarioRunsAndIsReported(t *testing.T) {
	names := slices.DeleteFunc(scenarioNames(), func(name string) bool { return slices.Contains(needOtherPrograms, name) })
	expectCells(t, tiny(names...), "a bare reverse proxy", "the upstream itself", "an empty log", "under 2 s", "console: to sign", "`people list`")
}
