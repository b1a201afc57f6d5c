package config_test

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// richConfig has a setting of every supported type.
type richConfig struct {
	Banner  string        `setting:"banner" help:"Greets clients."`
	Enabled bool          `setting:"enabled"`
	Port    uint16        `setting:"port"`
	Retries int8          `setting:"retries"`
	Limit   int64         `setting:"limit"`
	Ratio   float64       `setting:"ratio"`
	Timeout time.Duration `setting:"timeout"`
	Origins []string      `setting:"origins"`
	Peer    netip.Addr    `setting:"peer"`
	Token   module.Secret `setting:"token"`
	Queue   richQueue     `setting:"queue"`
	TLS     *richTLS      `setting:"tls" help:"Encrypts connections."`
}

type richQueue struct {
	Depth int `setting:"depth"`
}

type richTLS struct {
	CertFile string `setting:"cert_file"`
}

func (c *richConfig) Validate() error {
	if c.TLS != nil && c.TLS.CertFile == "" {
		return &module.SettingError{Key: "tls.cert_file", Err: errors.New("is required")}
	}
	if c.Banner == "nonsense" {
		return errors.New("makes no sense")
	}
	return nil
}

func richDefaults() *richConfig {
	return &richConfig{
		Banner: "say \"${hi}\" 100%{\\}\n", Enabled: true, Port: 514, Retries: -1, Ratio: 0.1,
		Timeout: 90 * time.Second, Origins: []string{"a", "b"}, Queue: richQueue{Depth: 8},
	}
}

func transport[C module.Config](name string, defaults func() C) module.Factory {
	return module.NewTransport(name, "A transport for tests.", defaults,
		func(module.Host, C) (module.Module, error) { return nil, errors.ErrUnsupported })
}

var factories = []module.Factory{tcp.Factory(), transport("rich", richDefaults), auth.Builtin()}

// load reads file, if there is one, under the name galgo.hcl.
func load(t *testing.T, file string, environ []string, set ...string) (config.Config, error) {
	t.Helper()
	src := config.Sources{Environ: environ, Set: set}
	if file != "" {
		t.Chdir(t.TempDir())
		src.File = "galgo.hcl"
		if err := os.WriteFile(src.File, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load(src, factories...)
}

func mustLoad(t *testing.T, file string, environ []string, set ...string) config.Config {
	t.Helper()
	loaded, err := load(t, file, environ, set...)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func ids(c config.Config) string {
	var list []string
	for _, m := range c.Modules {
		list = append(list, m.ID())
	}
	return strings.Join(list, " ")
}

func settings[C module.Config](t *testing.T, c config.Config, id string) C {
	t.Helper()
	i := slices.IndexFunc(c.Modules, func(m config.Module) bool { return m.ID() == id })
	if i < 0 {
		t.Fatalf("no %s among %s", id, ids(c))
	}
	return c.Modules[i].Settings.(C)
}

// wantLines checks that err has one line for each of starts, beginning so.
func wantLines(t *testing.T, err error, starts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", starts)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(starts) {
		t.Fatalf("got %d lines, want %d:\n%v", len(lines), len(starts), err)
	}
	for i, start := range starts {
		if !strings.HasPrefix(lines[i], start) {
			t.Errorf("got  %s\nwant %s", lines[i], start)
		}
	}
}
