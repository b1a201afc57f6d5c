package config

import (
	"reflect"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Sources says where settings come from. Each field beats those before it.
type Sources struct {
	// File is the path of an HCL file, or empty for none.
	File string
	// Environ is the environment, in the form of os.Environ. Load reads no other.
	Environ []string
	// Set holds flags of the form KEY=VALUE, such as "kernel.shards=4". Of two
	// for one key, the later wins.
	Set []string
}

// Load returns the resolved Config that src describes, for a broker that has
// the modules of factories. Its error has a line for each mistake, which
// starts with the place in the file, the variable or the flag.
func Load(src Sources, factories ...module.Factory) (Config, error) {
	modules, err := newRegistry(factories)
	if err != nil {
		return Config{}, err
	}
	l := loader{
		modules: modules,
		env:     newEnvironment(src.Environ),
		broker:  &section{fields: brokerFields},
		values:  koanf.New(pathSeparator),
	}
	if src.File != "" {
		if err := l.values.Load(fileProvider(src.File), fileParser{&l, src.File}); err != nil {
			return Config{}, err
		}
	}
	// The file alone decides what is implied, so no override switches a module off.
	for _, implied := range modules.implied(l.instanceList()) {
		l.declare(implied, mistake.Place{})
	}
	// Flags are read first because they can add instances that variables then set.
	flags := l.readFlags(src.Set)
	for _, overrides := range []layer{l.readVariables(), flags} {
		if err := l.values.Load(overrides, nil); err != nil {
			return Config{}, err
		}
	}
	config := l.decode()
	if err := l.mistakes.Err(); err != nil {
		return Config{}, err
	}
	return config.Resolve(factories...)
}

// loader is the state of one Load.
type loader struct {
	modules   registry
	env       *environment
	broker    *section
	instances []*section
	// values holds a schema.Value at each section's path and field's key.
	values   *koanf.Koanf
	mistakes mistake.List
}

// section is the broker's own settings, or those of one module instance.
type section struct {
	// id is empty for the broker.
	id       string
	instance Module
	fields   schema.Fields
	at       mistake.Place
}

// pathSeparator is koanf's delimiter. No id or key contains it, so an
// instance's name cannot be taken for a nested block.
const pathSeparator = "/"

func (s *section) path() string { return "section:" + s.id }

// declare adds an instance of a module that the registry has.
func (l *loader) declare(instance Module, at mistake.Place) *section {
	entry, _ := l.modules.find(instance.Kind, instance.Name)
	added := &section{id: instance.ID(), instance: instance, fields: entry.blockFields(), at: at}
	l.instances = append(l.instances, added)
	return added
}

func (l *loader) declared(id string) (*section, bool) {
	for _, instance := range l.instances {
		if instance.id == id {
			return instance, true
		}
	}
	return nil, false
}

func (l *loader) instanceList() []Module {
	var list []Module
	for _, s := range l.instances {
		list = append(list, s.instance)
	}
	return list
}

// put checks a value at its source, so that one which is overridden later
// cannot hide a mistake.
func (l *loader) put(into layer, s *section, field schema.Field, value schema.Value) {
	if !field.Block && value.Form != schema.Broken {
		if err := field.Check(value); err != nil {
			l.mistakes.Addf(value.At, "%s: %w", joinKey(s.id, field.Key), err)
			value.Form = schema.Broken
		}
	}
	if into[s.path()] == nil {
		into[s.path()] = map[string]schema.Value{}
	}
	into[s.path()][field.Key] = value
}

func (l *loader) value(s *section, key string) (schema.Value, bool) {
	value, ok := l.values.Get(s.path() + pathSeparator + key).(schema.Value)
	return value, ok
}

// decode lays the merged values over the defaults, and validates the result.
func (l *loader) decode() Config {
	config := Default()
	l.fill(l.broker, brokerFields, reflect.ValueOf(&config))
	l.report(l.broker, config.check())
	for _, s := range l.instances {
		instance := s.instance
		entry, _ := l.modules.find(instance.Kind, instance.Name)
		instance.Settings = entry.Defaults()
		l.fill(s, entry.fields, reflect.ValueOf(instance.Settings))
		l.fill(s, transportFields, reflect.ValueOf(&instance))
		l.report(s, settingErrors(instance.Settings.Validate()))
		config.Modules = append(config.Modules, instance)
	}
	return config
}

func (l *loader) fill(s *section, fields schema.Fields, target reflect.Value) {
	for _, field := range fields {
		if value, ok := l.value(s, field.Key); ok && value.Form != schema.Broken {
			if err := field.Set(target, value); err != nil {
				l.mistakes.Addf(value.At, "%s: %w", joinKey(s.id, field.Key), err)
			}
		}
	}
}

// report places each mistake at its setting or, if that was left out, at the
// nearest block around it.
func (l *loader) report(s *section, found []*module.SettingError) {
	for _, wrong := range found {
		value := schema.Value{Form: schema.Block, At: s.at}
		for key := wrong.Key; key != ""; key = key[:max(0, strings.LastIndex(key, "."))] {
			if given, ok := l.value(s, key); ok {
				value = given
				break
			}
		}
		if value.Form != schema.Broken {
			l.mistakes.Addf(value.At, "%s: %w", joinKey(s.id, wrong.Key), wrong.Err)
		}
	}
}
