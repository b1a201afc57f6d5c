package config_test

import (
	"encoding/binary"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

const sample = `# Café
data_dir = "données"
kernel {
  shards        = 4
  open_segments = 2 * 1024
}
topics { durability = "replicated" }
transport "tcp" "public" {
  listen = "0.0.0.0:8443"
  user   = "ingest"
}
auth "builtin" { root_password = env("SECRET") }
transport "tcp" {}
`

// The password is not in Unicode's composed form, and must stay so.
var sampleEnviron = []string{"SECRET=cafe\u0301=1"}

var sampleConfig = config.Config{
	DataDir: "données", LogLevel: "info", LogFormat: "text",
	Kernel: config.Kernel{Shards: 4, OpenSegments: 2048},
	Topics: config.Topics{
		Durability: "replicated", ConsumerOffsetDurability: "replicated", MinDurability: "replicated",
		MessageExpiry: config.Unlimited, MaxTopicSize: config.Unlimited, SegmentSize: 1 << 30,
	},
	Modules: []config.Module{
		{Kind: "transport", Name: "tcp", Instance: "public", User: "ingest", Settings: &tcp.Config{Listen: "0.0.0.0:8443"}},
		{Kind: "auth", Name: "builtin", Settings: &auth.BuiltinConfig{RootPassword: "cafe\u0301=1"}},
		{Kind: "transport", Name: "tcp", Settings: &tcp.Config{Listen: "127.0.0.1:8090"}},
	},
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = order.AppendUint16(raw, unit)
	}
	return string(raw)
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	for name, file := range map[string]string{
		"plain":            sample,
		"byte-order mark":  "\uFEFF" + sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(sample, "\n", "\r"),
		"no final newline": strings.TrimSpace(sample),
		"UTF-16LE":         inUTF16("\uFEFF"+sample, binary.LittleEndian),
		"UTF-16BE":         inUTF16("\uFEFF"+sample, binary.BigEndian),
		"quoted numbers":   strings.NewReplacer("= 4", `= "4"`, "2 * 1024", `" 2048"`).Replace(sample),
		"null":             sample + "log_level = null\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustLoad(t, file, sampleEnviron); !reflect.DeepEqual(got, sampleConfig) {
				t.Errorf("got  %+v\nwant %+v", got, sampleConfig)
			}
		})
	}
}

func TestPrecedence(t *testing.T) {
	const file = "kernel { shards = 1 }\ntransport \"tcp\" \"in-house\" { listen = \":1\" }\nauth \"builtin\" { root_password = \"from1\" }"
	environ := []string{"GALGO_KERNEL_SHARDS=2", "GALGO_TRANSPORT_TCP_IN_HOUSE_LISTEN=:2", "GALGO_ROOT_PASSWORD=from2"}
	flags := []string{"kernel.shards=9", "kernel.shards=3", "transport.tcp.in-house.listen=:3", "auth.builtin.root_password=from3"}
	for want, got := range map[string]config.Config{
		"1": mustLoad(t, file, []string{"GALGO_KERNEL_SHARDS="}),
		"2": mustLoad(t, file, environ),
		"3": mustLoad(t, file, environ, flags...),
	} {
		listen := settings[*tcp.Config](t, got, "transport.tcp.in-house").Listen
		password := string(settings[*auth.BuiltinConfig](t, got, "auth.builtin").RootPassword)
		if got.Kernel.Shards.String() != want || listen != ":"+want || password != "from"+want {
			t.Errorf("source %s should win, got %v, %s and %s", want, got.Kernel.Shards, listen, password)
		}
	}
	if got := mustLoad(t, file, nil, "kernel.shards=numa:auto"); got.Kernel.Shards != 0 {
		t.Errorf("numa:auto gave %d shards", got.Kernel.Shards)
	}
	both := mustLoad(t, "", []string{"GALGO_AUTH_BUILTIN_ROOT_PASSWORD=long", "GALGO_ROOT_PASSWORD=short"})
	if got := settings[*auth.BuiltinConfig](t, both, "auth.builtin").RootPassword; got != "long" {
		t.Errorf("the variable with the full name should win, got %s", string(got))
	}
}

func TestWhichModulesRun(t *testing.T) {
	const all = "transport.tcp transport.rich auth.builtin"
	for name, test := range map[string]struct {
		file         string
		environ, set []string
		want         string
	}{
		"nothing said":       {want: all},
		"one transport":      {file: `transport "rich" {}`, want: "transport.rich auth.builtin"},
		"flag on implied":    {set: []string{"transport.tcp.listen=:0"}, want: all},
		"variable on it":     {environ: []string{"GALGO_TRANSPORT_TCP_LISTEN=:0"}, want: all},
		"flag adds instance": {set: []string{"transport.tcp.public.listen=:0"}, want: all + " transport.tcp.public"},
		"flag adds module":   {file: `transport "rich" {}`, set: []string{"transport.tcp.listen=:0"}, want: "transport.rich auth.builtin transport.tcp"},
		"foreign variables":  {environ: []string{"GALGO_ADDR=x", "GALGO_USER=x", "GALGO_PASSWORD=x", "GALGO_PORT=tcp://x", "GALGO_KERNEL=x", "odd"}, want: all},
	} {
		t.Run(name, func(t *testing.T) {
			if got := ids(mustLoad(t, test.file, test.environ, test.set...)); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestEveryType(t *testing.T) {
	want := &richConfig{
		Port: 65535, Retries: -128, Limit: 9007199254740993, Ratio: 0.25, Timeout: time.Minute,
		Origins: []string{"x", "y"}, Peer: netip.MustParseAddr("::1"), Token: "007",
		Queue: richQueue{Depth: 1000000}, TLS: &richTLS{CertFile: "a.pem"},
	}
	fromFile := mustLoad(t, `transport "rich" "tls" {
	  banner  = ""
	  enabled = false
	  port    = 65535
	  retries = -128
	  limit   = 9007199254740993
	  ratio   = 1 / 4
	  timeout = "1m"
	  origins = ["x", "y"]
	  peer    = "::1"
	  token   = "007"
	  queue { depth = 1000000 }
	  tls { cert_file = "a.pem" }
	}`, nil)
	var flags []string
	for _, pair := range []string{
		"banner=", "enabled=false", "port=65535", "retries=-128", "limit=9007199254740993", "ratio=0.25", "timeout=1m",
		"origins=x, y", "peer=::1", "token=007", "queue.depth=1000000", "tls.cert_file=a.pem",
	} {
		flags = append(flags, "transport.rich.tls."+pair)
	}
	for _, loaded := range []config.Config{fromFile, mustLoad(t, "", nil, flags...)} {
		if got := settings[*richConfig](t, loaded, "transport.rich.tls"); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestDescriptionLoadsAsDefaults(t *testing.T) {
	for _, factory := range factories {
		text := config.Describe(factory)
		if got := mustLoad(t, text, nil).Modules[0]; got.ID() != factory.ID() || !reflect.DeepEqual(got.Settings, factory.Defaults()) {
			t.Errorf("loaded %s as %+v from:\n%s", got.ID(), got.Settings, text)
		}
	}
	text := config.Describe(factories[1])
	for _, line := range []string{"  # Greets clients.", `  timeout = "1m30s"`, "    depth = 8", "  # tls {", `  #   cert_file = ""`, `  # token = env("NAME")`} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("no line %q in:\n%s", line, text)
		}
	}
}
