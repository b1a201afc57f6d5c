package module

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// SettingType says what a setting holds, and so how [Values] spells it.
type SettingType string

// The types of setting.
const (
	TypeString SettingType = "string"
	// TypeBool is "true" or "false".
	TypeBool SettingType = "bool"
	// TypeInt, TypeUint and TypeFloat are decimal numbers of up to 64 bits.
	TypeInt   SettingType = "int"
	TypeUint  SettingType = "uint"
	TypeFloat SettingType = "float"
	// TypeDuration is a decimal number of seconds and an s: "90s", "0.25s".
	TypeDuration SettingType = "duration"
	// TypeText is a word or a number that the module parses itself.
	TypeText SettingType = "text"
	// TypeList is any number of strings.
	TypeList SettingType = "list"
	// TypeBlock holds the settings whose keys start with its own.
	TypeBlock SettingType = "block"
	// TypeMap holds entries that users name. The setting at its key plus ".*"
	// describes each of them.
	TypeMap SettingType = "map"
)

// Setting describes one setting, block or map of a [Config].
type Setting struct {
	// Key has a dot after each enclosing block, and a * for the name of a map's
	// entry: "tls.cert_file", "node.*.host".
	Key  string      `json:"key"`
	Type SettingType `json:"type"`
	Help string      `json:"help"`
	// Default is spelled as in [Values]. It is empty if there is none, and for
	// a secret.
	Default []string `json:"default,omitempty"`
	// Variable is one more environment variable that sets it.
	Variable string `json:"variable,omitempty"`
	// Secret says that its value must never be shown.
	Secret bool `json:"secret,omitempty"`
	// Optional says that a block is absent unless it is written.
	Optional bool `json:"optional,omitempty"`
}

// Settings describes a [Config], with each block or map before its content.
type Settings []Setting

// Find returns the setting that describes key, such as "node.a.host".
func (s Settings) Find(key string) (Setting, bool) {
	for _, setting := range s {
		if setting.matches(key) {
			return setting, true
		}
	}
	return Setting{}, false
}

func (s Setting) matches(key string) bool {
	if !strings.Contains(s.Key, "*") {
		return s.Key == key
	}
	pattern := strings.Split(s.Key, ".")
	limit := -1
	if s.Type != TypeBlock && strings.HasSuffix(s.Key, "*") {
		limit = len(pattern) // The name of a single value may have dots.
	}
	return slices.EqualFunc(pattern, strings.SplitN(key, ".", limit), func(want, got string) bool {
		return want == got || (want == "*" && got != "")
	})
}

// Values holds settings by key, with secrets in the clear. A single value has
// one item, a list has its items, and a block or a map that is present has none.
type Values map[string][]string

// Describe returns the settings of c, with its values as their defaults, or
// says why c cannot be a module's [Config].
func Describe(c Config) (Settings, error) {
	if d, ok := c.(*described); ok {
		return slices.Clone(d.settings), d.flaw
	}
	root, err := walk(c)
	if err != nil {
		return nil, err
	}
	settings, values := root.flatten(nil), ValuesOf(c)
	for i := range settings {
		setting := &settings[i]
		items, present := values[setting.Key]
		setting.Optional = setting.Optional && !present
		if !setting.Secret && strings.Join(items, "") != "" {
			setting.Default = items
		}
	}
	return settings, nil
}

// ValuesOf returns all that c holds. It is empty if [Describe] fails for c.
func ValuesOf(c Config) Values {
	values := Values{}
	if d, ok := c.(*described); ok {
		for key, items := range d.values {
			values[key] = slices.Clone(items)
		}
	} else if root, err := walk(c); err == nil {
		root.read(reflect.ValueOf(c), "", values)
	}
	return values
}

// Fill stores values in c, and leaves its other settings as they are. It joins
// a [SettingError] for each value that does not fit, and does not call Validate.
func Fill(c Config, values Values) error {
	var store func(key string, items []string) error
	if d, ok := c.(*described); ok {
		store = d.store
	} else {
		root, err := walk(c)
		if err != nil {
			return err
		}
		store = func(key string, items []string) error { return root.write(reflect.ValueOf(c), key, items) }
	}
	var mistakes []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := store(key, values[key]); err != nil {
			mistakes = append(mistakes, &SettingError{Key: key, Err: err})
		}
	}
	return errors.Join(mistakes...)
}

var errNoSetting = errors.New("is not a setting")
