package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
	"github.com/countersign-gate/countersign/internal/notice"
)

//go:embed soc.yaml
var socTemplate string

// A socStage is what stands in on loopback for Azure, Entra ID and a team's channel.
type socStage struct {
	azure   *azuretest.Cloud
	entra   *issuertest.Issuer
	channel *httptest.Server
	// posted receives the text of each message that the channel gets.
	posted chan string
}

func newSOCStage() (*socStage, error) {
	azure, err := azuretest.Start()
	if err != nil {
		return nil, err
	}
	s := &socStage{azure: azure, entra: issuertest.Start(), posted: make(chan string, 8)}
	s.channel = httptest.NewServer(http.HandlerFunc(s.receive))
	return s, nil
}

func (s *socStage) close() {
	s.channel.Close()
	s.entra.Close()
	s.azure.Close()
}

func (s *socStage) receive(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Data struct {
			Text    string          `json:"text"`
			Notices []notice.Notice `json:"notices"`
		} `json:"data"`
	}
	if json.UnmarshalRead(r.Body, &message) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	text := message.Data.Text
	for _, n := range message.Data.Notices {
		text += string(n.Event) + ": " + n.Text
	}
	select {
	case s.posted <- text:
	default:
	}
}

// found makes a gate of its own in dir.
func (s *socStage) found(ctx context.Context, dir, url string) (*app.App, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	lead, err := app.WriteKey(filepath.Join(dir, "lead.key"))
	filled := strings.NewReplacer("{{url}}", url, "{{lead}}", lead, "{{entra}}", s.entra.Entra(), "{{azure}}", s.azure.Connector(), "{{channel}}", s.channel.URL).Replace(socTemplate)
	secret := (rand.Text() + rand.Text())[:48] // base32 reads as base64
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, configFile), []byte(filled), 0o600), os.WriteFile(filepath.Join(dir, "channel.secret"), []byte(secret), 0o600)); err != nil {
		return nil, err
	}
	config, err := app.ReadConfig(filepath.Join(dir, configFile))
	if err != nil {
		return nil, err
	}
	options := app.Options{Data: filepath.Join(dir, "data"), Log: slog.New(slog.DiscardHandler)}
	if _, err := app.Init(ctx, config, options); err != nil {
		return nil, err
	}
	// The connector reads its identity from the environment once, as the gate opens.
	for name, value := range s.azure.Environment() {
		if was, set := os.LookupEnv(name); set {
			defer os.Setenv(name, was)
		} else {
			defer os.Unsetenv(name)
		}
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return app.Open(ctx, options)
}
