package module

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

const maxDescribed = 1024

// standIns are the Go types that check and spell a described module's values.
var standIns = map[SettingType]reflect.Type{
	TypeString: reflect.TypeFor[string](), TypeText: reflect.TypeFor[string](), TypeBool: reflect.TypeFor[bool](),
	TypeInt: reflect.TypeFor[int64](), TypeUint: reflect.TypeFor[uint64](), TypeFloat: reflect.TypeFor[float64](),
	TypeDuration: durationType, TypeList: reflect.TypeFor[[]string](),
	TypeBlock: reflect.TypeFor[struct{}](), TypeMap: reflect.TypeFor[struct{}](),
}

// Described returns a [Config] at its defaults, for a module whose struct is
// in another program. [Describe], [ValuesOf] and [Fill] work on it as on a
// struct, and Describe reports what is wrong with settings. Its Validate hands
// its values to validate.
func Described(settings Settings, validate func(Values) error) Config {
	d := &described{settings: settings, values: Values{}, validate: validate}
	if d.flaw = settings.check(); d.flaw == nil {
		d.flaw = d.storeDefaults("")
	}
	return d
}

type described struct {
	settings Settings
	flaw     error
	values   Values
	validate func(Values) error
}

func (d *described) Validate() error { return d.validate(ValuesOf(d)) }

// String and GoString keep its secrets out of logs.
func (*described) String() string     { return "(a plugin's settings)" }
func (d *described) GoString() string { return d.String() }

func (d *described) store(key string, items []string) error {
	setting, found := d.settings.Find(key)
	if !found || d.flaw != nil {
		return errNoSetting
	}
	value := reflect.New(standIns[setting.Type]).Elem()
	if err := parse(value, items); err != nil {
		if setting.Secret {
			return fmt.Errorf("must be of type %s", setting.Type)
		}
		return err
	}
	if depth := strings.Count(setting.Key, "."); depth > 0 {
		if err := d.store(strings.Join(strings.Split(key, ".")[:depth], "."), nil); err != nil {
			return err
		}
	}
	if setting.Type != TypeBlock && setting.Type != TypeMap {
		d.values[key], _ = spell(value)
	} else if _, present := d.values[key]; !present {
		d.values[key] = nil
		return d.storeDefaults(key)
	}
	return nil
}

// storeDefaults fills the block at key, which has just come to be.
func (d *described) storeDefaults(key string) error {
	block, _ := d.settings.Find(key)
	for _, setting := range d.settings {
		parent, name := splitKey(setting.Key)
		if parent != block.Key || name == "*" || (len(setting.Default) == 0 && (setting.Type != TypeBlock || setting.Optional)) {
			continue
		}
		if err := d.store(joinKey(key, name), setting.Default); err != nil {
			return fmt.Errorf("the default of setting %q %w", setting.Key, err)
		}
	}
	return nil
}

// check finds what a struct could not have described.
func (s Settings) check() error {
	if len(s) > maxDescribed {
		return fmt.Errorf("it has more settings than the limit of %d", maxDescribed)
	}
	types := map[string]SettingType{"": TypeBlock}
	for _, setting := range s {
		parent, name := splitKey(setting.Key)
		var err error
		switch {
		case name != "*" && !validKey.MatchString(name) || joinKey(parent, name) != setting.Key:
			err = errors.New("needs a key of lower-case letters, digits and underscores")
		case strings.Count(setting.Key, ".") > maxDepth:
			err = fmt.Errorf("nests deeper than %d", maxDepth)
		case types[setting.Key] != "":
			err = errors.New("is described twice")
		case standIns[setting.Type] == nil || (name == "*" && setting.Type == TypeMap):
			err = fmt.Errorf("cannot have type %.40q", setting.Type)
		case name == "*" && types[parent] != TypeMap, name != "*" && types[parent] != TypeBlock:
			err = errors.New("must come after the block or the map that holds it")
		case setting.Type == TypeMap && !slices.ContainsFunc(s, func(entry Setting) bool { return entry.Key == setting.Key+".*" }):
			err = errors.New("is a map whose entries are not described")
		}
		if err != nil {
			return fmt.Errorf("setting %.80q %w", setting.Key, err)
		}
		types[setting.Key] = setting.Type
	}
	return nil
}

func splitKey(key string) (parent, name string) {
	dot := strings.LastIndex(key, ".")
	return key[:max(dot, 0)], key[dot+1:]
}
