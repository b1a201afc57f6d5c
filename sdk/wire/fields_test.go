package wire_test

import (
	"encoding/binary"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// This file builds values from a vector's fields alone, never from its bytes.

var le = binary.LittleEndian

// wantedBody returns nil if the command has no body in that direction.
func wantedBody(v vector, f field) wire.Body {
	if v.Direction == "request" {
		return wantedRequest(v, f)
	}
	return wantedReply(v, f)
}

func wantedRequest(v vector, f field) wire.Body {
	const tokenLogin = 45
	switch v.Code {
	case wire.CommandLogin, tokenLogin:
		login := &wire.Login{SDK: sdk(f), Username: f.text("username"), Secret: f.text("password") + f.text("token"), Context: f.text("context")}
		copy(login.BindSecret[:], f.hex("bind_secret"))
		return login
	case wire.CommandBind:
		identity := f.at("identity")
		return &wire.Bind{
			SDK: sdk(f), Client: identity.u128("client_id"), Session: identity.u64("session"),
			Watermark: identity.u64("metadata_watermark"), BindSecret: wire.BindSecret(f.hex("bind_secret")),
		}
	case wire.CommandSend:
		return send(v, f)
	case wire.CommandRoute:
		return new(partitionRef(f))
	case wire.CommandFlush:
		return &wire.Flush{PartitionRef: partitionRef(f), Sync: f.bool("fsync")}
	case wire.CommandAttach:
		return new(ticket(f))
	case wire.CommandPoll, wire.CommandPollRoute, wire.CommandPollOnPrimary:
		return new(poll(f))
	case wire.CommandLongPoll:
		return &wire.LongPoll{
			Poll: poll(f.at("poll")), WaitMicros: f.u64("wait_us"), MinCount: f.u32("min_count"),
			MaxBytes: f.u32("max_bytes"), TimeoutMicros: f.u64("request_timeout_us"),
		}
	case wire.CommandFetch:
		return &wire.Fetch{
			Consumer: consumer(f), TopicRef: topicRef(f), WaitMicros: f.u64("wait_us"), TimeoutMicros: f.u64("request_timeout_us"),
			MinCount: f.u32("min_count"), Count: f.u32("count"), MaxBytes: f.u32("max_bytes"),
			AutoCommit: f.bool("auto_commit"), Targets: each(f.at("targets"), fetchTarget),
		}
	case wire.CommandGetOffset, wire.CommandOffsetRoute:
		return new(offsetRef(f))
	case wire.CommandDeleteOffset:
		return &wire.DeleteOffset{OffsetRef: offsetRef(f), Quorum: f.u8("ack") == 1}
	case wire.CommandStoreOffset:
		return &wire.StoreOffset{OffsetRef: offsetRef(f), Offset: f.u64("offset"), Quorum: f.u8("ack") == 1}
	case wire.CommandGetStream, wire.CommandDeleteStream, wire.CommandPurgeStream, wire.CommandListTopics:
		return new(identifier(f.at("stream_id")))
	case wire.CommandGetTopic, wire.CommandDeleteTopic, wire.CommandPurgeTopic:
		return new(topicRef(f))
	case wire.CommandCreateStream:
		return &wire.CreateStream{Name: f.text("name"), Options: each(f.at("options"), option)}
	case wire.CommandCreateTopic:
		return &wire.CreateTopic{
			Stream: identifier(f.at("stream_id")), Partitions: f.u32("partitions_count"),
			Name: f.text("name"), Options: each(f.at("options"), option),
		}
	}
	return wantedAdminRequest(v, f)
}

func wantedReply(v vector, f field) wire.Body {
	const tokenLogin = 45
	switch v.Code {
	case wire.CommandLogin, tokenLogin, wire.CommandBind:
		return &wire.LoggedIn{
			UserID: f.u32("user_id"), Session: f.u64("session"),
			Dialect: wire.Dialect(f.u32("server_protocol_version")), ServerVersion: f.text("server_version"),
		}
	case wire.CommandClusterMetadata:
		return &wire.Cluster{Name: f.text("name"), Nodes: each(f.at("nodes"), node)}
	case wire.CommandSend:
		return new(wire.Sent(each(f.at("confirmations"), confirmation)))
	case wire.CommandRoute:
		return &wire.Route{
			Incarnation: f.u64("incarnation"), MetadataOp: f.u64("metadata_op"), View: f.u32("view"),
			Partitions: f.u32("partitions_count"), Primary: f.u8("primary_replica"),
		}
	case wire.CommandPollRoute, wire.CommandOffsetRoute:
		return &wire.Referral{Ticket: ticket(f.at("consumer_session")), Node: node(f.at("primary"))}
	case wire.CommandPoll, wire.CommandLongPoll, wire.CommandPollOnPrimary:
		batches := replyBatches(f)
		if prefix := f.at("prefix"); prefix != nil {
			f = prefix
		}
		return &wire.Polled{
			Partition: f.u32("partition_id"), CurrentOffset: f.u64("current_offset"),
			Count: f.u32("messages_count"), Fence: fence(f), Batches: batches,
		}
	case wire.CommandFetch:
		return &wire.Fetched{Sections: each(f.at("sections"), fetchSection), Batches: replyBatches(f)}
	case wire.CommandGetOffset:
		return &wire.StoredOffset{Partition: f.u32("partition_id"), CurrentOffset: f.u64("current_offset"), Offset: f.u64("stored_offset")}
	case wire.CommandGetStream, wire.CommandCreateStream:
		return &wire.StreamDetails{Stream: stream(f.at("stream")), Topics: each(f.at("topics"), topic)}
	case wire.CommandListStreams:
		return new(wire.StreamList(each(f.at("streams"), stream)))
	case wire.CommandGetTopic, wire.CommandCreateTopic:
		return &wire.TopicDetails{Topic: topic(f.at("topic")), Partitions: each(f.at("partitions"), partition)}
	case wire.CommandListTopics:
		return new(wire.TopicList(each(f.at("topics"), topic)))
	}
	return wantedAdminReply(v, f)
}

func sdk(f field) wire.SDK {
	info := f.at("version_info")
	return wire.SDK{Name: info.text("sdk_name"), Version: info.text("sdk_version")}
}

func identifier(f field) wire.Identifier {
	switch {
	case f == nil:
	case f[0] == '{':
		return wire.Identifier{ID: f.u32("numeric"), Name: f.text("name")}
	case f[0] == '"':
		return wire.Identifier{Name: as[string](f)}
	}
	return wire.Identifier{ID: as[uint32](f)}
}

func topicRef(f field) wire.TopicRef {
	return wire.TopicRef{Stream: identifier(f.at("stream_id")), Topic: identifier(f.at("topic_id"))}
}

func partitionRef(f field) wire.PartitionRef {
	return wire.PartitionRef{TopicRef: topicRef(f), Partition: f.u32("partition_id")}
}

func ticket(f field) wire.Ticket {
	return wire.Ticket{Client: f.u128("client_id"), Session: f.u64("session"), Watermark: f.u64("metadata_watermark")}
}

func consumer(f field) wire.Consumer {
	return wire.Consumer{Kind: wire.ConsumerKind(f.at("consumer").u8("kind")), ID: identifier(f.at("consumer", "id"))}
}

func offsetRef(f field) wire.OffsetRef {
	return wire.OffsetRef{Consumer: consumer(f), TopicRef: topicRef(f), HasPartition: f.at("partition_id") != nil, Partition: f.u32("partition_id")}
}

func strategy(f field) wire.Strategy {
	return wire.Strategy{Kind: wire.StrategyKind(f.at("strategy").u8("kind")), Value: f.at("strategy").u64("value")}
}

func poll(f field) wire.Poll {
	return wire.Poll{OffsetRef: offsetRef(f), Strategy: strategy(f), Count: f.u32("count"), AutoCommit: f.bool("auto_commit")}
}

func fence(f field) wire.Fence {
	f = f.at("context")
	return wire.Fence{Incarnation: f.u64("incarnation"), OwnerGeneration: f.u64("owner_generation"), MetadataOp: f.u64("metadata_op")}
}

func fetchTarget(f field) wire.FetchTarget {
	return wire.FetchTarget{
		Partition: f.u32("partition_id"), Strategy: strategy(f), MaxBytes: f.u32("max_bytes"),
		Incarnation: f.u64("incarnation"), OwnerGeneration: f.u64("owner_generation"),
	}
}

func fetchSection(f field) wire.FetchSection {
	return wire.FetchSection{
		Partition: f.u32("partition_id"), Status: wire.Status(f.u32("status")), CurrentOffset: f.u64("current_offset"),
		Count: f.u32("messages_count"), Fence: fence(f), NextOffset: f.u64("next_offset"), Length: f.u32("records_len"),
	}
}

func send(v vector, f field) *wire.Send {
	batch := batchOf(f)
	s := &wire.Send{TopicRef: topicRef(f), Count: batch.header.Count, Batch: batch.seal()}
	given := f.at("partitioning")
	switch kind := wire.PartitioningKind(given.u8("kind")); {
	case v.dialect == wire.V012:
		s.Partitioning = wire.Partitioning{Kind: wire.PartitionByID, ID: f.u32("partition_id")}
	case kind == wire.PartitionByID:
		s.Partitioning = wire.Partitioning{Kind: kind, ID: le.Uint32(given.hex("value_hex"))}
	default:
		s.Partitioning = wire.Partitioning{Kind: kind, Key: given.hex("value_hex")}
	}
	return s
}

func confirmation(f field) wire.Confirmation {
	return wire.Confirmation{Stream: f.u32("stream_id"), Topic: f.u32("topic_id"), Partition: f.u32("partition_id"), BaseOffset: f.u64("base_offset")}
}

func node(f field) wire.Node {
	return wire.Node{
		Replica: f.u8("replica_id"), Name: f.text("name"), Host: f.text("ip"),
		TCP: f.u16("tcp_port"), QUIC: f.u16("quic_port"), HTTP: f.u16("http_port"), WebSocket: f.u16("websocket_port"),
		Follower: f.u8("role") == 1, Health: f.u8("status"),
	}
}

func stream(f field) wire.Stream {
	return wire.Stream{
		ID: f.u32("id"), CreatedAt: f.u64("created_at"), TopicCount: f.u32("topics_count"),
		Bytes: f.u64("size_bytes"), Messages: f.u64("messages_count"), Name: f.text("name"),
		Options: each(f.at("options"), option), Derived: each(f.at("derived_options"), option),
	}
}

func topic(f field) wire.Topic {
	return wire.Topic{
		ID: f.u32("id"), CreatedAt: f.u64("created_at"), PartitionCount: f.u32("partitions_count"),
		Bytes: f.u64("size_bytes"), Messages: f.u64("messages_count"), Name: f.text("name"),
		Options: each(f.at("options"), option), Derived: each(f.at("derived_options"), option),
	}
}

func partition(f field) wire.Partition {
	return wire.Partition{
		ID: f.u32("id"), CreatedAt: f.u64("created_at"), Segments: f.u32("segments_count"), CurrentOffset: f.u64("current_offset"),
		Bytes: f.u64("size_bytes"), Messages: f.u64("messages_count"), Fence: fence(f),
		Members: each(f.at("members"), as[uint8]), InSync: each(f.at("in_sync_members"), as[uint8]),
	}
}

func option(f field) wire.Option {
	value := wire.Value{Kind: wire.ValueKind(f.u8("kind"))}
	switch value.Kind {
	case wire.KindText:
		value.Bytes = []byte(f.text("value"))
	case wire.KindBool:
		value.Bytes = must(binary.Append(nil, le, f.bool("value")))
	case wire.KindUint32:
		value.Bytes = le.AppendUint32(nil, f.u32("value"))
	case wire.KindUint64:
		value.Bytes = le.AppendUint64(nil, f.u64("value"))
	}
	return wire.Option{Key: f.text("key"), Value: value}
}

func userHeader(f field) wire.UserHeader {
	entry := option(f)
	return wire.UserHeader{Key: wire.TextValue(entry.Key), Value: entry.Value}
}

// batchFields is a batch as values.
type batchFields struct {
	header   wire.BatchHeader
	messages []wire.Message
}

// batchOf reads the batch under "batch", whose messages 0.12 lists beside it.
func batchOf(f field) batchFields {
	batch := batchFrom(f.at("batch"))
	batch.messages = append(batch.messages, each(f.at("messages"), message)...)
	return batch
}

func batchFrom(f field) batchFields {
	producer := f.at("producer")
	return batchFields{messages: each(f.at("messages"), message), header: wire.BatchHeader{
		Partition: f.u64("partition_id"), BaseOffset: f.u64("base_offset"), Time: f.u64("base_timestamp"), OriginTime: f.u64("origin_timestamp"),
		Length: f.u64("batch_length"), Checksum: f.u64("batch_checksum"), Count: f.u32("message_count"),
		HasProducer: producer != nil,
		Producer:    wire.Producer{ID: producer.u64("producer_id"), Epoch: producer.u16("epoch"), Sequence: producer.u32("base_sequence")},
	}}
}

func message(f field) wire.Message {
	headers := wire.UserHeaders(each(f.at("user_headers"), userHeader))
	return wire.Message{
		ID: f.u128("id"), OffsetDelta: f.u32("offset_delta"), TimeDelta: f.u32("timestamp_delta"),
		Payload: append(f.hex("payload_hex"), f.text("payload")...),
		Headers: must(wire.Append([]byte{}, wire.V011, &headers)),
	}
}

// seal encodes the batch, leaving its length, count and checksum to SealBatch.
func (b batchFields) seal() []byte {
	batch := make([]byte, wire.BatchHeaderSize)
	for _, m := range b.messages {
		batch = wire.AppendMessage(batch, &m)
	}
	b.header.Length, b.header.Count, b.header.Checksum = 0, 0, 0
	wire.SealBatch(batch, b.header)
	return slices.Clip(batch)
}

// batchesIn returns the batches of any payload, in order.
func batchesIn(f field) []batchFields {
	if f.at("batch") != nil {
		return []batchFields{batchOf(f)}
	}
	named := each(f.at("records"), func(name field) batchFields {
		return batchOf(findVector("0.12/" + as[string](name) + "/reply").Fields)
	})
	return append(named, each(f.at("batches"), batchFrom)...)
}

func replyBatches(f field) (b []byte) {
	for _, batch := range batchesIn(f) {
		b = append(b, batch.seal()...)
	}
	return b
}
