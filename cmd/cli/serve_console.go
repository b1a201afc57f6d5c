package cli

import (
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// consoleFinder says where the console is served. It reads the modules' settings
// as text, so that the commands link neither the console nor the HTTP transport.
type consoleFinder struct {
	// path is empty if there is no console. A reload cannot change it.
	path   string
	latest atomic.Pointer[config.Config]
}

func newConsoleFinder(settings config.Config) *consoleFinder {
	f := &consoleFinder{}
	f.latest.Store(&settings)
	for _, m := range settings.Modules {
		if m.Kind != module.KindHandler || m.Name != "console" {
			continue
		}
		if values := module.ValuesOf(m.Settings); isOn(values["enabled"]) && len(values["path"]) == 1 {
			f.path = values["path"][0]
		}
	}
	return f
}

func isOn(value []string) bool { return slices.Equal(value, []string{"true"}) }

// following returns load, and notes the listeners' settings that it reads.
func (f *consoleFinder) following(load func() (config.Config, error)) func() (config.Config, error) {
	return func() (config.Config, error) {
		settings, err := load()
		if err == nil {
			f.latest.Store(&settings)
		}
		return settings, err
	}
}

// at returns the console's URL on an instance's listener, or "" if it is not there.
func (f *consoleFinder) at(instance, listener string) string {
	serves := func(m config.Module) bool {
		return m.ID() == instance && m.Name == "http" && !isOn(module.ValuesOf(m.Settings)["monitoring_only"])
	}
	if f.path == "" || !slices.ContainsFunc(f.latest.Load().Modules, serves) {
		return ""
	}
	// A browser cannot open the address of a listener that listens everywhere.
	scheme, hostPort, _ := localauth.SplitAddr(listener)
	if addr, err := netip.ParseAddrPort(hostPort); err == nil && addr.Addr().IsUnspecified() {
		listener = fmt.Sprintf("%s://localhost:%d", scheme, addr.Port())
	}
	return listener + f.path
}
