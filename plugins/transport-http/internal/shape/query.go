package shape

import (
	"encoding"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

// DecodeQuery reads a query string. An absent parameter takes its `default` tag.
func DecodeQuery[T any](values url.Values) (*T, error) {
	into := new(T)
	for _, member := range Members(reflect.TypeFor[T]()) {
		text, given := member.Tag.Lookup("default")
		if values.Has(member.Key) {
			text, given = values.Get(member.Key), true
		}
		var want string
		switch {
		case len(values[member.Key]) > 1:
			return nil, fault.HTTP(http.StatusBadRequest, "the query has %s more than once", member.Key)
		case !given && member.Required:
			return nil, fault.HTTP(http.StatusBadRequest, "the query lacks %s", member.Key)
		case !given:
		case len(member.Enum) > 0 && !slices.Contains(member.Enum, text):
			want = "one of " + strings.Join(member.Enum, ", ")
		default:
			want = setParameter(reflect.ValueOf(into).Elem().FieldByIndex(member.Index), text)
		}
		if want != "" {
			return nil, fault.HTTP(http.StatusBadRequest, "%s in the query must be %s, not %.60q", member.Key, want, text)
		}
	}
	return into, nil
}

// setParameter returns what the text should have been, if it cannot be used.
func setParameter(field reflect.Value, text string) (want string) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if custom, is := field.Addr().Interface().(encoding.TextUnmarshaler); is {
		if err := custom.UnmarshalText([]byte(text)); err != nil {
			return err.Error()
		}
		return ""
	}
	valid := true
	switch field.Kind() {
	case reflect.String:
		field.SetString(text)
	case reflect.Bool:
		field.SetBool(text == "true")
		valid = text == "true" || text == "false"
	default:
		number, err := strconv.ParseUint(text, 10, field.Type().Bits())
		field.SetUint(number)
		valid = err == nil
	}
	if !valid {
		return describe(field.Type())
	}
	return ""
}
