package broker_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/cluster"
	transporthttp "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func addHTTP(settings *config.Config) {
	settings.Modules = append(settings.Modules, config.Module{Kind: module.KindTransport, Name: "http"})
}

// overHTTP returns a reply's status and body, or else the error.
func overHTTP(t *testing.T, c *clustertest.Cluster, node, method, path, body string) string {
	request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+c.Addr(node, "http")+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(text)
}

// startInBackground returns a channel with the result of the node's Start.
func startInBackground(t *testing.T, c *clustertest.Cluster, node string) <-chan error {
	t.Helper()
	b, err := c.New(node)
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan error, 1)
	go func() { started <- b.Start(context.Background()) }()
	return started
}

func TestClusterSaysWhyANodeIsRefused(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	c.Factories, c.Configure = append(c.Factories, transporthttp.Factory()), addHTTP
	c.Start(abc...)
	v := dialNode(c, "a", wire.V011, "t").create(1)
	v.send(0, "kept")
	c.Stop("c")
	rename := func(from, to string) {
		t.Helper()
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	// The node waits, since the fault may be the others'.
	wantWaiting := func(cause string) {
		t.Helper()
		started := startInBackground(t, c, "c")
		c.Await("both ends to say "+cause, func() bool {
			return strings.Contains(overHTTP(t, c, "c", "GET", "/readyz", ""), cause) && strings.Contains(strings.Join(v.cluster().Nodes[2].Problems, "\n"), cause)
		})
		hasAll(t, overHTTP(t, c, "c", "GET", "/healthz", ""), "200 OK")
		hasAll(t, overHTTP(t, c, "c", "GET", "/readyz", ""), "503")
		hasAll(t, overHTTP(t, c, "c", "POST", "/users/login", `{"username":"`+clustertest.Username+`","password":"`+clustertest.Password+`"}`), "503")
		c.Stop("c")
		wantRefusal(t, <-started, context.Canceled.Error())
	}

	c.Configure = func(settings *config.Config) {
		addHTTP(settings)
		settings.Modules[0].Settings.(*cluster.Config).Secret = "the secret of somebody else"
	}
	wantWaiting("do not have the same cluster secret")
	c.Configure = addHTTP

	other := clustertest.Start(t, "c", "y")
	other.Stop("c", "y")
	own, aside := filepath.Join(c.Dir, "c"), filepath.Join(c.Dir, "aside")
	rename(own, aside)
	rename(filepath.Join(other.Dir, "c"), own)
	wantWaiting("another cluster's data directory")
	rename(own, filepath.Join(other.Dir, "c"))

	other.List("z")
	rename(aside, filepath.Join(other.Dir, "z"))
	wantRefusal(t, startAlone(t, other, "z"), `belongs to node "c", and this is node "z"`)
	rename(filepath.Join(other.Dir, "z"), own)

	for _, port := range []string{"peer", "http", "tcp"} {
		taken, err := net.Listen("tcp", c.Addr("c", port))
		if err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, startAlone(t, c, "c"), c.Addr("c", port))
		taken.Close()
	}
	free := c.Roster["c"].Ports["tcp"]
	c.Roster["c"].Ports["tcp"] = c.Roster["a"].Ports["http"]
	wantRefusal(t, startAlone(t, c, "c"), `is also the http port of node "a"`)
	c.Roster["c"].Ports["tcp"] = free

	c.Start("c")
	wantSame(t, "messages", dialNode(c, "c", wire.V011, "t").all(0), []string{"kept"})
}

// slowStart is an auth module whose Start waits to be let through.
type slowStart struct{ proceed <-chan struct{} }

type slowStartConfig struct{}

func (*slowStartConfig) Validate() error { return nil }

func (s slowStart) Start(ctx context.Context) error {
	select {
	case <-s.proceed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (slowStart) Stop(context.Context) error { return nil }

func (slowStart) Authenticate(context.Context, module.Credential) (module.Principal, error) {
	return module.Principal{}, module.ErrNotMine
}

func TestClusterKeepsClientsFromANodeThatIsStarting(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v, lone := dialNode(c, "a", wire.V011, "t").create(3), dialNode(c, "a", wire.V011, "lone").create(3, "replication_factor=1")
	partition := lone.ledBy(c, "c")
	lone.send(partition, "on c")
	c.Stop("c")
	proceed := make(chan struct{})
	c.Factories = append(c.Factories, module.NewAuth("slow", "", func() *slowStartConfig { return &slowStartConfig{} },
		func(module.Host, *slowStartConfig) (module.Authenticator, error) { return slowStart{proceed}, nil }))
	c.Configure = func(settings *config.Config) {
		settings.Modules = append(settings.Modules, config.Module{Kind: module.KindAuth, Name: "slow"})
	}
	started := startInBackground(t, c, "c")
	c.Await("the node to be up, and starting", func() bool { return v.nodes()[2].Health == wire.NodeStarting && v.cluster().UnderReplicated == 0 })
	// A read may need a module that has not started.
	lone.Expect(wire.StatusNotAccepted, wire.CommandPoll, &wire.Poll{OffsetRef: lone.place(reader, partition), Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 1})
	route, _ := dialNode(c, "a", wire.V012, "lone").route(partition)
	backUp := &wire.BackupQuery{Topic: lone.describe().ID, Partition: partition, Incarnation: route.Incarnation}
	lone.Expect(wire.StatusNotAccepted, wire.CommandBackupPartition, backUp)
	close(proceed)
	wantSame(t, "its start", <-started, nil)
	c.Await("it to be healthy", func() bool { return v.nodes()[2].Health == wire.NodeHealthy })
	wantSame(t, "messages", lone.all(partition), []string{"on c"})
	lone.Expect(wire.StatusOK, wire.CommandBackupPartition, backUp)
}

func TestClusterReloadsOneNode(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	c.Factories = append(c.Factories, transporthttp.Factory())
	var running config.Config
	c.Configure = func(settings *config.Config) { running = *settings }
	c.Start(abc...)
	v := dialNode(c, "c", wire.V011, "t").create(1)
	reload := func(edit func(*config.Config)) (wire.ReloadReport, error) {
		next := running
		next.Modules = append([]config.Module(nil), running.Modules...)
		edit(&next)
		return c.Broker("c").Reload(t.Context(), next)
	}
	report, err := reload(func(*config.Config) {})
	wantSame(t, "a reload of the same", err, nil)
	wantSame(t, "its report", report, wire.ReloadReport{})

	_, err = reload(func(next *config.Config) {
		next.Modules = append(next.Modules, config.Module{Kind: module.KindTransport, Name: "tcp", Instance: "public"})
	})
	wantRefusal(t, err, `has no port "tcp.public"`)

	c.List("d")
	report, err = reload(func(next *config.Config) {
		addHTTP(next)
		next.Modules[0].Settings = &cluster.Config{Secret: running.Modules[0].Settings.(*cluster.Config).Secret, Nodes: c.Roster}
	})
	wantSame(t, "a reload with a new transport and a longer roster", err, nil)
	hasAll(t, strings.Join(report.NeedsRestart, " "), "cluster.raft")
	hasAll(t, overHTTP(t, c, "c", "GET", "/healthz", ""), "200 OK")
	wantSame(t, "the members", len(v.nodes()), 3)
	v.send(0, "on the same connection")
	peer.Dial(t, c.Dialer("c"), wire.V012).Login(clustertest.Username, clustertest.Password)
}

func TestClusterListensAtBindAndTellsClientsOfAdvertise(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, "a")
	dialBound, node := c.Dialer("a"), c.Roster["a"]
	node.Host, node.Bind, node.Advertise = "127.0.0.2", node.Host, "127.0.0.3"
	c.Roster["a"] = node
	c.Start("a")
	v := visitor{Peer: peer.Dial(t, dialBound, wire.V012).Login(clustertest.Username, clustertest.Password)}
	wantSame(t, "the host that clients are given", v.nodes()[0].Host, node.Advertise)
}
