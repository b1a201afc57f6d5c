package galgotest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// clusterFile is in the home that a cluster's nodes share.
const clusterFile = "galgo.hcl"

// Cluster is three `galgo serve` processes that run one file. Its methods belong
// to the test's goroutine.
type Cluster struct {
	// Nodes are a, b and c.
	Nodes []*Broker
	// Admin is a client of the root user.
	Admin *client.Client

	t testing.TB
}

// StartCluster is like [Start], and waits until every node is up. Options must
// give a RootPassword. Only TCP runs, and Config counts only at the first start.
func StartCluster(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, home, roster := &Cluster{t: t}, NewHome(t), ""
	for _, name := range []string{"a", "b", "c"} {
		tcp := rosterPort(t)
		roster += fmt.Sprintf("node %q {\nhost = \"127.0.0.1\"\nports = { peer = %s, tcp = %s }\n}\n", name, rosterPort(t), tcp)
		c.Nodes = append(c.Nodes, &Broker{
			Node: name, Addr: "127.0.0.1:" + tcp, DataDir: filepath.Join(home.Dir, "data", name), Home: home, Options: options, t: t,
		})
	}
	file := fmt.Sprintf("data_dir = \"data\"\ncluster \"raft\" {\nsecret = \"not a real cluster secret\"\n%s}\n%s", roster, options.blocks())
	if err := os.WriteFile(filepath.Join(home.Dir, clusterFile), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, node := range c.Nodes {
		node.launch()
		t.Cleanup(node.cleanUp)
	}
	for _, node := range c.Nodes {
		node.WaitForLog(listening)
	}
	c.Admin = Connect(t, c.Nodes...)
	c.Settle()
	return c
}

// rosterPort is for a listener that cannot choose its own.
func rosterPort(t testing.TB) string {
	t.Helper()
	probe, err := net.Listen("tcp", reserveAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Close()
	_, port, _ := strings.Cut(probe.Addr().String(), ":")
	return port
}

// Connect returns a patient client of the root user, with the brokers as its
// seeds. It is closed when the test ends.
func Connect(t testing.TB, brokers ...*Broker) *client.Client {
	t.Helper()
	var seeds []string
	for _, b := range brokers {
		seeds = append(seeds, b.Addr)
	}
	c, err := client.New(client.Seeds(seeds...), client.Credentials(RootUser, brokers[0].Options.RootPassword), client.RetryTimeout(Patience))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Settle waits until every node is up and in step, and leads its share of the partitions.
func (c *Cluster) Settle() {
	c.t.Helper()
	var status wire.ClusterStatus
	var err error
	settled := false
	defer func() {
		if !settled {
			c.t.Logf("the cluster's last status: %+v, %v", status, err)
		}
	}()
	Until(c.t, "the cluster has settled", func() bool {
		status, err = c.Admin.ClusterStatus(c.t.Context())
		share, leads := status.Partitions/len(c.Nodes), 0
		for _, node := range status.Nodes {
			if leads += node.Leads; !node.Up || node.Leads < share {
				return false
			}
		}
		return err == nil && status.Leader != "" && leads == status.Partitions && status.Leaderless+status.UnderReplicated+status.Moving == 0
	})
	settled = true
}

// CatalogLeader returns the node that leads the catalog.
func (c *Cluster) CatalogLeader() *Broker {
	c.t.Helper()
	return c.find(func(node wire.Node) bool { return !node.Follower })
}

// Leader returns the node that leads a partition.
func (c *Cluster) Leader(stream, topic string, partition uint32) *Broker {
	c.t.Helper()
	ref := wire.PartitionRef{TopicRef: wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic}}, Partition: partition}
	var route wire.Route
	payload, err := c.Admin.Do(c.t.Context(), wire.CommandRoute, wire.Fence{}, &ref)
	if err == nil {
		err = wire.Decode(payload, wire.V012, &route)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return c.find(func(node wire.Node) bool { return node.Replica == route.Primary })
}

// find returns the first node that clients are told of and that matches.
func (c *Cluster) find(matches func(wire.Node) bool) *Broker {
	c.t.Helper()
	var name string
	Until(c.t, "the cluster names a leader", func() bool {
		listed, _ := c.Admin.Cluster(c.t.Context())
		i := slices.IndexFunc(listed.Nodes, matches)
		if i >= 0 {
			name = listed.Nodes[i].Name
		}
		return i >= 0
	})
	return c.Nodes[slices.IndexFunc(c.Nodes, func(b *Broker) bool { return b.Node == name })]
}
