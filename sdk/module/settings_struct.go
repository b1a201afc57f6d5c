package module

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// maxDepth also ends the walk of a struct that contains itself.
const maxDepth = 16

var validKey = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// field is a setting with its place in a struct.
type field struct {
	Setting
	name  string
	index []int
	// inner is what a block holds, or the one entry that describes a map's.
	inner []field
}

// walk returns the settings of c as one block with no key.
func walk(c Config) (field, error) {
	pointer := reflect.ValueOf(c)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return field{}, errors.New("its settings must be a pointer to a struct that is not nil")
	}
	root := field{Setting: Setting{Type: TypeBlock}}
	err := root.collect(pointer.Type().Elem(), nil, 0)
	return root, err
}

// collect adds the tagged members of a struct to the block f.
func (f *field) collect(parent reflect.Type, index []int, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its settings nest deeper than %d", maxDepth)
	}
	for member := range parent.Fields() {
		name, tagged := member.Tag.Lookup("setting")
		added := field{
			Setting: Setting{Key: joinKey(f.Key, name), Help: member.Tag.Get("help"), Variable: member.Tag.Get("env")},
			name:    name, index: slices.Concat(index, member.Index),
		}
		var err error
		switch {
		case !tagged && member.Anonymous && member.Type.Kind() == reflect.Struct:
			err = f.collect(member.Type, added.index, depth+1)
		case !tagged && added.Help != "":
			err = fmt.Errorf("the field %s has help, but is no setting: export it, with a `setting` tag", member.Name)
		case !tagged:
		case !member.IsExported():
			err = fmt.Errorf("the field of setting %q must be exported", added.Key)
		case !validKey.MatchString(name):
			err = fmt.Errorf("the key of setting %q must be lower-case letters, digits and underscores", added.Key)
		case slices.ContainsFunc(f.inner, func(other field) bool { return other.name == name }):
			err = fmt.Errorf("two fields are setting %q", added.Key)
		default:
			err = added.classify(member.Type, depth+1)
			f.inner = append(f.inner, added)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *field) classify(declared reflect.Type, depth int) error {
	typ := declared
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	f.Type = typeOf(typ)
	f.Secret = typ == secretType || (f.Type == TypeList && typ.Elem() == secretType)
	switch {
	case f.Type == "" || (f.Type == TypeMap && f.name == "*"):
		return fmt.Errorf("setting %q cannot have type %s", f.Key, declared)
	case f.Type == TypeText && !reflect.PointerTo(typ).Implements(marshalerType):
		return fmt.Errorf("setting %q has type %s, which needs MarshalText beside UnmarshalText", f.Key, declared)
	case f.Type == TypeBlock:
		f.Optional = declared != typ
		return f.collect(typ, nil, depth)
	case f.Type == TypeMap:
		f.inner = []field{{Setting: Setting{Key: f.Key + ".*"}, name: "*"}}
		return f.inner[0].classify(typ.Elem(), depth)
	}
	return nil
}

func (f field) flatten(settings Settings) Settings {
	for _, inner := range f.inner {
		settings = inner.flatten(append(settings, inner.Setting))
	}
	return settings
}

// read adds what value holds to values, at key and below.
func (f field) read(value reflect.Value, key string, values Values) {
	if value = reflect.Indirect(value); !value.IsValid() {
		return
	}
	switch f.Type {
	case TypeBlock:
		if key != "" {
			values[key] = nil
		}
		for _, inner := range f.inner {
			inner.read(value.FieldByIndex(inner.index), joinKey(key, inner.name), values)
		}
	case TypeMap:
		for name, entry := range value.Seq2() {
			values[key] = nil
			f.inner[0].read(entry, joinKey(key, name.String()), values)
		}
	default:
		if items, ok := spell(value); ok {
			values[key] = items
		}
	}
}

// write stores items at the key below value, and creates what leads to it.
func (f field) write(value reflect.Value, key string, items []string) error {
	if value.Kind() == reflect.Pointer {
		if value.IsNil() {
			value.Set(reflect.New(value.Type().Elem()))
		}
		value = value.Elem()
	}
	name, rest, _ := strings.Cut(key, ".")
	switch {
	case key == "":
		return parse(value, items)
	case f.Type == TypeMap:
		if f.inner[0].Type != TypeBlock {
			name, rest = key, ""
		}
		return f.writeEntry(value, name, rest, items)
	}
	for _, inner := range f.inner {
		if inner.name == name {
			return inner.write(value.FieldByIndex(inner.index), rest, items)
		}
	}
	return errNoSetting
}

func (f field) writeEntry(entries reflect.Value, name, key string, items []string) error {
	index, entry := reflect.ValueOf(name).Convert(entries.Type().Key()), reflect.New(entries.Type().Elem()).Elem()
	if old := entries.MapIndex(index); old.IsValid() {
		entry.Set(old)
	}
	if err := f.inner[0].write(entry, key, items); err != nil {
		return err
	}
	if entries.IsNil() {
		entries.Set(reflect.MakeMap(entries.Type()))
	}
	entries.SetMapIndex(index, entry)
	return nil
}

func joinKey(outer, inner string) string {
	if outer == "" {
		return inner
	}
	return outer + "." + inner
}
