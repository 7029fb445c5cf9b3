package demo

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-gate/countersign/internal/app"
)

//go:embed files
var files embed.FS

const configFile = "gate.yaml"

// Who holds a key: setup prepares the gate, the controller signs payments, and nightly starts the agent.
const setup, controller, nightly = "setup", "controller", "nightly"

var holders = []string{setup, controller, nightly}

// layOut writes the configuration, the invoices and a key for each holder into a new or empty folder.
func layOut(dir, url string) error {
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return fmt.Errorf("%s is not empty; give the demo a new folder", dir)
	}
	sample, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, sample); err != nil {
		return err
	}
	template, err := fs.ReadFile(sample, configFile)
	if err != nil {
		return err
	}
	filled := strings.ReplaceAll(string(template), "{{url}}", url)
	for _, holder := range holders {
		public, err := app.WriteKey(filepath.Join(dir, holder+".key"))
		if err != nil {
			return err
		}
		filled = strings.ReplaceAll(filled, "{{"+holder+"}}", public)
	}
	return os.WriteFile(filepath.Join(dir, configFile), []byte(filled), 0o600)
}
