package schema

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Format returns the field's value, within the struct at pointer, as HCL. If
// the value is absent, empty or secret, it returns a placeholder and false.
func (f Field) Format(pointer reflect.Value) (string, bool) {
	value, present := f.Get(pointer)
	if !present {
		value = reflect.New(f.typ).Elem()
	}
	switch {
	case f.Secret():
		variable := f.Variable
		if variable == "" {
			variable = "NAME"
		}
		return "env(" + quote(variable) + ")", false
	case isText(f.typ):
		var text []byte
		if marshaler, ok := value.Addr().Interface().(encoding.TextMarshaler); ok && present {
			text, _ = marshaler.MarshalText() // With no text, it is shown as unset.
		}
		return quote(string(text)), len(text) > 0 && f.Check(Value{Form: Quoted, Text: string(text)}) == nil
	case f.typ == durationType:
		return quote(time.Duration(value.Int()).String()), present
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10), present
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10), present
	case value.CanFloat():
		return strconv.FormatFloat(value.Float(), 'g', -1, f.typ.Bits()), present
	case value.Kind() == reflect.Bool:
		return strconv.FormatBool(value.Bool()), present
	case value.Kind() == reflect.String:
		return quote(value.String()), value.Len() > 0
	}
	items := make([]string, value.Len())
	for i := range items {
		items[i] = quote(value.Index(i).String())
	}
	return "[" + strings.Join(items, ", ") + "]", len(items) > 0
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "${", "$${", "%{", "%%{")

func quote(text string) string { return fmt.Sprintf(`"%s"`, escaper.Replace(text)) }
