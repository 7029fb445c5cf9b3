package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	_ "embed"
	"encoding/pem"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
)

//go:embed policy.rego
var opaPolicy []byte

// opaData holds sets as objects, which OPA looks up without a search.
type opaData struct {
	TokenConstraints map[string]string          `json:"token_constraints"`
	Roles            map[string]map[string]bool `json:"roles"`
	Payees           map[string]bool            `json:"payees"`
}

func askOPA(q question, refusal string) (exchange, int) {
	return exchange{
		path: "/v1/data/gate/allow", body: `{"input":{"token":"` + q.token + `",` + q.members() + `}}`,
		want: [2]string{`"result":` + strconv.FormatBool(refusal == ""), `"decision_id"`},
	}, http.StatusOK
}

func opaDecision(r *rig, n int) exchange {
	x, _ := askOPA(r.question(n), "")
	return x
}

// openOPA starts OPA with the first gate's tools and payees, and tokens of its own.
func openOPA(ctx context.Context, first *rig) (*subject, error) {
	program, err := exec.LookPath(first.opa)
	if err != nil {
		return nil, missing("put opa on PATH, or give -opa")
	}
	about, err := output(ctx, program, "version")
	if err != nil {
		return nil, err
	}
	version, _, _ := strings.Cut(strings.TrimPrefix(string(about), "Version: "), "\n")
	r := &rig{options: first.options, dir: first.path("opa"), tools: first.tools, payees: first.payees}
	if err := r.writeOPAPolicy(); err != nil {
		return nil, err
	}
	if _, err := output(ctx, program, "check", "--strict", r.path("policy")); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(r.path("decisions.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	first.cleanups = append(first.cleanups, log.Close)
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "run", "--server", "--addr", address, "--skip-version-check", "--log-level", "error", "--optimize-store-for-read-speed",
		"--set", "decision_logs.console=true", "--set", "caching.inter_query_builtin_value_cache.named.io_jwt.max_num_entries=1000", "policy")
	cmd.Dir, cmd.Stderr = r.dir, log
	server, err := first.spawn(cmd)
	if err != nil {
		return nil, err
	}
	server.address = address
	var logged int64
	// Emptied at each count, so that its unwritten pages do not slow the gate's fsync.
	count := func(context.Context) (int64, error) {
		lines, err := countLines(log.Name())
		logged += lines
		return logged, errors.Join(err, os.Truncate(log.Name(), 0))
	}
	return &subject{rig: r, servers: []*process{server}, logSize: count, version: "OPA " + version}, eventually(ctx, func() error { return r.prove(server, askOPA) })
}

func (r *rig) writeOPAPolicy() error {
	const issuer, audience = "bench.example/gate", "urn:bench"
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, new(jose.SignerOptions).WithType("at+jwt"))
	if err != nil {
		return err
	}
	for range r.size.tasks {
		token, err := jwt.Signed(signer).Claims(struct {
			jwt.Claims
			Role string `json:"role"`
		}{jwt.Claims{Issuer: issuer, Subject: rand.Text(), Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(time.Now().Add(longestRun))}, "agent"}).Serialize()
		if err != nil {
			return err
		}
		r.tokens = append(r.tokens, token)
	}
	key, err := x509.MarshalPKIXPublicKey(public)
	if err != nil {
		return err
	}
	data, err := json.Marshal(opaData{
		TokenConstraints: map[string]string{"alg": "EdDSA", "iss": issuer, "aud": audience, "cert": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: key}))},
		Roles:            map[string]map[string]bool{"agent": setOf(r.tools)}, Payees: setOf(r.payees),
	})
	return errors.Join(err, os.MkdirAll(r.path("policy"), 0o700), os.WriteFile(r.path("policy", "data.json"), data, 0o600), os.WriteFile(r.path("policy", "policy.rego"), opaPolicy, 0o600))
}

func setOf(items []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}
