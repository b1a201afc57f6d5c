package cluster

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

const goodFile = `cluster "raft" {
  secret = "0123456789abcdef"
  node "b" {
    host      = "b.example.com"
    bind      = "0.0.0.0"
    advertise = "2001:db8::1"
    ports     = { peer = 9090, tcp = 8090 }
  }
  node "a" {
    host  = "127.0.0.1"
    ports = { peer = 9090, tcp = 8090, quic = 8090, "tcp.public" = 8443 }
  }
}
`

func load(t *testing.T, text string) (config.Config, error) {
	path := filepath.Join(t.TempDir(), "galgo.hcl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(config.Sources{File: path}, Factory(), auth.Builtin(), tcp.Factory())
}

func TestTheRosterIsInOrderAndHasDefaults(t *testing.T) {
	loaded, err := load(t, goodFile)
	if err != nil {
		t.Fatal(err)
	}
	want := []replication.Node{
		{Name: "a", Host: "127.0.0.1", Bind: "127.0.0.1", Advertise: "127.0.0.1", Ports: map[string]uint16{"peer": 9090, "tcp": 8090, "quic": 8090, "tcp.public": 8443}},
		{Name: "b", Host: "b.example.com", Bind: "0.0.0.0", Advertise: "2001:db8::1", Ports: map[string]uint16{"peer": 9090, "tcp": 8090}},
	}
	at := slices.IndexFunc(loaded.Modules, func(m config.Module) bool { return m.Kind == "cluster" })
	if got := loaded.Modules[at].Settings.(*Config).roster(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAMistakeIsShownAtItsLine(t *testing.T) {
	for _, test := range []struct{ old, new, line, says string }{
		{`secret = "0123456789abcdef"`, "", ":1", "must be set"},
		{"0123456789abcdef", "hunter2", ":2", "at least 16"},
		{"0123456789abcdef", `0123456789abcdef\n`, ":2", "white space"},
		{`node "b"`, `node "B b"`, ":3", "lower-case"},
		{`host      = "b.example.com"`, "", ":3", "other nodes reach"},
		{"b.example.com", "b.example.com:9090", ":4", "no port"},
		{"b.example.com", "10.0.0.256", ":4", "name or an IP address"},
		{"b.example.com", "0.0.0.0", ":4", "set `bind`"},
		{"2001:db8::1", "[2001:db8::1]", ":6", "brackets"},
		{"b.example.com", "LOCALHOST", ":7", `port 9090 on LOCALHOST is also the peer port of node "a"`},
		{"peer = 9090, tcp = 8090 }", "tcp = 8090 }", ":7", "port for other nodes"},
		{"peer = 9090, tcp = 8090 }", "peer = 0 }", ":7", "from 1 to 65535"},
		{"quic = 8090", "http = 8090", ":11", `is also the http port of node "a"`},
		{"= 8443", "= 9090", ":11", `is also the peer port of node "a"`},
		{"tcp.public", "tcp.a.b", ":11", "name a transport"},
		{"  node \"b\"", "  tls { ca_file = \"ca.pem\" }\n  node \"b\"", ":3", "tls.cert_file"},
	} {
		_, err := load(t, strings.Replace(goodFile, test.old, test.new, 1))
		if err == nil || !strings.Contains(err.Error(), "galgo.hcl"+test.line+":") || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %q: %v\nwant line %s and %q", test.new, err, test.line, test.says)
		}
	}
	if _, err := load(t, `cluster "raft" { secret = "0123456789abcdef" }`); err == nil || !strings.Contains(err.Error(), "`node` blocks") {
		t.Errorf("with no roster: %v", err)
	}
}
