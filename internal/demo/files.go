package demo

import (
	"crypto/ed25519"
	"embed"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

//go:embed files
var files embed.FS

const configFile = "gate.yaml"

// layOut writes the configuration, the invoices and two new keys into a new or empty folder.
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
	controller, errController := writeKey(filepath.Join(dir, "controller.key"))
	nightly, errNightly := writeKey(filepath.Join(dir, "nightly.key"))
	template, err := fs.ReadFile(sample, configFile)
	if err := errors.Join(errController, errNightly, err); err != nil {
		return err
	}
	filled := strings.NewReplacer("{{url}}", url, "{{controller}}", controller, "{{nightly}}", nightly).Replace(string(template))
	return os.WriteFile(filepath.Join(dir, configFile), []byte(filled), 0o600)
}

// writeKey makes an SSH key file, and returns its public half.
func writeKey(path string) (string, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))), os.WriteFile(path, pem.EncodeToMemory(block), 0o600)
}
