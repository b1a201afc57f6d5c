package wire

import "strconv"

// Status is the protocol's number for an outcome. Every one but StatusOK is
// used as an error, and errors.Is finds it.
type Status uint32

// The statuses that Galgo gives.
const (
	StatusOK                       Status = 0
	StatusError                    Status = 1
	StatusInvalidCommand           Status = 3
	StatusInvalidFormat            Status = 4
	StatusFeatureUnavailable       Status = 5
	StatusNotFound                 Status = 20
	StatusStaleClient              Status = 30
	StatusUnauthenticated          Status = 40
	StatusUnauthorized             Status = 41
	StatusInvalidCredentials       Status = 42
	StatusInvalidUsername          Status = 43
	StatusInvalidPassword          Status = 44
	StatusInvalidUserStatus        Status = 45
	StatusUserExists               Status = 46
	StatusCannotDeleteUser         Status = 48
	StatusCannotChangePermissions  Status = 49
	StatusInvalidTokenName         Status = 50
	StatusTokenExists              Status = 51
	StatusTooManyTokens            Status = 52
	StatusInvalidToken             Status = 53
	StatusTooManyUsers             Status = 55
	StatusInvalidTokenExpiry       Status = 56
	StatusOutcomeUnknown           Status = 57
	StatusNotAccepted              Status = 58
	StatusAlreadyApplied           Status = 59
	StatusMessageDoesNotFit        Status = 80
	StatusRequestTooOld            Status = 85
	StatusWrongIncarnation         Status = 87
	StatusLifecycleBusy            Status = 88
	StatusNotPrimary               Status = 89
	StatusTooManyLongPolls         Status = 90
	StatusSequenceOutOfOrder       Status = 92
	StatusProducerFenced           Status = 93
	StatusProducerUnknown          Status = 94
	StatusPartitionRequired        Status = 95
	StatusStreamNotFound           Status = 1009
	StatusStreamExists             Status = 1012
	StatusInvalidStreamName        Status = 1013
	StatusInvalidTopicSize         Status = 1019
	StatusTooManyStreams           Status = 1020
	StatusTopicNotFound            Status = 2010
	StatusTopicExists              Status = 2013
	StatusInvalidTopicName         Status = 2014
	StatusTooManyPartitions        Status = 2015
	StatusInvalidReplicationFactor Status = 2018
	StatusInvalidPartitionCount    Status = 2019
	StatusTooManyTopics            Status = 2021
	StatusPartitionLimit           Status = 2022
	StatusPartitionsFixed          Status = 2023
	StatusPartitionNotFound        Status = 3007
	StatusPartitionChanged         Status = 3014
	StatusOffsetNotFound           Status = 3021
	StatusTooManyOffsets           Status = 3024
	StatusInvalidMessageCount      Status = 4009
	StatusCannotRead               Status = 4011
	StatusHeadersTooLarge          Status = 4017
	StatusPayloadTooLarge          Status = 4022
	StatusEmptyPayload             Status = 4024
	StatusBadMessageChecksum       Status = 4027
	StatusInvalidBatchSize         Status = 4036
	StatusBadBatchChecksum         Status = 4039
	StatusUnknownOption            Status = 4041
	StatusInvalidOptionValue       Status = 4042
	StatusOptionsTooLarge          Status = 4043
	StatusInvalidOffset            Status = 4100
	StatusReservedFieldSet         Status = 4101
	StatusOptionNotUpdatable       Status = 4103
	StatusOptionNotResettable      Status = 4104
	StatusReadOnlyOption           Status = 4105
	StatusEncryptionUnavailable    Status = 4106
	StatusCannotModifyRoot         Status = 4108
	StatusGroupNotFound            Status = 5000
	StatusGroupExists              Status = 5004
	StatusNotMember                Status = 5006
	StatusPartitionNotOwned        Status = 5009
	StatusTooManyGroups            Status = 5010
	StatusSnapshotFailed           Status = 9000
	StatusWrongSession             Status = 14001
	StatusIncompatibleVersion      Status = 14003

	// StatusKeyReused is Galgo's own.
	StatusKeyReused Status = 0x47000001
)

var statusText = map[Status]string{
	StatusOK:                       "success",
	StatusError:                    "the broker failed; its log has the cause",
	StatusInvalidCommand:           "unknown command or malformed request",
	StatusInvalidFormat:            "malformed frame or wrong body checksum",
	StatusFeatureUnavailable:       "the broker does not offer this",
	StatusNotFound:                 "no such user, token, stream, topic or partition",
	StatusStaleClient:              "the session was silent for too long",
	StatusUnauthenticated:          "not logged in, or the session has ended",
	StatusUnauthorized:             "permission denied",
	StatusInvalidCredentials:       "wrong username or password",
	StatusInvalidUsername:          "a username must be 3 to 50 bytes",
	StatusInvalidPassword:          "a password must be 3 to 100 bytes",
	StatusInvalidUserStatus:        "a user is either active or inactive",
	StatusUserExists:               "a user of that name exists",
	StatusCannotDeleteUser:         "the root user cannot be deleted",
	StatusCannotChangePermissions:  "the root user's permissions are fixed",
	StatusInvalidTokenName:         "a token's name must be 3 to 30 bytes",
	StatusTokenExists:              "the user has a token of that name",
	StatusTooManyTokens:            "the user has too many tokens",
	StatusInvalidToken:             "unknown or expired token",
	StatusTooManyUsers:             "too many users",
	StatusInvalidTokenExpiry:       "the token's lifetime is too long",
	StatusOutcomeUnknown:           "the write may or may not have been applied",
	StatusNotAccepted:              "not applied; try again",
	StatusAlreadyApplied:           "an old repeat whose reply is no longer kept",
	StatusMessageDoesNotFit:        "the next message is larger than the reply may be",
	StatusRequestTooOld:            "too old to tell whether it is a repeat",
	StatusWrongIncarnation:         "the partition was purged or created anew",
	StatusLifecycleBusy:            "the resource is being changed",
	StatusNotPrimary:               "another node leads this partition",
	StatusTooManyLongPolls:         "too many reads are waiting",
	StatusSequenceOutOfOrder:       "the producer's sequence has a gap or an overlap",
	StatusProducerFenced:           "the producer has a newer epoch",
	StatusProducerUnknown:          "the partition does not remember this producer",
	StatusPartitionRequired:        "an idempotent producer must name its partition",
	StatusStreamNotFound:           "no such stream",
	StatusStreamExists:             "a stream of that name exists",
	StatusInvalidStreamName:        "a stream's name must be 1 to 255 bytes of UTF-8",
	StatusInvalidTopicSize:         "max_topic_size is below the segment size",
	StatusTooManyStreams:           "too many streams",
	StatusTopicNotFound:            "no such topic",
	StatusTopicExists:              "the stream has a topic of that name",
	StatusInvalidTopicName:         "a topic's name must be 1 to 255 bytes of UTF-8",
	StatusTooManyPartitions:        "one request adds or removes 1 to 1,000 partitions",
	StatusInvalidReplicationFactor: "the replication factor does not fit the number of nodes",
	StatusInvalidPartitionCount:    "the topic has fewer partitions than that",
	StatusTooManyTopics:            "the stream has too many topics",
	StatusPartitionLimit:           "the broker has too many partitions",
	StatusPartitionsFixed:          "the topic's partition_resize_policy is fixed",
	StatusPartitionNotFound:        "no such partition",
	StatusPartitionChanged:         "the partition was purged or created anew meanwhile",
	StatusOffsetNotFound:           "the consumer has no stored offset",
	StatusTooManyOffsets:           "the partition has too many stored offsets",
	StatusInvalidMessageCount:      "the batch's message count is zero or wrong",
	StatusCannotRead:               "stored messages are damaged or unreadable; the broker's log names them",
	StatusHeadersTooLarge:          "a message's headers exceed 100,000 bytes",
	StatusPayloadTooLarge:          "a payload exceeds 64,000,000 bytes",
	StatusEmptyPayload:             "a payload is empty",
	StatusBadMessageChecksum:       "a message fails its checksum",
	StatusInvalidBatchSize:         "the messages do not fill their batch exactly",
	StatusBadBatchChecksum:         "a batch fails its checksum",
	StatusUnknownOption:            "unknown option",
	StatusInvalidOptionValue:       "an option has a bad value",
	StatusOptionsTooLarge:          "too many options, or too many bytes of them",
	StatusInvalidOffset:            "the offset is past the end of the partition",
	StatusReservedFieldSet:         "a reserved field is not zero",
	StatusOptionNotUpdatable:       "the option can be set only at creation",
	StatusOptionNotResettable:      "the option has no default to return to",
	StatusReadOnlyOption:           "the option cannot be set",
	StatusEncryptionUnavailable:    "the broker does not encrypt streams",
	StatusCannotModifyRoot:         "only the root user may change the root user, and it stays active",
	StatusGroupNotFound:            "no such consumer group",
	StatusGroupExists:              "the topic has a consumer group of that name",
	StatusNotMember:                "not a member of the consumer group",
	StatusPartitionNotOwned:        "the group member does not own the partition",
	StatusTooManyGroups:            "too many consumer groups or members",
	StatusSnapshotFailed:           "the diagnostic snapshot could not be made",
	StatusWrongSession:             "the client id belongs to another session",
	StatusIncompatibleVersion:      "the broker does not speak this protocol version",
	StatusKeyReused:                "the idempotency key was used for other content",
}

func (s Status) Error() string {
	text, known := statusText[s]
	if !known {
		text = "refused by the broker"
	}
	return text + " (status " + strconv.FormatUint(uint64(s), 10) + ")"
}

// In returns the status as a client of dialect understands it. A 0.11 client
// would not retry the numbers that came after it.
func (s Status) In(dialect Dialect) Status {
	if dialect != V011 {
		return s
	}
	switch s {
	case StatusRequestTooOld:
		return StatusAlreadyApplied
	case StatusWrongIncarnation, StatusLifecycleBusy, StatusNotPrimary:
		return StatusNotAccepted
	}
	return s
}
