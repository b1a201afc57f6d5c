package httpapi_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/surface"
)

func TestSurface(t *testing.T) {
	r := record{spec: serve(t, settings()).spec}
	for pattern, operations := range r.Paths {
		for method, o := range operations {
			route := strings.ToUpper(method) + " " + pattern
			if o.Security != nil {
				r.add("%s is public", route)
			}
			var required []string
			for _, p := range o.Parameters {
				if p.In != "path" {
					r.add("%s takes the %s parameter %s", route, p.In, p.Name)
				}
				if p.In != "path" && p.Required {
					required = append(required, p.Name)
				}
			}
			r.add("%s requires the parameters %v", route, required)
			for media, content := range o.RequestBody.Content {
				r.describe(route+" takes "+media, content.Schema, true)
			}
			for status, response := range o.Responses {
				if len(response.Content) == 0 {
					r.add("%s gives %s", route, status)
				}
				for media, content := range response.Content {
					r.describe(route+" gives "+status+" "+media, content.Schema, false)
				}
			}
		}
	}
	surface.Check(t, "http", r.facts)
}

type record struct {
	*spec
	facts []string
}

func (r *record) add(format string, args ...any) {
	r.facts = append(r.facts, fmt.Sprintf(format, args...))
}

// describe lists a request's required members in one fact, so that one more breaks it.
func (r *record) describe(at string, s *schema, isRequest bool) {
	switch {
	case s == nil:
		r.add("%s", at)
		return
	case s.Ref != "":
		name := path.Base(s.Ref)
		r.add("%s %s", at, name)
		r.describe(name, r.Components.Schemas[name], isRequest)
	case s.Type != nil:
		r.add("%s %v", at, s.Type)
	}
	if isRequest && s.Properties != nil {
		r.add("%s requires %v", at, s.Required)
	}
	for _, value := range s.Enum {
		r.add("%s may be %v", at, value)
	}
	for _, choice := range s.AnyOf {
		r.describe(at, choice, isRequest)
	}
	for key, member := range s.Properties {
		r.describe(at+"."+key, member, isRequest)
	}
	if s.Items != nil {
		r.describe(at+"[]", s.Items, isRequest)
	}
	if s.AdditionalProperties != nil {
		r.describe(at+".*", s.AdditionalProperties, isRequest)
	}
}
