package httpapi_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestStatusAndLagNeedTheirRights(t *testing.T) {
	const lag = topic + "/consumer-groups/billing/lag"
	root := start(t)
	root.do("POST "+topic+"/consumer-groups", `{"name":"billing"}`).is(200)
	root.do("POST "+messages+"?partition_id=1", "a\nb\nc", asText).is(201)
	watcher, reader := root.newUser("watcher", "read_servers"), root.newUser("reader", "read_topics")

	watcher.do("GET /status", "").is(200, `{"topics":1,"problems":[],"metrics":{"galgo_messages_stored_total":3}}`)
	watcher.do("GET /cluster/status", "").fails(404, 404, "no cluster")
	watcher.do("GET "+lag, "").fails(403, 41)
	reader.do("GET /status", "").fails(403, 41)
	reader.do("GET /cluster/status", "").fails(403, 41)
	reader.do("GET "+lag, "").is(200, `{"partitions":[{"partition":0,"lag":0},{"partition":1,"start":0,"end":3,"next":0,"lag":3}]}`)
	reader.do("GET "+topic+"/consumer-groups/nobody/lag", "").is(404)
}

func TestAClustersStatus(t *testing.T) {
	c := clustertest.New(t, "a")
	c.Factories = append(c.Factories, httpapi.Factory())
	c.Configure = func(settings *config.Config) {
		settings.Modules = append(settings.Modules, config.Module{Kind: module.KindTransport, Name: "http"})
	}
	c.Start("a")
	u := user{t: t, http: &http.Client{Transport: &http.Transport{}, Timeout: patience}, scheme: "http"}
	u.address = fmt.Sprint("127.0.0.1:", c.Roster["a"].Ports["http"])
	t.Cleanup(u.http.CloseIdleConnections)
	u.spec = parseSpec(t, u.do("GET /openapi.json", "").is(200).body)
	u.login(clustertest.Username, clustertest.Password).do("GET /cluster/status", "").
		is(200, `{"leader":"a","problems":[],"nodes":[{"name":"a","up":true,"stage":"active"}]}`)
}
