// Package modeltest is a scripted model on loopback. It holds each request to
// the rules of the chat-completions API, and answers 400 as the API would.
package modeltest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Request is one that the model was sent.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []struct {
		Type     string `json:"type"`
		Function struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Parameters  jsontext.Value `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`

	Header http.Header `json:"-"`
	Body   string      `json:"-"`
}

// Last returns the content of the latest message.
func (r Request) Last() string { return *r.Messages[len(r.Messages)-1].Content }

// A Message is one turn of the conversation.
type Message struct {
	Role       string     `json:"role"`
	Content    *string    `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// A Turn writes one reply.
type Turn func(http.ResponseWriter, Request)

// Say answers in words.
func Say(text string) Turn { return reply(Message{Role: "assistant", Content: &text}, "stop") }

// Call asks for tools, given as pairs of name and arguments. Every turn uses the same ids, as some servers do.
func Call(pairs ...string) Turn {
	said := Message{Role: "assistant"}
	for pair := range slices.Chunk(pairs, 2) {
		call := toolCall{ID: fmt.Sprint("call_", len(said.ToolCalls)), Type: "function"}
		call.Function.Name, call.Function.Arguments = pair[0], pair[1]
		said.ToolCalls = append(said.ToolCalls, call)
	}
	return reply(said, "tool_calls")
}

func reply(said Message, finish string) Turn {
	encoded, _ := json.Marshal(said) // a script is valid UTF-8
	return Raw(http.StatusOK, fmt.Sprintf(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m",
		"choices":[{"index":0,"message":%s,"logprobs":null,"finish_reason":%q}],"usage":{"total_tokens":2}}`, encoded, finish))
}

// Raw answers with a status and a body, and allows a retry at once.
func Raw(status int, body string) Turn {
	return func(w http.ResponseWriter, _ Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// A Server plays its turns in order, and the last for ever.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []Request
}

// Start serves the API under /v1.
func Start(turns ...Turn) *Server {
	s, mux := new(Server), http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		request := Request{Header: r.Header, Body: string(body)}
		err = errors.Join(err, json.Unmarshal(body, &request, json.RejectUnknownMembers(true)))
		if err = errors.Join(err, request.check()); err != nil {
			Raw(http.StatusBadRequest, fmt.Sprintf(`{"error":{"message":%q}}`, err))(w, request)
			return
		}
		s.mu.Lock()
		turn := turns[min(len(s.requests), len(turns)-1)]
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		turn(w, request)
	})
	s.Server = httptest.NewServer(mux)
	return s
}

// Requests returns the valid requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

var functionName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (r Request) check() error {
	if r.Model == "" || len(r.Messages) == 0 || r.Header.Get("Content-Type") != "application/json" {
		return errors.New("model and messages are required, as JSON")
	}
	for _, tool := range r.Tools {
		if tool.Type != "function" || !functionName.MatchString(tool.Function.Name) || tool.Function.Parameters.Kind() != '{' {
			return fmt.Errorf("invalid tool %q", tool.Function.Name)
		}
	}
	open := map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case !slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role) || m.Content == nil && m.ToolCalls == nil:
			return fmt.Errorf("message %d lacks a role or content", i)
		case m.Role == "tool" && !open[m.ToolCallID], m.Role != "tool" && len(open) > 0:
			return fmt.Errorf("message %d: each tool call needs exactly one tool message after it", i)
		}
		delete(open, m.ToolCallID)
		for _, call := range m.ToolCalls {
			if call.ID == "" || open[call.ID] || call.Type != "function" {
				return fmt.Errorf("message %d: a tool call needs a type and an id of its own", i)
			}
			open[call.ID] = true
		}
	}
	if len(open) > 0 {
		return errors.New("a tool call has no tool message")
	}
	return nil
}
