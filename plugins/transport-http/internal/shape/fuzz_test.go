package shape

import (
	"errors"
	"net/http"
	"net/url"
	"testing"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var anyTopic = wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}

// parser takes a request's text as far towards the broker as its route does.
type parser func(t *testing.T, text []byte) error

func ofBody[T any](convert func(*T) error) parser {
	return func(_ *testing.T, text []byte) error {
		body, err := Decode[T](text)
		if err != nil {
			return err
		}
		return convert(body)
	}
}

func ofQuery[T any](convert func(*T) error) parser {
	return func(_ *testing.T, text []byte) error {
		values, _ := url.ParseQuery(string(text))
		query, err := DecodeQuery[T](values)
		if err != nil {
			return err
		}
		return convert(query)
	}
}

func ofSend(read func(*Batch, []byte) error) parser {
	return func(t *testing.T, text []byte) error {
		batch := Batch{Keyed: true}
		if err := read(&batch, text); err != nil {
			return err
		}
		send, err := batch.Wire(anyTopic)
		if err != nil {
			return err
		}
		if verified, err := wire.VerifyBatch(send.Batch); err != nil || verified.Header().Count != send.Count {
			t.Errorf("the broker would refuse its batch: %v", err)
		}
		return nil
	}
}

func errorOf[T any](_ T, err error) error { return err }

func asItIs[T any](*T) error { return nil }

const permissions = `{"global":{"manage_servers":true,"read_servers":true,"manage_users":false,"read_users":false,"manage_streams":false,
"read_streams":false,"manage_topics":false,"read_topics":false,"poll_messages":true,"send_messages":true},"streams":{}}`

var parsers = []struct {
	parse parser
	good  string
}{
	{ofSend((*Batch).ReadJSON), `{"partitioning":{"kind":"partition_id","value":"AQAAAA=="},"messages":[{"id":5,"payload":"YQ==",
"user_headers":[{"key":{"kind":"string","value":"aw=="},"value":{"kind":"uint8","value":"AQ=="}}]}]}`},
	{ofSend((*Batch).ReadText), "one\r\ntwo\n"},
	{ofSend((*Batch).ReadJSONLines), "{\"a\":1}\n[]\n"},
	{ofSend((*Batch).ReadBytes), "\x00"},
	{ofBody(func(b *CreateStream) error { return errorOf(b.Wire()) }), `{"name":"s"}`},
	{ofBody(func(b *CreateTopic) error { return errorOf(b.Wire(anyTopic.Stream)) }),
		`{"name":"t","partitions_count":1,"message_expiry":5000000,"max_topic_size":0,"options":{"segment_size":"1 MiB","preallocate_segments":true}}`},
	{ofBody(func(b *CreateGroup) error { return errorOf(b.Wire(anyTopic)) }), `{"name":"g"}`},
	{ofBody(func(b *CreateUser) error { return errorOf(b.Wire()) }), `{"username":"abc","password":"secret","status":"active","permissions":` + permissions + `}`},
	{ofBody(func(b *CreateToken) error { return errorOf(b.Wire()) }), `{"name":"abc","expiry":1000000}`},
	{ofBody(func(b *ChangePassword) error { return errorOf(b.Wire(wire.UserRef{})) }), `{"current_password":"old","new_password":"new"}`},
	{ofBody(func(b *Snapshot) error { return errorOf(b.Wire()) }), `{"snapshot_types":["All"],"compression":"Deflated"}`},
	{ofBody(func(b *Patch) error { return errorOf(b.Update(wire.ScopeTopic)) }), `{"message_expiry":"2h","name":null,"reset":["max_topic_size"]}`},
	{ofBody(asItIs[SetPermissions]), `{"permissions":` + permissions + `}`},
	{ofBody(asItIs[StoreOffset]), `{"consumer_id":"c","partition_id":0,"offset":1}`},
	{ofBody(asItIs[Login]), `{"username":"abc","password":"secret"}`},
	{ofQuery(func(q *LongPoll) error { return errorOf(q.Wire(anyTopic)) }), "partition_id=1&kind=next&wait_us=0&min_count=1&max_bytes=1000&auto_commit=true"},
	{ofQuery(func(q *SendQuery) error { return errorOf(q.Partitioning()) }), "key=a&ack=none"},
}

// A body or a query is taken, or refused as the client's mistake and with a reason.
func FuzzRequest(f *testing.F) {
	for which, p := range parsers {
		f.Add(uint8(which), []byte(p.good))
		f.Add(uint8(which), []byte("\xff\xfe{\x00}\x00"))
	}
	f.Fuzz(func(t *testing.T, which uint8, given []byte) {
		p := parsers[int(which)%len(parsers)]
		text, err := UTF8(given, "")
		if err == nil {
			err = p.parse(t, text)
		}
		refusal, is := errors.AsType[*fault.Error](err)
		if err != nil && (!is || refusal.Status >= http.StatusInternalServerError || refusal.Reason == "" || string(given) == p.good) {
			t.Errorf("got %#v", err)
		}
	})
}
