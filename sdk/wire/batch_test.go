package wire_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestStampGivesTheStoredBatch(t *testing.T) {
	for sent, stored := range map[string]string{
		"0.11/send_messages/request":                "0.11/poll_messages/reply",
		"0.11/frame/captured/send_messages/request": "0.11/frame/captured/poll_messages/reply",
		"0.12/send_with_producer/request":           "0.12/stored_batch_producer_removed/reply",
		"0.12/send_without_producer/request":        "0.12/stored_batch_producer_removed/reply",
	} {
		_, f := findVector(stored).payload()
		place := batchesIn(f)[0].header
		batch, err := wire.VerifyBatch(goldenBatch(sent))
		wantError(t, err, nil)
		batch.Stamp(uint32(place.Partition), place.BaseOffset, place.Time)
		wantBytes(t, sent, batch.Bytes(), goldenBatch(stored))
	}
}

func TestPutGivesTheHeaderOfASlice(t *testing.T) {
	for whole, sliced := range map[string]string{
		"0.11/poll_messages/reply":                "0.11/poll_messages/sliced_batch/reply",
		"0.11/frame/captured/poll_messages/reply": "0.11/frame/captured/poll_messages/sliced_batch/reply",
	} {
		header, messages, _, err := wire.CutBatch(goldenBatch(whole))
		wantError(t, err, nil)
		second := messages[wire.MessageSize(messages):]
		second = second[:wire.MessageSize(second)]

		header.Count, header.Length = 1, uint64(wire.BatchHeaderSize+len(second))
		got := bytes.Repeat([]byte{0xAA}, wire.BatchHeaderSize)
		header.Put(got, second[:8])
		wantBytes(t, sliced, append(got, second...), goldenBatch(sliced))
	}
}

func TestPutCoversTheProducerSection(t *testing.T) {
	want := goldenBatch("0.12/stored_batch_with_producer/reply")
	header, messages, _, _ := wire.CutBatch(want)
	checksums := append(bytes.Clone(messages[:8]), messages[wire.MessageSize(messages):][:8]...)
	got := make([]byte, wire.BatchHeaderSize)
	header.Put(got, checksums)
	wantBytes(t, "header", got, want[:wire.BatchHeaderSize])
}

// Each case is a good batch but for one thing, with checksums that fit unless
// they are that thing.
func TestVerifyBatch(t *testing.T) {
	const first = wire.BatchHeaderSize // where the first message starts
	one := func(m wire.Message) []byte { return batchFields{messages: []wire.Message{m}}.seal() }
	from := func(producer wire.Producer) []byte {
		return batchFields{wire.BatchHeader{HasProducer: true, Producer: producer}, []wire.Message{{Payload: []byte("x")}}}.seal()
	}
	deltas := func(a, b uint32) []byte {
		return batchFields{messages: []wire.Message{{OffsetDelta: a, Payload: []byte("one")}, {OffsetDelta: b, Payload: []byte("two")}}}.seal()
	}
	good := func() []byte { return deltas(0, 1) }
	flip := func(b []byte, at int) []byte { b[at] ^= 1; return b }
	set32 := func(b []byte, at int, value uint32) []byte { le.PutUint32(b[at:], value); return b }
	set64 := func(b []byte, at int, value uint64) []byte { le.PutUint64(b[at:], value); return b }
	withLength := func(b []byte) []byte { return set64(b, 32, uint64(len(b))) }
	rehashed := func(b []byte) []byte {
		wire.SealBatch(set64(b, first, wire.Checksum(b[first+8:])), wire.BatchHeader{})
		return b
	}
	huge := make([]byte, wire.MaxPayloadSize+1)

	for name, test := range map[string]struct {
		batch []byte
		want  error
	}{
		"good":             {good(), nil},
		"largest producer": {from(wire.Producer{ID: math.MaxInt64, Epoch: math.MaxInt16, Sequence: math.MaxInt32}), nil},
		"largest message":  {one(wire.Message{Payload: huge[:wire.MaxPayloadSize], Headers: huge[:wire.MaxHeadersSize]}), nil},

		"no bytes":                   {nil, wire.StatusInvalidBatchSize},
		"length below the header":    {set64(good(), 32, first-1), wire.StatusInvalidBatchSize},
		"length overstated":          {set64(good(), 32, math.MaxUint64), wire.StatusInvalidBatchSize},
		"byte after the batch":       {append(good(), 0), wire.StatusInvalidBatchSize},
		"two batches":                {append(good(), good()...), wire.StatusInvalidBatchSize},
		"byte after the messages":    {withLength(append(good(), 0)), wire.StatusInvalidBatchSize},
		"payload overstated":         {set32(good(), first+36, math.MaxUint32), wire.StatusInvalidBatchSize},
		"lengths that wrap together": {set32(set32(good(), first+32, math.MaxUint32), first+36, 4), wire.StatusInvalidBatchSize},

		"no messages":       {batchFields{}.seal(), wire.StatusInvalidMessageCount},
		"count understated": {set32(good(), 48, 1), wire.StatusInvalidMessageCount},
		"count overstated":  {set32(good(), 48, math.MaxUint32), wire.StatusInvalidMessageCount},

		"producer id too large":    {from(wire.Producer{ID: math.MaxInt64 + 1}), wire.StatusReservedFieldSet},
		"epoch too large":          {from(wire.Producer{Epoch: math.MaxInt16 + 1}), wire.StatusReservedFieldSet},
		"sequence too large":       {from(wire.Producer{Sequence: math.MaxInt32 + 1}), wire.StatusReservedFieldSet},
		"producer flag 2":          {set32(good(), 52, 2), wire.StatusReservedFieldSet},
		"producer without flag":    {flip(good(), 56), wire.StatusReservedFieldSet},
		"producer's padding":       {flip(from(wire.Producer{}), 66), wire.StatusReservedFieldSet},
		"header's last byte":       {flip(good(), first-1), wire.StatusReservedFieldSet},
		"message's reserved field": {rehashed(flip(one(wire.Message{Payload: []byte("x")}), first+40)), wire.StatusReservedFieldSet},

		"payload changed":  {flip(good(), len(good())-1), wire.StatusBadMessageChecksum},
		"message checksum": {flip(good(), first), wire.StatusBadMessageChecksum},
		"batch checksum":   {flip(good(), 40), wire.StatusBadBatchChecksum},
		"origin changed":   {flip(good(), 24), wire.StatusBadBatchChecksum},
		"producer changed": {flip(from(wire.Producer{}), 56), wire.StatusBadBatchChecksum},

		"deltas from 1":     {deltas(1, 2), wire.StatusInvalidCommand},
		"deltas repeat":     {deltas(0, 0), wire.StatusInvalidCommand},
		"empty payload":     {one(wire.Message{}), wire.StatusEmptyPayload},
		"payload too large": {one(wire.Message{Payload: huge}), wire.StatusPayloadTooLarge},
		"headers too large": {one(wire.Message{Payload: []byte("x"), Headers: huge[:wire.MaxHeadersSize+1]}), wire.StatusHeadersTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			verified, err := wire.VerifyBatch(test.batch)
			wantError(t, err, test.want)
			wantEqual(t, "verified", verified.Bytes() != nil, test.want == nil)
		})
	}
}

func TestVerifyBatchSeesEveryFlippedBit(t *testing.T) {
	for _, name := range []string{"0.11/send_messages/request", "0.12/send_with_producer/request"} {
		batch := goldenBatch(name)
		for bit := range 8 * len(batch) {
			batch[bit/8] ^= 1 << (bit % 8)
			if _, err := wire.VerifyBatch(batch); err == nil {
				t.Errorf("%s passes with bit %d of byte %d flipped", name, bit%8, bit/8)
			}
			batch[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestValidateAgreesWithTheBroker(t *testing.T) {
	huge := make([]byte, wire.MaxPayloadSize+1)
	wantError(t, (&wire.Message{Payload: huge[:wire.MaxPayloadSize], Headers: huge[:wire.MaxHeadersSize]}).Validate(), nil)
	wantError(t, (&wire.Message{}).Validate(), wire.StatusEmptyPayload)
	wantError(t, (&wire.Message{Payload: huge}).Validate(), wire.StatusPayloadTooLarge)
	wantError(t, (&wire.Message{Payload: huge[:1], Headers: huge[:wire.MaxHeadersSize+1]}).Validate(), wire.StatusHeadersTooLarge)
}

func TestPartitionOfKeyIsXXH32(t *testing.T) {
	const hashOfKey = 0xb3d93ae0
	for _, count := range []uint32{1, 3, 1000, math.MaxUint32} {
		wantEqual(t, "partition", wire.PartitionOfKey([]byte("key"), count), hashOfKey%count)
	}
}
