package config_test

import (
	"reflect"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestResolveCompletesACopy(t *testing.T) {
	written := config.Config{Modules: []config.Module{{Kind: "transport", Name: "tcp"}}}
	want := config.Default()
	want.Modules = []config.Module{
		{Kind: "transport", Name: "tcp", Settings: &tcp.Config{Listen: "127.0.0.1:8090"}},
		{Kind: "auth", Name: "builtin", Settings: &auth.BuiltinConfig{}},
	}
	got := written
	for pass := range 2 {
		var err error
		if got, err = got.Resolve(factories...); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("pass %d: got %+v, %v", pass, got, err)
		}
	}
	if written.Modules[0].Settings != nil {
		t.Error("Resolve changed its receiver")
	}
}

func TestResolveReportsEveryMistake(t *testing.T) {
	_, err := config.Config{
		Kernel: config.Kernel{Shards: -1},
		Modules: []config.Module{
			{Kind: "transport", Name: "tcp"},
			{Kind: "transport", Name: "tcp"},
			{Kind: "transport", Name: "tpc"},
			{Kind: "transport", Name: "tcp", Instance: "a/b"},
			{Kind: "transport", Name: "tcp", Instance: "empty", Settings: &tcp.Config{}},
			{Kind: "transport", Name: "rich", Settings: &tcp.Config{}},
			{Kind: "auth", Name: "builtin", User: "x"},
		},
	}.Resolve(factories...)
	wantLines(t, err,
		"kernel.shards: must be",
		"transport.tcp is listed twice",
		`transport.tpc: this build has no transport module "tpc"; did you mean "tcp"?`,
		`transport.tcp.a/b: the instance name`,
		"transport.tcp.empty.listen: must be HOST:PORT",
		"transport.rich: its settings must be a *config_test.richConfig, not a *tcp.Config",
		"auth.builtin: only a transport can have a user",
	)
	_, err = config.Config{}.Resolve(tcp.Factory())
	wantLines(t, err, "nobody could log in")
}

type valid struct{}

func (valid) Validate() error { return nil }

type (
	mapConfig struct {
		valid
		Labels map[int]string `setting:"labels"`
	}
	userConfig struct {
		valid
		User string `setting:"user"`
	}
	endlessConfig struct {
		valid
		Next *endlessConfig `setting:"next"`
	}
)

func TestFaultyFactories(t *testing.T) {
	_, err := config.Config{}.Resolve(
		tcp.Factory(), tcp.Factory(), module.Factory{},
		transport("value", func() valid { return valid{} }),
		transport("map", func() *mapConfig { return &mapConfig{} }),
		transport("user", func() *userConfig { return &userConfig{} }),
		transport("endless", func() *endlessConfig { return &endlessConfig{} }),
	)
	wantLines(t, err,
		`module "transport.tcp": this build has two modules with this name`,
		`module ".": its name must be`,
		`module "transport.value": its settings must be a pointer to a struct`,
		`module "transport.map": setting "labels" cannot have type map[int]string`,
		`module "transport.user": the key "user" is the broker's`,
		`module "transport.endless": its settings nest deeper than 16`,
	)
}
