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
	StatusInvalidToken             Status = 53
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
	StatusInvalidTopicSize         Status = 1019
	StatusTooManyStreams           Status = 1020
	StatusTopicNotFound            Status = 2010
	StatusTopicExists              Status = 2013
	StatusTooManyPartitions        Status = 2015
	StatusInvalidReplicationFactor Status = 2018
	StatusTooManyTopics            Status = 2021
	StatusPartitionLimit           Status = 2022
	StatusPartitionNotFound        Status = 3007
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
	StatusReadOnlyOption           Status = 4105
	StatusEncryptionUnavailable    Status = 4106
	StatusGroupNotFound            Status = 5000
	StatusPartitionNotOwned        Status = 5009
	StatusWrongSession             Status = 14001
	StatusIncompatibleVersion      Status = 14003
)

var statusText = map[Status]string{
	StatusOK:                       "success",
	StatusError:                    "the broker failed; its log has the cause",
	StatusInvalidCommand:           "unknown command or malformed request",
	StatusInvalidFormat:            "malformed frame or wrong body checksum",
	StatusFeatureUnavailable:       "the broker does not offer this",
	StatusNotFound:                 "no such stream, topic or partition",
	StatusStaleClient:              "the session was silent for too long",
	StatusUnauthenticated:          "not logged in, or the session has ended",
	StatusUnauthorized:             "permission denied",
	StatusInvalidCredentials:       "wrong username or password",
	StatusInvalidToken:             "unknown or expired token",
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
	StatusInvalidTopicSize:         "max_topic_size is below the segment size",
	StatusTooManyStreams:           "too many streams",
	StatusTopicNotFound:            "no such topic",
	StatusTopicExists:              "the stream has a topic of that name",
	StatusTooManyPartitions:        "more than 1,000 partitions in one request",
	StatusInvalidReplicationFactor: "the replication factor does not fit the number of nodes",
	StatusTooManyTopics:            "the stream has too many topics",
	StatusPartitionLimit:           "the broker has too many partitions",
	StatusPartitionNotFound:        "no such partition",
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
	StatusReadOnlyOption:           "the option cannot be set",
	StatusEncryptionUnavailable:    "the broker does not encrypt streams",
	StatusGroupNotFound:            "no such consumer group",
	StatusPartitionNotOwned:        "the group member does not own the partition",
	StatusWrongSession:             "the client id belongs to another session",
	StatusIncompatibleVersion:      "the broker does not speak this protocol version",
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
