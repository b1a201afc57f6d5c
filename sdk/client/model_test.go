package client_test

import (
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// model is the protocol's rules for sessions, receipts and idempotent producers.
type model struct {
	position   uint64
	sessions   map[wire.ClientID]uint64
	partitions []*partitionModel
	// history holds, for each partition, the logs of all its incarnations.
	history [][]*partitionModel
}

type partitionModel struct {
	incarnation uint64
	log         []string
	receipts    map[receiptKey]uint64
	producers   map[uint64]*producerModel
}

type receiptKey struct {
	client  wire.ClientID
	request uint64
}

type producerModel struct {
	epoch   uint16
	batches []keptBatch
}

type keptBatch struct {
	first, next uint32
	offset      uint64
}

type outcome struct {
	status, result wire.Status
	body           wire.Body
	committed      bool
}

func newModel(partitions int) model {
	m := model{sessions: map[wire.ClientID]uint64{}, partitions: make([]*partitionModel, partitions), history: make([][]*partitionModel, partitions)}
	m.purge()
	return m
}

func (m *model) purge() {
	m.position++
	for i := range m.partitions {
		m.partitions[i] = &partitionModel{incarnation: m.position, receipts: map[receiptKey]uint64{}, producers: map[uint64]*producerModel{}}
		m.history[i] = append(m.history[i], m.partitions[i])
	}
}

func (m *model) endSessions() { clear(m.sessions) }

func (m *model) forgetProducers() {
	for _, p := range m.partitions {
		clear(p.producers)
		clear(p.receipts)
	}
}

func (m *model) run(r frame) outcome {
	if r.is(wire.CommandLogin) {
		var login wire.Login
		if must(wire.Decode(r.body, wire.V012, &login)); login.Secret != "secret" {
			return outcome{status: wire.StatusInvalidCredentials}
		}
		m.position++
		m.sessions[r.Client] = m.position
	} else if m.sessions[r.Client] != r.Session {
		return outcome{status: wire.StatusUnauthenticated}
	}
	switch r.Command() {
	case wire.CommandLogin, wire.CommandBind:
		return outcome{body: &wire.LoggedIn{Session: m.sessions[r.Client], Dialect: wire.V012, ServerVersion: "fake"}}
	case wire.CommandLogout:
		delete(m.sessions, r.Client)
	case wire.CommandRoute:
		return outcome{body: &wire.Route{Incarnation: m.partitions[0].incarnation, Partitions: uint32(len(m.partitions))}}
	case wire.CommandGetTopic:
		details := wire.TopicDetails{Topic: wire.Topic{Name: "t", PartitionCount: uint32(len(m.partitions))}}
		for i, p := range m.partitions {
			details.Partitions = append(details.Partitions, wire.Partition{ID: uint32(i), Fence: wire.Fence{Incarnation: p.incarnation}})
		}
		return outcome{body: &details}
	case wire.CommandLongPoll:
		return outcome{body: &wire.Polled{}}
	case wire.CommandFetch:
		return outcome{body: &wire.Fetched{}}
	case wire.CommandSend:
		return m.send(r)
	}
	return outcome{committed: r.Operation != wire.OperationRead}
}

func (m *model) send(r frame) outcome {
	var send wire.Send
	must(wire.Decode(r.body, wire.V012, &send))
	header := get(wire.VerifyBatch(send.Batch)).Header()
	p := m.partitions[send.Partitioning.ID]
	if r.Fence.Incarnation != p.incarnation {
		return outcome{status: wire.StatusWrongIncarnation}
	}
	key := receiptKey{r.Client, r.Request}
	offset, repeat := p.receipts[key]
	if !repeat && header.HasProducer {
		var status wire.Status
		if offset, repeat, status = p.admit(header); status != wire.StatusOK {
			return outcome{status: status}
		}
	}
	if !repeat {
		offset = uint64(len(p.log))
		for rest := send.Batch[wire.BatchHeaderSize:]; len(rest) > 0; {
			var message wire.Message
			message, rest, _ = wire.CutMessage(rest)
			p.log = append(p.log, string(message.Payload))
		}
		p.receipts[key] = offset
	}
	return outcome{body: &wire.Sent{{Partition: send.Partitioning.ID, BaseOffset: offset}}, committed: true}
}

func (p *partitionModel) admit(h wire.BatchHeader) (offset uint64, repeat bool, status wire.Status) {
	batch := keptBatch{h.Producer.Sequence, h.Producer.Sequence + h.Count, uint64(len(p.log))}
	known := p.producers[h.Producer.ID]
	switch {
	case known != nil && h.Producer.Epoch < known.epoch:
		return 0, false, wire.StatusProducerFenced
	case known == nil && batch.first != 0:
		return 0, false, wire.StatusProducerUnknown
	case known == nil || h.Producer.Epoch > known.epoch && batch.first == 0:
		p.producers[h.Producer.ID] = &producerModel{h.Producer.Epoch, []keptBatch{batch}}
		return 0, false, wire.StatusOK
	case h.Producer.Epoch > known.epoch:
		return 0, false, wire.StatusSequenceOutOfOrder
	}
	if i := slices.IndexFunc(known.batches, func(k keptBatch) bool { return k.first == batch.first && k.next == batch.next }); i >= 0 {
		return known.batches[i].offset, true, wire.StatusOK
	}
	if known.batches[len(known.batches)-1].next != batch.first {
		return 0, false, wire.StatusSequenceOutOfOrder
	}
	known.batches = append(known.batches[max(0, len(known.batches)-4):], batch)
	return 0, false, wire.StatusOK
}
