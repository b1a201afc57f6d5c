package httpapi_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, httpapi.Factory(), settings())
}

func TestSettingsAreChecked(t *testing.T) {
	for key, change := range map[string]func(*httpapi.Config){
		"listen":          func(c *httpapi.Config) { c.Listen = "3000" },
		"max_body_size":   func(c *httpapi.Config) { c.MaxBodySize = 1 << 30 },
		"max_connections": func(c *httpapi.Config) { c.MaxConnections = 0 },
		"header_timeout":  func(c *httpapi.Config) { c.HeaderTimeout = 0 },
		"stall_timeout":   func(c *httpapi.Config) { c.StallTimeout = -1 },
		"token_lifetime":  func(c *httpapi.Config) { c.TokenLifetime = time.Millisecond },
		"allowed_origins": func(c *httpapi.Config) { c.AllowedOrigins = []string{"https://app.test/"} },
	} {
		if mistake, is := errors.AsType[*module.SettingError](settings(change).Validate()); !is || mistake.Key != key {
			t.Errorf("a bad %s gave %v", key, mistake)
		}
	}
}

// write opens a connection and writes text to it.
func (u user) write(text string) net.Conn {
	u.t.Helper()
	conn, err := net.Dial("tcp", u.addr())
	if err == nil {
		u.t.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(patience))
	}
	if err == nil {
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		u.t.Fatal(err)
	}
	return conn
}

func (u user) raw(text string) reply {
	u.t.Helper()
	return u.replyOn(u.write(text), text)
}

func (u user) replyOn(conn net.Conn, text string) reply {
	u.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		u.t.Fatalf("%.60q: %v", text, err)
	}
	return readReply(u.t, fmt.Sprintf("%.60q", text), response)
}

func (u user) head(line string) string {
	return line + " HTTP/1.1\r\nHost: galgo\r\nAuthorization: Bearer " + u.token + "\r\n" + asText + "\r\n"
}

func TestMalformedRequestsGetTheErrorBody(t *testing.T) {
	root := start(t)
	root.raw(root.head("GET /streams/50%")+"\r\n").fails(400, 400, "percent-encode")
	root.raw("hello\r\n\r\n").fails(400, 400, "HTTP/1.1")
	root.raw("GET /ping HTTP/1.1\r\n\r\n").fails(400, 400, "Host")
	root.raw("GET /ping HTTP/3.0\r\nHost: galgo\r\n\r\n").fails(505, 505, "version")
	root.raw(root.head("GET /ping")+"Padding: "+strings.Repeat("x", 80<<10)+"\r\n\r\n").fails(431, 431, "65536")
	root.raw(root.head("POST "+messages)+"Transfer-Encoding: gzip\r\n\r\n").fails(501, 501, "chunked")
	root.raw(root.head("POST "+messages)+"Expect: much\r\n\r\n").fails(417, 417, "100-continue")
	root.raw(root.head("POST "+messages)+"Transfer-Encoding: chunked\r\n\r\n2\r\na\n\r\nzz\r\n").fails(400, 400, "broke off")
	root.do("GET "+topic, "").is(200, `{"messages_count":0}`)
}

func TestBodyLimits(t *testing.T) {
	const limit = 200_000
	root := start(t, func(c *httpapi.Config) { c.MaxBodySize = limit })
	chunked := func(size int) reply {
		return root.send(root.request("POST "+messages, io.MultiReader(strings.NewReader(strings.Repeat("x", size))), asBytes))
	}
	root.do("POST "+messages, strings.Repeat("x", limit), asBytes).is(201)
	chunked(limit).is(201)
	chunked(limit+1).fails(413, 413, "200000", "max_body_size")
	root.raw(root.head("POST "+messages)+"Content-Length: 200001\r\n\r\n").fails(413, 413, "max_body_size")
	root.do("POST /users/login", strings.Repeat(" ", 64<<10+1)).fails(413, 413, "65536")
	root.do("GET "+topic, "").is(200, `{"messages_count":2}`)
}

func TestTooManyLinesForOneBatch(t *testing.T) {
	root := start(t)
	root.do("POST "+messages, strings.Repeat("x\n", 1_400_000), asText).fails(413, 413, "split it")
}

func TestSlowClientsAreCutOff(t *testing.T) {
	root := start(t)
	root.do("POST "+messages, strings.Repeat("x", 16<<20), asBytes).is(201)
	root.broker.Restart(brokertest.Run(httpapi.Factory(), settings(func(c *httpapi.Config) {
		c.HeaderTimeout, c.StallTimeout = 300*time.Millisecond, 300*time.Millisecond
	})))

	if _, err := io.ReadAll(root.write("")); err != nil {
		t.Errorf("a silent connection was not closed: %v", err)
	}
	root.raw("GET /ping HT").fails(408, 408, "header_timeout")
	root.raw(root.head("POST "+messages)+"Content-Length: 9\r\n\r\na\n").fails(408, 408, "after 2 bytes", "stall_timeout")
	root.with("nonsense").raw(root.with("nonsense").head("POST "+messages)+"Content-Length: 9\r\n\r\n").fails(401, 40)

	const connections = "galgo_transport_connections{"
	eventually(t, "the connections to close", func() bool { return root.metric(connections) == 0 })
	deaf := root.write(root.head("GET "+messages) + "\r\n")
	if _, err := deaf.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if open := root.metric("galgo_transport_connections_accepted_total"); open != 5 {
		t.Errorf("%v connections were counted", open)
	}
	eventually(t, "the end of a connection that reads no reply", func() bool { return root.metric(connections) == 0 })
	if n, _ := io.Copy(io.Discard, deaf); n > 16<<20 {
		t.Errorf("the whole reply, of %d bytes, was waiting", n)
	}
}

func TestConnectionsBeyondTheLimitWait(t *testing.T) {
	stranger := serve(t, settings(func(c *httpapi.Config) { c.MaxConnections = 1 })) // and has that one open
	waiting := stranger.write(stranger.head("GET /ping") + "\r\n")
	stranger.do("GET /ping", "").is(200)
	if served := stranger.metric("galgo_transport_connections_accepted_total"); served != 1 {
		t.Errorf("%v connections were served", served)
	}
	stranger.http.CloseIdleConnections()
	if response, err := http.ReadResponse(bufio.NewReader(waiting), nil); err != nil || response.StatusCode != 200 {
		t.Errorf("the waiting client got %v, %v", response, err)
	}
}

// latecomer is a transport whose start calls a function.
type latecomer struct{ starting func() }

func (*latecomer) Validate() error            { return nil }
func (*latecomer) Stop(context.Context) error { return nil }

func (l *latecomer) Start(context.Context) error {
	l.starting()
	return nil
}

func TestReadinessNamesWhatIsAwaited(t *testing.T) {
	// The address is fixed, as a broker that is starting cannot be asked for it.
	stranger := serve(t, settings())
	address := stranger.addr()
	var probes []reply
	late := &latecomer{func() {
		for _, path := range []string{"/readyz", "/healthz"} {
			response, err := stranger.http.Get("http://" + address + path)
			if err != nil {
				t.Fatal(err)
			}
			probes = append(probes, readReply(t, path, response))
		}
	}}
	stranger.broker.Restart(
		brokertest.Run(httpapi.Factory(), settings(func(c *httpapi.Config) { c.Listen = address })),
		brokertest.Run(module.NewTransport("late", "", func() *latecomer { return &latecomer{} },
			func(module.Host, *latecomer) (module.Module, error) { return late, nil }), &latecomer{}))
	probes[0].fails(503, 503, "transport.late is starting")
	probes[1].is(200)
	stranger.do("GET /readyz", "").is(200)
}
