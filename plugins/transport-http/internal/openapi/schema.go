package openapi

import (
	"encoding/json"
	"reflect"
	"strconv"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
)

// schema is a JSON Schema.
type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Encoding    string             `json:"contentEncoding,omitempty"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
}

// schemas are those of the named types, which others refer to.
type schemas map[string]json.RawMessage

// selfDescribing is a type whose JSON is not what its Go form suggests.
type selfDescribing interface{ Schema() string }

func (named schemas) of(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer {
		return &schema{AnyOf: []*schema{named.of(t.Elem()), {Type: "null"}}}
	}
	if custom, is := reflect.Zero(t).Interface().(selfDescribing); is {
		return named.add(t, json.RawMessage(custom.Schema()))
	}
	if t == reflect.TypeFor[time.Time]() {
		return &schema{Type: "string", Format: "date-time"}
	}
	switch t.Kind() {
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Int:
		return &schema{Type: "integer", Format: "int64"}
	case reflect.Float32, reflect.Float64:
		return &schema{Type: "number"}
	case reflect.Map:
		return &schema{Type: "object", Values: named.of(t.Elem())}
	case reflect.Struct:
		return named.ofStruct(t)
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return &schema{Type: "string", Encoding: "base64"}
		}
		return &schema{Type: "array", Items: named.of(t.Elem())}
	}
	return &schema{Type: "integer", Format: "uint" + strconv.Itoa(t.Bits())}
}

func (named schemas) ofStruct(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}}
	for _, member := range shape.Members(t) {
		value := named.of(member.Type)
		value.Description, value.Enum = member.Tag.Get("doc"), member.Enum
		if object.Properties[member.Key] = value; member.Required {
			object.Required = append(object.Required, member.Key)
		}
	}
	if t.Name() == "" {
		return object
	}
	text, _ := json.Marshal(object) // it holds only strings
	return named.add(t, text)
}

func (named schemas) add(t reflect.Type, text json.RawMessage) *schema {
	named[t.Name()] = text
	return &schema{Ref: "#/components/schemas/" + t.Name()}
}
