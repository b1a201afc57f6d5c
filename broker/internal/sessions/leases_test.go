package sessions_test

import (
	"crypto/rand"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAPauseOfTheBrokerEndsNoSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened, err := store.Open(store.Config{Dir: t.TempDir(), Shards: 1, Descriptors: 64, OpenSegments: 8, Logger: hclog.NewNullLogger()})
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		caller := opened.NewCaller()
		login, err := caller.Commit(&catalog.Command{Login: &catalog.Login{Client: []byte(rand.Text()), SecretHash: []byte{1}}})
		if err != nil {
			t.Fatal(err)
		}
		var leases sessions.Leases
		leases.Tend(caller)
		time.Sleep(2 * sessions.Lease)
		if leases.Tend(caller); opened.Catalog.Session(login.ID) == nil {
			t.Fatal("the session ended while nobody could have heard it")
		}
		for range sessions.Lease / time.Second {
			time.Sleep(time.Second)
			leases.Tend(caller)
		}
		if opened.Catalog.Session(login.ID) != nil {
			t.Error("the session outlasted its lease")
		}
	})
}

var workers = wire.GroupRef{
	TopicRef: wire.TopicRef{Stream: wire.Identifier{Name: "shop"}, Topic: wire.Identifier{Name: "orders"}},
	Group:    wire.Identifier{Name: "workers"},
}

// must repeats a request through an election.
func must(c *clustertest.Cluster, p *peer.Peer, command wire.Command, body, into wire.Body) {
	p.T.Helper()
	frame := p.Frame(command, body)
	var reply peer.Reply
	c.Await("an answer", func() bool {
		reply = p.Exchange(frame)
		return reply.Outcome != wire.StatusNotAccepted && reply.Outcome != wire.StatusOutcomeUnknown
	})
	if reply.Outcome != wire.StatusOK {
		p.T.Fatalf("command %d: %v", command, reply.Outcome)
	}
	if into != nil {
		p.Decode(reply, into)
	}
}

func TestLeasesHoldThroughAFailoverOfTheCatalog(t *testing.T) {
	// The member on the lost node must go well before the silent one does.
	sessions.SetLease(t, 10*time.Second)
	nodes := []string{"a", "b", "c"}
	c := clustertest.Start(t, nodes...)
	admin := c.Peer("a", wire.V012)
	must(c, admin, wire.CommandCreateStream, &wire.CreateStream{Name: workers.Stream.Name}, nil)
	must(c, admin, wire.CommandCreateTopic, &wire.CreateTopic{Stream: workers.Stream, Name: workers.Topic.Name, Partitions: 1}, nil)
	must(c, admin, wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: workers.TopicRef, Name: workers.Group.Name}, nil)
	var status wire.ClusterStatus
	c.Await("a leader", func() bool {
		must(c, admin, wire.CommandClusterStatus, nil, &status)
		return status.Leader != ""
	})
	others := slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return name == status.Leader })

	// Whichever of the others leads next, each kind of session is also on a node that does not.
	var active, idle []*peer.Peer
	for _, node := range others {
		active, idle = append(active, c.Peer(node, wire.V012)), append(idle, c.Peer(node, wire.V011))
	}
	stranded, silent := c.Peer(status.Leader, wire.V011), c.Peer(status.Leader, wire.V012)
	for _, member := range []*peer.Peer{stranded, silent} {
		must(c, member, wire.CommandJoinGroup, &workers, nil)
	}
	// Its node is cut off first, so it cannot end the connection's session on its way down.
	c.Kill(status.Leader)

	var counts []int
	c.Await("the lost node's members to go", func() bool {
		var group wire.GroupDetails
		for _, p := range active {
			group = wire.GroupDetails{}
			must(c, p, wire.CommandGetGroup, &workers, &group)
		}
		counts = slices.Compact(append(counts, len(group.Members)))
		return len(group.Members) == 0
	})
	if !slices.Contains(counts, 1) {
		t.Errorf("the group had %v members, and so lost both at once", counts)
	}
	for _, p := range slices.Concat(active, idle) {
		must(c, p, wire.CommandGetMe, nil, nil)
	}
}
