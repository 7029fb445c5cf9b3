package azure_test

import "testing"

func TestFunctionsHostPassesEveryRequestOn(t *testing.T) {
	host := readJSON(t, "functions/host.json")
	equal(t, "the handler", at(host, "customHandler"), map[string]any{
		"description":               map[string]any{"defaultExecutablePath": "countersign", "arguments": []any{"serve"}},
		"enableProxyingHttpRequest": true,
	})
	equal(t, "the route prefix", at(host, "extensions", "http", "routePrefix"), "")

	// No methods means all of them. Anonymous, because the gate authenticates and a function key would be a shared secret.
	equal(t, "the bindings", at(readJSON(t, "functions/gate/function.json"), "bindings"), []any{
		map[string]any{"type": "httpTrigger", "direction": "in", "name": "request", "route": "{*path}", "authLevel": "anonymous"},
		map[string]any{"type": "http", "direction": "out", "name": "$return"},
	})
}
