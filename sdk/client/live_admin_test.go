package client_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestLiveUpdates(t *testing.T) {
	l := startLive(t, 1)
	c, ctx := l.admin, l.ctx
	must(c.RenameStream(ctx, "s", "../a"))
	must(c.RenameTopic(ctx, "../a", "t", "ü"))
	wantEqual(t, "stream", get(c.Streams(ctx))[0].Name, "../a")
	wantEqual(t, "topic", get(c.Topics(ctx, "../a"))[0].Name, "ü")

	expiry := func() uint64 {
		topic := get(c.Topic(ctx, "../a", "ü"))
		all := slices.Concat(topic.Options, topic.Derived)
		return binary.LittleEndian.Uint64(all[slices.IndexFunc(all, func(o wire.Option) bool { return o.Key == "message_expiry" })].Value.Bytes)
	}
	must(c.UpdateTopic(ctx, "../a", "ü", map[string]string{"message_expiry": "1h"}))
	wantEqual(t, "expiry", expiry(), uint64(time.Hour.Microseconds()))
	must(c.UpdateTopic(ctx, "../a", "ü", nil, "message_expiry"))
	wantEqual(t, "expiry after a reset", expiry(), math.MaxUint64)
	wantEqual(t, "described as resettable", slices.ContainsFunc(get(c.DescribeOptions(ctx, wire.ScopeTopic)), func(s wire.OptionSpec) bool {
		return s.Key == "message_expiry" && s.Flags&wire.OptionResettable != 0
	}), true)

	get(c.CreateGroup(ctx, "../a", "ü", "g"))
	wantEqual(t, "group", get(c.Groups(ctx, "../a", "ü"))[0].Name, "g")
	must(c.DeleteGroup(ctx, "../a", "ü", "g"))
	wantEqual(t, "groups", len(get(c.Groups(ctx, "../a", "ü"))), 0)
	must(c.DeleteTopic(ctx, "../a", "ü"))
	must(c.DeleteStream(ctx, "../a"))
	wantEqual(t, "streams", len(get(c.Streams(ctx))), 0)
}

func TestLiveRefusalsMatchTheirStatus(t *testing.T) {
	l := startLive(t, 1)
	c, ctx := l.admin, l.ctx
	get(c.CreateGroup(ctx, "s", "t", "g"))
	for want, errs := range map[wire.Status][]error{
		wire.StatusStreamExists: {errorOf(c.CreateStream(ctx, "s"))},
		wire.StatusTopicExists:  {errorOf(c.CreateTopic(ctx, "s", "t", 1, nil))},
		wire.StatusGroupExists:  {errorOf(c.CreateGroup(ctx, "s", "t", "g"))},
		wire.StatusStreamNotFound: {
			errorOf(c.Stream(ctx, "x")), errorOf(c.Topic(ctx, "x", "t")), errorOf(c.Topics(ctx, "x")), c.RenameStream(ctx, "x", "y"),
			c.PurgeStream(ctx, "x"), errorOf(c.Group(ctx, "x", "t", "g")), errorOf(c.Partition("x", "t", 0).Send(ctx, batchOf("a"))),
		},
		wire.StatusTopicNotFound: {
			errorOf(c.Topic(ctx, "s", "x")), c.CreatePartitions(ctx, "s", "x", 1), errorOf(c.Groups(ctx, "s", "x")),
			errorOf(c.NewProducer(ctx, client.ProducerConfig{Stream: "s", Topic: "x"})),
			errorOf(c.NewConsumer(ctx, client.ConsumerConfig{Stream: "s", Topic: "x"})),
			c.ConsumeGroup(ctx, client.GroupConfig{Stream: "s", Topic: "x", Group: "g"}, accept),
			c.ConsumeGroup(ctx, client.GroupConfig{Stream: "s", Topic: "t", Group: "g", OnFailure: client.DeadLetter, DeadLetterTopic: "x"}, accept),
		},
		wire.StatusPartitionNotFound: {
			errorOf(c.Partition("s", "t", 1).Send(ctx, batchOf("a"))), c.DeleteSegments(ctx, "s", "t", 1, 1),
			errorOf(c.ResetGroup(ctx, "s", "t", "g", client.GroupReset{To: wire.ResetToEnd, Partitions: []uint32{1}})),
		},
		wire.StatusGroupNotFound: {
			errorOf(c.Group(ctx, "s", "t", "x")), c.DeleteGroup(ctx, "s", "t", "x"), errorOf(c.GroupLag(ctx, "s", "t", "x")),
			errorOf(c.ResetGroup(ctx, "s", "t", "x", client.GroupReset{To: wire.ResetToEnd})),
		},
		wire.StatusNotFound: {
			errorOf(c.User(ctx, "nobody")), c.DeleteUser(ctx, "nobody"), c.DeleteToken(ctx, "none"), errorOf(c.ClientByID(ctx, 9999)),
		},
		wire.StatusInvalidPartitionCount: {c.DeletePartitions(ctx, "s", "t", 2)},
		wire.StatusUnknownOption:         {c.UpdateTopic(ctx, "s", "t", map[string]string{"colour": "red"})},
		wire.StatusOptionNotUpdatable:    {c.UpdateTopic(ctx, "s", "t", map[string]string{"segment_size": "1MiB"})},
		wire.StatusInvalidPassword:       {errorOf(c.CreateUser(ctx, wire.CreateUser{Name: "alice"}))},
		wire.StatusInvalidCredentials:    {l.Client(client.Credentials("alice", "wrong")).Ping(ctx)},
		wire.StatusInvalidToken:          {l.Client(client.Token("wrong")).Ping(ctx)},
	} {
		for _, err := range errs {
			wantError(t, err, want, client.ErrRejected)
		}
	}
}

func TestLiveUsersAndTokens(t *testing.T) {
	l := startLive(t, 1)
	c, ctx := l.admin, l.ctx
	get(c.CreateStream(ctx, "other"))
	created := get(c.CreateUser(ctx, wire.CreateUser{Name: "alice", Password: "first"}))
	alice := l.Client(client.Credentials("alice", "first"))
	wantError(t, errorOf(send(ctx, alice, "a")), wire.StatusUnauthorized, client.ErrRejected)

	first := wire.StreamPermissions{ID: 0, Topics: []wire.TopicPermissions{{ID: 0, Rights: wire.SendMessages}}}
	second := wire.StreamPermissions{ID: 1, Rights: wire.ReadStreams}
	must(c.SetPermissions(ctx, "alice", &wire.Permissions{Streams: []wire.StreamPermissions{second, first}}))
	if got := get(c.User(ctx, "alice")).Permissions; !reflect.DeepEqual(got.Streams, []wire.StreamPermissions{first, second}) {
		t.Errorf("got the permissions %+v", got)
	}
	get(send(ctx, alice, "a"))

	byToken := l.Client(client.Token(get(alice.CreateToken(ctx, "build", time.Hour))))
	wantEqual(t, "the token's user", get(byToken.Me(ctx)).UserID, created.ID)
	wantEqual(t, "hours left", math.Round(time.Until(time.UnixMicro(int64(get(alice.Tokens(ctx))[0].ExpiresAt))).Hours()), 1)
	must(alice.DeleteToken(ctx, "build"))
	wantEqual(t, "tokens", len(get(alice.Tokens(ctx))), 0)

	must(alice.ChangePassword(ctx, "alice", "first", "second"))
	must(c.SetUserStatus(ctx, "alice", wire.UserInactive))
	wantError(t, errorOf(alice.Me(ctx)), wire.StatusInvalidCredentials)
	must(c.SetUserStatus(ctx, "alice", wire.UserActive))
	get(alice.Me(ctx)) // logs in with the new password

	must(c.RenameUser(ctx, "alice", "alison"))
	wantEqual(t, "name", get(c.Users(ctx))[1].Name, "alison")
	must(c.DeleteUser(ctx, "alison"))
	wantEqual(t, "users", len(get(c.Users(ctx))), 1)
}

func TestLiveDiagnostics(t *testing.T) {
	l := startLive(t, 2)
	c, ctx := l.admin, l.ctx
	l.produce("a", "b", "c")
	stats := get(c.Stats(ctx))
	wantList(t, "partitions and messages", []uint64{uint64(stats.Partitions), stats.Messages}, 2, 3)
	wantEqual(t, "nodes", len(get(c.Cluster(ctx)).Nodes), 1)
	me := get(c.Me(ctx))
	wantEqual(t, "listed", slices.Contains(get(c.Clients(ctx)), me.Client), true)
	wantEqual(t, "by id", get(c.ClientByID(ctx, me.ID)).Client, me.Client)
	snapshot := get(c.Snapshot(ctx))
	wantEqual(t, "has several files", len(get(zip.NewReader(bytes.NewReader(snapshot), int64(len(snapshot)))).File) > 1, true)
}

func TestLiveCloseLogsOut(t *testing.T) {
	l := startLive(t, 1)
	before := get(l.admin.Status(l.ctx)).Sessions
	whole, broken := l.Client(), l.Client((&lossy{command: wire.CommandResetGroup, every: 2}).option(l))
	must(whole.Ping(l.ctx))
	// A reset is not tried again, so this leaves the connection broken.
	wantError(t, errorOf(broken.ResetGroup(l.ctx, "s", "t", "g", client.GroupReset{To: wire.ResetToEnd})), client.ErrOutcomeUnknown)
	wantEqual(t, "sessions", get(l.admin.Status(l.ctx)).Sessions, before+2)
	must(whole.Close())
	must(broken.Close())
	wantEqual(t, "sessions after closing", get(l.admin.Status(l.ctx)).Sessions, before)
}

func TestLiveLostCatalogReplies(t *testing.T) {
	l := startLive(t, 1)
	losing := func(command wire.Command) *client.Client {
		way := &lossy{command: command, every: 2}
		t.Cleanup(func() { way.wantLosses(t, 1) })
		return l.Client(way.option(l))
	}
	wantEqual(t, "created", get(losing(wire.CommandCreateTopic).CreateTopic(l.ctx, "s", "new", 1, nil)).Name, "new")
	must(losing(wire.CommandCreatePartitions).CreatePartitions(l.ctx, "s", "t", 2))
	wantEqual(t, "partitions", get(l.admin.Topic(l.ctx, "s", "t")).PartitionCount, 3)
	wantEqual(t, "user", get(losing(wire.CommandCreateUser).CreateUser(l.ctx, wire.CreateUser{Name: "alice", Password: "secret"})).Name, "alice")
	must(losing(wire.CommandDeleteUser).DeleteUser(l.ctx, "alice"))

	wantError(t, errorOf(losing(wire.CommandCreateToken).CreateToken(l.ctx, "build", 0)), client.ErrOutcomeUnknown)
	wantError(t, errorOf(l.admin.CreateToken(l.ctx, "build", 0)), client.ErrRejected, wire.StatusTokenExists)
}
