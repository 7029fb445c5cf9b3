//go:build !linux

package mcp

import (
	"os"
	"syscall"
)

// tiedToTheGate has nothing to offer here. A child learns that the gate has gone from the end of its input.
func tiedToTheGate() *syscall.SysProcAttr { return nil }

func kill(p *os.Process) { _ = p.Kill() }
