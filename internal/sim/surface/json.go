package surface

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
)

// JSON lists each member that encoding/json writes for a type, as a path from prefix and a kind.
func JSON(prefix string, t reflect.Type) (facts []string) {
	if t.Kind() == reflect.Pointer {
		return JSON(prefix, t.Elem())
	}
	if t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return []string{prefix + " " + t.Name()}
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return JSON(prefix+"[]", t.Elem())
	case reflect.Map:
		return JSON(prefix+".*", t.Elem())
	case reflect.Struct:
		facts = []string{prefix + " object"}
		for field := range t.Fields() {
			switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case key == "-", !field.IsExported() && !field.Anonymous:
			case key != "":
				facts = append(facts, JSON(prefix+"."+key, field.Type)...)
			case field.Anonymous && field.Type.Kind() == reflect.Struct:
				facts = append(facts, JSON(prefix, field.Type)...)
			default:
				facts = append(facts, JSON(prefix+"."+field.Name, field.Type)...)
			}
		}
		return facts
	default:
		return []string{prefix + " " + t.Kind().String()}
	}
}
