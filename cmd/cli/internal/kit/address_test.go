package kit

import (
	"slices"
	"testing"

	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

func TestClientsDefaultToWhereServeListens(t *testing.T) {
	if listen := tcp.Factory().Defaults().(*tcp.Config).Listen; listen != defaultAddr {
		t.Errorf("serve listens on %s, and clients dial %s", listen, defaultAddr)
	}
}

func TestParseAddrs(t *testing.T) {
	for list, want := range map[string][]string{
		"a:1":                       {"a:1"},
		"tcp://a:1, [::1]:2,":       {"a:1", "[::1]:2"},
		"tcp://[::]:1 :2":           {"localhost:1", "localhost:2"},
		"0.0.0.0:65535":             {"localhost:65535"},
		"a":                         nil,
		"a:0":                       nil,
		"a:65536":                   nil,
		"a:1,b":                     nil,
		"QUIC://[::]:1 wss://a:2/b": {"quic://localhost:1", "wss://a:2/b"},
		"wss://a/b:1":               nil,
		",":                         nil,
		"tcp://a:1/with/a/path":     nil,
	} {
		if got, err := parseAddrs(list); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q: got %q, %v; want %q", list, got, err, want)
		}
	}
}
