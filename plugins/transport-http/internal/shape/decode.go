// Package shape has the API's JSON bodies, and converts them to and from the
// protocol's. It does no I/O. Its errors are a [fault.Error], ready to send.
//
// The types are the one description of the bodies: decoding and the OpenAPI
// document both go by their tags. A member is required unless it is a pointer or
// has omitempty, and `enum` lists the words that a string may be.
package shape

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

// Member is one member of a JSON object, or one parameter of a query.
type Member struct {
	reflect.StructField
	Key      string
	Required bool
	Enum     []string
}

// Members lists those of a struct, with the ones that it embeds.
func Members(t reflect.Type) (members []Member) {
	for _, field := range reflect.VisibleFields(t) {
		key, flags, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key != "" && key != "-" {
			required := flags == "" && field.Type.Kind() != reflect.Pointer
			members = append(members, Member{field, key, required, strings.Fields(field.Tag.Get("enum"))})
		}
	}
	return members
}

// Decode reads a whole JSON body.
func Decode[T any](body []byte) (*T, error) {
	into := new(T)
	if err := json.Unmarshal(body, into); err != nil {
		return nil, explain(body, "", err)
	}
	return into, check(body, reflect.TypeFor[T](), "")
}

// check finds what encoding/json lets pass: a missing member, or a word that is not offered.
func check(raw json.RawMessage, t reflect.Type, path string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var object map[string]json.RawMessage
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Map || json.Unmarshal(raw, &object) != nil {
		return nil
	}
	var members []Member
	if t.Kind() == reflect.Struct {
		members = Members(t)
	} else {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			members = append(members, Member{StructField: reflect.StructField{Type: t.Elem()}, Key: key})
		}
	}
	for _, member := range members {
		value, at := object[member.Key], join(path, member.Key)
		var word string
		switch {
		case isNull(value) && member.Required:
			return fault.Unprocessable("%s is missing", at)
		case isNull(value):
			continue
		case len(member.Enum) > 0 && json.Unmarshal(value, &word) == nil && !slices.Contains(member.Enum, word):
			return notOneOf(at, word, member.Enum)
		}
		if err := check(value, member.Type, at); err != nil {
			return err
		}
	}
	return nil
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

func notOneOf(path, word string, words []string) error {
	return fault.Unprocessable("%s must be one of %s, not %.60q", path, strings.Join(words, ", "), word)
}

func join(path, key string) string { return strings.Trim(path+"."+key, ".") }

// explain words an error of encoding/json, which it met at path within body.
func explain(body []byte, path string, err error) error {
	if ready, is := errors.AsType[*fault.Error](err); is {
		return ready
	}
	if _, is := errors.AsType[base64.CorruptInputError](err); is {
		return fault.Unprocessable("%s has a value that is not standard base64 with padding", path)
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return fault.Unprocessable("%s must be %s, not %.60s", placeOf(path, wrong.Field), describe(wrong.Type), wrong.Value)
	}
	// A json.Decoder's offsets are not the body's, so it is scanned again.
	broken, is := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(struct{})))
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return fault.HTTP(http.StatusBadRequest, "the body is empty; it must be a JSON object")
	case !is:
		return fault.HTTP(http.StatusBadRequest, "the body is not valid JSON: %v", err)
	}
	before := body[:min(broken.Offset, int64(len(body)))]
	return fault.HTTP(http.StatusBadRequest, "the body is not valid JSON: %v, at line %d, column %d",
		broken, 1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n')-1)
}

// placeOf leaves out the Go names of embedded structs, which encoding/json puts in a field's path.
func placeOf(path, field string) string {
	for key := range strings.SplitSeq(field, ".") {
		if key == strings.ToLower(key) {
			path = join(path, key)
		}
	}
	if path == "" {
		return "the body"
	}
	return path
}

// describe says what JSON a type takes.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Uint8 && kind <= reflect.Uint64:
		return fmt.Sprintf("a whole number from 0 to %d", ^uint64(0)>>(64-t.Bits()))
	case t == reflect.TypeFor[[]byte]():
		return "a base64 string"
	case kind == reflect.Slice:
		return "an array"
	}
	return "an object"
}
