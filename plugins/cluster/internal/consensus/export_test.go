package consensus

import pb "go.etcd.io/raft/v3/raftpb"

// Peeked is what a test may choose messages by.
type Peeked struct {
	Topic  uint32
	IsRaft bool
	Type   pb.MessageType
}

func Peek(encoded []byte) Peeked {
	id, m, _ := decode(encoded)
	if m, is := m.(*raftMessage); is {
		return Peeked{id.Topic, true, m.what}
	}
	return Peeked{Topic: id.Topic}
}
