// Galgo is a persistent message-streaming broker, here with its standard
// modules. Run `galgo --help` for its commands.
package main

import (
	"os"

	"github.com/galgo-mq/galgo/cmd/cli"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], tcp.Factory(), auth.Builtin()))
}
