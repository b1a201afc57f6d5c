// This is a Galgo with TCP, stored users and one module of its own.
package main

import (
	"os"

	"github.com/galgo-mq/galgo/cmd/cli"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"

	"github.com/galgo-mq/galgo/test/example/apikey"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], tcp.Factory(), auth.Builtin(), apikey.Factory()))
}
