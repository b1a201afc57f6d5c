package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/openapi"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
)

// route is one row of the table, which both the router and the OpenAPI document go by.
type route struct {
	openapi.Operation
	segments []string
	serve    func(*call) error
}

// handler is a route's work, and the types that it takes and gives.
type handler struct {
	query, body, reply reflect.Type
	serve              func(*call) error
}

// nothing is the reply that has no body.
type nothing struct{}

func on(pattern, summary string, h handler, options ...func(*route)) route {
	method, path, _ := strings.Cut(pattern, " ")
	r := route{
		Operation: openapi.Operation{Method: method, Path: path, Summary: summary, Query: h.query, Body: h.body, Status: http.StatusOK},
		segments:  strings.Split(path, "/"), serve: h.serve,
	}
	switch h.reply {
	case reflect.TypeFor[nothing]():
		r.Status = http.StatusNoContent
	case reflect.TypeFor[file]():
		r.ReplyMedia = "text/plain"
	default:
		r.Reply = h.reply
	}
	for _, option := range options {
		option(&r)
	}
	return r
}

func public(r *route) { r.Public = true }

func status(code int) func(*route) { return func(r *route) { r.Status = code } }

func gives(mediaType string) func(*route) { return func(r *route) { r.ReplyMedia = mediaType } }

func bare[R any](run func(*call) (R, error)) handler {
	return handler{reply: reflect.TypeFor[R](), serve: func(c *call) error {
		reply, err := run(c)
		if err != nil {
			return err
		}
		return respond(c, reply)
	}}
}

func withQuery[Q, R any](run func(*call, *Q) (R, error)) handler {
	h := bare(func(c *call) (none R, err error) {
		values, err := url.ParseQuery(c.r.URL.RawQuery)
		if err != nil {
			return none, fault.HTTP(http.StatusBadRequest, "the query is malformed: %v", err)
		}
		query, err := shape.DecodeQuery[Q](values)
		if err != nil {
			return none, err
		}
		return run(c, query)
	})
	h.query = reflect.TypeFor[Q]()
	return h
}

func withBody[B, R any](run func(*call, *B) (R, error)) handler {
	h := bare(func(c *call) (none R, err error) {
		text, err := c.readJSON()
		if err != nil {
			return none, err
		}
		body, err := shape.Decode[B](text)
		if err != nil {
			return none, err
		}
		return run(c, body)
	})
	h.body = reflect.TypeFor[B]()
	return h
}

func respond[R any](c *call, reply R) error {
	status, body := cmp.Or(c.status, c.route.Status), file{}
	switch reply := any(reply).(type) {
	case nothing:
	case file:
		body = reply
	default:
		if status == http.StatusAccepted {
			break
		}
		text, err := json.Marshal(reply)
		if err != nil {
			return err
		}
		body = file{jsonType, append(text, '\n')}
	}
	if c.route.Path != "/ping" {
		c.w.Header().Set("iggy-view", "0") // any node forwards, so a client need not follow elections
	}
	c.write(status, body)
	return nil
}

// findRoute takes the first that fits. It does not use http.ServeMux, whose
// errors are text, and which redirects names such as "..".
func (c *call) findRoute() error {
	path := c.r.URL.EscapedPath()
	segments := strings.Split(path, "/")
	var allowed []string
	for i := range c.routes {
		r := &c.routes[i]
		if !slices.EqualFunc(r.segments, segments, func(want, got string) bool { return want == got || isWildcard(want) && got != "" }) {
			continue
		}
		if r.Method == c.r.Method || r.Public && r.Method == http.MethodGet && c.r.Method == http.MethodHead {
			c.route, c.segments = r, segments
			return nil
		}
		allowed = append(allowed, r.Method)
	}
	switch {
	case len(allowed) > 0:
		methods := strings.Join(slices.Compact(slices.Sorted(slices.Values(allowed))), ", ")
		c.w.Header().Set("Allow", methods)
		return fault.HTTP(http.StatusMethodNotAllowed, "%.300s takes %s, not %.20s", path, methods, c.r.Method)
	case c.MonitoringOnly:
		return fault.HTTP(http.StatusNotFound, "no route %.300s: this listener has only /healthz, /readyz and /metrics", path)
	case len(path) > 1 && strings.HasSuffix(path, "/"):
		return fault.HTTP(http.StatusNotFound, "no route %.300s: none ends in a slash", path)
	}
	return fault.HTTP(http.StatusNotFound, "no route %.300s: /openapi.json lists them", path)
}

func isWildcard(segment string) bool { return strings.HasPrefix(segment, "{") }

// readPath checks the parts of the path that name something.
func (c *call) readPath() error {
	for i, wildcard := range c.route.segments {
		if !isWildcard(wildcard) {
			continue
		}
		key := strings.Trim(wildcard, "{}")
		text, _ := url.PathUnescape(c.segments[i]) // net/http has checked it
		var id shape.Identifier
		if err := id.UnmarshalText([]byte(text)); err != nil {
			return fault.New(fault.InvalidIdentifier, "the %s in the path must be %v, not %.60q", key, err, text)
		}
		switch key {
		case "stream":
			c.topic.Stream = id.Identifier
		case "topic":
			c.topic.Topic = id.Identifier
		case "partition", "client":
			if id.Name != "" {
				return fault.New(fault.InvalidIdentifier, "the %s in the path must be a number, not %.60q", key, text)
			}
			fallthrough
		default:
			c.item, c.name = id.Identifier, text
		}
	}
	return nil
}
