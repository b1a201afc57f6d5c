package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// impliedAuth is the auth module of a configuration that names none.
const impliedAuth = "builtin"

// A label becomes part of a directory's name, also where case is ignored, and
// of keys that dots separate.
var validLabel = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

const labelRule = "must be 1 to 63 lower-case letters, digits, - or _, and start with a letter or a digit"

// reservedKeys belong to the broker in every module's block.
var reservedKeys = []string{"user", "plugin"}

// The broker's own settings, and those that it adds to a transport's.
var (
	brokerFields    = mustDescribe(reflect.ValueOf(&Config{}))
	transportFields = mustDescribe(reflect.ValueOf(&Module{}))
)

func mustDescribe(pointer reflect.Value) schema.Fields {
	fields, err := schema.Of(pointer)
	if err != nil {
		panic("config: " + err.Error())
	}
	return fields
}

// available is a module that this build has.
type available struct {
	module.Factory
	fields schema.Fields
}

// blockFields returns all that the module's block may hold.
func (a available) blockFields() schema.Fields {
	if a.Kind() == module.KindTransport {
		return slices.Concat(a.fields, transportFields)
	}
	return a.fields
}

// registry lists the available modules in the order that they were given.
type registry []available

func newRegistry(factories []module.Factory) (registry, error) {
	var (
		modules  registry
		mistakes mistake.List
	)
	for _, factory := range factories {
		entry, err := inspect(factory)
		if _, taken := modules.find(factory.Kind(), factory.Name()); taken {
			err = errors.New("two factories have this name; pass only one")
		}
		if err != nil {
			mistakes.Addf(mistake.Place{}, "module %q: %w", factory.ID(), err)
			continue
		}
		modules = append(modules, entry)
	}
	return modules, mistakes.Err()
}

func inspect(factory module.Factory) (available, error) {
	if !validLabel.MatchString(factory.Name()) {
		return available{}, errors.New("its name " + labelRule)
	}
	fields, err := schema.Of(reflect.ValueOf(factory.Defaults()))
	if err != nil {
		return available{}, err
	}
	for _, key := range reservedKeys {
		if _, taken := fields.Find(key); taken {
			return available{}, fmt.Errorf("the key %q is the broker's; give the setting another", key)
		}
	}
	return available{Factory: factory, fields: fields}, nil
}

func (r registry) find(kind module.Kind, name string) (available, bool) {
	for _, entry := range r {
		if entry.Kind() == kind && entry.Name() == name {
			return entry, true
		}
	}
	return available{}, false
}

// kinds returns the types of block that hold a module.
func (r registry) kinds() []string {
	kinds := []string{string(module.KindTransport), string(module.KindAuth)}
	for _, entry := range r {
		if kind := string(entry.Kind()); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (r registry) errUnknown(kind module.Kind, name string) error {
	var names []string
	for _, entry := range r {
		if entry.Kind() == kind {
			names = append(names, entry.Name())
		}
	}
	return fmt.Errorf("this build has no %s module %q; %s", kind, name, mistake.Suggest(name, names))
}

// implied returns the modules that run because named has none of their kind.
func (r registry) implied(named []Module) []Module {
	var implied []Module
	for _, entry := range r {
		byDefault := entry.Kind() == module.KindTransport || (entry.Kind() == module.KindAuth && entry.Name() == impliedAuth)
		if byDefault && !hasKind(named, entry.Kind()) {
			implied = append(implied, Module{Kind: entry.Kind(), Name: entry.Name()})
		}
	}
	return implied
}

func hasKind(modules []Module, kind module.Kind) bool {
	return slices.ContainsFunc(modules, func(m Module) bool { return m.Kind == kind })
}
