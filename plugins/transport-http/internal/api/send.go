package api

import (
	"bytes"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/guard"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	keyHeader = "Idempotency-Key"
	bytesType = "application/octet-stream"
)

// plainForms read the bodies that hold payloads as they are, by media type.
var plainForms = map[string]func(*shape.Batch, []byte) error{
	"text/plain":              (*shape.Batch).ReadText,
	"application/x-ndjson":    (*shape.Batch).ReadJSONLines,
	"application/ndjson":      (*shape.Batch).ReadJSONLines,
	"application/jsonl":       (*shape.Batch).ReadJSONLines,
	"application/jsonlines":   (*shape.Batch).ReadJSONLines,
	"application/x-jsonlines": (*shape.Batch).ReadJSONLines,
	bytesType:                 (*shape.Batch).ReadBytes,
}

// describeSend adds what the handler reads by itself.
func describeSend(r *route) {
	r.Body, r.BodyMedia = reflect.TypeFor[shape.Send](), slices.Sorted(maps.Keys(plainForms))
	r.Headers = map[string]string{keyHeader: "1 to 255 bytes. A repeat of the send is stored once, and gets the first reply."}
	r.OtherStatuses = []int{http.StatusAccepted}
}

func send(c *call, query *shape.SendQuery) (shape.Sent, error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return shape.Sent{}, err
	}
	batch := shape.Batch{Keyed: key != ""}
	if err := c.readBatch(&batch, query); err != nil {
		return shape.Sent{}, err
	}
	sent, incarnation, err := c.store(&batch, key)
	if err != nil {
		return shape.Sent{}, missingForWrite(err)
	}
	durability := "none"
	if query.Ack == "none" {
		c.status = http.StatusAccepted
	} else {
		durability = c.durabilityOf(history{sent[0].Stream, sent[0].Topic, incarnation})
	}
	if durability != "" {
		c.w.Header().Set("iggy-durability", durability)
	}
	return shape.SentOf(sent), nil
}

func (c *call) idempotencyKey() (string, error) {
	keys := c.r.Header.Values(keyHeader)
	if len(keys) == 0 {
		return "", nil
	}
	// The header's draft standard puts it in quotes; most clients do not.
	if c.name = keys[0]; len(c.name) >= 2 && strings.HasPrefix(c.name, `"`) && strings.HasSuffix(c.name, `"`) {
		c.name = c.name[1 : len(c.name)-1]
	}
	if len(keys) > 1 || !shape.IsName(c.name) {
		return "", fault.HTTP(http.StatusBadRequest, "%s must be given once, as 1 to 255 bytes of UTF-8", keyHeader)
	}
	return c.name, nil
}

func (c *call) readBatch(batch *shape.Batch, query *shape.SendQuery) (err error) {
	mediaType, charset := c.contentType()
	read := plainForms[mediaType]
	switch {
	case read != nil:
		// A misspelt one would send the messages to another partition.
		for key := range c.r.URL.Query() {
			if key != "ack" && key != "partition_id" && key != "key" {
				return fault.HTTP(http.StatusBadRequest, "unknown parameter %.60q: a send takes partition_id, key and ack", key)
			}
		}
		if batch.Partitioning, err = query.Partitioning(); err != nil {
			return err
		}
	case !isJSON(mediaType):
		return c.wrongType("text/plain (a message for each line), application/x-ndjson (likewise), " + bytesType + " (one message) or " + jsonType)
	case query.PartitionID != nil || query.Key != nil:
		return fault.HTTP(http.StatusBadRequest, "partition_id and key are for the plain forms; an application/json body has its own partitioning")
	default:
		read = (*shape.Batch).ReadJSON
	}
	body, err := c.readBody(c.MaxBodySize)
	if err == nil && mediaType != bytesType {
		body, err = shape.UTF8(body, charset)
	}
	if err == nil && mediaType != bytesType && !isJSON(mediaType) {
		err = c.affordLines(body)
	}
	if err != nil {
		return err
	}
	return read(batch, body)
}

// affordLines makes room for a header on each, which for short ones is many times the body.
func (c *call) affordLines(body []byte) error {
	headers := min(int64(bytes.Count(body, []byte("\n")))*wire.MessageHeaderSize, wire.MaxRequestSize)
	if headers <= guard.Stride {
		return nil
	}
	return c.afford(headers, headers)
}

// store returns one confirmation, and the incarnation of one of the topic's partitions.
func (c *call) store(batch *shape.Batch, key string) (_ wire.Sent, incarnation uint64, err error) {
	request, err := batch.Wire(c.topic)
	if err != nil {
		return nil, 0, err
	}
	command, body := wire.CommandSend, wire.Body(request)
	if key != "" {
		command, body = wire.CommandKeyedSend, &wire.KeyedSend{Key: key, Digest: batch.Digest(), Send: *request}
	} else if request.Partitioning.Kind == wire.PartitionBalanced && batch.Context == nil {
		// The broker would spread them evenly, but HTTP clients expect strict turns.
		route, err := c.routeOf(0)
		if err != nil {
			return nil, 0, err
		}
		turn := c.turns.update(c.topic, func(taken uint32) uint32 { return taken + 1 })
		request.Partitioning = wire.Partitioning{Kind: wire.PartitionByID, ID: turn % route.Partitions}
	}
	payload, err := c.inPartition(request.Partitioning.ID, batch.Context.Fence(), func(fence wire.Fence) ([]byte, error) {
		incarnation = fence.Incarnation
		return c.do(command, fence, body)
	})
	if err != nil {
		return nil, 0, err
	}
	sent, err := decode[wire.Sent](payload)
	if err != nil {
		return nil, 0, err
	}
	return *sent, incarnation, nil
}

// history names a topic in a way that no later one can share.
type history struct {
	stream, topic uint32
	incarnation   uint64
}

// durabilityOf is empty while only callers who may not read the topic have sent
// to it. It is fixed when a topic is created, and costs a look at every partition.
func (c *call) durabilityOf(h history) string {
	if known := c.durabilities.get(h); known != "" {
		return known
	}
	ref := wire.TopicRef{Stream: wire.Identifier{ID: h.stream}, Topic: wire.Identifier{ID: h.topic}}
	topic, _ := find(c, wire.CommandGetTopic, &ref, shape.TopicDetailsOf, "topic") // the send has succeeded all the same
	if !slices.ContainsFunc(topic.Partitions, func(p shape.Partition) bool { return p.Context.Incarnation == h.incarnation }) {
		return ""
	}
	durability := topic.Options["durability"].Value
	c.durabilities.update(h, func(string) string { return durability })
	return durability
}
