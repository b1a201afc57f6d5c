package config_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
)

func TestMistakeInFile(t *testing.T) {
	rich := func(line string) string { return "transport \"rich\" {\n" + line + "\n}" }
	const tooDeep = "blocks, brackets and operators nest deeper than the limit of 32"
	for _, test := range []struct{ file, want string }{
		{`datadir = "x"`, `1:1: unknown setting "datadir"; did you mean "data_dir"?`},
		{`kernel { shard = 1 }`, `1:10: unknown setting "shard" in kernel; did you mean "shards"?`},
		{`shards = 1`, `1:1: shards belongs inside kernel { ... }`},
		{`transprot "tcp" {}`, `1:1: unknown block "transprot"; did you mean "transport"?`},
		{`cluster "raft" {}`, `1:9: this build has no cluster module "raft", nor any other of that kind`},
		{`listener {}`, `1:1: unknown block "listener"; choose from data_dir, node, log_level, log_format, kernel, topics, transport, auth, tiering, cluster, handler, stream`},
		{`transport "TCP" {}`, `1:11: this build has no transport module "TCP"; did you mean "tcp"?`},
		{`transport {}`, `1:1: write transport "MODULE" { ... }`},
		{`transport "tcp" "../x" {}`, `1:17: the instance name "../x" must be`},
		{"transport \"tcp\" {}\ntransport \"tcp\" {}", `2:1: transport.tcp already has a block on line 1`},
		{`transport "tcp" { listen = "8090" }`, `1:28: transport.tcp.listen: must be HOST:PORT`},
		{`auth "builtin" { user = "x" }`, `1:18: unknown setting "user" in auth.builtin`},
		{"kernel {}\nkernel {}", `2:1: kernel already has a block on line 1`},
		{`kernel = { shards = 1 }`, `1:1: kernel is a block`},
		{`data_dir {}`, `1:1: data_dir is a setting, not a block`},
		{"data_dir = \"a\"\ndata_dir = \"b\"", `2:1: attribute redefined`},
		{`data_dir = ""`, `1:12: data_dir: must name a directory`},
		{`data_dir = "C:\temp"`, `1:12: data_dir: "C:\temp" has a control character`},
		{`data_dir = "C:\data"`, `1:15: invalid escape sequence; inside quotes, write \\`},
		{`data_dir = env("NOPE")`, `1:12: data_dir: the environment variable "NOPE" is not set`},
		{`data_dir = "${HOME}/x"`, `1:12: data_dir: to read a variable, write env("NAME")`},
		{`data_dir = 007`, `1:12: data_dir: must be text in double quotes`},
		{`data_dir = ["a"]`, `1:12: data_dir: must be a single value`},
		{`log_level = debug`, `1:13: log_level: text must be in double quotes`},
		{`log_format = "jsno"`, `1:14: log_format: cannot be "jsno"; did you mean "json"?`},
		{`log_level = "warm"`, `1:13: log_level: cannot be "warm"; did you mean "warn"?`},
		{`kernel { shards = 0 }`, `1:19: kernel.shards: must be "numa:auto" or a whole number from 1 to 1024, not "0"`},
		{`kernel { shards = 1025 }`, `1:19: kernel.shards: must be`},
		{`kernel { open_segments = 0 }`, `1:26: kernel.open_segments: must be at least 1`},
		{`kernel { open_segments = 1.5 }`, `1:26: kernel.open_segments: must be a whole number`},
		{`kernel { open_segments = 1 / 0 }`, `1:26: kernel.open_segments: must be a whole number`},
		{`kernel { open_segments = "1,024" }`, `1:26: kernel.open_segments: must be a whole number, in digits only, not "1,024"`},
		{"topics {\ndurability = \"replicated\"\nmin_durability = \"persisted\"\n}", `2:14: topics.durability: "replicated" is weaker`},
		{rich(`port = 70000`), `2:8: transport.rich.port: must be a whole number from 0 to 65535`},
		{rich(`port = -1`), `2:8: transport.rich.port: must be a whole number from 0 to 65535`},
		{rich(`retries = 128`), `2:11: transport.rich.retries: must be a whole number from -128 to 127`},
		{rich(`timeout = 30`), `2:11: transport.rich.timeout: must be a duration with a unit`},
		{rich(`enabled = "maybe"`), `2:11: transport.rich.enabled: must be true or false`},
		{rich(`origins = "a"`), `2:11: transport.rich.origins: must be a list of strings`},
		{rich(`origins = ["a", null]`), `2:11: transport.rich.origins: must be a list of strings`},
		{rich(`tls {}`), `2:1: transport.rich.tls.cert_file: is required`},
		{rich(`tls { cert_file = 1 }`), `2:19: transport.rich.tls.cert_file: must be text`},
		{rich(`banner = "nonsense"`), `1:1: transport.rich: makes no sense`},
		{"kernel {\n", `1:8: unclosed configuration block`},
		{"data_dir = \"x\nlog_level = \"info\"\n", `1:14: the closing quote is missing`},
		{`data_dir = “x”`, `1:12: this line has curly quotes`},
		{"data_dir = \"x”\n", `1:15: this line has curly quotes`},
		{"data_dir\u00A0= \"x\"", `1:9: this line has the invisible character U+00A0`},
		{"\ndata_dir = \"caf\xE9\"", `2:16: the file's encoding is not UTF-8`},
		{inUTF16(`data_dir = "x"`, binary.LittleEndian), `1:2: the file has a NUL byte`},
		{strings.Repeat("#", 1<<20+1), ` the file is larger than the limit of 1 MiB`},
		{strings.Repeat("a {\n", 33), `33:3: ` + tooDeep},
		{"a = " + strings.Repeat("[", 10000), `1:37: ` + tooDeep},
		{"a = " + strings.Repeat("(]", 10000), `1:37: ` + tooDeep},
		{"a = " + strings.Repeat("-", 10000), `1:37: ` + tooDeep},
		{"a = " + strings.Repeat("a?=:", 10000), `1:134: ` + tooDeep},
		{"a = " + strings.Repeat(`"${`, 10000), `1:102: ` + tooDeep},
		{`data_dir = "x${1e999999999}"`, `1:16: the number is too long`},
		{`data_dir = [for a in [1] : a]`, `1:12: data_dir: loops are not supported`},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := load(t, test.file, nil)
			wantLines(t, err, "galgo.hcl:"+test.want)
		})
	}
}

func TestEveryMistakeIsReported(t *testing.T) {
	_, err := load(t, "log_level = \"loud\"\nkernel { shards = -1 }\ntransport \"rich\" { prot = 1 }\n",
		[]string{"GALGO_KERNEL_OPEN_SEGMENTS=many", "GALGO_TRANSPORT_TCP_LISTEN=:1", "GALGO_ROOT_PASSWORD=x"},
		"kernel.shards=2", "kernel.shard=2", "shards=2", "kernel=2", "transport.rich.Big.port=1", "oops")
	wantLines(t, err,
		`galgo.hcl:1:13: log_level: cannot be "loud"; choose from trace, debug, info, warn, error`,
		`galgo.hcl:2:19: kernel.shards: must be`,
		`galgo.hcl:3:20: unknown setting "prot" in transport.rich; did you mean "port"?`,
		`--set kernel.shard: unknown setting; did you mean "kernel.shards"?`,
		`--set shards: unknown setting; did you mean "kernel.shards"?`,
		`--set kernel: unknown setting`,
		`--set transport.rich.Big.port: unknown setting`,
		`--set number 6: must be KEY=VALUE`,
		`GALGO_KERNEL_OPEN_SEGMENTS: kernel.open_segments: must be a whole number`,
		`GALGO_TRANSPORT_TCP_LISTEN: transport.tcp does not run; add transport "tcp" {}`,
		`GALGO_ROOT_PASSWORD: auth.builtin.root_password: must be 3 to 100 bytes`,
	)
}

func TestReportIsBounded(t *testing.T) {
	_, err := load(t, strings.Repeat("wrong {}\n", 80), nil)
	if err == nil || !strings.HasSuffix(err.Error(), "\nand 30 more mistakes") {
		t.Errorf("got %v", err)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	const secret = "zq7"
	check := func(_ config.Config, err error) {
		t.Helper()
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("want an error without the secret, got %v", err)
		}
	}
	for _, written := range []string{
		`zq7`, `zq7()`, `zq7 zq7`, `"a${zq7}"`, `"a%{zq7}"`, `"a\zq7"`, `"zq7`, `“zq7”`, `["zq7"]`, `"zq7" + 1`,
		`{ a = 1 }["zq7"]`, `"` + strings.Repeat(secret, 40) + `"`,
	} {
		for _, key := range []string{"root_password", "root_pasword"} {
			check(load(t, "auth \"builtin\" {\n"+key+" = "+written+"\n}", nil))
		}
	}
	check(load(t, "", []string{"GALGO_ROOT_PASSWORD=" + strings.Repeat(secret, 40)}))
	check(load(t, "", nil, "transport.rich.peer=https://me:zq7@example.com"))
	for _, flag := range []string{"auth.builtin.root_pasword=zq7", "auth.builtin.root_password:zq7", "root_password zq7=="} {
		check(load(t, "", nil, flag))
	}
}

func TestMissingFile(t *testing.T) {
	_, err := config.Load(config.Sources{File: filepath.Join(t.TempDir(), "absent.hcl")}, factories...)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "absent.hcl") {
		t.Errorf("got %v", err)
	}
}
