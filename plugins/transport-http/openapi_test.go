package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// spec is the served OpenAPI document, and which of its operations have been answered.
type spec struct {
	Paths      map[string]map[string]*operation
	Components struct{ Schemas map[string]*schema }

	mu       sync.Mutex
	answered map[*operation]bool
}

type operation struct {
	OperationID string
	Security    *[]any
	Parameters  []parameter
	RequestBody message
	Responses   map[string]message
}

type parameter struct {
	Name, In string
	Required bool
}

type message struct {
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref                  string `json:"$ref"`
	AnyOf                []*schema
	Type                 any
	Enum                 []any
	Required             []string
	Properties           map[string]*schema
	AdditionalProperties *schema
	Items                *schema
}

func parseSpec(t *testing.T, text []byte) *spec {
	s := &spec{answered: map[*operation]bool{}}
	if err := json.Unmarshal(text, s); err != nil {
		t.Fatal(err)
	}
	return s
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// find prefers a fixed word to a wildcard, as OpenAPI does.
func (s *spec) find(method, path string) (found *operation) {
	fewest := 99
	for pattern, operations := range s.Paths {
		o, wildcards := operations[strings.ToLower(method)], strings.Count(pattern, "{")
		fits := slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(path, "/"), func(want, got string) bool {
			return want == got || strings.HasPrefix(want, "{") && got != ""
		})
		if o != nil && fits && wildcards < fewest {
			found, fewest = o, wildcards
		}
	}
	return found
}

func (s *spec) check(r *http.Request, got reply) {
	got.t.Helper()
	o, status := s.find(r.Method, r.URL.EscapedPath()), strconv.Itoa(got.status)
	if o == nil {
		if got.status < 400 && r.Method != http.MethodOptions && r.Method != http.MethodHead {
			got.t.Errorf("%s is served, but not in the document", got.to)
		}
		return
	}
	if got.status >= 400 {
		status = "default"
	} else {
		s.mu.Lock()
		s.answered[o] = true
		s.mu.Unlock()
		for key := range r.URL.Query() {
			if !slices.ContainsFunc(o.Parameters, func(p parameter) bool { return p.Name == key && p.In == "query" }) {
				got.t.Errorf("%s: the document lacks the parameter %s", got.to, key)
			}
		}
	}
	response, documented := o.Responses[status]
	mediaType, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
	content, offered := response.Content[mediaType]
	if !documented || !offered && len(got.body)+len(response.Content) > 0 {
		got.t.Errorf("%s: the document has no reply %d of type %q", got.to, got.status, mediaType)
	} else if content.Schema != nil && len(got.body) < 1<<20 {
		if err := s.validate(content.Schema, parse(got.body)); err != nil {
			got.t.Errorf("%s: %.500s is not as documented: %v", got.to, got.body, err)
		}
	}
}

// validate is stricter than JSON Schema in one way: it refuses a member that is not described.
func (s *spec) validate(by *schema, value any) (err error) {
	if by == nil {
		return fmt.Errorf("nothing describes %v", value)
	}
	if by.Ref != "" {
		return s.validate(s.Components.Schemas[strings.TrimPrefix(by.Ref, "#/components/schemas/")], value)
	}
	for _, option := range by.AnyOf {
		if err = s.validate(option, value); err == nil {
			break
		}
	}
	kinds := "null"
	switch value := value.(type) {
	case bool:
		kinds = "boolean"
	case string:
		kinds = "string"
	case json.Number:
		if kinds = "number"; !strings.ContainsAny(string(value), ".e") {
			kinds += " integer"
		}
	case []any:
		kinds = "array"
		for i := 0; i < len(value) && err == nil && by.AnyOf == nil; i++ {
			err = s.validate(by.Items, value[i])
		}
	case map[string]any:
		if kinds = "object"; by.AnyOf == nil {
			err = s.validateMembers(by, value)
		}
	}
	if by.Type != nil && !slices.ContainsFunc(strings.Fields(kinds), func(kind string) bool { return strings.Contains(fmt.Sprint(by.Type), kind) }) {
		return fmt.Errorf("%v is not of type %v", value, by.Type)
	}
	if by.Enum != nil && !slices.Contains(by.Enum, value) {
		return fmt.Errorf("%v is not among %v", value, by.Enum)
	}
	return err
}

func (s *spec) validateMembers(by *schema, object map[string]any) error {
	for _, key := range by.Required {
		if _, has := object[key]; !has {
			return fmt.Errorf("%s is missing", key)
		}
	}
	for key, value := range object {
		described := by.Properties[key]
		if described == nil {
			described = by.AdditionalProperties
		}
		if err := s.validate(described, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// TestEveryRoute shows that each documented operation works. This shows the
// converse, that a path takes no other method, and who needs a login.
func TestTheDocumentMatchesTheRoutes(t *testing.T) {
	stranger := serve(t, settings())
	ids := map[string]bool{}
	for pattern, operations := range stranger.spec.Paths {
		path := wildcard.ReplaceAllString(pattern, "7")
		for _, method := range []string{"GET", "POST", "PUT", "DELETE", "PATCH"} {
			got := stranger.do(method+" "+path, "")
			switch o := stranger.spec.find(method, path); {
			case o == nil:
				got.fails(405, 405, method)
			case o.Security == nil:
				got.fails(401, 77)
			case got.status == 401 || got.status == 404 || got.status == 405:
				t.Errorf("%s is documented as public, but gives %d", got.to, got.status)
			}
		}
		for _, o := range operations {
			if ids[o.OperationID] {
				t.Errorf("two operations have the id %q", o.OperationID)
			}
			ids[o.OperationID] = true
			for _, name := range wildcard.FindAllString(pattern, -1) {
				if !slices.Contains(o.Parameters, parameter{strings.Trim(name, "{}"), "path", true}) {
					t.Errorf("%s does not describe %s", o.OperationID, name)
				}
			}
		}
	}
	if len(ids) == 0 {
		t.Error("the document has no operations")
	}
	for _, ref := range regexp.MustCompile(`"#/components/schemas/(\w*)"`).FindAllSubmatch(stranger.do("GET /openapi.json", "").body, -1) {
		if stranger.spec.Components.Schemas[string(ref[1])] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
}
