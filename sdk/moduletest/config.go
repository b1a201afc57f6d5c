package moduletest

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
)

// The broker checks keys and types itself, when a lifecycle check starts one.
var configChecks = []check{
	{"described", checkDescribed},
	{"fresh defaults", checkFreshDefaults},
	{"sound defaults", checkSoundDefaults},
	{"odd settings", checkOddSettings},
}

// maxDepth ends the walk of a struct that contains itself.
const maxDepth = 16

// field is a member of a module's settings, or of a block in them.
type field struct {
	reflect.StructField
	// key is empty if it has no `setting` tag.
	key  string
	path []int
}

func (s subject) fields(t testing.TB) []field {
	t.Helper()
	defaults := reflect.ValueOf(s.factory.Defaults())
	if defaults.Kind() != reflect.Pointer || defaults.Elem().Kind() != reflect.Struct {
		t.Fatalf("the defaults must be a pointer to a struct, not %#v", s.factory.Defaults())
	}
	return fieldsOf(defaults.Elem().Type(), "", nil)
}

func fieldsOf(block reflect.Type, prefix string, path []int) (fields []field) {
	if block.Kind() == reflect.Pointer {
		block = block.Elem()
	}
	isText := reflect.PointerTo(block).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	if block.Kind() != reflect.Struct || isText || len(path) > maxDepth {
		return nil
	}
	for member := range block.Fields() {
		f := field{StructField: member, path: slices.Concat(path, member.Index)}
		switch name, tagged := member.Tag.Lookup("setting"); {
		case tagged && member.IsExported():
			f.key = prefix + name
			fields = append(append(fields, f), fieldsOf(member.Type, f.key+".", f.path)...)
		case member.Anonymous && member.Type.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(member.Type, prefix, f.path)...)
		default:
			fields = append(fields, f)
		}
	}
	return fields
}

// in returns the field within settings, creating the blocks around it.
func (f field) in(settings module.Config) reflect.Value {
	value := reflect.ValueOf(settings)
	for _, i := range f.path {
		if value.Kind() == reflect.Pointer && value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		value = reflect.Indirect(value).Field(i)
	}
	return value
}

func checkDescribed(t testing.TB, s subject) {
	if summary := s.factory.Summary(); summary == "" || strings.Contains(summary, "\n") {
		t.Errorf("the summary must be one line, not %q", summary)
	}
	for _, f := range s.fields(t) {
		switch help := f.Tag.Get("help"); {
		case f.key != "" && help == "":
			t.Errorf("the setting %s has no `help` tag", f.key)
		case f.key == "" && help != "":
			t.Errorf("the field %s has help, but is no setting: export it, with a `setting` tag", f.Name)
		}
	}
}

func checkFreshDefaults(t testing.TB, s subject) {
	fields, one, other := s.fields(t), s.factory.Defaults(), s.factory.Defaults()
	if shared(reflect.ValueOf(one), reflect.ValueOf(other)) {
		t.Fatalf("the defaults are shared: return a new struct each time")
	}
	for _, f := range fields {
		if f.key == "" {
			continue
		}
		if a, b := f.in(one), f.in(other); shared(a, b) {
			t.Errorf("the default of %s is shared between instances", f.key)
		} else if !reflect.DeepEqual(a.Interface(), b.Interface()) {
			t.Errorf("the default of %s changes from call to call", f.key)
		}
	}
}

// shared says whether a write through a would show in b.
func shared(a, b reflect.Value) bool {
	holds := a.Kind() == reflect.Pointer && !a.IsNil() && a.Type().Elem().Size() > 0 || a.Kind() == reflect.Slice && a.Cap() > 0
	return holds && a.UnsafePointer() == b.UnsafePointer()
}

func checkSoundDefaults(t testing.TB, s subject) {
	err := validate(t, s.fields(t), s.factory.Defaults(), "the defaults")
	if err != nil && s.factory.Kind() == module.KindTransport {
		t.Errorf("a transport runs with its defaults unless one is named, but they are not valid: %v", err)
	}
}

// checkOddSettings changes one setting at a time, in defaults that may be
// incomplete and in settings that are known to be good.
func checkOddSettings(t testing.TB, s subject) {
	fields := s.fields(t)
	_ = validate(t, fields, copyOf(nil, s.settings), "empty settings")
	for _, f := range fields {
		if f.key == "" {
			continue
		}
		for _, odd := range oddValues(f.Type) {
			for _, base := range []module.Config{s.factory.Defaults(), s.settings} {
				settings := copyOf(fields, base)
				f.in(settings).Set(odd)
				_ = validate(t, fields, settings, "an odd "+f.key)
			}
		}
	}
}

// copyOf returns new settings that have only the given fields of the old.
func copyOf(fields []field, old module.Config) module.Config {
	settings := reflect.New(reflect.TypeOf(old).Elem()).Interface().(module.Config)
	for _, f := range fields {
		value, err := reflect.ValueOf(old).Elem().FieldByIndexErr(f.path)
		if err != nil || f.key == "" {
			continue
		}
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			block := reflect.New(value.Type().Elem())
			block.Elem().Set(value.Elem())
			value = block
		}
		f.in(settings).Set(value)
	}
	return settings
}

var oddTexts = []string{"", " ", ":", "=", "/", "*", "-1", "a:b:c", "://", "%", "[", "\x00\xff", "é", strings.Repeat("x", 70_000)}

func oddValues(typ reflect.Type) []reflect.Value {
	values := []reflect.Value{reflect.Zero(typ)}
	add := func(value reflect.Value) { values = append(values, value.Convert(typ)) }
	switch zero := values[0]; {
	case typ.Kind() == reflect.Bool:
		add(reflect.ValueOf(true))
	case zero.CanInt(), zero.CanUint(), zero.CanFloat():
		for _, number := range []int64{1, -1, math.MaxInt64, math.MinInt64} {
			add(reflect.ValueOf(number))
		}
	case typ.Kind() == reflect.String:
		for _, text := range oddTexts {
			add(reflect.ValueOf(text))
		}
	case typ.Kind() == reflect.Slice && typ.Elem().Kind() == reflect.String:
		for _, item := range oddValues(typ.Elem()) {
			add(reflect.Append(zero, item, item))
		}
	case typ.Kind() == reflect.Pointer:
		for _, inner := range oddValues(typ.Elem()) {
			pointer := reflect.New(typ.Elem())
			pointer.Elem().Set(inner)
			add(pointer)
		}
	}
	return values
}

// validate returns the verdict on settings, having checked its form.
func validate(t testing.TB, fields []field, settings module.Config, what string) (verdict error) {
	t.Helper()
	if problem := catch(func() { verdict = settings.Validate() }); problem != nil {
		t.Fatalf("with %s, Validate %v", what, problem)
	}
	for _, key := range blamedKeys(verdict) {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == key }) {
			t.Fatalf("with %s, Validate blames %q, which is not a setting", what, key)
		}
	}
	return verdict
}

func blamedKeys(err error) (keys []string) {
	if joined, is := err.(interface{ Unwrap() []error }); is {
		for _, part := range joined.Unwrap() {
			keys = append(keys, blamedKeys(part)...)
		}
	} else if wrong, is := errors.AsType[*module.SettingError](err); is && wrong.Key != "" {
		keys = append(keys, wrong.Key)
	}
	return keys
}
