//go:build e2e

package pain_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func TestFilesPassTheSchemas(t *testing.T) {
	for schema, format := range map[string]pain.Format{
		"pain.001.001.09.xsd": pain.V09, "pain.001.001.03.xsd": pain.V03, "pain.001.001.03.sepa-subset-dk.xsd": pain.V03,
	} {
		t.Run(schema, func(t *testing.T) { validate(t, schema, format) })
	}
}

func validate(t *testing.T, schema string, format pain.Format) {
	largest := sample()
	for n := range 2000 {
		transfer := largest.Transfers[n%3]
		transfer.EndToEndID, transfer.Amount = fmt.Sprintf("%035d", n), euros(999_999_999_99)
		largest.Transfers = append(largest.Transfers, transfer)
	}
	files := []pain.File{sample(), largest}
	for seed := range 100 {
		files = append(files, anyFile.Example(seed))
	}
	args := []string{"--nonet", "--noout", "--schema", corpus.Path(t, "iso20022/xsd/"+schema)}
	dir := t.TempDir()
	for n, file := range files {
		file.Format = format
		written, err := pain.Write(file)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, fmt.Sprint(n, ".xml"))
		if err := os.WriteFile(path, written, 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	if output, err := exec.CommandContext(t.Context(), "xmllint", args...).CombinedOutput(); err != nil {
		t.Fatalf("xmllint: %v\n%s", err, output)
	}
}
