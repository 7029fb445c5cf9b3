package main

import (
	"strconv"
	"strings"
)

const (
	mcpCurrent = "2026-07-28"
	mcpOlder   = "2025-11-25"
	unlisted   = "LT121000011101001000"
)

// An exchange is one request, and the text that a right answer holds.
type exchange struct {
	path, token string
	// headers are whole lines, each ending in CRLF.
	headers string
	// body is empty for a GET.
	body string
	want [2]string
}

func nth(items []string, n int) string { return items[n%len(items)] }

func note(n int, iban string) string {
	return `{"id":` + strconv.Itoa(n) + `,"iban":"` + iban + `","priority":3,"text":"The supplier asks for a copy of the remittance advice."}`
}

// noted is the upstream's answer to request n alone, so an answer that went to the wrong caller fails.
func noted(n int) string { return `{"noted":` + strconv.Itoa(n) + `}` }

func notedInWords(n int) string { return "Noted as " + strconv.Itoa(n) + "." }

// payment gives all invoice numbers one length, so that a search for one finds no other.
func payment(n int, iban string) string {
	return `{"iban":"` + iban + `","amount":"12.50","currency":"EUR","invoice":"INV-` + strconv.Itoa(100_000_000+n) + `"}`
}

func restCall(r *rig, n int) exchange {
	return exchange{
		path: "/v1/tools/" + nth(r.tools, n), token: nth(r.tokens, n), body: note(n, nth(r.payees, n)),
		want: [2]string{`"state":"succeeded"`, `"result":` + noted(n)},
	}
}

// mcpRequest takes the members of params, and the tool that they name if they do.
func mcpRequest(version, token, method, tool string, n int, params ...string) exchange {
	x := exchange{path: "/mcp", token: token}
	x.headers = "Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: " + version + "\r\n"
	if version == mcpCurrent {
		if x.headers += "Mcp-Method: " + method + "\r\n"; tool != "" {
			x.headers += "Mcp-Name: " + tool + "\r\n"
		}
		params = append(params, `"_meta":{"io.modelcontextprotocol/protocolVersion":"`+mcpCurrent+`",`+
			`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`)
	}
	x.body = `{"jsonrpc":"2.0","id":` + strconv.Itoa(n) + `,"method":"` + method + `","params":{` + strings.Join(params, ",") + `}}`
	return x
}

func mcpToolCall(version, token, tool string, n int, arguments string) exchange {
	return mcpRequest(version, token, "tools/call", tool, n, `"name":"`+tool+`","arguments":`+arguments)
}

func (r *rig) noteOverMCP(version, tool string, n int) exchange {
	x := mcpToolCall(version, nth(r.tokens, n), tool, n, note(n, nth(r.payees, n)))
	x.want[0] = `"text":"` + notedInWords(n) + `"`
	return x
}

// mcpCall is the same bytes for the upstream, the proxy and the gate.
func mcpCall(r *rig, n int) exchange { return r.noteOverMCP(mcpCurrent, "mcp_"+nth(r.tools, n), n) }

func olderMCPCall(r *rig, n int) exchange { return r.noteOverMCP(mcpOlder, "mcp_"+nth(r.tools, n), n) }

func mcpRead(r *rig, n int) exchange { return r.noteOverMCP(mcpCurrent, "mcp_read_note", n) }

func callToStdio(r *rig, n int) exchange {
	x := restCall(r, n)
	x.path, x.want[1] = "/v1/tools/stdio_note", noted(n)
	return x
}

func deniedCall(r *rig, n int) exchange {
	return exchange{
		path: "/v1/tools/" + nth(r.tools, n), token: nth(r.tokens, n), body: note(n, unlisted),
		want: [2]string{`"state":"denied"`, `"code":"not_on_list"`},
	}
}

func heldPayment(r *rig, n int) exchange {
	return exchange{
		path: "/v1/tools/pay", token: nth(r.tokens, n), body: payment(n, nth(r.payees, n)),
		want: [2]string{`"state":"held"`, `"code":"signature_required"`},
	}
}
