package dispatch_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// granting is who may run a command: any one of these flags, given at that level.
type granting struct {
	global, stream, topic wire.Rights
	anyLogin, anyone      bool
}

// These restate the documented table, apart from the code under test.
var (
	anyone       = granting{anyone: true}
	anyLogin     = granting{anyLogin: true}
	readServers  = granting{global: wire.ManageServers | wire.ReadServers}
	runServers   = granting{global: wire.ManageServers}
	readUsers    = granting{global: wire.ManageUsers | wire.ReadUsers}
	manageUsers  = granting{global: wire.ManageUsers}
	addStreams   = granting{global: wire.ManageStreams}
	manageStream = atLevels(wire.ManageStreams, 0)
	readStream   = atLevels(wire.ManageStreams|wire.ReadStreams, 0)
	addTopics    = atLevels(wire.ManageStreams|wire.ManageTopics, 0)
	manageTopic  = atLevels(addTopics.global, wire.ManageTopics)
	sendTo       = atLevels(addTopics.global|wire.SendMessages, wire.ManageTopics|wire.SendMessages)
	listTopics   = atLevels(readStream.global|wire.ManageTopics|wire.ReadTopics, 0)
	readTopic    = atLevels(listTopics.global, wire.ManageTopics|wire.ReadTopics)
	pollFrom     = atLevels(listTopics.global|wire.PollMessages, readTopic.topic|wire.PollMessages)
	routeTo      = atLevels(pollFrom.global|sendTo.global, pollFrom.topic|sendTo.topic)
	listStreams  = granting{global: readStream.global, stream: wire.AllRights, topic: wire.AllRights}
)

func atLevels(onStream, onTopic wire.Rights) granting {
	return granting{global: onStream, stream: onStream, topic: onTopic}
}

type rightsRow struct {
	command wire.Command
	// only is 0 for both dialects.
	only wire.Dialect
	body wire.Body
	granting
}

var (
	someoneElse = wire.UserRef{User: named("nobody")}
	noGroup     = wire.GroupRef{TopicRef: theTopic, Group: named("missing")}
	partition0  = wire.PartitionRef{TopicRef: theTopic}
	badOption   = textOptions("no_such_option=1")
)

// Where it can be had, each body fails after the check, and so changes nothing.
var rightsTable = []rightsRow{
	{wire.CommandPing, 0, nil, anyone},
	{wire.CommandLogin, 0, nil, anyone},
	{wire.CommandBind, 0, nil, anyone},
	{wire.CommandLogout, 0, nil, anyone},
	{wire.CommandLegacyLogin, 0, nil, anyone},
	{wire.CommandLegacyTokenLogin, 0, nil, anyone},
	{wire.CommandCancel, wire.V012, nil, anyLogin},
	{wire.CommandAttach, wire.V011, &wire.Ticket{}, anyLogin},
	{wire.CommandClusterMetadata, 0, nil, anyLogin},
	{wire.CommandDescribeOptions, 0, new(wire.ScopeTopic), anyLogin},
	{wire.CommandGetMe, 0, nil, anyLogin},
	{wire.CommandGetClient, 0, &wire.ClientRef{}, readServers},
	{wire.CommandListClients, 0, nil, readServers},
	{wire.CommandStats, 0, nil, readServers},
	{wire.CommandStatus, 0, nil, readServers},
	{wire.CommandChangeCluster, 0, &wire.ClusterChange{Remove: "a"}, runServers},
	{wire.CommandClusterStatus, 0, nil, readServers},
	{wire.CommandClusterStatusAs, 0, nil, anyone}, // its body has a credential, which needs the same
	{wire.CommandMetrics, 0, nil, anyLogin},
	{wire.CommandProfile, wire.V012, &wire.Profile{}, runServers},
	{wire.CommandReload, 0, nil, runServers},
	{wire.CommandSnapshot, wire.V011, &wire.Snapshot{Compression: 1}, readServers},
	{wire.CommandSnapshot, wire.V012, &wire.Snapshot{Compression: 1}, runServers},
	{wire.CommandMetadataChanges, wire.V012, nil, runServers},

	// No one flag is enough for these.
	{wire.CommandBackupCatalog, 0, nil, granting{}},
	{wire.CommandBackupPartition, 0, &wire.BackupQuery{}, granting{}},

	{wire.CommandGetUser, 0, &someoneElse, readUsers},
	{wire.CommandGetUser, 0, &wire.UserRef{User: named("tested")}, anyLogin},
	{wire.CommandSetPassword, 0, &wire.SetPassword{User: "nobody"}, manageUsers},
	{wire.CommandListUsers, 0, nil, readUsers},
	{wire.CommandCreateUser, 0, &wire.CreateUser{Name: "x", Status: wire.UserActive}, manageUsers},
	{wire.CommandUpdateUser, wire.V011, &wire.UpdateUser{UserRef: someoneElse}, manageUsers},
	{wire.CommandUpdate, wire.V012, &wire.Update{Scope: wire.ScopeUser, User: named("tested")}, manageUsers},
	{wire.CommandUpdatePermissions, 0, &wire.UpdatePermissions{UserRef: someoneElse}, manageUsers},
	{wire.CommandChangePassword, 0, &wire.ChangePassword{UserRef: someoneElse}, manageUsers},
	{wire.CommandChangePassword, 0, &wire.ChangePassword{UserRef: wire.UserRef{User: named("tested")}, Current: "secret"}, anyLogin},
	{wire.CommandDeleteUser, 0, &someoneElse, manageUsers},
	{wire.CommandListTokens, 0, nil, anyLogin},
	{wire.CommandCreateToken, 0, &wire.CreateToken{Name: "x"}, anyLogin},
	{wire.CommandDeleteToken, 0, &wire.TokenRef{Name: "missing"}, anyLogin},

	{wire.CommandGetStream, 0, &theStream, readStream},
	{wire.CommandListStreams, 0, nil, listStreams},
	{wire.CommandCreateStream, 0, &wire.CreateStream{Name: theStream.Name}, addStreams},
	{wire.CommandUpdateStream, wire.V011, &wire.UpdateStream{Stream: theStream, Name: "x", Options: badOption}, manageStream},
	{wire.CommandUpdate, wire.V012, &wire.Update{Scope: wire.ScopeStream, Stream: theStream}, manageStream},
	{wire.CommandPurgeStream, 0, &theStream, manageStream},

	{wire.CommandGetTopic, 0, &theTopic, readTopic},
	{wire.CommandListTopics, 0, &theStream, listTopics},
	{wire.CommandCreateTopic, 0, &wire.CreateTopic{Stream: theStream, Name: "x", Options: badOption}, addTopics},
	{wire.CommandUpdateTopic, 0, &wire.UpdateTopic{TopicRef: theTopic, Name: "x", Options: badOption}, manageTopic},
	{wire.CommandUpdate, wire.V012, &wire.Update{Scope: wire.ScopeTopic, Stream: theStream, Topic: theTopic.Topic}, manageTopic},
	{wire.CommandPurgeTopic, 0, &theTopic, manageTopic},
	{wire.CommandCreatePartitions, 0, &wire.Resize{TopicRef: theTopic}, manageTopic},
	{wire.CommandDeletePartitions, 0, &wire.Resize{TopicRef: theTopic}, manageTopic},
	{wire.CommandDeleteSegments, 0, &wire.DeleteSegments{PartitionRef: partition0}, manageTopic},

	{wire.CommandRoute, wire.V012, &partition0, routeTo},
	{wire.CommandSend, 0, sending(0, "x"), sendTo},
	{wire.CommandKeyedSend, wire.V012, &wire.KeyedSend{Key: "k", Send: *sending(0, "x")}, sendTo},
	{wire.CommandFlush, wire.V011, &wire.Flush{PartitionRef: partition0}, sendTo},
	{wire.CommandPoll, 0, polling(asSingle, 0, fromFirst, 1), pollFrom},
	{wire.CommandPollRoute, wire.V011, polling(asSingle, 0, fromFirst, 1), pollFrom},
	{wire.CommandPollOnPrimary, wire.V011, polling(asSingle, 0, fromFirst, 1), pollFrom},
	{wire.CommandLongPoll, wire.V012, waiting(polling(asSingle, 0, fromFirst, 1), 0), pollFrom},
	{wire.CommandFetch, wire.V012, user{&peer.Peer{}}.fetching(1, 1000, 0), pollFrom},
	{wire.CommandGetOffset, 0, new(placeOf(asSingle, 0)), pollFrom},
	{wire.CommandOffsetRoute, wire.V011, new(placeOf(asSingle, 0)), pollFrom},
	{wire.CommandStoreOffset, 0, storing(asSingle, 0, 0), pollFrom},
	{wire.CommandDeleteOffset, 0, &wire.DeleteOffset{OffsetRef: placeOf(asSingle, 0)}, pollFrom},

	{wire.CommandGetGroup, 0, &noGroup, readTopic},
	{wire.CommandListGroups, 0, &theTopic, readTopic},
	{wire.CommandCreateGroup, 0, &wire.CreateGroup{TopicRef: theTopic, Name: "g"}, readTopic},
	{wire.CommandDeleteGroup, 0, &noGroup, readTopic},
	{wire.CommandJoinGroup, 0, &noGroup, readTopic},
	{wire.CommandLeaveGroup, 0, &noGroup, readTopic},
	{wire.CommandSyncGroup, 0, &noGroup, anyLogin},
	{wire.CommandGroupLag, 0, &wire.LagQuery{GroupRef: noGroup}, readTopic},
	{wire.CommandResetGroup, 0, &wire.ResetGroup{GroupRef: noGroup}, manageTopic},

	// These come last, as they take the topic away.
	{wire.CommandDeleteTopic, 0, &theTopic, manageTopic},
	{wire.CommandDeleteStream, 0, &theStream, manageStream},
}

func TestEveryCommandHasARowOfRights(t *testing.T) {
	for _, command := range dispatch.Commands() {
		if !slices.ContainsFunc(rightsTable, func(row rightsRow) bool { return row.command == command }) {
			t.Errorf("command %d has no row in rightsTable", command)
		}
	}
}

// run returns a row's outcome. A cancel has no reply unless it is refused, so a ping follows it.
func (row *rightsRow) run(p *peer.Peer) wire.Status {
	if row.command != wire.CommandCancel {
		return p.Call(row.command, row.body).Outcome
	}
	p.Post(p.Frame(row.command, nil))
	first := p.Call(wire.CommandPing, nil)
	if first.Request != p.Request {
		p.Next()
	}
	return first.Outcome
}

func rowsOf(dialect wire.Dialect) []rightsRow {
	return slices.DeleteFunc(slices.Clone(rightsTable), func(row rightsRow) bool { return row.anyone || row.only != 0 && row.only != dialect })
}

// withTested creates a user with no rights, and a stream and a topic that no row names.
func withTested(t *testing.T, b *brokertest.Broker, dialect wire.Dialect) (admin user, tested *peer.Peer) {
	admin = root(t, b, wire.V012)
	admin.Do(wire.CommandCreateStream, &wire.CreateStream{Name: "elsewhere"}, nil)
	admin.Do(wire.CommandCreateUser, &wire.CreateUser{Name: "tested", Password: "secret", Status: wire.UserActive}, nil)
	return admin, peer.Dial(t, b.Dial, dialect).Login("tested", "secret")
}

func (u user) permit(permissions *wire.Permissions) {
	u.T.Helper()
	u.Do(wire.CommandUpdatePermissions, &wire.UpdatePermissions{UserRef: wire.UserRef{User: named("tested")}, Permissions: permissions}, nil)
}

func TestEveryCommandAgainstEveryFlag(t *testing.T) {
	// theStream has id 1. theTopic has id 0, and its sibling 1.
	onStream := func(id uint32, rights wire.Rights, topics ...wire.TopicPermissions) *wire.Permissions {
		return &wire.Permissions{Streams: []wire.StreamPermissions{{ID: id, Rights: rights, Topics: topics}}}
	}
	type grant struct {
		permissions *wire.Permissions
		allows      func(granting) bool
	}
	onlyListing := func(g granting) bool { return g == listStreams }
	grants := map[string]grant{
		"nothing":             {nil, func(granting) bool { return false }},
		"all another stream":  {onStream(0, wire.ManageStreams), onlyListing},
		"all a sibling topic": {onStream(1, 0, wire.TopicPermissions{ID: 1, Rights: wire.ManageTopics}), onlyListing},
	}
	for flag := wire.ManageServers; flag <= wire.SendMessages; flag <<= 1 {
		grants[fmt.Sprint("global ", flag)] = grant{&wire.Permissions{Global: flag}, func(g granting) bool { return g.global&flag != 0 }}
		if flag >= wire.ManageStreams {
			grants[fmt.Sprint("stream ", flag)] = grant{onStream(1, flag), func(g granting) bool { return g.stream&flag != 0 }}
		}
		if flag >= wire.ManageTopics {
			grants[fmt.Sprint("topic ", flag)] = grant{onStream(1, 0, wire.TopicPermissions{Rights: flag}), func(g granting) bool { return g.topic&flag != 0 }}
		}
	}
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		admin, tested := withTested(t, brokertest.Start(t), dialect)
		for name, grant := range grants {
			admin.Call(wire.CommandDeleteStream, &theStream)
			admin.withTopic(1).Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: "sibling"}, nil)
			admin.permit(grant.permissions)
			for _, row := range rowsOf(dialect) {
				outcome := row.run(tested)
				if allowed := row.anyLogin || grant.allows(row.granting); allowed == (outcome == wire.StatusUnauthorized) {
					t.Errorf("command %d with %s: got %v, and allowed is %v", row.command, name, outcome, allowed)
				}
			}
		}
	})
}

func TestEveryCommandIsDeniedWithoutASession(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		overEachTransport(t, func(t *testing.T, b *brokertest.Broker, dial peer.Dialer) {
			admin, _ := withTested(t, b, dialect)
			revoked := peer.Dial(t, dial, dialect).Login("tested", "secret")
			admin.withTopic(1).permit(&wire.Permissions{Global: wire.AllRights})
			revoked.Do(wire.CommandGetTopic, &theTopic, nil)
			admin.Do(wire.CommandDeleteUser, &wire.UserRef{User: named("tested")}, nil)
			anonymous := peer.Dial(t, dial, dialect)
			anonymous.Client, anonymous.Session = admin.Client, admin.Session
			for _, row := range rowsOf(dialect) {
				equal(t, fmt.Sprint("anonymous command ", row.command), anonymous.Call(row.command, row.body).Outcome, wire.StatusUnauthenticated)
				equal(t, fmt.Sprint("revoked command ", row.command), revoked.Call(row.command, row.body).Outcome, wire.StatusUnauthenticated)
			}
		})
	})
}

func TestAUserListsOnlyTheStreamsItHasRightsOn(t *testing.T) {
	admin, tested := withTested(t, brokertest.Start(t), wire.V012)
	admin.withTopic(1).permit(&wire.Permissions{Streams: []wire.StreamPermissions{{ID: 1, Topics: []wire.TopicPermissions{{Rights: wire.SendMessages}}}}})
	var streams wire.StreamList
	tested.Do(wire.CommandListStreams, nil, &streams)
	if len(streams) != 1 || streams[0].Name != theStream.Name {
		t.Errorf("listed %+v", streams)
	}
	admin.Do(wire.CommandDeleteTopic, &theTopic, nil)
	admin.withTopic(1)
	tested.Expect(wire.StatusUnauthorized, wire.CommandListStreams, nil)
	tested.Expect(wire.StatusUnauthorized, wire.CommandSend, sending(0, "x"))
}

func TestNobodyGivesARightThatTheyLack(t *testing.T) {
	admin, tested := withTested(t, brokertest.Start(t), wire.V012)
	admin.withTopic(1).permit(&wire.Permissions{Global: wire.ManageUsers, Streams: []wire.StreamPermissions{{ID: 1, Rights: wire.ManageTopics}}})
	give := func(want wire.Status, permissions wire.Permissions) {
		t.Helper()
		tested.Expect(want, wire.CommandUpdatePermissions, &wire.UpdatePermissions{UserRef: wire.UserRef{User: named("tested")}, Permissions: &permissions})
	}
	give(wire.StatusUnauthorized, wire.Permissions{Global: wire.ManageServers})
	give(wire.StatusUnauthorized, wire.Permissions{Global: wire.PollMessages})
	give(wire.StatusUnauthorized, wire.Permissions{Streams: []wire.StreamPermissions{{ID: 0, Rights: wire.PollMessages}}})
	give(wire.StatusStreamNotFound, wire.Permissions{Streams: []wire.StreamPermissions{{ID: 9}}})
	tested.Expect(wire.StatusUnauthorized, wire.CommandCreateUser, &wire.CreateUser{Name: "stronger", Password: "secret", Status: wire.UserActive, Permissions: &wire.Permissions{Global: wire.ManageStreams}})
	give(wire.StatusOK, wire.Permissions{Global: wire.ReadUsers, Streams: []wire.StreamPermissions{{ID: 1, Rights: wire.PollMessages}}})
}

func TestNobodyRenamesAStrongerUser(t *testing.T) {
	admin, tested := withTested(t, brokertest.Start(t), wire.V011)
	admin.permit(&wire.Permissions{Global: wire.ManageUsers | wire.ReadStreams})
	for name, rights := range map[string]wire.Rights{"weaker": wire.PollMessages, "stronger": wire.SendMessages} {
		admin.Do(wire.CommandCreateUser, &wire.CreateUser{Name: name, Password: "secret", Status: wire.UserActive, Permissions: &wire.Permissions{Global: rights}}, nil)
	}
	tested.Expect(wire.StatusUnauthorized, wire.CommandUpdateUser, &wire.UpdateUser{UserRef: wire.UserRef{User: named("stronger")}, Name: "mine"})
	tested.Do(wire.CommandUpdateUser, &wire.UpdateUser{UserRef: wire.UserRef{User: named("stronger")}, Name: "stronger", Status: wire.UserInactive}, nil)
	tested.Do(wire.CommandUpdateUser, &wire.UpdateUser{UserRef: wire.UserRef{User: named("weaker")}, Name: "mine"}, nil)
}
