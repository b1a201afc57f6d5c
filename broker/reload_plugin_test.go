package broker_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/galgo-mq/galgo/config"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// asTCPPlugin is the argument that makes the test binary a plugin.
const asTCPPlugin = "serve-tcp-as-a-plugin"

func serveIfPlugin() {
	if len(os.Args) == 2 && os.Args[1] == asTCPPlugin {
		plugin.Serve(tcp.Factory())
		os.Exit(0)
	}
}

func TestReloadFollowsAPluginsProgramAndPin(t *testing.T) {
	self, err := os.Executable()
	equal(t, "finding the test binary", err, nil)
	program := filepath.Join(t.TempDir(), "plugin")
	install := func(version int) (pin string) {
		script := fmt.Appendf(nil, "#!/bin/sh\n# version %d\nexec '%s' %s\n", version, self, asTCPPlugin)
		equal(t, "writing", os.WriteFile(program+".new", script, 0o700), nil)
		equal(t, "installing", os.Rename(program+".new", program), nil)
		return fmt.Sprintf("%x", sha256.Sum256(script))
	}
	pinned := func(pin string) config.Module {
		return config.Module{Kind: module.KindTransport, Name: "outside", Settings: &tcp.Config{Listen: anyPort}, Plugin: &config.Plugin{Command: program, SHA256: pin}}
	}
	const id = "transport.outside"
	restarted := wire.ReloadReport{Restarted: []string{id}}

	first := install(1)
	r := startReloading(t, builtin(), pinned(first))
	root := r.root(id)
	connection := connectionOf(t, root)
	second := install(2)
	r.expect(wire.ReloadReport{}, builtin(), pinned(first))
	r.fails([]string{"sha256", "nothing was changed"}, builtin(), pinned(fmt.Sprintf("%064d", 0)))
	equal(t, "the connection", connectionOf(t, root), connection)

	r.write(builtin(), pinned(second))
	report, err := root.Reload(t.Context())
	equal(t, "the error of a reload through the plugin", err, nil)
	equal(t, "its report", report, restarted)

	r.expect(restarted, builtin(), pinned(""))
	r.expect(wire.ReloadReport{}, builtin(), pinned(""))
	install(3)
	r.expect(restarted, builtin(), pinned(""))
	connectionOf(t, r.root(id))
}
