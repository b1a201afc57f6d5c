//go:build interop

package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/plugins/console"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// ailing is a module that is degraded from its start.
type ailing struct {
	http.Handler
	host module.Host
}

func (ailing) Prefix() string             { return "" }
func (ailing) Stop(context.Context) error { return nil }

func (a ailing) Start(context.Context) error {
	a.host.ReportHealth(errors.New("<b>out of tea</b>"))
	return nil
}

type noSettings struct{}

func (*noSettings) Validate() error { return nil }

func TestAClusterAndItsTroubles(t *testing.T) {
	c := clustertest.New(t, "a", "b", "c")
	c.Factories = append(c.Factories, httpapi.Factory(), console.Factory(), module.NewHandler("ailing", "Is for a test.",
		func() *noSettings { return &noSettings{} },
		func(host module.Host, _ *noSettings) (module.Handler, error) { return ailing{host: host}, nil }))
	c.Configure = func(settings *config.Config) {
		settings.Modules = append(settings.Modules, config.Module{Kind: module.KindTransport, Name: "http"})
	}
	c.Start("a", "b", "c")
	address := func(port string) string { return fmt.Sprint("127.0.0.1:", c.Roster["a"].Ports[port]) }
	root, err := client.New(client.Seeds(address("tcp")), client.Credentials(clustertest.Username, clustertest.Password))
	check(t, err)
	defer root.Close()
	_, err = root.CreateStream(t.Context(), "shop")
	check(t, err)
	_, err = root.CreateTopic(t.Context(), "shop", "orders", 3, nil)
	check(t, err)
	s := shop{openTab(t, "http://"+address("http")+"/ui"), root}

	s.asRoot("/topics/0/0")
	s.press("button", "Live tail")
	for partition, text := range numbered(0, 3) {
		s.send(uint32(partition), text)
		s.has(payloads, text)
	}
	s.visit("/modules")
	s.shows(".problem", "<b>out of tea</b>")
	s.visit("/")
	s.has(".notice li", "handler.ailing: <b>out of tea</b>")
	s.visit("/nodes")
	const stages = "[aria-label=Replication] .badge"
	s.shows(stages, "active", "active", "active")

	c.Kill("c")
	s.shows(stages, "active", "active", "down")
	s.shows(".tile.warn :is(dt, dd)", "Under-replicated", "3")
	s.visit("/topics/0/0/partitions")
	s.shows("td .badge.warn", "c, behind", "c, behind", "c, behind")

	c.Kill("a")
	s.shows(".health", "No answer")
	s.has(".notice", "The broker does not answer. What follows may be out of date.")
}
