// Package openapi writes an OpenAPI 3.1 document from the routes and the Go types
// of their bodies, so that it cannot fall behind them.
package openapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
)

// Operation is one route.
type Operation struct {
	Method, Path, Summary string
	// Public operations need no login.
	Public bool
	// Query, Body and Reply are nil where there is none. The last two are JSON.
	Query, Body, Reply reflect.Type
	// BodyMedia are the body's other forms. ReplyMedia is that of a reply that has no type.
	BodyMedia  []string
	ReplyMedia string
	// Headers describes those of a request, by name.
	Headers map[string]string
	// Status is that of success, and OtherStatuses those of successes without a body.
	Status        int
	OtherStatuses []int
}

type document struct {
	OpenAPI    string                          `json:"openapi"`
	Info       map[string]string               `json:"info"`
	Security   []map[string][]string           `json:"security"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components components                      `json:"components"`
}

type components struct {
	Schemas         schemas                      `json:"schemas"`
	SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
}

type operation struct {
	ID          string             `json:"operationId"`
	Summary     string             `json:"summary"`
	Security    []struct{}         `json:"security,omitzero"`
	Parameters  []parameter        `json:"parameters,omitempty"`
	RequestBody *message           `json:"requestBody,omitempty"`
	Responses   map[string]message `json:"responses"`
}

type parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description,omitempty"`
	Required    bool    `json:"required,omitempty"`
	Schema      *schema `json:"schema"`
}

type message struct {
	Description string           `json:"description,omitempty"`
	Required    bool             `json:"required,omitempty"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *schema `json:"schema,omitempty"`
}

// Document returns the JSON.
func Document(operations []Operation) ([]byte, error) {
	d := document{
		OpenAPI: "3.1.0",
		Info: map[string]string{
			"title": "Galgo's HTTP API", "version": "1",
			"description": "Times are microseconds since 1970. Numbers use all their 64 or 128 bits, so do not read them as floats.",
		},
		Security: []map[string][]string{{"bearer": {}}, {"certificate": {}}},
		Paths:    map[string]map[string]operation{},
		Components: components{Schemas: schemas{}, SecuritySchemes: map[string]map[string]string{
			"bearer":      {"type": "http", "scheme": "bearer", "description": "A login's token, a personal access token, or a JWT of a trusted issuer."},
			"certificate": {"type": "mutualTLS"},
		}},
	}
	for _, given := range operations {
		if d.Paths[given.Path] == nil {
			d.Paths[given.Path] = map[string]operation{}
		}
		d.Paths[given.Path][strings.ToLower(given.Method)] = describe(&given, d.Components.Schemas)
	}
	return json.MarshalIndent(d, "", "  ")
}

func describe(given *Operation, named schemas) operation {
	asJSON := func(t reflect.Type) map[string]media { return map[string]media{"application/json": {named.of(t)}} }
	o := operation{
		ID:      strings.ToLower(given.Method) + strings.NewReplacer("/{", "_by_", "}", "", "/", "_", "-", "_", ".", "_").Replace(given.Path),
		Summary: given.Summary, Parameters: parameters(given, named),
		Responses: map[string]message{"default": {Description: "An error", Content: asJSON(reflect.TypeFor[fault.Error]())}},
	}
	if given.Public {
		o.Security = []struct{}{}
	}
	if given.Body != nil {
		o.RequestBody = &message{Required: true, Content: asJSON(given.Body)}
		for _, mediaType := range given.BodyMedia {
			o.RequestBody.Content[mediaType] = media{}
		}
	}
	success := message{Description: http.StatusText(given.Status)}
	if given.Reply != nil {
		success.Content = asJSON(given.Reply)
	} else if given.ReplyMedia != "" {
		success.Content = map[string]media{given.ReplyMedia: {}}
	}
	o.Responses[strconv.Itoa(given.Status)] = success
	for _, status := range given.OtherStatuses {
		o.Responses[strconv.Itoa(status)] = message{Description: http.StatusText(status)}
	}
	return o
}

func parameters(given *Operation, named schemas) (list []parameter) {
	text := &schema{Type: "string"}
	for segment := range strings.SplitSeq(given.Path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			list = append(list, parameter{Name: name, In: "path", Required: true, Schema: text})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given.Headers)) {
		list = append(list, parameter{Name: name, In: "header", Description: given.Headers[name], Schema: text})
	}
	if given.Query == nil {
		return list
	}
	for _, member := range shape.Members(given.Query) {
		t := member.Type
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		value := named.of(t)
		initial, optional := member.Tag.Lookup("default")
		if value.Enum, value.Default = member.Enum, []byte(initial); optional && t.Kind() == reflect.String {
			value.Default = []byte(strconv.Quote(initial))
		}
		list = append(list, parameter{member.Key, "query", member.Tag.Get("doc"), member.Required && !optional, value})
	}
	return list
}
