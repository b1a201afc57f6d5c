// Package schema reads the settings of a struct from its tags, and stores
// checked values in them.
package schema

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// maxDepth also ends the walk of a struct that contains itself.
const maxDepth = 16

var (
	secretType      = reflect.TypeFor[module.Secret]()
	durationType    = reflect.TypeFor[time.Duration]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()

	validKey = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

// Field is one setting or one nested block.
type Field struct {
	// Key has a dot after each enclosing block, as in "tls.cert_file".
	Key  string
	Help string
	// Variable is the `env` tag: one more variable that sets the field.
	Variable string
	// Block says that the field holds other fields and no value.
	Block bool

	// typ is the field's type, less any pointer.
	typ   reflect.Type
	index []int
}

// Secret reports whether the field's value must never be shown.
func (f Field) Secret() bool { return f.typ == secretType }

// Fields lists settings in the order of their struct, each block before its
// content.
type Fields []Field

// Find returns the field at key.
func (fs Fields) Find(key string) (Field, bool) {
	if i := slices.IndexFunc(fs, func(f Field) bool { return f.Key == key }); i >= 0 {
		return fs[i], true
	}
	return Field{}, false
}

// Of returns the settings of the struct that pointer points to.
func Of(pointer reflect.Value) (Fields, error) {
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return nil, errors.New("its settings must be a pointer to a struct that is not nil")
	}
	var fields Fields
	err := fields.collect(pointer.Type().Elem(), "", nil)
	return fields, err
}

func (fs *Fields) collect(parent reflect.Type, prefix string, index []int) error {
	if len(index) > maxDepth {
		return fmt.Errorf("its settings nest deeper than %d", maxDepth)
	}
	for member := range parent.Fields() {
		name, tagged := member.Tag.Lookup("setting")
		field := Field{
			Key: prefix + name, Help: member.Tag.Get("help"), Variable: member.Tag.Get("env"),
			typ: member.Type, index: slices.Concat(index, member.Index),
		}
		if !tagged {
			if member.Anonymous && member.Type.Kind() == reflect.Struct {
				if err := fs.collect(member.Type, prefix, field.index); err != nil {
					return err
				}
			}
			continue
		}
		if field.typ.Kind() == reflect.Pointer {
			field.typ = field.typ.Elem()
		}
		field.Block = field.typ.Kind() == reflect.Struct && !isText(field.typ)

		switch _, taken := fs.Find(field.Key); {
		case !member.IsExported():
			return fmt.Errorf("the field of setting %q must be exported", field.Key)
		case !validKey.MatchString(name):
			return fmt.Errorf("the key of setting %q must be lower-case letters, digits and underscores", field.Key)
		case taken:
			return fmt.Errorf("two fields are setting %q", field.Key)
		case !field.Block && !isSupported(field.typ):
			return fmt.Errorf("setting %q cannot have type %s", field.Key, member.Type)
		}
		*fs = append(*fs, field)
		if field.Block {
			if err := fs.collect(field.typ, field.Key+".", field.index); err != nil {
				return err
			}
		}
	}
	return nil
}

func isText(typ reflect.Type) bool { return reflect.PointerTo(typ).Implements(unmarshalerType) }

func isSupported(typ reflect.Type) bool {
	zero, kind := reflect.Zero(typ), typ.Kind()
	return isText(typ) || zero.CanInt() || zero.CanUint() || zero.CanFloat() ||
		kind == reflect.String || kind == reflect.Bool || (kind == reflect.Slice && typ.Elem().Kind() == reflect.String)
}

// Get returns the field within the struct at pointer, or false if it or a
// block around it is absent.
func (f Field) Get(pointer reflect.Value) (reflect.Value, bool) {
	value, err := pointer.Elem().FieldByIndexErr(f.index)
	value = reflect.Indirect(value)
	return value, err == nil && value.IsValid()
}

// reach is like Get, but creates what is absent.
func (f Field) reach(pointer reflect.Value) reflect.Value {
	value := pointer.Elem()
	for _, i := range f.index {
		if value = value.Field(i); value.Kind() == reflect.Pointer {
			if value.IsNil() {
				value.Set(reflect.New(value.Type().Elem()))
			}
			value = value.Elem()
		}
	}
	return value
}
