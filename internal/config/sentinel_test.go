package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestSentinelsTokenGoesOnlyToItsOwnCloud(t *testing.T) {
	const rule, ingest = ", rule: dcr-000102030405060708090a0b0c0d0e0f", "endpoint: https://soc-ab12.westeurope-1.ingest.monitor.azure."
	for spec, want := range map[string]string{
		ingest + "com/" + rule:                          "audience https://monitor.azure.com",
		ingest + "us" + rule:                            "audience https://monitor.azure.us",
		ingest + "com.example" + rule:                   "logs ingestion URL",
		ingest + "com/dataCollectionRules" + rule:       "logs ingestion URL",
		"endpoint: https://management.azure.com" + rule: "logs ingestion URL",
		ingest + "com, rule: soc":                       "immutable id",
		ingest + "com, client_id: gate" + rule:          "a GUID",
	} {
		file := filepath.Join(t.TempDir(), "gate.yaml")
		text := new(gatetest.Keys).Fill(gatetest.Edit(t, gatetest.Payables, "url: {{url}}", "audit: { sentinel: { "+spec+" } }"))
		gatetest.Check(t, os.WriteFile(file, []byte(text), 0o600))
		compiled, err := app.ReadConfig(file)
		got := fmt.Sprint(err)
		if err == nil {
			got = "audience " + compiled.Document.Audit.Sentinel.Audience()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s; want %s", spec, got, want)
		}
	}
}
