package httpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
)

const (
	topic    = "/streams/shop/topics/orders"
	messages = topic + "/messages"
	asText   = "Content-Type: text/plain"
	asLines  = "Content-Type: application/x-ndjson"
	asBytes  = "Content-Type: application/octet-stream"
	patience = time.Minute
)

func settings(changes ...func(*httpapi.Config)) *httpapi.Config {
	config := httpapi.Factory().Defaults().(*httpapi.Config)
	config.Listen = "127.0.0.1:0"
	for _, change := range changes {
		change(config)
	}
	return config
}

// user makes requests, and checks every reply against the OpenAPI document.
type user struct {
	t      *testing.T
	broker *brokertest.Broker
	http   *http.Client
	scheme string
	token  string
	spec   *spec
	// address stands in for a broker.
	address string
}

// serve starts a broker, and returns a user who has not logged in.
func serve(t *testing.T, config *httpapi.Config, options ...brokertest.Option) user {
	b := brokertest.Start(t, append(options, brokertest.Run(httpapi.Factory(), config))...)
	u := user{t: t, broker: b, http: &http.Client{Transport: &http.Transport{}, Timeout: patience}, scheme: "http"}
	t.Cleanup(u.http.CloseIdleConnections)
	if config.TLS == nil && !config.MonitoringOnly {
		u.spec = parseSpec(t, u.do("GET /openapi.json", "").is(200).body)
	}
	return u
}

// start returns the root user of a broker with the topic, of two partitions.
func start(t *testing.T, changes ...func(*httpapi.Config)) user {
	root := serve(t, settings(changes...)).login(brokertest.Username, brokertest.Password)
	root.do("POST /streams", `{"name":"shop"}`).is(200)
	root.do("POST /streams/shop/topics", `{"name":"orders","partitions_count":2}`).is(200)
	return root
}

func (u user) addr() string {
	if u.broker == nil {
		return u.address
	}
	return u.broker.AddrOf("transport.http")
}

func (u user) with(token string) user {
	u.token = token
	return u
}

func (u user) login(name, password string) user {
	u.t.Helper()
	return u.with(u.do("POST /users/login", fmt.Sprintf(`{"username":%q,"password":%q}`, name, password)).is(200).text("access_token", "token"))
}

// newUser creates one with the given global rights, and logs in as it.
func (u user) newUser(name string, rights ...string) user {
	u.t.Helper()
	u.do("POST /users", fmt.Sprintf(`{"username":%q,"password":"secret","status":"active","permissions":{"global":%s}}`, name, global(rights...))).is(200)
	return u.login(name, "secret")
}

func global(rights ...string) string {
	flags := map[string]bool{}
	for _, right := range strings.Fields("manage_servers read_servers manage_users read_users manage_streams read_streams manage_topics read_topics poll_messages send_messages") {
		flags[right] = false
	}
	for _, right := range rights {
		flags[right] = true
	}
	text, _ := json.Marshal(flags)
	return string(text)
}

func (u user) request(line string, body io.Reader, headers ...string) *http.Request {
	u.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(u.t.Context(), method, u.scheme+"://"+u.addr()+path, body)
	if err != nil {
		u.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/json")
	if u.token != "" {
		r.Header.Set("Authorization", "Bearer "+u.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return r
}

func (u user) do(line, body string, headers ...string) reply {
	u.t.Helper()
	return u.send(u.request(line, strings.NewReader(body), headers...))
}

// send may run on any goroutine.
func (u user) send(r *http.Request) reply {
	u.t.Helper()
	response, err := u.http.Do(r)
	if err != nil {
		u.t.Errorf("%s %s: %v", r.Method, r.URL.Path, err)
		return reply{t: u.t}
	}
	got := readReply(u.t, r.Method+" "+r.URL.RequestURI(), response)
	if u.spec != nil {
		u.spec.check(r, got)
	}
	return got
}

type reply struct {
	t      *testing.T
	to     string
	status int
	header http.Header
	body   []byte
}

func readReply(t *testing.T, to string, response *http.Response) reply {
	t.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Errorf("%s: %v", to, err)
	}
	return reply{t, to, response.StatusCode, response.Header, body}
}

func parse(text []byte) (value any) {
	in := json.NewDecoder(bytes.NewReader(text))
	in.UseNumber()
	if err := in.Decode(&value); err != nil {
		return err
	}
	return value
}

// is checks the status, and that the body has at least the members of each pattern.
func (r reply) is(status int, patterns ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s: got %d %.500s, want %d", r.to, r.status, r.body, status)
		return r
	}
	for _, pattern := range patterns {
		if !covers(parse(r.body), parse([]byte(pattern))) {
			r.t.Errorf("%s: got %.2000s, want %s", r.to, r.body, pattern)
		}
	}
	return r
}

// fails checks an error's status and number, and that its reason has each of the parts.
func (r reply) fails(status, id int, parts ...string) reply {
	r.t.Helper()
	if r.is(status, fmt.Sprintf(`{"id":%d}`, id)).has("Content-Type", "application/json"); r.status == status {
		for _, part := range parts {
			if !strings.Contains(r.text("reason"), part) {
				r.t.Errorf("%s: the reason %q lacks %q", r.to, r.text("reason"), part)
			}
		}
	}
	return r
}

func (r reply) has(header, value string) reply {
	r.t.Helper()
	if got := r.header.Get(header); got != value {
		r.t.Errorf("%s: %s is %q, want %q", r.to, header, got, value)
	}
	return r
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, is := got.(map[string]any)
		for key, value := range want {
			if member, has := object[key]; !has || !covers(member, value) {
				return false
			}
		}
		return is
	case []any:
		list, is := got.([]any)
		for i := range want {
			if len(list) != len(want) || !covers(list[i], want[i]) {
				return false
			}
		}
		return is && len(list) == len(want)
	}
	return got == want
}

// text returns the value at a path of keys and indexes: a string as it is, and anything else as JSON.
func (r reply) text(path ...any) string {
	value := parse(r.body)
	for _, step := range path {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if i, isIndex := step.(int); isIndex && i < len(list) {
			value = list[i]
		} else {
			value = object[fmt.Sprint(step)]
		}
	}
	if text, is := value.(string); is {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func (r reply) holds(want ...string) {
	r.t.Helper()
	var polled struct{ Messages []struct{ Payload []byte } }
	if err := json.Unmarshal(r.is(200).body, &polled); err != nil {
		r.t.Errorf("%s: %v", r.to, err)
	}
	var got []string
	for _, m := range polled.Messages {
		got = append(got, string(m.Payload))
	}
	if len(got) != len(want) || strings.Join(got, "\x00") != strings.Join(want, "\x00") {
		r.t.Errorf("%s: got the payloads %.100q, want %.100q", r.to, got, want)
	}
}

func storedAt(partition, offset int) string {
	return fmt.Sprintf(`{"confirmations":[{"partition_id":%d,"base_offset":%d}]}`, partition, offset)
}

// metric returns the value of one of the instance's metrics.
func (u user) metric(name string) float64 {
	for key, value := range u.broker.Status().Metrics {
		if strings.HasPrefix(key, name) {
			return value
		}
	}
	return 0
}

// eventually waits for a state of the broker that no reply announces.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick, end := time.NewTicker(2*time.Millisecond), time.After(patience)
	defer tick.Stop()
	for !holds() {
		select {
		case <-tick.C:
		case <-end:
			t.Fatalf("still waiting for %s", what)
		}
	}
}
