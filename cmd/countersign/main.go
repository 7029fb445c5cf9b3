// Command countersign is a gate between an AI agent and everything it can do.
package main

import (
	"os"

	"github.com/countersign-gate/countersign/internal/cli"
)

func main() { os.Exit(cli.Main()) }
