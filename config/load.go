package config

import (
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Sources says where settings come from. Set beats Environ, which beats File.
type Sources struct {
	// File is the path of an HCL file, or of a directory whose *.hcl files are
	// merged in name order, or empty for none.
	File string
	// Environ is the environment, in the form of os.Environ. Load reads no other.
	Environ []string
	// Set holds flags of the form KEY=VALUE, such as "kernel.shards=4". Of two
	// for one key, the later wins.
	Set []string
	// Plugins asks the program that a block's Plugin names for its module. Load
	// calls it once for each such block, and uses only the factory's kind and
	// defaults, and their Validate.
	Plugins func(Module) (module.Factory, error)
	// Offline runs no plugin program, and goes without the variables and files
	// that are not there. [Config.Skipped] then lists what was not checked.
	Offline bool
}

// Skip is a setting, or a plugin's whole block, that an offline check left out.
type Skip struct {
	// At is the place in a file, such as "galgo.hcl:3:14".
	At, Key, Reason string
}

func (s Skip) String() string {
	return strings.TrimPrefix(s.At+": skipped "+s.Key+": "+s.Reason, ": ")
}

// Load returns the resolved Config that src describes, for a broker that has
// the modules of factories. Its error has a line for each mistake, which
// starts with the place in the file, the variable or the flag.
func Load(src Sources, factories ...module.Factory) (Config, error) {
	_, config, err := load(src, factories)
	return config, err
}

// loader is the state of one Load.
type loader struct {
	src       Sources
	modules   registry
	env       *environment
	root      *section
	instances []*section
	resources []hclfile.Item
	// values holds a schema.Value at each section's path and setting's key.
	values   *koanf.Koanf
	mistakes mistake.List
}

// pathSeparator is koanf's delimiter. No id or key contains it, so an
// instance's name cannot be taken for a nested block.
const pathSeparator = "\x00"

func load(src Sources, factories []module.Factory) (*loader, Config, error) {
	modules, err := newRegistry(factories)
	if err != nil {
		return nil, Config{}, err
	}
	l := &loader{src: src, modules: modules, env: newEnvironment(src.Environ), values: koanf.New(pathSeparator)}
	l.root = newSection("", mistake.Place{}, &l.mistakes, rootPart)
	l.root.otherNames = slices.Concat(modules.kinds(), resourceNames)
	if err := l.readFiles(); err != nil {
		return nil, Config{}, err
	}
	// The files alone decide what is implied, so no override switches a module off.
	for _, implied := range modules.implied(l.instanceList()) {
		if s := l.declare(implied, mistake.Place{}); s != nil {
			l.identify(s)
		}
	}
	// Flags are read first because they can add instances that variables then set.
	flags := l.readFlags(src.Set)
	for _, overrides := range []layer{l.readVariables(flags), flags} {
		if err := l.values.Load(overrides, nil); err != nil {
			return nil, Config{}, err
		}
	}
	config := l.decode()
	if err := l.mistakes.Err(); err != nil {
		return nil, Config{}, err
	}
	return l, config, nil
}

// readFiles fails only if a file cannot be read or parsed at all.
func (l *loader) readFiles() error {
	files, err := filesAt(l.src.File)
	if err != nil {
		return err
	}
	var parsed []*fileParser
	for _, file := range files {
		parser := &fileParser{loader: l, name: file}
		if err := l.values.Load(fileProvider(file), parser); err != nil {
			return err
		}
		parsed = append(parsed, parser)
	}
	if slices.ContainsFunc(parsed, func(p *fileParser) bool { return p.broken }) {
		return l.mistakes.Err()
	}
	for _, s := range l.instances {
		l.identify(s)
	}
	for _, parser := range parsed {
		if err := l.values.Load(parser.moduleLayer(), nil); err != nil {
			return err
		}
	}
	return nil
}

// declare adds an instance whose module is yet to be identified, or reports why
// there is no room for it and returns nil.
func (l *loader) declare(instance Module, at mistake.Place) *section {
	if err := errSecond(instance, l.instanceList()); err != nil {
		l.mistakes.Addf(at, "%w", err)
		return nil
	}
	if len(l.instances) == maxInstances {
		l.mistakes.Addf(at, "there are more module blocks than the limit of %d", maxInstances)
		return nil
	}
	added := newSection(instance.ID(), at, &l.mistakes, brokerParts(instance.Kind)...)
	added.instance, added.opaque = instance, true
	l.instances = append(l.instances, added)
	return added
}

func (l *loader) declared(instance Module) (*section, bool) {
	for _, s := range l.instances {
		if s.id == instance.ID() && s.instance.Name == instance.Name {
			return s, true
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

// given returns the merged values of the sources that have been read so far.
func (l *loader) given(s *section) given {
	merged := given{}
	branch, _ := l.values.Get(s.path()).(map[string]any)
	for key, value := range branch {
		merged[key] = value.(schema.Value)
	}
	return merged
}

// decode lays the merged values over the defaults, and validates the result.
func (l *loader) decode() Config {
	config := Config(*l.root.decode(l.given(l.root), l.src.Offline)[0].(*rootKeys))
	config.Topics.fillDefaults()
	config.Resources = readResources(l.resources, &l.mistakes)
	config.Skipped = l.root.skipped
	for _, s := range l.instances {
		instance := s.instance
		for _, decoded := range s.decode(l.given(s), l.src.Offline) {
			instance.take(decoded)
		}
		config.Modules = append(config.Modules, instance)
		config.Skipped = append(config.Skipped, s.skipped...)
	}
	if !hasKind(config.Modules, module.KindAuth) {
		l.mistakes.Addf(mistake.Place{}, "%w", errNoAuth)
	}
	return config
}
