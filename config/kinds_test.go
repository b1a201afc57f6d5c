package config_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

type storeConfig struct {
	AccessKey module.Secret `setting:"access_key"`
	SecretKey module.Secret `setting:"secret_key"`
}

// Validate is careless with its secrets.
func (c *storeConfig) Validate() error {
	if (c.AccessKey == "") != (c.SecretKey == "") {
		return &module.SettingError{Key: "secret_key", Err: fmt.Errorf("%q goes with %s", string(c.SecretKey), string(c.AccessKey))}
	}
	return nil
}

type rosterConfig struct {
	Nodes map[string]rosterNode `setting:"node"`
}

type rosterNode struct {
	Host  string            `setting:"host"`
	Ports map[string]uint16 `setting:"ports"`
}

func (c *rosterConfig) Validate() error {
	for name, node := range c.Nodes {
		if node.Ports["peer"] == 0 {
			return &module.SettingError{Key: "node." + name + ".ports", Err: errors.New("needs peer")}
		}
	}
	return nil
}

var allKinds = append(slices.Clip(factories),
	module.NewTiering("store", "", func() *storeConfig { return new(storeConfig) },
		func(module.Host, *storeConfig) (module.ObjectStore, error) { return nil, errors.ErrUnsupported }),
	module.NewCluster("roster", "", func() *rosterConfig { return new(rosterConfig) },
		func(module.Host, *rosterConfig) (module.Module, error) { return nil, errors.ErrUnsupported }),
)

// askProgram stands for programs that are the rich transport, in another process.
func askProgram(m config.Module) (module.Factory, error) {
	described, _ := module.Describe(richDefaults())
	switch m.Plugin.Command {
	case "./absent":
		return module.Factory{}, errors.New("no such program")
	case "./faulty":
		described = module.Settings{{Key: "user", Type: module.TypeString}}
	}
	return transport("syslog", func() module.Config {
		return module.Described(described, func(values module.Values) error {
			own := richDefaults()
			return errors.Join(module.Fill(own, values), own.Validate())
		})
	}), nil
}

func loadKinds(t *testing.T, file string, src config.Sources) (config.Config, error) {
	t.Helper()
	saveAll(t, map[string]string{"galgo.hcl": file})
	if src.File = "galgo.hcl"; src.Plugins == nil {
		src.Plugins = askProgram
	}
	return config.Load(src, allKinds...)
}

func TestPluginBlocks(t *testing.T) {
	pin := strings.Repeat("a0", 32)
	saveAll(t, map[string]string{
		"d/1.hcl": "transport \"logs\" {\ntimeout = \"1d\"\nuser = \"ingest\"\n}\nauth \"builtin\" {\nplugin {}\n}",
		"d/2.hcl": "transport \"logs\" {\nplugin {\ncommand = \"./syslog\"\nargs = [\"-v\"]\nsha256 = \"" + pin + "\"\nenv = { LANG = \"C\" }\n}\n}",
	})
	got, err := config.Load(config.Sources{
		File: "d", Plugins: askProgram, Environ: []string{"GALGO_TRANSPORT_LOGS_TOKEN=hush", "GALGO_TRANSPORT_LOGS_PLUGIN_COMMAND=./other"},
		Set: []string{"transport.logs.tls.cert_file=a.pem"},
	}, factories...)
	if err == nil {
		got, err = got.Resolve(factories...)
	}
	if err != nil {
		t.Fatal(err)
	}
	program, child := got.Modules[0], got.Modules[1]
	wantPlugin := &config.Plugin{Command: "./syslog", Args: []string{"-v"}, SHA256: pin, Env: map[string]module.Secret{"LANG": "C"}}
	if !reflect.DeepEqual(program.Plugin, wantPlugin) || program.User != "ingest" || !reflect.DeepEqual(child.Plugin, &config.Plugin{}) {
		t.Errorf("got %+v and %+v", program.Plugin, child.Plugin)
	}
	filled, want := richDefaults(), richDefaults()
	want.Timeout, want.Token, want.TLS = 24*time.Hour, "hush", &richTLS{CertFile: "a.pem"}
	if err := module.Fill(filled, module.ValuesOf(program.Settings)); err != nil || !reflect.DeepEqual(filled, want) {
		t.Errorf("the program would get %+v, %v", filled, err)
	}
}

func TestMistakesOfEachKind(t *testing.T) {
	program := func(line string) string {
		return "transport \"syslog\" {\n" + line + "\nplugin { command = \"./syslog\" }\n}"
	}
	plugin := func(kind, name, lines string) string {
		return fmt.Sprintf("%s %q {\nplugin {\n%s\n}\n}", kind, name, lines)
	}
	node := func(line string) string { return "cluster \"roster\" {\nnode \"a\" {\n" + line + "\n}\n}" }
	for file, want := range map[string]string{
		program(`prot = 1`):                `2:1: unknown setting "prot" in transport.syslog; did you mean "port"?`,
		program(`port = "x"`):              `2:8: transport.syslog.port: must be a whole number`,
		program(`port = 70000`):            `2:8: transport.syslog.port: must be a whole number from 0 to 65535`,
		program(`tls {}`):                  `2:1: transport.syslog.tls.cert_file: is required`,
		program(`token = 007`):             `2:9: transport.syslog.token: must be text in double quotes`,
		`transport "syslog" {}`:            `1:11: this build has no transport module "syslog"`,
		`auth "builtin" { plugin = true }`: `1:18: plugin is a block with no label`,

		plugin("transport", "syslog", `command = "./absent"`): `3:11: transport.syslog: no such program`,
		plugin("transport", "syslog", `command = "./faulty"`): `3:11: transport.syslog: the program ./faulty is faulty: the key "user" is the broker's`,
		plugin("transport", "syslog", `command = ""`):         `3:11: transport.syslog.plugin.command: is empty`,
		plugin("transport", "../up", `command = "./syslog"`):  `1:11: the name of a module must be`,
		plugin("auth", "syslog", `command = "./syslog"`):      `3:11: auth.syslog: the program ./syslog is the module transport.syslog`,
		plugin("transport", "tcp", `command = "./syslog"`):    `3:11: two modules are named transport.tcp, this build's and the program ./syslog`,
		plugin("transport", "tcp", `args = ["-v"]`):           `3:8: transport.tcp.plugin.args: needs a command`,
		plugin("transport", "tcp", `env = ["A=b"]`):           `3:1: env holds names and values`,
		plugin("cluster", "roster", ``):                       `2:1: only a transport, auth or tiering module can run as a plugin`,

		`tiering "store" { uploads = 0 }`:                    `1:29: tiering.store.uploads: must be from 1`,
		`tiering "store" { cache_size = "1,5GB" }`:           `1:32: tiering.store.cache_size: must be a size`,
		`tiering "store" { access_key = "zq7zq7" }`:          `1:1: tiering.store.secret_key: "" goes with (secret)`,
		`tiering "store" { secret_key = "z\"" }`:             `1:32: tiering.store.secret_key: (secret) goes with `,
		"tiering \"store\" {}\ntiering \"store\" \"b\" {}":   `2:1: a broker has at most one tiering module`,
		"cluster \"roster\" {}\ncluster \"roster\" \"b\" {}": `2:1: a broker has at most one cluster module`,

		node(`ports = { tcp = 1 }`):                     `3:9: cluster.roster.node.a.ports: needs peer`,
		node(`host = "h"`):                              `2:1: cluster.roster.node.a.ports: needs peer`,
		node("ports = {\ntcp = 1\npeer = 70000\n}"):     `5:8: cluster.roster.node.a.ports.peer: must be a whole number from 0 to 65535`,
		node(`ports = { peer = 1, peer = 2 }`):          `3:21: ports: "peer" is there twice`,
		node(`ports = { peer = 1, tcp.public = 2 }`):    `3:21: ports: a name with a dot must be in double quotes`,
		node(`ports { peer = 1 }`):                      `3:1: ports holds names and values`,
		node("ports = { peer = 1 }\nhots = \"h\""):      `4:1: unknown setting "hots" in cluster.roster.node.a; did you mean "host"?`,
		node("ports = { peer = 1 }\n}\nnode \"a\" {"):   `5:1: node.a already has a block on line 2`,
		node("ports = { peer = 1 }\n}\nnode \"a.b\" {"): `5:1: the node name "a.b" must be`,
		node("ports = { peer = 1 }\n}\nnode {"):         `5:1: node is a block with one label`,
		`cluster "roster" { host = "h" }`:               `1:20: host belongs inside node "NAME" { ... }`,
		`node = "A B"`:                                  `1:8: node: must be 1 to 63`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := loadKinds(t, file, config.Sources{})
			wantLines(t, err, "galgo.hcl:"+want)
		})
	}
}

func TestAProgramWithADoubtfulPinIsNotRun(t *testing.T) {
	for line, want := range map[string]string{
		`sha265 = "ab"`:         `4:1: unknown setting "sha265"`,
		`sha256 = "ab"`:         `4:10: transport.syslog.plugin.sha256: must be 64`,
		`sha256 = env("EMPTY")`: `4:10: transport.syslog.plugin.sha256: is empty`,
		`sha256 = env("UNSET")`: `4:10: sha256: the environment variable`,
	} {
		_, err := loadKinds(t, "transport \"syslog\" {\nplugin {\ncommand = \"./syslog\"\n"+line+"\n}\n}", config.Sources{
			Environ: []string{"EMPTY="},
			Plugins: func(m config.Module) (module.Factory, error) {
				t.Errorf("with %s, the program was run", line)
				return askProgram(m)
			},
		})
		wantLines(t, err, "galgo.hcl:"+want)
	}
}

func TestRosterAndTiering(t *testing.T) {
	const file = `cluster "roster" {
	  node "a" { ports = { peer = 9090, "tcp.public" = "8443" } }
	  node "b" { ports = { peer = 9091 } }
	}
	tiering "store" { local_retention = "0s" }`
	src := config.Sources{
		Environ: []string{"GALGO_NODE=b", "GALGO_CLUSTER_ROSTER_NODE_A_HOST=h", "GALGO_CLUSTER_ROSTER_NODE_B_PORTS_PEER=2", "GALGO_TIERING_STORE_UPLOAD_RATE=10MB"},
		Set:     []string{"cluster.roster.node.a.ports.tcp.public=1", "cluster.roster.node.c.ports.peer=3"},
	}
	got, err := loadKinds(t, file, src)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]rosterNode{
		"a": {Host: "h", Ports: map[string]uint16{"peer": 9090, "tcp.public": 1}},
		"b": {Ports: map[string]uint16{"peer": 2}},
		"c": {Ports: map[string]uint16{"peer": 3}},
	}
	if nodes := settings[*rosterConfig](t, got, "cluster.roster").Nodes; got.Node != "b" || !reflect.DeepEqual(nodes, want) {
		t.Errorf("got node %q of %+v", got.Node, nodes)
	}
	if policy := got.Modules[1].Tiering; policy.LocalRetention != 0 || policy.UploadRate != 10e6 || policy.LocalSize != config.Unlimited {
		t.Errorf("got %+v", policy)
	}

	src.File = "galgo.hcl"
	text, _ := config.Show(src, allKinds...)
	again, err := loadKinds(t, text, config.Sources{})
	if err == nil {
		again, err = again.Resolve(allKinds...)
	}
	if changed := config.Changes(got, again); err != nil || len(changed) > 0 {
		t.Errorf("%v, and %q differ, after loading:\n%s", err, changed, text)
	}

	_, err = loadKinds(t, file, config.Sources{Set: []string{"cluster.roster.node.A.host=h", "tiering.store.plugin.command=x", "tiering.store.b.uploads=1"}})
	wantLines(t, err,
		`--set cluster.roster.node.A.host: the node name "A" must be`,
		`--set tiering.store.plugin.command: only a file can say`,
		`--set tiering.store.b.uploads: a broker has at most one tiering module`)
}

func TestOffline(t *testing.T) {
	const file = `auth "builtin" { root_password = file("root") }
tiering "store" { access_key = env("ACCESS") }
transport "syslog" {
  anything = 1
  plugin { command = "./syslog" }
}
transport "rich" { port = env("PORT") + 1 }
`
	src := config.Sources{Offline: true, Set: []string{"transport.syslog.port=1"}, Plugins: func(m config.Module) (module.Factory, error) {
		t.Error("the program was run")
		return askProgram(m)
	}}
	got, err := loadKinds(t, file, src)
	if err != nil {
		t.Fatal(err)
	}
	var skipped []error
	for _, skip := range got.Skipped {
		skipped = append(skipped, errors.New(skip.String()))
	}
	wantLines(t, errors.Join(skipped...),
		`galgo.hcl:1:34: skipped auth.builtin.root_password: cannot read the file "root"`,
		`galgo.hcl:2:32: skipped tiering.store.access_key: the environment variable "ACCESS" is not set`,
		`galgo.hcl:2:1: skipped tiering.store.secret_key: it is not set here, but GALGO_TIERING_STORE_SECRET_KEY may set it`,
		`galgo.hcl:5:22: skipped transport.syslog: its plugin program ./syslog was not run`,
		`galgo.hcl:7:27: skipped transport.rich.port: the environment variable "PORT" is not set`)
	_, err = got.Resolve(allKinds...)
	wantLines(t, err, "these settings were loaded offline")

	_, err = loadKinds(t, strings.NewReplacer("root_password", "root_pasword", "anything = 1", "user = 1").Replace(file), src)
	wantLines(t, err, `galgo.hcl:1:18: unknown setting "root_pasword"`, `galgo.hcl:4:10: transport.syslog.user: must be text`)
}
