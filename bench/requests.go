package main

import (
	"fmt"
	"strconv"
)

const (
	mcpCurrent = "2026-07-28"
	mcpOlder   = "2025-11-25"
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

func payment(n int, iban string) string {
	return `{"iban":"` + iban + `","amount":"12.50","currency":"EUR","invoice":"INV-` + strconv.Itoa(n) + `"}`
}

func bareCall(r *rig, n int) exchange {
	return exchange{path: "/notes/" + strconv.Itoa(n), token: nth(r.tokens, n), body: note(n, nth(r.payees, n)), want: [2]string{noted(n)}}
}

func restCall(r *rig, n int) exchange {
	return exchange{
		path: "/v1/tools/" + nth(r.tools, n), token: nth(r.tokens, n), body: note(n, nth(r.payees, n)),
		want: [2]string{`"state":"succeeded"`, `"result":` + noted(n)},
	}
}

func mcpCall(version string) func(*rig, int) exchange {
	return func(r *rig, n int) exchange {
		x, tool, meta := restCall(r, n), nth(r.tools, n), ""
		x.path, x.headers = "/mcp", "Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: "+version+"\r\n"
		if version == mcpCurrent {
			x.headers += "Mcp-Method: tools/call\r\nMcp-Name: " + tool + "\r\n"
			meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + mcpCurrent + `",` +
				`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}},`
		}
		x.body = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{%s"name":"%s","arguments":%s}}`, n, meta, tool, x.body)
		return x
	}
}

func callToMCPServer(r *rig, n int) exchange {
	x := restCall(r, n)
	x.path, x.want[1] = "/v1/tools/mcp_note", noted(n)
	return x
}

func deniedCall(r *rig, n int) exchange {
	const unlisted = "LT121000011101001000"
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
