// Package api answers HTTP requests by making the same requests of the broker
// that any client would. It checks no permissions and stores nothing.
//
// A call belongs to its request's goroutine. What calls share (the budgets, the
// memos and the pool of callers) guards itself.
package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/callers"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Settings are those of the module's block that bear on requests.
type Settings struct {
	MonitoringOnly              bool
	MaxBodySize                 int64
	StallTimeout, TokenLifetime time.Duration
	AllowedOrigins              []string
}

// API is an http.Handler.
type API struct {
	Settings
	host               module.Host
	routes             []route
	mounts             []module.Mount
	callers            *callers.Pool
	requests, failures module.Counter

	bodies  bodyBudget
	replies *replyBudget
	// turns counts each topic's balanced sends.
	turns        memo[wire.TopicRef, uint32]
	durabilities memo[history, string]

	// stopping cuts waits short, and the end of life all other work.
	stopping, life context.Context
	stop, end      context.CancelFunc
	// serving is held for reading by each request.
	serving sync.RWMutex
}

// New does no I/O.
func New(host module.Host, settings Settings) (*API, error) {
	requests, err := host.Metrics().Counter("http_requests_total", "HTTP requests received.")
	if err != nil {
		return nil, err
	}
	failures, err := host.Metrics().Counter("http_errors_total", "HTTP requests answered with an error.")
	if err != nil {
		return nil, err
	}
	a := &API{
		Settings: settings, host: host, routes: allRoutes(), callers: callers.NewPool(host), requests: requests, failures: failures,
		bodies: newBodyBudget(memoryBudget()), replies: &replyBudget{size: memoryBudget()},
	}
	if settings.MonitoringOnly {
		a.routes, a.AllowedOrigins = monitoringRoutes(), nil
	}
	a.life, a.end = context.WithCancel(context.Background())
	a.stopping, a.stop = context.WithCancel(a.life)
	return a, nil
}

// BeginStop has the long polls answer with what there is.
func (a *API) BeginStop() { a.stop() }

// Close breaks off the requests that are left, and logs the callers out.
func (a *API) Close() {
	a.end()
	a.serving.Lock()
	defer a.serving.Unlock()
	a.callers.Close()
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.serving.RLock()
	defer a.serving.RUnlock()
	a.requests.Add(1)
	c := &call{API: a, w: w, r: r}
	defer c.finish()
	if r.ContentLength != 0 {
		c.expectBody() // net/http reads what is left of it before it sends an error
	}
	if err := c.serve(); err != nil {
		a.failures.Add(1)
		c.refuse(err)
	}
}

func (c *call) serve() error {
	if c.life.Err() != nil {
		return fault.Busy("the broker is stopping")
	}
	if c.serveMount() {
		return nil
	}
	if answered, err := c.crossOrigin(); answered || err != nil {
		return err
	}
	if err := c.findRoute(); err != nil {
		return err
	}
	if !c.route.Public {
		if err := c.authenticate(); err != nil {
			return err
		}
	}
	if err := c.readPath(); err != nil {
		return err
	}
	return c.route.serve(c)
}

func (c *call) refuse(err error) {
	refusal, worded := errors.AsType[*fault.Error](err)
	if !worded {
		c.host.Logger().Error("a request failed", "method", c.r.Method, "path", c.r.URL.Path, "error", err)
		refusal = fault.New(wire.StatusError, "%s", fault.Text(wire.StatusError))
	}
	switch refusal.Status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	}
	c.write(refusal.Status, file{jsonType, refusal.JSON()})
}

// file is a reply's body as it is sent.
type file struct {
	mediaType string
	content   []byte
}

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

func (c *call) write(status int, body file) {
	header := c.w.Header()
	header.Set("Cache-Control", "no-store") // a poll is a GET that may move an offset
	if body.mediaType != "" {
		header.Set("Content-Type", body.mediaType)
		header.Set("Content-Length", strconv.Itoa(len(body.content)))
	}
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body.content) // there is nobody left to tell
}
