package httpapi_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const toFirst = `"partitioning":{"kind":"partition_id","value":"AAAAAA=="}`

func TestIDsAndHeadersKeepEveryBit(t *testing.T) {
	root := start(t)
	const highest = "340282366920938463463374607431768211455"
	header := func(key, kind, value string) string {
		return fmt.Sprintf(`{"key":{"kind":"string","value":%q},"value":{"kind":%q,"value":%q}}`, key, kind, value)
	}
	root.do("POST "+messages, `{"messages":[
		{"id":`+highest+`,"payload":"YQ==","user_headers":[`+header("eg==", "bool", "AQ==")+`,`+header("aw==", "raw", "AA==")+`,`+header("aw==", "uint32", "BwAAAA==")+`]},
		{"id":"18446744073709551617","payload":"YQ==","user_headers":"AAEC"},
		{"id":"00000000-0000-0001-0000-00000000000f","payload":"YQ==","user_headers":null},
		{"id":0,"payload":"YQ=="},{"payload":"YQ=="}],`+toFirst+`}`).is(201)
	polled := root.do("GET "+messages, "").is(200, `{"messages":[
		{"header":{"id":`+highest+`},"user_headers":[`+header("aw==", "uint32", "BwAAAA==")+`,`+header("eg==", "bool", "AQ==")+`]},
		{"header":{"id":18446744073709551617,"user_headers_length":3},"user_headers":"AAEC"},
		{"header":{"id":18446744073709551631},"user_headers":[]},{},{}]}`)
	if first, second := polled.text("messages", 3, "header", "id"), polled.text("messages", 4, "header", "id"); first == second || len(first) < 20 {
		t.Errorf("the broker made the ids %s and %s", first, second)
	}

	var binary client.Polled
	if err := root.broker.Client().Partition("shop", "orders", 0).Poll(t.Context(), client.PollRequest{From: client.AtOffset(1)}, &binary); err != nil {
		t.Fatal(err)
	}
	if m := binary.Messages[0]; m.ID != [16]byte{0: 1, 8: 1} || fmt.Sprint(m.Time.UnixMicro()) != polled.text("messages", 1, "header", "timestamp") {
		t.Errorf("the binary protocol reads %+v", m)
	}
}

func TestPartitioning(t *testing.T) {
	root := start(t)
	for i := range 6 {
		root.do("POST "+messages, "x", asText).is(201, storedAt(i%2, i/2))
	}
	for _, key := range []string{"a", "b", "c", "d"} {
		want := fmt.Sprintf(`{"confirmations":[{"partition_id":%d}]}`, wire.PartitionOfKey([]byte(key), 2))
		root.do("POST "+messages+"?key="+key, "x", asText).is(201, want)
		root.do("POST "+messages, `{"partitioning":{"kind":"messages_key","value":"`+base64.StdEncoding.EncodeToString([]byte(key))+`"},"messages":[{"payload":"YQ=="}]}`).is(201, want)
	}
	root.do("POST "+messages+"?ack=none", "x", asText).is(202).has("iggy-durability", "none").has("Content-Length", "0")
	root.do("GET "+topic, "").is(200, `{"messages_count":15}`)
}

func inUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestBodiesAsPeopleSaveThem(t *testing.T) {
	root := start(t)
	forms := map[string]string{
		"text/plain":           "\"café\"\n\n{\"n\": 1}\n",
		"application/x-ndjson": "\"café\"\n \n{\"n\": 1}",
		"application/json":     "{\n" + toFirst + ",\n\"messages\":[{\"payload\":\"ImNhZsOpIg==\",\"note\":\"é\"},\n{\"payload\":\"eyJuIjogMX0=\"}]}\n",
	}
	variants := []struct {
		parameters string
		change     func(string) string
	}{
		{"", strings.Clone},
		{"; charset=UTF-8", strings.Clone},
		{`;charset="utf-8"`, func(s string) string { return "\ufeff" + s }},
		{"", func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }},
		{"", func(s string) string { return inUTF16("\ufeff" + strings.ReplaceAll(s, "\n", "\r\n")) }},
		{"; charset=utf-16le", inUTF16},
		{"; charset=ISO-8859-1", func(s string) string { return strings.ReplaceAll(s, "é", "\xe9") }},
	}
	stored := 0
	for mediaType, body := range forms {
		path := messages + "?partition_id=0"
		if mediaType == "application/json" {
			path = messages
		}
		for _, variant := range variants {
			header := "Content-Type: " + strings.ToUpper(mediaType) + variant.parameters
			root.do("POST "+path, variant.change(body), header).is(201, storedAt(0, stored))
			root.do(fmt.Sprint("GET ", messages, "?value=", stored), "").holds(`"café"`, `{"n": 1}`)
			stored += 2
		}
	}
	for i, variant := range variants {
		root.do("POST /streams", variant.change(fmt.Sprintf("{\n\"name\":\"café%d\"}\n", i)), "Content-Type: application/json"+variant.parameters).
			is(200, fmt.Sprintf(`{"name":"café%d"}`, i))
	}

	const second = messages + "?partition_id=1"
	root.do("POST "+second, "{}\n{\n}\n", asLines).fails(400, 400, "line 2")
	root.do("POST "+second, "[\n1\n]\n", asLines).fails(400, 400, "line 1", "jq -c")
	root.do("POST "+second, "{}{}", asLines).fails(400, 400, "line 1", "--data-binary")
	root.do("POST "+second, "a\rb\r", asText).fails(400, 400, "CR alone")
	root.do("POST "+second, "a\ncaf\xe9\n", asText).fails(400, 400, "line 2", "charset")
	root.do("POST "+second, inUTF16("ab\n"), asText).fails(400, 400, "UTF-16")
	root.do("POST "+second, "a", asText+"; charset=koi8-r").fails(415, 415, "koi8-r")
	root.do("POST "+second, "\n\r\n", asText).fails(400, 4009, "no message")
	root.do("POST "+second+"&key=k", "a", asText).fails(400, 400, "not both")
	root.do("POST "+messages+"?partition=1", "a", asText).fails(400, 400, `"partition"`)
	const raw = "\xef\xbb\xbfa\r\n\xff"
	root.do("POST "+second, raw, asBytes).is(201, storedAt(1, 0))
	root.do("GET "+second, "").holds(raw)
}

func TestIdempotencyKey(t *testing.T) {
	root := start(t)
	const key, first = "Idempotency-Key: order-1", messages + "?partition_id=0"
	root.do("POST "+first, "before", asText).is(201)
	var repeats sync.WaitGroup
	for range 8 {
		repeats.Go(func() { root.do("POST "+first, "a\nb\n", asText, key).is(201, storedAt(0, 1)) })
	}
	repeats.Wait()
	root.do("POST "+first, "a\r\nb", asText, `Idempotency-Key: "order-1"`).is(201, storedAt(0, 1))
	root.do("POST "+messages, `{`+toFirst+`,"messages":[{"payload":"YQ=="},{"payload":"Yg=="}]}`, key).is(201, storedAt(0, 1))

	const reused = int(wire.StatusKeyReused)
	root.do("POST "+first, "a\nc\n", asText, key).fails(422, reused, `"order-1"`)
	root.do("POST "+first, "ab\n", asText, key).fails(422, reused)
	root.do("POST "+messages, `{`+toFirst+`,"messages":[{"payload":"YQ==","id":1},{"payload":"Yg=="}]}`, key).fails(422, reused)
	root.do("POST "+messages, `{`+toFirst+`,"messages":[{"payload":"YQ==","user_headers":"AA=="},{"payload":"Yg=="}]}`, key).fails(422, reused)
	root.do("POST "+first, "a", asText, "Idempotency-Key: ").fails(400, 400, "1 to 255")
	root.do("POST "+first, "a", asText, "Idempotency-Key: "+strings.Repeat("k", 256)).fails(400, 400, "1 to 255")
	root.newUser("ann", "send_messages").do("POST "+first, "hers", asText, key).is(201, storedAt(0, 3))
	root.do("GET "+first, "").holds("before", "a", "b", "hers")

	reached := map[string]bool{}
	for i := range 8 {
		key := fmt.Sprint("Idempotency-Key: balanced-", i)
		sent := root.do("POST "+messages, "x", asText, key).is(201)
		root.do("POST "+messages, "x", asText, key).is(201, string(sent.body))
		reached[sent.text("confirmations", 0, "partition_id")] = true
	}
	if root.do("GET "+topic, "").is(200, `{"messages_count":12}`); len(reached) != 2 {
		t.Errorf("balanced sends with keys reached only %v", reached)
	}
}

func TestAContextFencesOffAPurge(t *testing.T) {
	root := start(t)
	before := root.do("GET "+topic, "").text("partitions", 0, "context")
	send, poll := `{`+toFirst+`,"messages":[{"payload":"YQ=="}],"context":`+before+`}`, "GET "+messages+"/deferred?context="+url.QueryEscape(before)
	store := `{"partition_id":0,"offset":0,"context":` + before + `}`
	root.do("POST "+messages, send).is(201)
	root.do(poll, "").holds("a")
	root.do("PUT "+topic+"/consumer-offsets", store).is(204)

	root.do("DELETE "+topic+"/purge", "").is(204)
	root.do("POST "+messages, send).fails(400, 87, "purged")
	root.do("POST "+messages, send, "Idempotency-Key: k").fails(400, 87)
	root.do(poll, "").fails(400, 87)
	root.do("POST "+messages+"?partition_id=0", "b", asText).is(201, storedAt(0, 0))
	root.do("PUT "+topic+"/consumer-offsets", store).fails(400, 87)
}

func TestConcurrentSendsAreAllStored(t *testing.T) {
	root := start(t)
	const senders, each = 48, 5
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for range each {
				root.do("POST "+messages, "x", asText).is(201)
			}
		})
	}
	sending.Wait()
	root.do("GET "+topic, "").is(200, `{"partitions":[{"messages_count":120},{"messages_count":120}]}`)
}

// park starts a long poll, and returns once the transport has it.
func (u user) park(ctx context.Context, line string) <-chan reply {
	const requests = "galgo_transport_http_requests_total"
	before, done := u.metric(requests), make(chan reply, 1)
	request := u.request(line+"&wait_us=30000000", nil).WithContext(ctx)
	go func() {
		defer close(done)
		if response, err := u.http.Do(request); err == nil {
			done <- readReply(u.t, line, response)
		} else if ctx.Err() == nil {
			u.t.Errorf("%s: %v", line, err)
		}
	}()
	eventually(u.t, "the poll", func() bool { return u.metric(requests) > before })
	return done
}

func TestLongPolls(t *testing.T) {
	root := start(t)
	const deferred, first = messages + "/deferred?kind=next", messages + "?partition_id=0"
	root.do("GET "+deferred+"&wait_us=1000", "").holds()

	const failures = "galgo_transport_http_errors_total"
	ctx, leave := context.WithCancel(t.Context())
	left := root.park(ctx, "POST "+deferred+"&auto_commit=true&consumer_id=gone")
	leave()
	<-left
	eventually(t, "the end of the poll whose client left", func() bool { return root.metric(failures) == 1 })

	one := root.park(t.Context(), "GET "+deferred)
	three := root.park(t.Context(), "POST "+deferred+"&auto_commit=true&consumer_id=here&min_count=3")
	root.do("POST "+first, "a", asText).is(201)
	(<-one).holds("a")
	root.do("POST "+first, "b\nc\nd", asText).is(201)
	(<-three).holds("a", "b", "c", "d")
	root.do("GET "+topic+"/consumer-offsets?consumer_id=here", "").is(200, `{"stored_offset":3}`)
	root.do("GET "+topic+"/consumer-offsets?consumer_id=gone", "").fails(404, 404)
	root.do("GET "+messages+"/deferred?value=1&max_bytes=400", "").holds("b", "c")

	stopped := root.park(t.Context(), "POST "+deferred+"&auto_commit=true&consumer_id=here")
	root.broker.Restart()
	(<-stopped).holds()
}

// net/http notices that a client has left only once its body is read.
func TestALongPollWithABodyEndsWithItsClient(t *testing.T) {
	root := start(t)
	head := root.head("POST " + messages + "/deferred?auto_commit=true&wait_us=30000000")
	for _, body := range []string{"Content-Length: 2\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"} {
		conn := root.write(head + body)
		if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		root.replyOn(conn, body).fails(503, 58, "has left")
	}
}

func TestALargeMessageFitsByDefault(t *testing.T) {
	root := start(t)
	payload := strings.Repeat("0123456789", 1_000_000)
	root.do("POST "+messages, `{`+toFirst+`,"messages":[{"payload":"`+base64.StdEncoding.EncodeToString([]byte(payload))+`"},{"payload":"YQ=="}]}`).is(201)
	root.do("GET "+messages, "").holds(payload)
	if limit := settings().MaxBodySize; int(limit) < base64.StdEncoding.EncodedLen(wire.MaxPayloadSize)+1<<20 {
		t.Errorf("a body of %d bytes cannot hold the largest message", limit)
	}
}
