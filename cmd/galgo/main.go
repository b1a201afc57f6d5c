// Galgo is a persistent message-streaming broker, here with its standard
// modules. Run `galgo --help` for its commands.
package main

import (
	"os"

	"github.com/galgo-mq/galgo/cmd/cli"
	"github.com/galgo-mq/galgo/plugins/auth"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
)

func main() {
	os.Exit(cli.Run(os.Args[1:],
		tcp.Factory(), quic.Factory(), ws.Factory(), httpapi.Factory(),
		auth.Builtin(), auth.JWT(), auth.MTLS(),
	))
}
