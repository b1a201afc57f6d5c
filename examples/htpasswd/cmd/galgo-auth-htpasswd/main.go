// This program is the htpasswd module as a plugin, which a broker runs.
package main

import (
	"example.com/htpasswd"
	"github.com/galgo-mq/galgo/sdk/plugin"
)

func main() { plugin.Serve(htpasswd.Factory()) }
