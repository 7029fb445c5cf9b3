// Command pretend-azure stands in on loopback for Azure, Entra ID and a Teams channel, for a trial with no tenant.
// It has two incidents and two machines, and runs no KQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest" //nolint:depguard // this program is the stand-in
	"github.com/countersign-gate/countersign/internal/identity/issuertest"       //nolint:depguard // as above
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "pretend-azure CONFIG KEY.pub serves until it is stopped. It writes trial.yaml, which is the example CONFIG\n"+
			"pointed at it and with KEY for the person lead; trial.env, for the gate; and the workloads' logic-app.token and pod.token.")
		os.Exit(2)
	}
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "pretend-azure:", err)
		os.Exit(1)
	}
}

func serve(configFile, keyFile string) error {
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	example, exampleErr := os.ReadFile(configFile)
	key, keyErr := os.ReadFile(keyFile)
	cloud, cloudErr := azuretest.Start()
	if err := errors.Join(exampleErr, keyErr, cloudErr); err != nil {
		return err
	}
	issuer, channel := issuertest.Start(), httptest.NewServer(http.HandlerFunc(printCard))
	trial, err := pointAt(string(example), strings.TrimSpace(string(key)), cloud, issuer)
	if err != nil {
		return fmt.Errorf("%s: %w", configFile, err)
	}
	env := fmt.Sprintf("export SOC_TEAMS_URL=%s\n", channel.URL)
	for name, value := range cloud.Environment() {
		env += fmt.Sprintf("export %s=%s\n", name, value)
	}
	now := time.Now()
	pod := issuertest.Claims{"iss": issuer.URL, "aud": podAudience, "sub": podSubject, "exp": now.Add(24 * time.Hour).Unix()}
	for name, content := range map[string]string{"trial.yaml": trial, "trial.env": env, "logic-app.token": issuer.V2(now).Token(), "pod.token": pod.Token()} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	fmt.Println("Wrote trial.yaml, trial.env, logic-app.token and pod.token. Leave this running; the Teams channel shows here.")
	<-stopped.Done()
	return nil
}

// printCard shows a message to Teams as its readers would see it.
func printCard(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Attachments []struct {
			Content struct {
				Body []struct{ Inlines []struct{ Text string } }
			}
		}
	}
	if json.UnmarshalRead(r.Body, &message, json.MatchCaseInsensitiveNames(true)) != nil || len(message.Attachments) != 1 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	card := "\n"
	for _, paragraph := range message.Attachments[0].Content.Body {
		card += "Teams | "
		for _, run := range paragraph.Inlines {
			card += run.Text
		}
		card += "\n"
	}
	fmt.Print(card)
	w.WriteHeader(http.StatusAccepted)
}
