package options

import (
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The keys that the code looks at.
const (
	name              = "name"
	username          = "username"
	status            = "status"
	compression       = "compression_algorithm"
	messageExpiry     = "message_expiry"
	maxTopicSize      = "max_topic_size"
	segmentSize       = "segment_size"
	durability        = "durability"
	offsetDurability  = "consumer_offset_durability"
	replicationFactor = "replication_factor"
	resizePolicy      = "partition_resize_policy"
	tiering           = "tiering"
	localBytes        = "local_bytes"
	remoteBytes       = "remote_bytes"
)

const persisted, replicated = "persisted", "replicated"

var userStatuses = map[string]wire.UserStatus{"active": wire.UserActive, "inactive": wire.UserInactive}

// spec is one option.
type spec struct {
	key   string
	kind  wire.ValueKind
	flags wire.OptionFlags
	// native keys are not listed to 0.11 clients. An updateOnly key stands for
	// a field of the create request.
	native, updateOnly bool
	// initial is nil for an option without a default.
	initial func(*config.Topics) Value
	// parse returns the zero Value for "the default".
	parse       func(wire.Value) (Value, error)
	description string
}

func (s *spec) knownIn(dialect wire.Dialect) bool { return !s.native || dialect != wire.V011 }

func (s *spec) flagsIn(dialect wire.Dialect) wire.OptionFlags {
	switch {
	case !s.knownIn(dialect):
		return 0
	case dialect == wire.V011 && s.key == compression:
		return wire.OptionUpdatable
	}
	return s.flags
}

const changeable = wire.OptionUpdatable | wire.OptionResettable

func always(v Value) func(*config.Topics) Value { return func(*config.Topics) Value { return v } }

func renaming(key string, invalid wire.Status) spec {
	return spec{
		key: key, kind: wire.KindText, flags: wire.OptionUpdatable, native: true, updateOnly: true,
		parse: anyText(invalid), description: "The name.",
	}
}

var specs = map[wire.Scope][]spec{
	wire.ScopeTopic: {
		renaming(name, wire.StatusInvalidTopicName),
		{
			key: compression, kind: wire.KindText, initial: always(Value{Text: "none"}), parse: parseCompression,
			description: "none or gzip. Inert: it is stored and reported, and nothing is compressed.",
		},
		{
			key: messageExpiry, kind: wire.KindUint64, flags: changeable, parse: parseExpiry,
			initial:     func(p *config.Topics) Value { return Value{Number: uint64(p.MessageExpiry)} },
			description: "How many microseconds a message is kept. It goes when its whole segment has expired.",
		},
		{
			key: maxTopicSize, kind: wire.KindUint64, flags: changeable, parse: size(true, func(config.Size) bool { return true }),
			initial:     func(p *config.Topics) Value { return Value{Number: uint64(p.MaxTopicSize)} },
			description: "How many bytes the topic keeps, shared evenly by its partitions. The oldest segments go first.",
		},
		{
			key: segmentSize, kind: wire.KindUint64, parse: size(false, config.Size.FitsSegment),
			initial:     func(p *config.Topics) Value { return Value{Number: uint64(p.SegmentSize)} },
			description: "The size at which a segment is sealed: a multiple of 512 from 1 MiB to 1 GiB.",
		},
		{
			key: durability, kind: wire.KindText, parse: oneOf(wire.StatusInvalidOptionValue, persisted, replicated),
			initial:     func(p *config.Topics) Value { return Value{Text: p.Durability} },
			description: "When a send is acknowledged: persisted, once it is synced; replicated, once the operating system has it.",
		},
		{
			key: offsetDurability, kind: wire.KindText, parse: oneOf(wire.StatusInvalidOptionValue, persisted, replicated),
			initial:     func(p *config.Topics) Value { return Value{Text: p.ConsumerOffsetDurability} },
			description: "When a stored offset is acknowledged: persisted or replicated.",
		},
		{
			key: "messages_required_to_save", kind: wire.KindUint32, initial: always(Value{Number: 1024}),
			parse:       count(1<<24, wire.StatusInvalidOptionValue),
			description: "Inert: every send is written before it is acknowledged.",
		},
		{
			key: "size_of_messages_required_to_save", kind: wire.KindUint64, initial: always(Value{Number: 1 << 20}),
			parse:       size(false, func(s config.Size) bool { return s <= 1<<30 }),
			description: "Inert: every send is written before it is acknowledged.",
		},
		{
			key: "preallocate_segments", kind: wire.KindBool, initial: always(Value{}), parse: parseBool,
			description: "Inert: a segment takes only the space that it uses.",
		},
		{
			key: resizePolicy, kind: wire.KindText, native: true, initial: always(Value{Text: "mutable"}),
			parse:       oneOf(wire.StatusInvalidOptionValue, "mutable", "fixed"),
			description: "mutable, or fixed to refuse adding and removing partitions.",
		},
		{
			key: replicationFactor, kind: wire.KindUint32, native: true, initial: always(Value{Number: 3}),
			parse:       count(32, wire.StatusInvalidReplicationFactor),
			description: "How many nodes hold each partition: at most as many as there are, and by default up to 3.",
		},
		{
			key: tiering, kind: wire.KindBool, flags: changeable, native: true, initial: always(Value{Number: 1}), parse: parseBool,
			description: "Whether sealed segments go to the broker's object store, if it has one.",
		},
		{
			key: localBytes, kind: wire.KindUint64, flags: wire.OptionReadOnly, native: true,
			description: "With an object store: how many of the topic's bytes are on this node's disk.",
		},
		{
			key: remoteBytes, kind: wire.KindUint64, flags: wire.OptionReadOnly, native: true,
			description: "With an object store: how many of the topic's bytes are in it. Some may be on the disk too.",
		},
	},
	wire.ScopeStream: {
		renaming(name, wire.StatusInvalidStreamName),
		{
			key: "encryption_key", kind: wire.KindRaw, flags: wire.OptionWriteOnly | wire.OptionCritical, native: true,
			parse:       func(wire.Value) (Value, error) { return Value{}, wire.StatusEncryptionUnavailable },
			description: "Refused: the broker does not encrypt streams.",
		},
		{
			key: "encryption_key_source", kind: wire.KindText, flags: wire.OptionReadOnly, native: true,
			initial: always(Value{Text: "none"}), description: "Always none.",
		},
		{key: "encryption_key_fingerprint", kind: wire.KindText, flags: wire.OptionReadOnly, native: true, description: "Never set."},
		{key: "encryption_kek_fingerprint", kind: wire.KindText, flags: wire.OptionReadOnly, native: true, description: "Never set."},
	},
	wire.ScopeUser: {
		renaming(username, wire.StatusInvalidUsername),
		{
			key: status, kind: wire.KindText, flags: wire.OptionUpdatable, native: true, updateOnly: true,
			parse: oneOf(wire.StatusInvalidUserStatus, "active", "inactive"), description: "active or inactive.",
		},
	},
}
