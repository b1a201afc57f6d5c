package module_test

import (
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAGrantReadsAsItIsWritten(t *testing.T) {
	for text, want := range map[string]module.NamedGrant{
		"manage_servers":                           {Rights: wire.ManageServers},
		"read_servers":                             {Rights: wire.ReadServers},
		"manage_users":                             {Rights: wire.ManageUsers},
		"read_users":                               {Rights: wire.ReadUsers},
		"manage_streams on shop":                   {Stream: "shop", Rights: wire.ManageStreams},
		"read_streams on carry on":                 {Stream: "carry on", Rights: wire.ReadStreams},
		"manage_topics on shop/a/b":                {Stream: "shop", Topic: "a/b", Rights: wire.ManageTopics},
		"read_topics poll_messages on shop/orders": {Stream: "shop", Topic: "orders", Rights: wire.ReadTopics | wire.PollMessages},
		"send_messages":                            {Rights: wire.SendMessages},
	} {
		if got, err := module.ParseGrant(text); got != want || err != nil || got.String() != text {
			t.Errorf("%q is read as %#v (%v), and written as %q", text, got, err, got)
		}
	}
}
