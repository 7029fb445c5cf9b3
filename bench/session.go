package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/softkey"
)

// The console's name goes only into headers. Every request is sent to the gate's own address.
const (
	consoleHost   = "bench.example"
	consoleOrigin = "https://" + consoleHost
)

// A session is a browser at the console.
type session struct {
	address string
	cookies []*http.Cookie
}

// signIn enrols a passkey for the controller, and signs in with it.
func (r *rig) signIn(ctx context.Context) (*session, error) {
	invitation, err := r.controller.Invite(ctx, "controller")
	if err != nil {
		return nil, err
	}
	_, token, _ := strings.Cut(invitation.URL, "#")
	s, key := &session{address: r.gate.address}, softkey.NewPasskey(consoleOrigin)
	challenge, err := s.post(ctx, "/enrol/invitation", map[string]any{"token": token})
	if err != nil {
		return nil, err
	}
	if _, err := s.post(ctx, "/enrol", map[string]any{"token": token, "registration": key.Register(challenge)}); err != nil {
		return nil, err
	}
	if err := r.signHeld(ctx); err != nil {
		return nil, err
	}
	if challenge, err = s.post(ctx, "/sign-in/challenge", map[string]any{}); err != nil {
		return nil, err
	}
	_, err = s.post(ctx, "/sign-in", map[string]any{"challenge": challenge, "assertion": key.Assert(challenge)})
	return s, err
}

// post returns the challenge in the answer, if there is one.
func (s *session) post(ctx context.Context, path string, fields map[string]any) ([]byte, error) {
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Origin": {consoleOrigin}, "Content-Type": {"application/json"}}
	if body, err = s.send(ctx, http.MethodPost, path, header, body, http.StatusOK); err != nil {
		return nil, err
	}
	var answer struct {
		Challenge []byte `json:"challenge"`
	}
	err = json.Unmarshal(body, &answer)
	return answer.Challenge, err
}

// send follows no redirect, so the sign-in page cannot pass for another.
func (s *session) send(ctx context.Context, method, path string, header http.Header, body []byte, status int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host, request.Header = consoleHost, header
	for _, cookie := range s.cookies {
		request.AddCookie(cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if cookies := response.Cookies(); len(cookies) > 0 {
		s.cookies = cookies
	}
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode != status {
		err = fmt.Errorf("%s answered %d; want %d: %.300s", path, response.StatusCode, status, body)
	}
	return body, err
}
