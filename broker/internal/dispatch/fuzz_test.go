package dispatch_test

import (
	"io"
	"slices"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func quietBroker(f *testing.F) *brokertest.Broker {
	return brokertest.Start(f, brokertest.InMemory(), brokertest.Configure(func(c *config.Config) { c.Logger = hclog.NewNullLogger() }))
}

// These would lock out the next input, or keep it waiting.
var notFuzzed = []wire.Command{
	wire.CommandProfile, wire.CommandCancel, wire.CommandLogin, wire.CommandClusterStatusAs, wire.CommandLogout,
	wire.CommandSetPassword, wire.CommandChangePassword, wire.CommandUpdateUser,
}

// Any body of any command gets its own reply from a running broker, and no
// internal error. The inputs of a run share that broker.
func FuzzRequest(f *testing.F) {
	rows := slices.DeleteFunc(slices.Clone(rightsTable), func(row rightsRow) bool { return slices.Contains(notFuzzed, row.command) })
	b, users := quietBroker(f), map[bool]*peer.Peer{}
	for native, dialect := range map[bool]wire.Dialect{false: wire.V011, true: wire.V012} {
		users[native] = peer.Dial(f, b.Dial, dialect).Login(brokertest.Username, brokertest.Password)
		for i, row := range rows {
			if row.only == 0 || row.only == dialect {
				f.Add(uint8(i), native, users[native].Encode(row.body))
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, native bool, body []byte) {
		u := user{users[native]}
		u.T = t
		if len(u.Call(wire.CommandGetTopic, &theTopic).Payload) == 0 {
			u.withTopic(2).send(0, "a", "b")
		} else if partitions := u.topic().Partitions; len(partitions) > 0 {
			u.Fence.Incarnation = partitions[0].Fence.Incarnation
		}
		header := u.Header(rows[int(which)%len(rows)].command)
		u.Post(peer.Assemble(header, body))
		if command := header.Command(); native && (command == wire.CommandLongPoll || command == wire.CommandFetch) {
			cancel := header
			cancel.SetCommand(wire.CommandCancel)
			u.Post(peer.Assemble(cancel, nil))
		}
		if reply := u.Next(); reply.Closed || reply.Outcome == wire.StatusError || reply.Eviction == 0 && reply.Request != header.Request {
			t.Errorf("command %d got %+v", header.Command(), reply)
		}
	})
}

// Any bytes from a stranger leave the broker serving.
func FuzzFrames(f *testing.F) {
	b := quietBroker(f)
	witness := peer.Dial(f, b.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)
	for _, dialect := range dialects {
		p := peer.Dial(f, b.Dial, dialect)
		ping := p.Frame(wire.CommandPing, nil)
		f.Add(slices.Concat(ping, p.Frame(wire.CommandSend, sending(0, "x")), ping[:100]))
		f.Add(p.Frame(wire.CommandLogin, &wire.Login{SDK: peer.SDK, BindSecret: p.Secret, Secret: "a token"}))
	}
	f.Add(witness.Frame(wire.CommandBind, &wire.Bind{SDK: peer.SDK, Client: wire.ClientID{1}, Session: 1}))
	f.Fuzz(func(t *testing.T, input []byte) {
		conn, err := b.Dial(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			_, _ = conn.Write(input) // the broker may hang up first
			conn.Close()
		}()
		_, _ = io.Copy(io.Discard, conn)
		witness.T = t
		witness.Do(wire.CommandGetMe, nil, nil)
	})
}
