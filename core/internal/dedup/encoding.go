package dedup

import (
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The least that each item takes, so that a count is checked before use.
const (
	resultSize   = 8 + 8
	clientSize   = 16 + 8 + 8 + 4
	receiptSize  = 8 + 8 + 1 + resultSize
	producerSize = 8 + 2 + 4
	batchSize    = 4 + 4 + resultSize
	keySize      = 16 + 8 + resultSize
)

// Encode returns the slice as a checkpoint section. Each table is written
// idlest first, so a decoded slice evicts as this one would.
//
//	clients:   count, then client, session, forgotten, count, (request, digest, is batch, result)...
//	producers: count, then id, epoch, count, (sequence, messages, result)...
//	keys:      count, then key, digest, result
func (s *Slice) Encode() []byte {
	var w fields.Writer
	w.Count(len(s.clients.byKey))
	for key, client := range s.clients.all() {
		w.Raw(key.client[:])
		w.U64(key.session)
		w.U64(client.forgotten)
		w.Count(len(client.kept))
		for _, kept := range client.kept {
			w.U64(kept.request)
			w.U64(kept.digest)
			w.Bool(kept.isBatch)
			writeResult(&w, kept.result)
		}
	}
	w.Count(len(s.producers.byKey))
	for id, p := range s.producers.all() {
		w.U64(id)
		w.U16(p.epoch)
		w.Count(p.count)
		for _, kept := range p.batches[:p.count] {
			w.U32(kept.sequence)
			w.U32(kept.messages)
			writeResult(&w, kept.result)
		}
	}
	w.Count(len(s.keys.byKey))
	for key, first := range s.keys.all() {
		w.Raw(key[:])
		w.U64(first.digest)
		writeResult(&w, first.result)
	}
	return w
}

// checkCounts fails unless the section holds just what its counts say.
func checkCounts(section []byte) error {
	const countSize = 4
	r := fields.NewReader(section)
	for range r.Count(clientSize) {
		r.Skip(clientSize - countSize)
		r.SkipList(receiptSize)
	}
	for range r.Count(producerSize) {
		r.Skip(producerSize - countSize)
		r.SkipList(batchSize)
	}
	r.SkipList(keySize)
	return r.Finish()
}

// Decode is the reverse of Encode. A count that the section cannot hold gives
// fields.ErrTruncated, before anything is allocated.
func Decode(section []byte) (Slice, error) {
	if err := checkCounts(section); err != nil {
		return Slice{}, err
	}
	var s Slice
	var evicted int
	r := fields.NewReader(section)
	for n := r.Count(clientSize); n > 0 && !r.Failed(); n-- {
		var key clientKey
		r.Raw(key.client[:])
		key.session = r.U64()
		*s.clients.use(key, &evicted) = readReceipts(r)
	}
	for n := r.Count(producerSize); n > 0 && !r.Failed(); n-- {
		id := r.U64()
		*s.producers.use(id, &evicted) = readProducer(r)
	}
	for n := r.Count(keySize); n > 0; n-- {
		var key wire.ClientID
		r.Raw(key[:])
		*s.keys.use(key, &evicted) = keyed{r.U64(), readResult(r)}
	}
	r.Require(evicted == 0)
	if err := r.Finish(); err != nil {
		return Slice{}, err
	}
	return s, nil
}

func readReceipts(r *fields.Reader) receipts {
	client := receipts{forgotten: r.U64()}
	n := r.Count(receiptSize)
	r.Require(n <= maxReceipts)
	for range min(n, maxReceipts) {
		client.kept = append(client.kept, receipt{r.U64(), r.U64(), r.Bool(), readResult(r)})
	}
	return client
}

func readProducer(r *fields.Reader) producer {
	p := producer{epoch: r.U16()}
	n := r.Count(batchSize)
	r.Require(n <= maxBatches)
	for ; p.count < min(n, maxBatches); p.count++ {
		p.batches[p.count] = batch{r.U32(), r.U32(), readResult(r)}
	}
	return p
}

func writeResult(w *fields.Writer, result Result) {
	w.U64(result.Index)
	w.U64(result.Offset)
}

func readResult(r *fields.Reader) Result { return Result{r.U64(), r.U64()} }
