package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/module"
)

type page struct {
	prefix string
	http.HandlerFunc
}

func (page) Start(context.Context) error { return nil }
func (page) Stop(context.Context) error  { return nil }
func (p page) Prefix() string            { return p.prefix }

type noSettings struct{}

func (*noSettings) Validate() error { return nil }

func pageAt(name, prefix string, serve http.HandlerFunc) module.Factory {
	return module.NewHandler(name, "Is for a test.", func() *noSettings { return &noSettings{} },
		func(module.Host, *noSettings) (module.Handler, error) { return page{prefix, serve}, nil })
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %d %v", r.URL.Path, len(body), err)
}

// mounted returns a stranger whose replies are not checked against the document.
func mounted(t *testing.T, config *httpapi.Config, handlers ...module.Factory) user {
	u := serve(t, config, brokertest.WithModules(handlers...))
	u.spec = nil
	return u
}

func TestAHandlerGetsItsPathsAndNoOthers(t *testing.T) {
	u := mounted(t, settings(func(c *httpapi.Config) { c.MaxBodySize = 1024 }), pageAt("off", "", echo), pageAt("echo", "/echo", echo))
	for _, test := range []struct{ request, body, want string }{
		{"GET /echo", "", "/echo 0 <nil>"},
		{"POST /echo/a/b?c", "four", "/echo/a/b 4 <nil>"},
		{"POST /echo/", strings.Repeat("x", 1025), "/echo/ 1024 http: request body too large"},
	} {
		if got := u.do(test.request, test.body).is(200).has("Access-Control-Allow-Origin", "").body; string(got) != test.want {
			t.Errorf("%s: got %q, want %q", test.request, got, test.want)
		}
	}
	u.do("GET /echoes", "").fails(404, 404, "no route")
	u.do("GET /streams", "").fails(401, 77)
	u.do("GET /", "").fails(404, 404, "/openapi.json")
	if got := u.do("GET /", "", "Accept: text/html,*/*").is(200).body; string(got) != "/echo 0 <nil>" {
		t.Errorf("a browser was led from / to %q", got)
	}
}

func TestAMonitoringListenerServesNoHandler(t *testing.T) {
	u := mounted(t, settings(func(c *httpapi.Config) { c.MonitoringOnly = true }), pageAt("echo", "/echo", echo))
	u.do("GET /echo", "").fails(404, 404, "only /healthz")
}

func TestAStopEndsAHandlersRequest(t *testing.T) {
	entered, answered := make(chan struct{}), make(chan reply)
	u := mounted(t, settings(), pageAt("wait", "/wait", func(w http.ResponseWriter, r *http.Request) {
		close(entered)
		<-r.Context().Done()
		w.WriteHeader(http.StatusGone)
	}))
	request := u.request("GET /wait", nil)
	go func() { answered <- u.send(request) }()
	<-entered
	u.broker.Restart()
	(<-answered).is(http.StatusGone)
}

func TestAPrefixMustBeFreeAndWellFormed(t *testing.T) {
	for prefix, want := range map[string]string{
		"/streams": "handler.b cannot serve /streams, which is the HTTP API's",
		"/cluster": "handler.b cannot serve /cluster",
		"/a":       "handler.a and handler.b both serve /a",
		"/":        "one path segment",
		"/..":      "one path segment",
		"/b/c":     "one path segment",
		"b":        "one path segment",
	} {
		b, err := broker.New(config.Config{DataDir: t.TempDir(), LogLevel: "error", Modules: []config.Module{
			{Kind: module.KindTransport, Name: "http", Settings: settings()},
		}}, httpapi.Factory(), auth.Builtin(), pageAt("a", "/a", echo), pageAt("b", prefix, echo))
		if err == nil {
			err = b.Start(t.Context())
			_ = b.Stop(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", prefix, err, want)
		}
	}
}
