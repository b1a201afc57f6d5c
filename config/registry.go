package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

// impliedAuth is the auth module of a configuration that names none.
const impliedAuth = "builtin"

// A label becomes part of a directory's name, also where case is ignored, and
// of keys that dots separate.
var validLabel = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

const labelRule = "must be 1 to 63 lower-case letters, digits, - or _, and start with a letter or a digit"

// available is a module that this build has, or that a plugin program offers.
type available struct {
	module.Factory
	part
}

// blockParts returns all that the module's block may hold.
func (a available) blockParts() []part { return append([]part{a.part}, brokerParts(a.Kind())...) }

// registry lists the available modules in the order that they were given.
type registry []available

func newRegistry(factories []module.Factory) (registry, error) {
	var (
		modules  registry
		mistakes mistake.List
	)
	for _, factory := range factories {
		entry, err := inspect(factory)
		if first, taken := modules.find(factory.Kind(), factory.Name()); taken && err == nil {
			err = fmt.Errorf("this build has two modules with this name, from %s and %s; leave one of them out", packageOf(first.Factory), packageOf(factory))
		}
		if err != nil {
			mistakes.Addf(mistake.Place{}, "module %q: %w", factory.ID(), err)
			continue
		}
		modules = append(modules, entry)
	}
	return modules, mistakes.Err()
}

// CheckFactories says what keeps factories from being the modules of one broker,
// such as two with one name. [Load] and [Config.Resolve] report the same.
func CheckFactories(factories ...module.Factory) error {
	_, err := newRegistry(factories)
	return err
}

func inspect(factory module.Factory) (available, error) {
	if !validLabel.MatchString(factory.Name()) {
		return available{}, errors.New("its name " + labelRule)
	}
	settings, err := module.Describe(factory.Defaults())
	if err != nil {
		return available{}, err
	}
	for _, reserved := range settingsOf(append(brokerParts(factory.Kind()), userPart, pluginPart)) {
		if _, taken := settings.Find(reserved.Key); taken {
			return available{}, fmt.Errorf("the key %q is the broker's; give the setting another", reserved.Key)
		}
	}
	return available{Factory: factory, part: part{settings: settings, fresh: factory.Defaults}}, nil
}

func packageOf(factory module.Factory) string {
	return reflect.TypeOf(factory.Defaults()).Elem().PkgPath()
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
	kinds := []string{
		string(module.KindTransport), string(module.KindAuth), string(module.KindTiering), string(module.KindCluster), string(module.KindHandler),
	}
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
	if len(names) == 0 {
		return fmt.Errorf("this build has no %s module %q, nor any other of that kind", kind, name)
	}
	return fmt.Errorf("this build has no %s module %q; %s", kind, name, mistake.Suggest(name, names))
}

// implied returns the modules that run because named has none of their kind.
func (r registry) implied(named []Module) []Module {
	var implied []Module
	for _, entry := range r {
		byDefault := entry.Kind() == module.KindTransport || entry.Kind() == module.KindHandler ||
			(entry.Kind() == module.KindAuth && entry.Name() == impliedAuth)
		if byDefault && !hasKind(named, entry.Kind()) {
			implied = append(implied, Module{Kind: entry.Kind(), Name: entry.Name()})
		}
	}
	return implied
}

// errSecond says why instance cannot run beside others, if it cannot.
func errSecond(instance Module, others []Module) error {
	for _, other := range others {
		if other.Kind == instance.Kind && (other.Kind == module.KindTiering || other.Kind == module.KindCluster) {
			return fmt.Errorf("a broker has at most one %s module, and %s is there already", other.Kind, other.ID())
		}
	}
	return nil
}

func hasKind(modules []Module, kind module.Kind) bool {
	return slices.ContainsFunc(modules, func(m Module) bool { return m.Kind == kind })
}
