package module

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

var (
	secretType      = reflect.TypeFor[Secret]()
	durationType    = reflect.TypeFor[time.Duration]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// typeOf returns "" for a type that no setting can have.
func typeOf(typ reflect.Type) SettingType {
	switch zero, kind := reflect.Zero(typ), typ.Kind(); {
	case reflect.PointerTo(typ).Implements(unmarshalerType):
		return TypeText
	case typ == durationType:
		return TypeDuration
	case zero.CanInt():
		return TypeInt
	case zero.CanUint():
		return TypeUint
	case zero.CanFloat():
		return TypeFloat
	case kind == reflect.Bool:
		return TypeBool
	case kind == reflect.String:
		return TypeString
	case kind == reflect.Struct:
		return TypeBlock
	case kind == reflect.Slice && typ.Elem().Kind() == reflect.String:
		return TypeList
	case kind == reflect.Map && typ.Key().Kind() == reflect.String:
		return TypeMap
	}
	return ""
}

// spell returns a single value or a list as [Values] has it, or false if it
// counts as unset.
func spell(value reflect.Value) ([]string, bool) {
	var text string
	switch typeOf(value.Type()) {
	case TypeList:
		var items []string
		for _, item := range value.Seq2() {
			items = append(items, item.String())
		}
		return items, true
	case TypeText:
		return spellText(value)
	case TypeDuration:
		text = spellSeconds(time.Duration(value.Int()))
	case TypeInt:
		text = strconv.FormatInt(value.Int(), 10)
	case TypeUint:
		text = strconv.FormatUint(value.Uint(), 10)
	case TypeFloat:
		text = strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits())
	case TypeBool:
		text = strconv.FormatBool(value.Bool())
	default:
		text = value.String()
	}
	return []string{text}, true
}

// spellText takes a value that its own type would not read back as unset.
func spellText(value reflect.Value) ([]string, bool) {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	text, err := pointer.Interface().(encoding.TextMarshaler).MarshalText()
	items := []string{string(text)}
	return items, err == nil && parse(pointer.Elem(), items) == nil
}

func spellSeconds(d time.Duration) string {
	sign, size := "", uint64(d)
	if d < 0 {
		sign, size = "-", -size
	}
	text := fmt.Sprintf("%s%d.%09d", sign, size/1e9, size%1e9)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") + "s"
}

// parse stores items in into, which it leaves as it was on an error.
func parse(into reflect.Value, items []string) error {
	parsed := reflect.New(into.Type()).Elem()
	switch typ := typeOf(into.Type()); {
	case typ == TypeBlock || typ == TypeMap:
		if len(items) > 0 {
			return errors.New("holds other settings, and no value of its own")
		}
		return nil
	case typ == TypeList:
		for _, item := range items {
			parsed = reflect.Append(parsed, reflect.ValueOf(item).Convert(into.Type().Elem()))
		}
	case len(items) != 1:
		return errors.New("must be a single value")
	case typ == TypeString:
		parsed.SetString(items[0])
	case typ == TypeText:
		if err := parsed.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(items[0])); err != nil {
			return err
		}
	default:
		if want := parseScalar(parsed, strings.TrimSpace(items[0])); want != "" {
			return fmt.Errorf("must be %s, not %.40q", want, items[0])
		}
	}
	into.Set(parsed)
	return nil
}

// parseScalar returns what text should have been, or "" if it was.
func parseScalar(into reflect.Value, text string) (want string) {
	switch {
	case into.Type() == durationType:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return `a duration with a unit (ms, s, m, h or d), such as "30s"`
		}
		into.SetInt(int64(duration))
	case into.CanInt():
		bits := into.Type().Bits()
		number, err := strconv.ParseInt(text, 10, bits)
		if errors.Is(err, strconv.ErrRange) {
			largest := int64(math.MaxInt64) >> (64 - bits)
			return fmt.Sprintf("a whole number from %d to %d", -largest-1, largest)
		} else if err != nil {
			return "a whole number, in digits only"
		}
		into.SetInt(number)
	case into.CanUint():
		bits := into.Type().Bits()
		number, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits))
		}
		into.SetUint(number)
	case into.CanFloat():
		number, err := strconv.ParseFloat(text, into.Type().Bits())
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number, such as 0.5"
		}
		into.SetFloat(number)
	default:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return "true or false"
		}
		into.SetBool(truth)
	}
	return ""
}
