package httpapi_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const never = "18446744073709551615"

func TestEveryRoute(t *testing.T) {
	root := start(t)
	for _, walk := range []func(user){walkStreams, walkMessages, walkGroups, walkUsers, walkSystem} {
		walk(root)
	}
	for path, operations := range root.spec.Paths {
		for method, o := range operations {
			if !root.spec.answered[o] && path != "/metadata/changes" && path != "/cluster/status" {
				t.Errorf("%s %s is documented, but never succeeded", method, path)
			}
		}
	}
}

func walkStreams(u user) {
	u.do("POST /streams", `{"name":"a b/c","ignored":1}`).is(200, `{"id":1,"name":"a b/c","size":"0 B","topics":[]}`).has("iggy-view", "0")
	u.do("PUT /streams/a%20b%2Fc", `{"name":"older","options":{}}`).is(204)
	u.do("PUT /streams/older", `{"name":"logs"}`).is(204)
	u.do("GET /streams", "").is(200, `[{"name":"shop","topics_count":1},{"name":"logs"}]`)

	const web = "/streams/1/topics/web"
	u.do("POST /streams/logs/topics", `{"name":"web","partitions_count":1,"compression_algorithm":"none","message_expiry":5000000,"max_topic_size":0,
		"options":{"segment_size":"1 MiB","message_expiry":"1h","durability":"replicated"}}`).
		is(200, `{"message_expiry":5000000,"max_topic_size":`+never+`,"compression_algorithm":"none","partitions":[{"id":0,"members":[0],"in_sync_members":[0]}],
		"options":{"segment_size":{"value":"1048576","kind":"uint64","explicit":true},"max_topic_size":{"value":"`+never+`","explicit":false}}}`)
	u.do("POST /streams/logs/topics", `{"name":"app","partitions_count":0,"options":{"segment_size":2097152,"preallocate_segments":true,"max_topic_size":"`+never+`"}}`).
		is(200, `{"partitions":[],"options":{"segment_size":{"value":"2097152"},"preallocate_segments":{"value":"true","kind":"bool"}}}`)
	u.do("PUT "+web, `{"name":"web","compression_algorithm":"gzip","message_expiry":null,"max_topic_size":4194304,"options":{}}`).is(204)
	u.do("GET "+web, "").is(200, `{"compression_algorithm":"gzip","message_expiry":5000000,"max_topic_size":4194304}`)
	u.do("PUT "+web, `{"message_expiry":"2h","name":null,"reset":["max_topic_size"]}`).is(204)
	u.do("POST "+web+"/partitions", `{"partitions_count":3}`).is(200)
	u.do("DELETE "+web+"/partitions?partitions_count=2", "").is(204)
	u.do("GET /streams/logs/topics", "").is(200, `[{"name":"web","partitions_count":2,"message_expiry":7200000000,"max_topic_size":`+never+`},{"name":"app"}]`)

	for range 3 {
		u.do("POST "+web+"/messages?partition_id=0", strings.Repeat("x", 1<<20), asBytes).is(201).has("iggy-durability", "replicated")
	}
	u.do("DELETE "+web+"/partitions/0?segments_count=1", "").is(204)
	u.do("GET /streams/logs", "").is(200, `{"messages_count":2,"topics":[{"messages_count":2},{"messages_count":0}]}`)
	u.do("DELETE "+web+"/purge", "").is(204)
	u.do("POST "+web+"/messages?partition_id=0", "again", asText).is(201, storedAt(0, 0))
	u.do("DELETE /streams/logs/purge", "").is(204)
	u.do("GET "+web, "").is(200, `{"messages_count":0}`)
	u.do("DELETE "+web, "").is(204)
	u.do("GET "+web, "").fails(404, 404, `"web"`, "id 1")
	u.do("DELETE /streams/logs", "").is(204)
	u.do("GET /streams/logs/topics", "").is(200, `[]`)
}

func walkMessages(u user) {
	u.do("POST "+messages, `{"partitioning":{"kind":"partition_id","value":"AQAAAA=="},"messages":[{"id":5,"payload":"YQ=="},{"payload":"Yg=="},{"payload":"Yw=="}]}`).
		is(201, `{"confirmations":[{"stream_id":0,"topic_id":0,"partition_id":1,"base_offset":0}]}`).has("iggy-durability", "persisted")
	const read = messages + "?partition_id=1"
	u.do("GET "+read, "").is(200, `{"partition_id":1,"current_offset":2,"count":3,
		"messages":[{"header":{"id":5,"offset":0,"payload_length":1,"user_headers_length":0,"reserved":0},"user_headers":[]},{},{"header":{"offset":2}}]}`)
	u.do("GET "+read+"&value=1&count=1", "").holds("b")
	u.do("GET "+read+"&kind=last&count=2", "").holds("b", "c")
	u.do("GET "+read+"&kind=f&count=1", "").holds("a")
	u.do("GET "+read+"&kind=timestamp&value=1", "").holds("a", "b", "c")
	u.do("GET "+read+"&kind=timestamp&value="+never, "").is(200, `{"messages":[]}`)
	u.do("GET "+read+"&kind=next&count=1&auto_commit=true", "").holds("a")
	u.do("POST "+messages+"/deferred?partition_id=1&kind=next&count=1&auto_commit=true&consumer_id=1&consumer_kind=consumer", "").holds("b")
	u.do("GET "+messages+"/deferred?partition_id=1&kind=next&wait_us=0&min_count=1&max_bytes=1000&request_timeout_us=5000000", "").holds("c")

	const offsets = topic + "/consumer-offsets"
	u.do("GET "+offsets+"?partition_id=1", "").is(200, `{"partition_id":1,"current_offset":2,"stored_offset":1}`)
	u.do("PUT "+offsets, `{"consumer_id":"billing","partition_id":1,"offset":2}`).is(204)
	u.do("PUT "+offsets, `{"consumer_id":9,"partition_id":1,"offset":0,"context":null}`).is(204)
	u.do("GET "+offsets+"?partition_id=1&consumer_id=billing", "").is(200, `{"stored_offset":2}`)
	u.do("GET "+offsets+"?partition_id=1&consumer_id=9", "").is(200, `{"stored_offset":0}`)
	u.do("DELETE "+offsets+"/billing?partition_id=1", "").is(204)
	u.do("DELETE "+offsets+"/billing?partition_id=1", "").fails(404, 3021, `"billing"`)
	u.do("GET "+offsets+"?partition_id=1&consumer_id=billing", "").fails(404, 404, `"billing"`, "partition 1")
}

func walkGroups(u user) {
	const groups = topic + "/consumer-groups"
	u.do("POST "+groups, `{"name":"billing"}`).is(200, `{"name":"billing","partitions_count":2,"members":[]}`)
	member := u.broker.Client()
	ref := wire.GroupRef{TopicRef: wire.TopicRef{}, Group: wire.Identifier{Name: "billing"}}
	if _, err := member.Do(u.t.Context(), wire.CommandJoinGroup, wire.Fence{}, &ref); err != nil {
		u.t.Fatal(err)
	}
	u.do("GET "+groups, "").is(200, `[{"members_count":1}]`)
	u.do("GET "+groups+"/billing", "").is(200, `{"members":[{"partitions_count":2,"partitions":[0,1]}]}`)
	u.do("GET "+groups+"/billing/lag", "").is(200, `{"partitions":[{"partition":0},{"partition":1}]}`)
	id := u.do("GET /clients", "").is(200, `[{"user_id":0,"transport":"TCP","consumer_groups_count":1}]`).text(0, "client_id")
	u.do("GET /clients/"+id, "").is(200, `{"consumer_groups":[{"stream_id":0,"topic_id":0}]}`)

	const external = "?partition_id=0&consumer_kind=external_group"
	u.do("PUT "+topic+"/consumer-offsets", `{"consumer_kind":"external_group","consumer_id":"billing","partition_id":0,"offset":99}`).is(204)
	u.do("GET "+topic+"/consumer-offsets"+external+"&consumer_id=billing", "").is(200, `{"stored_offset":99}`)
	u.do("DELETE "+topic+"/consumer-offsets/billing"+external, "").is(204)
	u.do("GET "+messages+"?consumer_kind=consumer_group&consumer_id=billing", "").fails(400, 5009, "join")
	u.do("DELETE "+groups+"/billing", "").is(204)
	u.do("GET "+groups+"/billing", "").fails(404, 404, `"billing"`)
}

func walkUsers(u user) {
	permissions := `{"global":` + global("read_servers", "send_messages") + `,"streams":{"0":{"manage_stream":false,"read_stream":true,"manage_topics":false,
		"read_topics":false,"poll_messages":true,"send_messages":false,"topics":{"0":{"manage_topic":true,"read_topic":false,"poll_messages":false,"send_messages":true}}}}}`
	u.do("POST /users", `{"username":"ann","password":"first","status":"inactive"}`).is(200, `{"id":1,"status":"inactive","permissions":null}`)
	u.do("PUT /users/ann", `{"username":null,"status":null,"options":{}}`).is(204)
	u.do("PUT /users/ann", `{"username":"anne","status":null,"options":{}}`).is(204)
	u.do("PUT /users/anne", `{"status":"active"}`).is(204)
	u.do("PUT /users/1/permissions", `{"permissions":`+permissions+`}`).is(204)
	u.do("PUT /users/anne/password", `{"current_password":"first","new_password":"second"}`).is(204)
	u.do("GET /users", "").is(200, `[{"username":"galgo"},{"username":"anne","status":"active"}]`)
	u.do("GET /users/anne", "").is(200, `{"permissions":`+permissions+`}`)

	anne := u.login("anne", "second")
	anne.do("GET /users/me", "").is(200, `{"id":1,"username":"anne"}`)
	secret := anne.do("POST /personal-access-tokens", `{"name":"for ever","expiry":`+never+`}`).is(200).text("token")
	anne.do("GET /personal-access-tokens", "").is(200, `[{"name":"for ever","expiry_at":null}]`)
	u.do("POST /personal-access-tokens/login", `{"token":"`+secret+`"}`).is(200, `{"user_id":1}`)
	anne.do("DELETE /personal-access-tokens/for%20ever", "").is(204)
	u.do("POST /users/refresh-token", `{"token":"`+anne.token+`"}`).is(200, `{"user_id":1}`)
	anne.do("DELETE /users/logout", "").is(204)
	u.do("DELETE /users/anne", "").is(204)
	u.do("GET /users/anne", "").fails(404, 404, `"anne"`)
}

func walkSystem(u user) {
	for path, want := range map[string]string{"/ping": "pong", "/healthz": "ok\n", "/readyz": "ready\n"} {
		if got := u.with("stale").do("GET "+path, "").is(200); string(got.body) != want {
			u.t.Errorf("%s gave %q", path, got.body)
		}
	}
	u.do("GET /openapi.json", "").is(200, `{"openapi":"3.1.0"}`)
	u.do("GET /stats", "").is(200, `{"streams_count":1,"messages_count":3,"clients_count":1,"cache_metrics":{}}`)
	u.do("GET /status", "").is(200, `{"streams":1}`)
	_, port, _ := net.SplitHostPort(u.addr())
	u.do("GET /cluster/metadata", "").is(200, `{"nodes":[{"replica_id":0,"ip":"127.0.0.1","endpoints":{"http":`+port+`},"role":"leader","status":"healthy"}]}`)
	if specs := u.do("GET /options/topic", "").is(200).body; !bytes.Contains(specs, []byte(`"key":"compression_algorithm","kind":"string","default_value":[110,111,110,101]`)) {
		u.t.Errorf("the options are %s", specs)
	}
	u.do("GET /metadata/changes?from=earliest", "").fails(400, 5)
	u.do("GET /debug/pprof/goroutine", "").is(200)
	if metrics := u.do("GET /metrics", "").is(200).body; !bytes.Contains(metrics, []byte("\ngalgo_transport_http_requests_total{")) {
		u.t.Errorf("the metrics are %s", metrics)
	}
	archive := u.do("POST /snapshot", `{"compression":"Deflated","snapshot_types":["Test"]}`).is(200).has("Content-Type", "application/zip").body
	if files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive))); err != nil || len(files.File) != 1 {
		u.t.Errorf("the snapshot is no archive of one file: %v", err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	root := start(t)
	root.do("POST "+topic+"/consumer-groups", `{"name":"billing"}`).is(200)
	const one = `"messages":[{"payload":"YQ=="}]`
	long := strings.Repeat("x", 256)
	for _, test := range []struct {
		request, body string
		status, id    int
		reason        string
	}{
		{"GET /nowhere", "", 404, 404, "/nowhere"},
		{"GET /streams/", "", 404, 404, "slash"},
		{"PATCH /streams", "", 405, 405, "GET, POST"},
		{"GET " + messages + "/flush/0/fsync=true", "", 404, 404, "no route"},
		{"GET /streams/zz", "", 404, 404, `stream "zz"`},
		{"GET /streams/%2E%2E", "", 404, 404, `stream ".."`},
		{"GET /streams/4294967296", "", 404, 404, `stream "4294967296"`},
		{"GET /streams/" + long, "", 400, 6, "255 bytes"},
		{"GET /streams/%FF", "", 400, 6, "UTF-8"},
		{"GET /clients/x", "", 400, 6, "number"},
		{"GET /clients/99", "", 404, 404, "99"},
		{"GET /options/group", "", 400, 3, `"group"`},
		{"DELETE /streams/zz", "", 404, 1009, `stream "zz"`},
		{"DELETE /streams/shop/topics/7", "", 404, 2010, `topic with id 7 in stream "shop"`},
		{"DELETE " + topic + "/consumer-groups/zz", "", 404, 5000, `"zz"`},
		{"DELETE " + topic + "/partitions/5?segments_count=1", "", 404, 3007, "partition 5"},
		{"DELETE " + topic + "/partitions", "", 400, 400, "lacks partitions_count"},
		{"DELETE " + topic + "/partitions?partitions_count=3", "", 400, 2019, "fewer"},
		{"DELETE /users/zed", "", 404, 20, `user "zed"`},
		{"DELETE /users/0", "", 400, 48, "root"},
		{"DELETE /personal-access-tokens/123", "", 404, 20, `token "123"`},

		{"POST /streams", "", 400, 400, "empty"},
		{"POST /streams", "{\n\"name\": x}", 400, 400, "line 2, column 9"},
		{"POST /streams", `{"name":"a"} {}`, 400, 400, "after top-level value"},
		{"POST /streams", "{\"name\":\"caf\xe9\"}", 400, 400, "not UTF-8"},
		{"POST /streams", `[]`, 422, 422, "the body must be an object"},
		{"POST /streams", `null`, 422, 422, "name is missing"},
		{"POST /streams", `{"name":7}`, 422, 422, "name must be a string"},
		{"POST /streams", `{"name":""}`, 400, 1013, "1 to 255"},
		{"POST /streams", `{"name":"shop"}`, 400, 1012, `"shop"`},
		{"POST /streams", `{"name":"a","options":{"colour":"red"}}`, 400, 4041, "colour"},
		{"PUT /streams/shop", `{"name":"` + long + `"}`, 400, 1013, "not 256"},
		{"PUT /streams/shop", `{}`, 400, 3, "changes nothing"},
		{"PUT /streams/shop", `{"options":{}}`, 422, 422, "name is missing"},
		{"POST /streams/shop/topics", `{"name":"a"}`, 422, 422, "partitions_count is missing"},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":-1}`, 422, 422, "partitions_count must be a whole number from 0 to 4294967295"},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":1,"max_topic_size":"1GB"}`, 422, 422, "max_topic_size"},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":1,"compression_algorithm":"lz4"}`, 422, 422, "none, gzip"},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":1,"options":{"durability":"persisted","segment_sise":1}}`, 400, 4041, "option: segment_sise ("},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":1,"options":{"segment_size":"big"}}`, 400, 4042, "segment_size"},
		{"POST /streams/shop/topics", `{"name":"a","partitions_count":1,"options":{"segment_size":1.5}}`, 422, 422, "segment_size"},
		{"POST /streams/shop/topics", `{"name":"orders","partitions_count":1}`, 400, 2013, `"orders"`},
		{"PUT " + topic, `{"message_expiry":1,"segment_size":1048576}`, 400, 4103, ": segment_size ("},
		{"PUT " + topic, `{"compression_algorithm":"gzip"}`, 400, 4103, "compression_algorithm"},
		{"PUT " + topic, `{"name":"orders","options":{"segment_size":"1MiB"}}`, 400, 4041, "only at creation: segment_size"},
		{"PUT " + topic, `{"reset":["name"]}`, 400, 4104, "name"},
		{"PUT " + topic, `{"reset":"name"}`, 422, 422, "reset must be an array"},
		{"POST " + topic + "/consumer-groups", `{"name":""}`, 400, 5005, "1 to 255"},
		{"POST " + topic + "/consumer-groups", `{"name":"billing"}`, 400, 5004, `"billing"`},
		{"POST /users", `{"username":"ab","password":"secret","status":"active"}`, 400, 43, `"ab"`},
		{"POST /users", `{"username":"ann","password":"","status":"active"}`, 400, 44, "3 to 100"},
		{"POST /users", `{"username":7,"password":"secret","status":"active"}`, 422, 422, "username must be a string"},
		{"POST /users", `{"username":"galgo","password":"secret","status":"active"}`, 400, 46, `"galgo"`},
		{"POST /users", `{"username":"ann","password":"secret","status":"on"}`, 422, 422, "active, inactive"},
		{"PUT /users/0/permissions", `{"permissions":{"global":` + global() + `,"streams":{"0":{"manage_stream":true}}}}`, 422, 422, "permissions.streams.0.read_stream is missing"},
		{"PUT /users/0/password", `{"current_password":"wrong","new_password":"other"}`, 400, 42, "current_password"},
		{"POST /personal-access-tokens", `{"name":"x","expiry":0}`, 400, 50, "3 to 30"},
		{"POST /snapshot", `{"compression":"Stored","snapshot_types":["test"]}`, 422, 422, "snapshot_types[0]"},

		{"POST /streams/shop/topics/zz/messages", `{"partitioning":{"kind":"balanced","value":""},` + one + `}`, 404, 20, `topic "zz"`},
		{"POST /streams/zz/topics/0/messages?ack=none", `{"partitioning":{"kind":"balanced","value":""},` + one + `}`, 404, 20, `stream "zz"`},
		{"POST " + messages, `{"partitioning":{"kind":"partition_id","value":"BQAAAA=="},` + one + `}`, 404, 20, "partition 5"},
		{"POST " + messages, `{"partitioning":{"kind":"partition_id","value":"AA=="},` + one + `}`, 400, 3, "4 little-endian bytes"},
		{"POST " + messages, `{"partitioning":{"kind":"messages_key","value":""},` + one + `}`, 400, 4028, "1 to 255"},
		{"POST " + messages, `{"partitioning":{"kind":"random"},` + one + `}`, 422, 422, "partitioning.kind"},
		{"POST " + messages, `{"partitioning":null,` + one + `}`, 422, 422, "partitioning.kind is missing"},
		{"POST " + messages, `{` + one + `}`, 422, 422, "partitioning is missing"},
		{"POST " + messages, `{"order":1}`, 422, 422, "application/x-ndjson"},
		{"POST " + messages, `{` + one + `,` + one + `}`, 422, 422, "twice"},
		{"POST " + messages, `{"partitioning":{"kind":"balanced"},"messages":[]}`, 400, 4009, "no message"},
		{"POST " + messages, `{"partitioning":{"kind":"balanced"},` + one, 400, 400, "unexpected end"},
		{"POST " + messages, `{"partitioning":{"kind":"balanced"},` + one + `}x`, 400, 400, "after top-level value"},
		{"POST " + messages, `{"messages":[{"payload":"YQ=="},{"payload":"hi!"}]}`, 422, 422, "messages[1].payload is not standard base64"},
		{"POST " + messages, `{"messages":[{"payload":""}]}`, 422, 422, "messages[0]: the payload"},
		{"POST " + messages, `{"messages":[{"payload":7}]}`, 422, 422, "messages[0].payload must be a base64 string"},
		{"POST " + messages, `{"messages":[{"id":null}]}`, 422, 422, "messages[0]: id"},
		{"POST " + messages, `{"messages":[{"id":340282366920938463463374607431768211456}]}`, 422, 422, "below 2^128"},
		{"POST " + messages, `{"messages":[{"user_headers":[{"key":{"kind":"string","value":"aw=="},"value":{"kind":"uint32","value":"AA=="}}]}]}`, 400, 4019, "user_headers[0].value is a uint32"},
		{"POST " + messages + "?ack=all", `{}`, 400, 400, "replicated, none"},
		{"POST " + messages + "?partition_id=1", `{}`, 400, 400, "plain forms"},

		{"GET /streams/shop/topics/zz/messages", "", 404, 404, `topic "zz"`},
		{"GET " + messages + "?partition_id=5", "", 404, 3007, "partition 5"},
		{"GET " + messages + "?count=-1", "", 400, 400, "count"},
		{"GET " + messages + "?count=1&count=2", "", 400, 400, "more than once"},
		{"GET " + messages + "?kind=Next", "", 400, 400, `"Next"`},
		{"GET " + messages + "?auto_commit=1", "", 400, 400, "true or false"},
		{"GET " + messages + "?consumer_id=", "", 400, 400, "consumer_id"},
		{"GET " + messages + "?value=%zz", "", 400, 400, "malformed"},
		{"GET " + messages + "/deferred?auto_commit=true", "", 405, 405, "POST"},
		{"GET " + messages + "/deferred?min_count=11", "", 400, 400, "min_count"},
		{"GET " + messages + "/deferred?request_timeout_us=1000000", "", 400, 400, "a second more"},
		{"GET " + messages + "/deferred?context=1", "", 400, 400, "context"},
		{"GET " + topic + "/consumer-offsets?partition_id=5", "", 404, 404, "partition 5"},
		{"PUT " + topic + "/consumer-offsets", `{"offset":0}`, 404, 20, "partition_id"},
		{"PUT " + topic + "/consumer-offsets", `{"partition_id":0,"offset":7}`, 400, 4100, "partition 0"},
		{"PUT " + topic + "/consumer-offsets", `{"consumer_id":true,"partition_id":0,"offset":0}`, 422, 422, "consumer_id"},
	} {
		got := root.do(test.request, test.body)
		got.to = fmt.Sprintf("%.80s %.80s", test.request, test.body)
		got.fails(test.status, test.id, test.reason)
	}
	root.do("DELETE /streams/zz", "").is(404, `{"code":"stream_id_not_found","field":"stream_id"}`)
	root.do("GET /streams/zz", "").is(404, `{"code":"not_found","field":null}`)
	root.do("POST /streams", `{"name":"a"}`, "Content-Type: application/x-www-form-urlencoded").fails(415, 415, "application/json", "x-www-form-urlencoded")
	root.do("POST "+messages, "a", "Content-Type: ").fails(415, 415, "text/plain")
	root.do("POST "+messages, "a", asText, "Content-Encoding: gzip").fails(415, 415, "gzip")
	root.do("GET /stats", "").is(200, `{"streams_count":1,"topics_count":1,"messages_count":0}`)
}

func TestMonitoringOnly(t *testing.T) {
	stranger := serve(t, settings(func(c *httpapi.Config) { c.MonitoringOnly = true }))
	stranger.do("GET /healthz", "").is(200)
	stranger.do("HEAD /readyz", "").is(200)
	if metrics := stranger.do("GET /metrics", "", "Origin: https://elsewhere.test").is(200).has("Access-Control-Allow-Origin", "").body; !bytes.Contains(metrics, []byte("# TYPE galgo_")) {
		t.Errorf("the metrics are %s", metrics)
	}
	login := fmt.Sprintf(`{"username":%q,"password":%q}`, brokertest.Username, brokertest.Password)
	for _, request := range []string{"POST /users/login", "GET /streams", "GET /ping", "GET /openapi.json"} {
		stranger.do(request, login).fails(404, 404, "only /healthz")
	}
}

func TestCrossOriginRequests(t *testing.T) {
	const app, preflight = "Origin: https://app.test", "Access-Control-Request-Method: POST"
	open := serve(t, settings())
	open.do("OPTIONS "+messages, "", app, preflight).is(200).has("Access-Control-Allow-Origin", "*").
		has("Access-Control-Allow-Headers", "authorization, content-type, idempotency-key").has("Access-Control-Allow-Credentials", "")
	open.do("GET /streams", "", app).fails(401, 77).has("Access-Control-Allow-Origin", "*")

	listed := serve(t, settings(func(c *httpapi.Config) { c.AllowedOrigins = []string{"https://App.test"} }))
	listed.do("OPTIONS /streams", "", app, preflight).is(200).has("Access-Control-Allow-Origin", "https://app.test").has("Vary", "Origin")
	listed.do("OPTIONS /streams", "", "Origin: https://other.test", preflight).fails(403, 403, "other.test").has("Access-Control-Allow-Origin", "")
	listed.do("GET /ping", "", "Origin: https://other.test").is(200).has("Access-Control-Allow-Origin", "")
}
