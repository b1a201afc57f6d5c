package wire

// Command is the number of a command.
type Command uint32

// Iggy's commands, each with its request and its reply.
const (
	CommandPing              Command = 1   // no bodies
	CommandStats             Command = 10  // no body; Stats
	CommandSnapshot          Command = 11  // Snapshot; a ZIP file
	CommandClusterMetadata   Command = 12  // no body; Cluster
	CommandDescribeOptions   Command = 13  // Scope; OptionSpecs
	CommandAttach            Command = 14  // 0.11: Ticket; empty
	CommandBind              Command = 15  // 0.12: Bind; LoggedIn
	CommandUpdate            Command = 16  // 0.12: Update; empty
	CommandMetadataChanges   Command = 17  // 0.12: always refused
	CommandGetMe             Command = 20  // no body; ClientDetails
	CommandGetClient         Command = 21  // ClientRef; ClientDetails, or empty
	CommandListClients       Command = 22  // no body; ClientList
	CommandGetUser           Command = 31  // UserRef; UserDetails, or empty
	CommandListUsers         Command = 32  // no body; UserList
	CommandCreateUser        Command = 33  // CreateUser; UserDetails
	CommandDeleteUser        Command = 34  // UserRef; empty
	CommandUpdateUser        Command = 35  // 0.11: UpdateUser; empty
	CommandUpdatePermissions Command = 36  // UpdatePermissions; empty
	CommandChangePassword    Command = 37  // ChangePassword; empty
	CommandLegacyLogin       Command = 38  // always refused
	CommandLogout            Command = 39  // no bodies
	CommandLogin             Command = 40  // Login, by password or token; LoggedIn
	CommandListTokens        Command = 41  // no body; TokenList
	CommandCreateToken       Command = 42  // CreateToken; TokenSecret
	CommandDeleteToken       Command = 43  // TokenRef; empty
	CommandLegacyTokenLogin  Command = 44  // always refused
	CommandPoll              Command = 100 // Poll; Polled
	CommandSend              Command = 101 // Send; Sent
	CommandFlush             Command = 102 // 0.11: Flush; empty
	CommandPollRoute         Command = 103 // 0.11: Poll; Referral
	CommandPollOnPrimary     Command = 104 // 0.11: Poll; Polled
	CommandRoute             Command = 105 // 0.12: PartitionRef; Route
	CommandLongPoll          Command = 106 // 0.12: LongPoll; Polled
	CommandCancel            Command = 108 // 0.12: no body, and no reply of its own
	CommandFetch             Command = 109 // 0.12: Fetch; Fetched
	CommandGetOffset         Command = 120 // OffsetRef; StoredOffset, or empty
	CommandStoreOffset       Command = 121 // StoreOffset; empty
	CommandDeleteOffset      Command = 122 // DeleteOffset; empty
	CommandOffsetRoute       Command = 123 // 0.11: OffsetRef; Referral
	CommandGetStream         Command = 200 // Identifier; StreamDetails, or empty
	CommandListStreams       Command = 201 // no body; StreamList
	CommandCreateStream      Command = 202 // CreateStream; StreamDetails
	CommandDeleteStream      Command = 203 // Identifier; empty
	CommandUpdateStream      Command = 204 // 0.11: UpdateStream; empty
	CommandPurgeStream       Command = 205 // Identifier; empty
	CommandGetTopic          Command = 300 // TopicRef; TopicDetails, or empty
	CommandListTopics        Command = 301 // Identifier; TopicList
	CommandCreateTopic       Command = 302 // CreateTopic; TopicDetails
	CommandDeleteTopic       Command = 303 // TopicRef; empty
	CommandUpdateTopic       Command = 304 // UpdateTopic; empty
	CommandPurgeTopic        Command = 305 // TopicRef; empty
	CommandCreatePartitions  Command = 402 // Resize; empty
	CommandDeletePartitions  Command = 403 // Resize; empty
	CommandDeleteSegments    Command = 503 // DeleteSegments; empty
	CommandGetGroup          Command = 600 // GroupRef; GroupDetails, or empty
	CommandListGroups        Command = 601 // TopicRef; GroupList
	CommandCreateGroup       Command = 602 // CreateGroup; GroupDetails
	CommandDeleteGroup       Command = 603 // GroupRef; empty
	CommandJoinGroup         Command = 604 // GroupRef; empty
	CommandLeaveGroup        Command = 605 // GroupRef; empty
	CommandSyncGroup         Command = 606 // GroupRef; Assignment, or empty
)

// Galgo's own commands. Their bodies are JSON, except for a KeyedSend, a Sent and a Login.
const (
	CommandStatus          Command = 0x47000000 + iota // no body; NodeStatus
	CommandGroupLag                                    // LagQuery; GroupLag
	CommandResetGroup                                  // ResetGroup; GroupLag, as it is afterwards
	CommandKeyedSend                                   // KeyedSend; Sent
	CommandReload                                      // no body; ReloadReport
	CommandSetPassword                                 // SetPassword; PasswordSet
	CommandClusterStatus                               // no body; ClusterStatus
	CommandChangeCluster                               // ClusterChange; ClusterChanged
	CommandClusterStatusAs                             // Login, which opens no session and so needs no majority; ClusterStatus
)

// Operation is the header byte that names a write. Every other command shares
// OperationRead and is named by the header's code.
type Operation uint8

// OperationRead is the operation of every command that is not a write.
const OperationRead Operation = 2

var commandOfOperation = [256]Command{
	1:   CommandLogin,
	3:   CommandLogout,
	128: CommandCreateStream,
	129: CommandUpdateStream,
	130: CommandDeleteStream,
	131: CommandPurgeStream,
	132: CommandCreateTopic,
	133: CommandUpdateTopic,
	134: CommandDeleteTopic,
	135: CommandPurgeTopic,
	136: CommandCreatePartitions,
	137: CommandDeletePartitions,
	138: CommandDeleteSegments,
	139: CommandCreateGroup,
	140: CommandDeleteGroup,
	141: CommandCreateUser,
	142: CommandUpdateUser,
	143: CommandDeleteUser,
	144: CommandChangePassword,
	145: CommandUpdatePermissions,
	146: CommandCreateToken,
	147: CommandDeleteToken,
	148: CommandJoinGroup,
	149: CommandLeaveGroup,
	150: CommandUpdate,
	160: CommandSend,
	161: CommandStoreOffset,
	162: CommandDeleteOffset,
}

var operationOfCommand = func() map[Command]Operation {
	operations := map[Command]Operation{}
	for operation, command := range commandOfOperation {
		if command != 0 {
			operations[command] = Operation(operation)
		}
	}
	return operations
}()

// SetCommand sets the header's operation and code.
func (h *RequestHeader) SetCommand(command Command) {
	if operation, isWrite := operationOfCommand[command]; isWrite {
		h.Operation, h.Code = operation, 0
		return
	}
	h.Operation, h.Code = OperationRead, uint32(command)
}

// Command returns the command that the header names. It is 0 for an unknown
// operation, and for a write that poses as a read.
func (h *RequestHeader) Command() Command {
	if h.Operation != OperationRead {
		return commandOfOperation[h.Operation]
	}
	if _, isWrite := operationOfCommand[Command(h.Code)]; isWrite {
		return 0
	}
	return Command(h.Code)
}

// hasResult says whether a reply's body opens with a result section.
func (o Operation) hasResult() bool {
	const login, logout, deleteSegments, send = 1, 3, 138, 160
	return o == login || o > logout && o != deleteSegments && o != send
}

// AppendResult appends the result section that opens a reply to operation, if
// it has one. A rejection is the whole body; success is followed by the payload.
func AppendResult(b []byte, operation Operation, result Status) []byte {
	switch {
	case !operation.hasResult():
		return b
	case result == StatusOK:
		return le.AppendUint32(b, 0)
	}
	return le.AppendUint32(le.AppendUint32(le.AppendUint32(b, 1), 0), uint32(result))
}

// CutResult splits the body of a reply with status 0 into its result and its
// payload. err is about the section's form, not its content.
func CutResult(body []byte, operation Operation) (result Status, payload []byte, err error) {
	switch {
	case !operation.hasResult():
		return StatusOK, body, nil
	case len(body) >= 4 && le.Uint32(body) == 0:
		return StatusOK, body[4:], nil
	case len(body) >= 12 && le.Uint32(body[8:]) != 0:
		return Status(le.Uint32(body[8:])), nil, nil
	}
	return StatusOK, nil, StatusInvalidCommand
}
