package moduletest

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
)

var configChecks = []check{
	{"described", checkDescribed},
	{"fresh defaults", checkFreshDefaults},
	{"sound defaults", checkSoundDefaults},
	{"odd settings", checkOddSettings},
}

func (s subject) describe(t testing.TB) module.Settings {
	t.Helper()
	settings, err := module.Describe(s.factory.Defaults())
	if err != nil {
		t.Fatalf("%s: %v", s.factory.ID(), err)
	}
	return settings
}

func checkDescribed(t testing.TB, s subject) {
	if summary := s.factory.Summary(); summary == "" || strings.Contains(summary, "\n") {
		t.Errorf("the summary must be one line, not %q", summary)
	}
	for _, setting := range s.describe(t) {
		if setting.Help == "" && !strings.HasSuffix(setting.Key, "*") {
			t.Errorf("the setting %s has no `help` tag", setting.Key)
		}
	}
}

func checkFreshDefaults(t testing.TB, s subject) {
	s.describe(t)
	one, other := s.factory.Defaults(), s.factory.Defaults()
	if where, found := shared(reflect.ValueOf(one), reflect.ValueOf(other)); found && where == "" {
		t.Fatalf("the defaults are shared: return a new struct each time")
	} else if found {
		t.Errorf("the default of %s is shared between instances", where)
	}
	values := module.ValuesOf(other)
	for key, items := range module.ValuesOf(one) {
		if !slices.Equal(items, values[key]) {
			t.Errorf("the default of %s changes from call to call", key)
		}
	}
}

// shared names a setting at which a write through a would show in b.
func shared(a, b reflect.Value) (where string, found bool) {
	switch kind := a.Kind(); {
	case kind == reflect.Map && !a.IsNil(), kind == reflect.Slice && a.Cap() > 0:
		return "", a.UnsafePointer() == b.UnsafePointer()
	case kind == reflect.Pointer && !a.IsNil() && !b.IsNil() && a.Type().Elem().Size() > 0:
		if a.UnsafePointer() == b.UnsafePointer() {
			return "", true
		}
		return shared(a.Elem(), b.Elem())
	case kind == reflect.Struct:
		for member, value := range a.Fields() {
			if name := member.Tag.Get("setting"); name != "" || member.Anonymous && value.Kind() == reflect.Struct {
				if where, found = shared(value, b.FieldByIndex(member.Index)); found {
					return strings.Trim(name+"."+where, "."), true
				}
			}
		}
	}
	return "", false
}

func checkSoundDefaults(t testing.TB, s subject) {
	err := validate(t, s.describe(t), s.factory.Defaults(), "the defaults")
	if kind := s.factory.Kind(); err != nil && (kind == module.KindTransport || kind == module.KindHandler) {
		t.Errorf("a %s runs with its defaults unless one is named, but they are not valid: %v", kind, err)
	}
}

// checkOddSettings changes one setting at a time, in defaults that may be
// incomplete and in settings that are known to be good.
func checkOddSettings(t testing.TB, s subject) {
	described := s.describe(t)
	empty := func() module.Config {
		return reflect.New(reflect.TypeOf(s.factory.Defaults()).Elem()).Interface().(module.Config)
	}
	_ = validate(t, described, empty(), "empty settings")
	for _, setting := range described {
		key := strings.ReplaceAll(setting.Key, "*", "odd")
		for _, odd := range oddValues(setting.Type) {
			for _, base := range []module.Config{s.factory.Defaults(), s.settings} {
				settings, values := empty(), module.ValuesOf(base)
				values[key] = odd
				// A value that does not fit its field never reaches Validate.
				if module.Fill(settings, values) == nil {
					_ = validate(t, described, settings, "an odd "+setting.Key)
				}
			}
		}
	}
}

var oddTexts = []string{
	"", " ", ":", "=", "/", "*", "a:b:c", "://", "%", "[", "\x00\xff", "é", strings.Repeat("x", 70_000), "true", "false",
	"0", "1", "-1", "255", "65535", "2147483647", "9223372036854775807", "-9223372036854775808", "18446744073709551615",
	"1ns", "-1ns", "9223372036854775807ns", "-9223372036854775808ns",
}

func oddValues(typ module.SettingType) [][]string {
	values := [][]string{nil}
	for _, text := range oddTexts {
		if typ == module.TypeList {
			values = append(values, []string{text, text})
		} else {
			values = append(values, []string{text})
		}
	}
	return values
}

// validate returns the verdict on settings, having checked its form.
func validate(t testing.TB, described module.Settings, settings module.Config, what string) (verdict error) {
	t.Helper()
	if problem := catch(func() { verdict = settings.Validate() }); problem != nil {
		t.Fatalf("with %s, Validate %v", what, problem)
	}
	for _, key := range blamedKeys(verdict) {
		if _, found := described.Find(key); !found {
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
