// This program is the syslog module as a plugin, which a broker runs.
package main

import (
	"example.com/syslog"
	"github.com/galgo-mq/galgo/sdk/plugin"
)

func main() { plugin.Serve(syslog.Factory()) }
