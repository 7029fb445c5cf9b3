package mcp

import (
	"os"
	"syscall"
)

// tiedToTheGate has the kernel end the child even if the gate is killed, and gives it a group of its own.
func tiedToTheGate() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// kill ends the whole group, since a launcher such as npx runs the server as a child of its own.
func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
