package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const noteSchema = `{"type":"object","required":["id","iban","priority","text"],"properties":{"id":{"type":"integer","minimum":1},` +
	`"iban":{"type":"string","maxLength":34},"priority":{"type":"integer","minimum":1,"maximum":9},"text":{"type":"string","maxLength":500}}}`

// upstreamHandler does as little as it can, so that a ratio shows the cost of what stands before it.
func upstreamHandler(tools int) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /notes/{id}", func(w http.ResponseWriter, r *http.Request) {
		if read, err := io.Copy(io.Discard, r.Body); err != nil || read == 0 {
			http.Error(w, "no note came", http.StatusBadRequest)
			return
		}
		replyJSON(w, `{"noted":%s}`, r.PathValue("id"))
	})
	mux.HandleFunc("GET /contacts/{id}", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, `{"email":%q,"about":%q}`, address(r.PathValue("id")), strings.Repeat("Contact "+r.PathValue("id")+" orders paper, and asks for a copy of each advice. ", 16))
	})
	mux.HandleFunc("GET /documents/{id}", func(w http.ResponseWriter, r *http.Request) {
		kiB, _ := strconv.Atoi(r.PathValue("id")) // the gate's contract has made it a number
		replyJSON(w, `{"text":"%s"}`, prose(kiB))
	})
	mux.Handle("POST /mcp", plainMCP(tools))
	return mux
}

// lastWords end a document, so that an answer which has them is whole.
const lastWords = "Yours faithfully."

// prose is so many KiB of text, as it stands in JSON.
func prose(kiB int) string {
	const line = `Deliver to the \"north\" gate, and quote the order's number.   \n`
	return strings.Repeat(line, kiB<<10/len(line)) + lastWords
}

// plainMCP is a stateless MCP server with no SDK.
func plainMCP(tools int) http.HandlerFunc {
	definitions := make([]string, tools)
	for i := range definitions {
		definitions[i] = `{"name":"mcp_` + noteTool(i) + `","description":"Adds a note to a supplier's record.","inputSchema":` + noteSchema + `}`
	}
	definitions = append(definitions, `{"name":"document","inputSchema":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"}}}}`)
	return func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Name      string `json:"name"`
				Arguments struct {
					ID int `json:"id"`
				} `json:"arguments"`
			} `json:"params"`
		}
		if err := json.UnmarshalRead(r.Body, &m); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		const result = `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete",`
		switch m.Method {
		case "tools/call":
			text := notedInWords
			if m.Params.Name == "document" {
				text = prose
			}
			replyJSON(w, result+`"content":[{"type":"text","text":"%s"}]}}`, m.ID, text(m.Params.Arguments.ID))
		case "tools/list":
			replyJSON(w, result+`"tools":[%s]}}`, m.ID, strings.Join(definitions, ","))
		case "server/discover":
			replyJSON(w, result+`"supportedVersions":[%q],"capabilities":{"tools":{}}}}`, m.ID, mcpCurrent)
		default:
			http.NotFound(w, r)
		}
	}
}

func replyJSON(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, format, args...)
}
