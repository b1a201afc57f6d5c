package broker_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	transporthttp "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var abc = []string{"a", "b", "c"}

func TestAnyNodeServesAnyClient(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	c.Factories = append(c.Factories, transporthttp.Factory())
	c.Configure = func(settings *config.Config) {
		settings.Modules = append(settings.Modules, config.Module{Kind: module.KindTransport, Name: "http"})
	}
	c.Start(abc...)
	// With one replica, each node lacks two of the three partitions.
	for _, factor := range []int{3, 1} {
		for name, test := range map[string]func(*testing.T, *clustertest.Cluster, map[string]visitor){
			"forwarding": testForwarding, "order": testPipelinedOrder, "routes": testRoutes, "purge": testPurge,
			"groups": testGroups, "fetch": testFetchAcrossLeaders, "http": testHTTP,
		} {
			topic := fmt.Sprint(name, "-", factor)
			t.Run(topic, func(t *testing.T) {
				on := map[string]visitor{}
				for _, node := range abc {
					on[node] = dialNode(c, node, wire.V011, topic)
					on[node].T = t
				}
				on["b"].create(3, fmt.Sprint("replication_factor=", factor))
				test(t, c, on)
			})
		}
	}
	t.Run("refusals", func(t *testing.T) {
		v := dialNode(c, "c", wire.V012, "wide")
		v.T = t
		v.Expect(wire.StatusInvalidReplicationFactor, wire.CommandCreateTopic, v.creating(1, "replication_factor=4"))
		for reason, change := range map[string]wire.ClusterChange{
			"needs 3 nodes": {Remove: "a"}, "not a member": {Remove: "z"}, "name a node": {},
			"member already": {Add: &wire.NodeAddress{Name: "a"}}, "give the host": {Add: &wire.NodeAddress{Name: "d"}},
			"no name for a node": {Add: &wire.NodeAddress{Name: "../d"}}, "empty data directory": {Add: &wire.NodeAddress{Name: "a"}, Remove: "a"},
			"already has peer port": {Add: &wire.NodeAddress{Name: "d", Host: "127.0.0.1", Ports: c.Roster["a"].Ports}},
		} {
			if refusal := v.change(change); !strings.Contains(refusal, reason) {
				t.Errorf("%+v: got %q, want %q in it", change, refusal, reason)
			}
		}
	})
	t.Run("users", func(t *testing.T) {
		admin := dialNode(c, "b", wire.V012, "")
		admin.T = t
		admin.must(wire.CommandCreateUser, &wire.CreateUser{Name: "carol", Password: "her-password", Status: wire.UserActive})
		carol := peer.Dial(t, c.Dialer("c"), wire.V012).Login("carol", "her-password")
		admin.must(wire.CommandDeleteUser, &wire.UserRef{User: wire.Identifier{Name: "carol"}})
		wantSame(t, "a deleted user's login", peer.Dial(t, c.Dialer("a"), wire.V012).TryLogin("carol", "her-password").Eviction, wire.EvictBadPassword)
		c.Await("her session to end", func() bool { return carol.Call(wire.CommandGetMe, nil).Outcome == wire.StatusUnauthenticated })
	})
}

func testForwarding(t *testing.T, _ *clustertest.Cluster, on map[string]visitor) {
	for partition := range uint32(3) {
		for i, node := range abc {
			next := on[abc[(i+1)%3]]
			frame := on[node].Frame(wire.CommandSend, on[node].sending(partition, node))
			first, again := on[node].Exchange(frame), on[node].Exchange(frame)
			wantSame(t, "a send", first.Outcome, wire.StatusOK)
			wantSame(t, "its repeat", again.Payload, first.Payload)
			wantSame(t, "messages", next.all(partition), abc[:i+1])
			wantSame(t, "their count", next.describe().Partitions[partition].Messages, uint64(i+1))

			on[node].must(wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: next.place(reader, partition), Offset: uint64(i)})
			var stored wire.StoredOffset
			next.Do(wire.CommandGetOffset, new(next.place(reader, partition)), &stored)
			wantSame(t, "the stored offset", stored.Offset, uint64(i))
		}
		// This one is large enough to be served from the file.
		large := strings.Repeat("x", 200<<10)
		on["a"].send(partition, large)
		for _, node := range abc {
			if !slices.Equal(on[node].poll(reader, partition, wire.FromNext), []string{large}) {
				t.Errorf("node %s did not serve the large message", node)
			}
		}
	}
	on["a"].must(wire.CommandCreatePartitions, &wire.Resize{TopicRef: on["a"].topic, Count: 3})
	on["c"].Do(wire.CommandSend, on["c"].sending(5, "new"), nil)
}

func testPipelinedOrder(t *testing.T, _ *clustertest.Cluster, on map[string]visitor) {
	v, want := on["a"], [3][]string{}
	for i := range 90 {
		want[i%3] = append(want[i%3], strconv.Itoa(i))
		v.Post(v.Frame(wire.CommandSend, v.sending(uint32(i%3), strconv.Itoa(i))))
	}
	for range 90 {
		wantSame(t, "a send", v.Next().Outcome, wire.StatusOK)
	}
	for partition := range uint32(3) {
		wantSame(t, "messages", on["c"].all(partition), want[partition])
	}
}

func testRoutes(t *testing.T, c *clustertest.Cluster, on map[string]visitor) {
	native := map[string]visitor{}
	for _, node := range abc {
		native[node] = dialNode(c, node, wire.V012, on["a"].topic.Topic.Name)
		native[node].T = t
	}
	native["a"].awaitRest(c, 3)
	for partition := range uint32(3) {
		route, leader := native["a"].route(partition)
		for _, node := range abc {
			v, want := native[node], wire.StatusNotPrimary
			if here, _ := v.route(partition); here.Primary != route.Primary || here.View != route.View || route.View == 0 {
				t.Errorf("node %s routes partition %d by %+v, and node a by %+v", node, partition, here, route)
			}
			if v.Fence.Incarnation = route.Incarnation; node == leader {
				want = wire.StatusOK
			}
			v.Expect(want, wire.CommandSend, v.sending(partition, node))
			v.Expect(want, wire.CommandGetOffset, new(v.place(reader, partition)))
			v.Do(wire.CommandKeyedSend, &wire.KeyedSend{Key: "once", Send: *v.sending(partition, "keyed")}, nil)
			described := v.describe().Partitions[partition]
			wantSame(t, "replicas in sync", described.InSync, described.Members)
			wantSame(t, "the leader is among them", slices.Contains(described.Members, route.Primary), true)
		}
		wantSame(t, "messages", slices.Sorted(slices.Values(on["b"].all(partition))), []string{leader, "keyed"})

		var referral wire.Referral
		on["c"].Do(wire.CommandOffsetRoute, new(on["c"].place(reader, partition)), &referral)
		wantSame(t, "the referral", net.JoinHostPort(referral.Node.Host, strconv.Itoa(int(referral.Node.TCP))), c.Addr(leader, "tcp"))
		on[leader].Do(wire.CommandAttach, &referral.Ticket, nil)
	}
	bound := peer.Dial(t, c.Dialer("c"), wire.V012)
	bound.Client, bound.Secret, bound.Session = native["a"].Client, native["a"].Secret, native["a"].Session
	wantSame(t, "a bind on another node", bound.Rebind(), wire.StatusOK)
}

func testPurge(t *testing.T, _ *clustertest.Cluster, on map[string]visitor) {
	for _, node := range abc {
		for partition := range uint32(3) {
			on["a"].send(partition, "old")
		}
		on[node].Do(wire.CommandPurgeTopic, new(on[node].topic), nil)
		for partition := range uint32(3) {
			wantSame(t, "after a purge", on[abc[partition]].all(partition), nil)
		}
	}
	on["c"].Do(wire.CommandDeleteTopic, new(on["c"].topic), nil)
	on["a"].Expect(wire.StatusNotFound, wire.CommandSend, on["a"].sending(0, "late"))
}

func testGroups(t *testing.T, c *clustertest.Cluster, on map[string]visitor) {
	first, second := on["a"], on["c"]
	on["b"].must(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: first.topic, Name: workers.ID.Name})
	first.must(wire.CommandJoinGroup, first.group())
	for partition := range uint32(3) {
		second.send(partition, "one", "two")
		wantSame(t, "messages", first.poll(workers, partition, wire.FromNext), []string{"one", "two"})
	}
	second.must(wire.CommandJoinGroup, second.group())
	wantSame(t, "before the owner's commit", second.assigned(), nil)
	for partition := range uint32(3) {
		first.must(wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: first.place(workers, partition), Offset: 1})
	}
	c.Await("the handover", func() bool { return len(second.assigned()) == 1 })
	gained := second.assigned()[0]
	first.send(gained, "three")
	wantSame(t, "the heir's messages", second.poll(workers, gained, wire.FromNext), []string{"three"})
	first.Expect(wire.StatusNotFound, wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: first.place(workers, gained)})

	var lag wire.GroupLag
	on["b"].Do(wire.CommandResetGroup, &wire.ResetGroup{GroupRef: *first.group(), To: wire.ResetToTime, Time: time.Unix(1, 0)}, nil)
	second.Do(wire.CommandGroupLag, &wire.LagQuery{GroupRef: *first.group()}, &lag)
	wantSame(t, "the lag after a reset", lag.Partitions[0].Lag+lag.Partitions[1].Lag+lag.Partitions[2].Lag, 7)

	// Nobody has been served since, so a newcomer need not wait.
	on["b"].must(wire.CommandJoinGroup, first.group())
	wantSame(t, "a newcomer's partitions", len(on["b"].assigned()), 1)
}

func testFetchAcrossLeaders(t *testing.T, c *clustertest.Cluster, on map[string]visitor) {
	v := visitor{peer.Dial(t, c.Broker("a").Dialer(clustertest.Username), wire.V012).Login("any", "any"), on["a"].topic}
	fetch := &wire.Fetch{Consumer: reader, TopicRef: v.topic, WaitMicros: 30e6, TimeoutMicros: 40e6, MinCount: 1, Count: 100, MaxBytes: 1 << 20, AutoCommit: true}
	for _, partition := range v.describe().Partitions {
		fetch.Targets = append(fetch.Targets, wire.FetchTarget{Partition: partition.ID, Strategy: wire.Strategy{Kind: wire.FromNext}, MaxBytes: 1 << 20, Incarnation: partition.Fence.Incarnation})
	}
	fetched := func() []string {
		var reply wire.Fetched
		v.Decode(v.Next(), &reply)
		return slices.Sorted(slices.Values(v.Payloads(reply.Batches)))
	}
	for partition, node := range abc {
		v.Post(v.Frame(wire.CommandFetch, fetch))
		on["b"].send(uint32(partition), node)
		wantSame(t, "what ended the wait", fetched(), []string{node})
	}
	for partition, node := range abc {
		on["b"].send(uint32(partition), node)
	}
	v.Post(v.Frame(wire.CommandFetch, fetch))
	wantSame(t, "one fetch", fetched(), abc)

	all := fetch.Targets
	for _, fetch.Targets = range [][]wire.FetchTarget{all, all[:1], all[1:2], all[2:]} {
		v.Post(v.Frame(wire.CommandFetch, fetch))
		v.Request--
		v.Post(v.Frame(wire.CommandCancel, nil))
		wantSame(t, "a cancelled fetch", v.Next().Outcome, wire.StatusNotAccepted)
	}
}

func testHTTP(t *testing.T, c *clustertest.Cluster, on map[string]visitor) {
	var token string
	call := func(node, method, path, body string) string {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), method, "http://"+c.Addr(node, "http")+path, strings.NewReader(body))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if response.StatusCode >= 300 {
			t.Fatalf("%s %s on node %s: %s: %s", method, path, node, response.Status, text)
		}
		return string(text)
	}
	_, token, _ = strings.Cut(call("a", "POST", "/users/login", fmt.Sprintf(`{"username":%q,"password":%q}`, clustertest.Username, clustertest.Password)), `"token":"`)
	token, _, _ = strings.Cut(token, `"`)
	messages := "/streams/shop/topics/" + on["a"].topic.Topic.Name + "/messages"
	for i, node := range abc {
		call(node, "POST", messages, `{"partitioning":{"kind":"partition_id","value":"AAAAAA=="},"messages":[{"payload":"aGk="}]}`)
		polled := call(abc[(i+1)%3], "GET", messages+"?partition_id=0&count=10", "")
		wantSame(t, "messages over HTTP", strings.Count(polled, `"aGk="`), i+1)
		c.Await("node "+node+" to be ready", func() bool { // its first check may find a new replica behind
			response, err := http.Get("http://" + c.Addr(node, "http") + "/readyz")
			if err != nil {
				t.Fatal(err)
			}
			defer http.DefaultClient.CloseIdleConnections()
			defer response.Body.Close()
			return response.StatusCode == http.StatusOK
		})
	}
}
