package cli

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestFindGoModule(t *testing.T) {
	build := &debug.BuildInfo{Main: debug.Module{Path: "custom", Version: "(devel)"}, Deps: []*debug.Module{
		{Path: "example.com/a/b", Version: "v2.0.0"},
		{Path: "example.com/a", Version: "v1.0.0"},
		{Path: "example.com/local", Version: "v0.0.0", Replace: &debug.Module{Path: "../local", Version: "(devel)"}},
	}}
	for pkg, want := range map[string]string{
		"main":              "custom (devel)",
		"example.com/a/bc":  "example.com/a v1.0.0",
		"example.com/a/b/c": "example.com/a/b v2.0.0",
		"example.com/local": "example.com/local => ../local",
	} {
		if got := findGoModule(build, pkg).String(); got != want {
			t.Errorf("%s is from %s, want %s", pkg, got, want)
		}
	}
}

func TestTwoModulesWithOneName(t *testing.T) {
	for _, args := range [][]string{{"modules"}, {"config", "show"}} {
		var out strings.Builder
		root := rootCommand([]module.Factory{tcp.Factory(), tcp.Factory()})
		root.SetOut(&out)
		root.SetErr(&out)
		status := kit.Execute(root, args)
		if text := out.String(); status != kit.ExitFailure || strings.Count(text, "\n") != 1 || !strings.Contains(text, `"transport.tcp": this build has two modules with this name`) {
			t.Errorf("%s gave status %d and %q", args, status, text)
		}
	}
}
