// Custom is a Galgo with TCP, stored users and the two example modules. It links
// no other module.
package main

import (
	"os"

	"example.com/htpasswd"
	"example.com/syslog"
	"github.com/galgo-mq/galgo/cmd/cli"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], tcp.Factory(), syslog.Factory(), auth.Builtin(), htpasswd.Factory()))
}
