package dispatch

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func getStream(r *Request, _ *wire.Identifier) error {
	details := r.describeStream(r.stream)
	return r.respond(&details)
}

func listStreams(r *Request) error {
	var list wire.StreamList
	for stream := range r.view.Streams.All() {
		if r.holds(wire.ReadStreams, stream.Target()) || r.hasGrantIn(stream) {
			list = append(list, r.describeStream(stream).Stream)
		}
	}
	return r.respond(&list)
}

func (r *Request) describeStream(stream *catalog.Stream) wire.StreamDetails {
	details := wire.StreamDetails{Stream: wire.Stream{ID: stream.ID, CreatedAt: stream.CreatedAt, TopicCount: uint32(stream.Topics.Len()), Name: stream.Name}}
	details.Options, details.Derived = r.client.Policy.Report(wire.ScopeStream, nil, r.dialect)
	for measured := range r.measureTopics(stream.Topics.All()) {
		described := measured.Topic
		details.Topics = append(details.Topics, described)
		details.Bytes += described.Bytes
		details.Messages += described.Messages
	}
	return details
}

func createStream(r *Request, body *wire.CreateStream) error {
	if _, err := r.client.Policy.Create(wire.ScopeStream, body.Options); err != nil {
		return err
	}
	return r.commit(catalog.Command{CreateStream: &catalog.CreateStream{Name: body.Name}})
}

func showCreatedStream(r *Request, body *wire.CreateStream, created catalog.Outcome) error {
	details := r.describeStream(&catalog.Stream{ID: uint32(created.ID), Name: body.Name, CreatedAt: created.Time})
	return r.respond(&details)
}

func updateStream(r *Request, body *wire.UpdateStream) error {
	return r.updateTarget(&wire.Update{Scope: wire.ScopeStream, Set: body.Options}, body.Name, r.dialect)
}

// purge and remove serve for streams and for topics.
func purge[B any](r *Request, _ *B) error  { return r.commit(catalog.Command{Purge: new(r.target())}) }
func remove[B any](r *Request, _ *B) error { return r.commit(catalog.Command{Delete: new(r.target())}) }

// fence holds the reply back until the old partitions can acknowledge nothing more.
func fence[B any](r *Request, _ *B, after catalog.Outcome) error { return r.caller.Fence(after) }
