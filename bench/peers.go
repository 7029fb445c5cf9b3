package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// peerVariable makes this program a server: the upstream, an MCP server, or a proxy to the address that it holds.
const (
	peerVariable = "COUNTERSIGN_BENCH_PEER"
	peerUpstream = "upstream"
	peerMCP      = "mcp"
	// toolsVariable is how many tools the upstream lists.
	toolsVariable = "COUNTERSIGN_BENCH_TOOLS"
)

func (r *rig) launchPeer(role string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return r.launch([]string{peerVariable + "=" + role, toolsVariable + "=" + strconv.Itoa(max(r.size.tools, r.estates[1].tools/2))}, self)
}

// exitIfPeer serves until standard input closes, in a process that launchPeer started.
func exitIfPeer() {
	role := os.Getenv(peerVariable)
	if role == "" {
		return
	}
	if role == peerMCP {
		_ = mcpServer().Run(context.Background(), &sdk.StdioTransport{}) // it ends with its gate
		os.Exit(0)
	}
	tools, _ := strconv.Atoi(os.Getenv(toolsVariable)) // a gate that misses one says so
	handler := upstreamHandler(tools)
	if role != peerUpstream {
		handler = proxyHandler(role)
	}
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it too
	os.Exit(0)
}

// mcpServer is the official SDK's, as an upstream's would be.
func mcpServer() *sdk.Server {
	type note struct {
		ID       int    `json:"id"`
		IBAN     string `json:"iban"`
		Priority int    `json:"priority"`
		Text     string `json:"text"`
	}
	type answer struct {
		Noted int `json:"noted"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "add_note"}, func(_ context.Context, _ *sdk.CallToolRequest, n note) (*sdk.CallToolResult, answer, error) {
		return nil, answer{n.ID}, nil
	})
	return server
}

// proxyHandler is as fast as the standard library's proxy gets: it pools connections and buffers.
func proxyHandler(upstream string) http.Handler {
	target := &url.URL{Scheme: "http", Host: upstream}
	return &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:  &http.Transport{MaxIdleConnsPerHost: 256},
		BufferPool: &buffers{sync.Pool{New: func() any { return new(buffer) }}},
	}
}

type (
	buffer  [32 << 10]byte
	buffers struct{ pool sync.Pool }
)

func (b *buffers) Get() []byte     { return b.pool.Get().(*buffer)[:] }
func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
