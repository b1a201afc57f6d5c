// Bench measures Galgo beside the floor, NATS JetStream and Apache Iggy. Its
// README has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/galgo-mq/galgo/internal/bench/floor"
)

// The first arguments with which bench runs itself as a server.
const (
	floorMode = "floor-server"
	natsMode  = "nats-server"
)

func main() { os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr)) }

func execute(args []string, out, log io.Writer) int {
	var err error
	switch {
	case len(args) == 2 && args[0] == floorMode:
		err = floor.Run(args[1], log)
	case len(args) == 3 && args[0] == natsMode:
		err = serveNATS(args[1], args[2], log)
	default:
		var p *plan
		if p, err = parsePlan(args, log); errors.Is(err, flag.ErrHelp) {
			return 0
		} else if err != nil {
			fmt.Fprintln(log, "bench:", err)
			return 2
		}
		ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer release()
		err = p.carryOut(ctx, out, log)
	}
	if err != nil {
		fmt.Fprintln(log, "bench:", err)
		return 1
	}
	return 0
}
