package dispatch

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// commands is every command that the broker knows.
var commands map[wire.Command]command

// The table is filled here because its handlers lead back to it.
func init() {
	commands = map[wire.Command]command{
		wire.CommandPing:             {handler: open(ping)},
		wire.CommandLogin:            {handler: open(login)},
		wire.CommandBind:             {handler: open(bind)},
		wire.CommandLogout:           {handler: open(logout)},
		wire.CommandLegacyLogin:      {handler: open(legacyLogin)},
		wire.CommandLegacyTokenLogin: {handler: open(legacyLogin)},
		wire.CommandAttach:           {needs: anyLogin, handler: ask(attach), only: wire.V011},

		wire.CommandClusterMetadata: {needs: anyLogin, handler: bare(clusterMetadata)},
		wire.CommandClusterStatus:   {needs: wire.ReadServers, handler: bare(clusterStatus)},
		wire.CommandClusterStatusAs: {handler: open(clusterStatusAs)},
		wire.CommandChangeCluster:   {needs: wire.ManageServers, handler: ask(changeCluster)},
		wire.CommandDescribeOptions: {needs: anyLogin, handler: ask(describeOptions)},
		wire.CommandGetMe:           {needs: anyLogin, handler: bare(getMe)},
		wire.CommandGetClient:       {needs: wire.ReadServers, handler: ask(getClient)},
		wire.CommandListClients:     {needs: wire.ReadServers, handler: bare(listClients)},
		wire.CommandStats:           {needs: wire.ReadServers, handler: bare(stats)},
		wire.CommandStatus:          {needs: wire.ReadServers, handler: bare(status)},
		wire.CommandMetrics:         {needs: anyLogin, handler: bare(scrape)},
		wire.CommandProfile:         {needs: wire.ManageServers, handler: ask(profile), only: wire.V012},
		wire.CommandReload:          {needs: wire.ManageServers, handler: bare(reload)},
		wire.CommandSnapshot:        {needsFor: toSnapshot, handler: ask(snapshot)},
		wire.CommandMetadataChanges: {needs: wire.ManageServers, handler: bare(unavailable), only: wire.V012},

		wire.CommandBackupCatalog:   {needsFor: toBackUp, handler: bare(backupCatalog)},
		wire.CommandBackupPartition: {needsFor: toBackUp, handler: ask(backupPartition)},

		wire.CommandGetUser:           {needsFor: unlessSelf(wire.ReadUsers), handler: ask(getUser), onFailure: emptyIfMissing},
		wire.CommandListUsers:         {needs: wire.ReadUsers, handler: bare(listUsers)},
		wire.CommandCreateUser:        {needs: wire.ManageUsers, handler: change(createUser, showCreatedUser)},
		wire.CommandUpdateUser:        {needs: wire.ManageUsers, handler: change(updateUser, nil), only: wire.V011},
		wire.CommandUpdatePermissions: {needs: wire.ManageUsers, handler: change(updatePermissions, nil)},
		wire.CommandChangePassword:    {needsFor: unlessSelf(wire.ManageUsers), handler: change(changePassword, nil)},
		wire.CommandSetPassword:       {needs: wire.ManageUsers, handler: ask(setPassword)},
		wire.CommandDeleteUser:        {needs: wire.ManageUsers, handler: change(deleteUser, nil)},
		wire.CommandListTokens:        {needs: anyLogin, handler: bare(listTokens)},
		wire.CommandCreateToken:       {needs: anyLogin, handler: change(createToken, showCreatedToken)},
		wire.CommandDeleteToken:       {needs: anyLogin, handler: change(deleteToken, nil)},

		wire.CommandGetStream:    {needs: wire.ReadStreams, handler: ask(getStream), onFailure: emptyIfMissing},
		wire.CommandListStreams:  {needsFor: toListStreams, handler: bare(listStreams)},
		wire.CommandCreateStream: {needs: wire.ManageStreams, handler: change(createStream, showCreatedStream)},
		wire.CommandUpdateStream: {needs: wire.ManageStreams, handler: change(updateStream, nil), only: wire.V011},
		wire.CommandPurgeStream:  {needs: wire.ManageStreams, handler: change(purge[wire.Identifier], fence)},
		wire.CommandDeleteStream: {needs: wire.ManageStreams, handler: change(remove[wire.Identifier], fence)},
		wire.CommandUpdate:       {needsFor: toUpdate, handler: change(update, nil), only: wire.V012},

		wire.CommandGetTopic:         {needs: wire.ReadTopics, handler: ask(getTopic), onFailure: emptyIfMissing},
		wire.CommandListTopics:       {needs: wire.ReadTopics, handler: ask(listTopics), onFailure: noTopicsIfMissing},
		wire.CommandCreateTopic:      {needs: wire.ManageTopics, handler: change(createTopic, showCreatedTopic)},
		wire.CommandUpdateTopic:      {needs: wire.ManageTopics, handler: change(updateTopic, nil)},
		wire.CommandPurgeTopic:       {needs: wire.ManageTopics, handler: change(purge[wire.TopicRef], fence)},
		wire.CommandDeleteTopic:      {needs: wire.ManageTopics, handler: change(remove[wire.TopicRef], fence)},
		wire.CommandCreatePartitions: {needs: wire.ManageTopics, handler: change(createPartitions, settleResize)},
		wire.CommandDeletePartitions: {needs: wire.ManageTopics, handler: change(deletePartitions, settleResize)},
		wire.CommandDeleteSegments:   {needs: wire.ManageTopics, handler: write(deleteSegments)},

		wire.CommandRoute:     {needs: wire.SendMessages | wire.PollMessages, handler: ask(route), only: wire.V012},
		wire.CommandSend:      {needs: wire.SendMessages, handler: write(send), onFailure: vagueIn011},
		wire.CommandKeyedSend: {needs: wire.SendMessages, handler: write(keyedSend), only: wire.V012},
		wire.CommandFlush:     {needs: wire.SendMessages, handler: ask(flush), only: wire.V011},

		wire.CommandPoll:          {needs: wire.PollMessages, handler: ask(poll), onFailure: resyncIn011},
		wire.CommandPollRoute:     {needs: wire.PollMessages, handler: ask(pollRoute), only: wire.V011},
		wire.CommandPollOnPrimary: {needs: wire.PollMessages, handler: ask(poll), onFailure: resyncIn011, only: wire.V011},
		wire.CommandLongPoll:      {needs: wire.PollMessages, handler: ask(longPoll), only: wire.V012},
		wire.CommandFetch:         {needs: wire.PollMessages, handler: ask(fetch), only: wire.V012},
		wire.CommandCancel:        {needs: anyLogin, handler: bare(cancel), only: wire.V012},
		wire.CommandGetOffset:     {needs: wire.PollMessages, handler: ask(getOffset), onFailure: noOffsetIfMissing},
		wire.CommandOffsetRoute:   {needs: wire.PollMessages, handler: ask(offsetRoute), only: wire.V011},
		wire.CommandStoreOffset:   {needs: wire.PollMessages, handler: write(storeOffset), onFailure: vagueIn011},
		wire.CommandDeleteOffset:  {needs: wire.PollMessages, handler: write(deleteOffset), onFailure: vagueIn011},

		// Iggy's consumers create their group with no more than the right to read.
		wire.CommandGetGroup:    {needs: wire.ReadTopics, handler: ask(getGroup)},
		wire.CommandListGroups:  {needs: wire.ReadTopics, handler: ask(listGroups)},
		wire.CommandCreateGroup: {needs: wire.ReadTopics, handler: change(createGroup, showCreatedGroup)},
		wire.CommandDeleteGroup: {needs: wire.ReadTopics, handler: change(deleteGroup, forgetGroup)},
		wire.CommandJoinGroup:   {needs: wire.ReadTopics, handler: change(joinGroup, settleGroup)},
		wire.CommandLeaveGroup:  {needs: wire.ReadTopics, handler: change(leaveGroup, settleGroup)},
		wire.CommandSyncGroup:   {needs: anyLogin, handler: ask(syncGroup), onFailure: emptyIfMissing},
		wire.CommandGroupLag:    {needs: wire.ReadTopics, handler: ask(groupLag)},
		wire.CommandResetGroup:  {needs: wire.ManageTopics, handler: ask(resetGroup)},
	}
}

// command is one row of the table.
type command struct {
	// needs is the right that it takes over what it names; of several, any one.
	// needsFor replaces it where that depends on the request.
	needs    wire.Rights
	needsFor func(*Request, wire.Body) wire.Rights
	handler
	// onFailure gives a failure the form that the protocol has for this command.
	onFailure func(*Request, wire.Body, error) error
	// only, unless 0, is the one dialect that has it.
	only wire.Dialect
}

type kind uint8

const (
	query kind = iota
	// An entrance needs no session, and holds up the requests behind it.
	entrance
	// A partitionWrite has its receipt in the partition, and a catalogWrite in its session.
	partitionWrite
	catalogWrite
)

type handler struct {
	kind    kind
	newBody func() wire.Body
	run     func(*Request, wire.Body) error
	// finish completes a catalog write that has succeeded, now or at its first try.
	finish func(*Request, wire.Body, catalog.Outcome) error
}

type bodyOf[B any] interface {
	*B
	wire.Body
}

// bare is a query without a body.
func bare(run func(*Request) error) handler {
	return handler{run: func(r *Request, _ wire.Body) error { return run(r) }}
}

func open(run func(*Request) error) handler {
	h := bare(run)
	h.kind = entrance
	return h
}

func ask[B any, P bodyOf[B]](run func(*Request, P) error) handler {
	return handler{
		newBody: func() wire.Body { return P(new(B)) },
		run:     func(r *Request, body wire.Body) error { return run(r, body.(P)) },
	}
}

func write[B any, P bodyOf[B]](run func(*Request, P) error) handler {
	h := ask(run)
	h.kind = partitionWrite
	return h
}

func change[B any, P bodyOf[B]](run func(*Request, P) error, finish func(*Request, P, catalog.Outcome) error) handler {
	h := ask(run)
	if h.kind = catalogWrite; finish != nil {
		h.finish = func(r *Request, body wire.Body, outcome catalog.Outcome) error { return finish(r, body.(P), outcome) }
	}
	return h
}
