// Command countersign-rail alone holds a bank's credential or outbox, and pays only what people have signed.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/countersign-gate/countersign/internal/rail/command"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := command.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
