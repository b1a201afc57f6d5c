// Galgo is a persistent message-streaming broker, here with its standard
// modules. Run `galgo --help` for its commands.
package main

import (
	"os"

	"github.com/galgo-mq/galgo/cmd/cli"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/plugins/cluster"
	"github.com/galgo-mq/galgo/plugins/console"
	"github.com/galgo-mq/galgo/plugins/tiering"
	"github.com/galgo-mq/galgo/plugins/tiering/s3"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
)

// `galgo build` reads the standard modules from this list, so each stands on a
// line of its own, with its name.
func main() {
	os.Exit(cli.Run(os.Args[1:],
		tcp.Factory(),     // transport.tcp
		quic.Factory(),    // transport.quic
		ws.Factory(),      // transport.ws
		httpapi.Factory(), // transport.http
		auth.Builtin(),    // auth.builtin
		auth.JWT(),        // auth.jwt
		auth.MTLS(),       // auth.mtls
		tiering.Dir(),     // tiering.dir
		s3.Factory(),      // tiering.s3
		cluster.Factory(), // cluster.raft
		console.Factory(), // handler.console
	))
}
