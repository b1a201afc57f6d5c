package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

var (
	logLevels    = []string{"trace", "debug", "info", "warn", "error"}
	logFormats   = []string{"text", "json"}
	durabilities = []string{persisted, replicated}

	errNoAuth = fmt.Errorf("nobody could log in: name an auth module, or include auth.%s among the factories", impliedAuth)
)

// Resolve returns a complete and checked copy of c, or all its mistakes, one
// to a line. Fields left at zero and nil Settings take their defaults. With no
// transport in Modules, every one in factories is added, and likewise for handlers;
// with no auth module, "builtin" is. The copy shares the Settings that were given.
//
// The Settings of a plugin program are left for that program to check. Resolve
// does no I/O, and resolving its result again changes nothing.
func (c Config) Resolve(factories ...module.Factory) (Config, error) {
	modules, err := newRegistry(factories)
	if err != nil {
		return Config{}, err
	}
	if len(c.Skipped) > 0 {
		return Config{}, fmt.Errorf("these settings were loaded offline, and lack %s", c.Skipped[0].Key)
	}
	defaults := Default()
	c.DataDir = cmp.Or(c.DataDir, defaults.DataDir)
	c.LogLevel = cmp.Or(c.LogLevel, defaults.LogLevel)
	c.LogFormat = cmp.Or(c.LogFormat, defaults.LogFormat)
	c.Kernel.OpenSegments = cmp.Or(c.Kernel.OpenSegments, defaults.Kernel.OpenSegments)
	c.Topics.fillDefaults()
	c.Modules = slices.Concat(c.Modules, modules.implied(c.Modules))

	var mistakes mistake.List
	for _, err := range c.check() {
		mistakes.Addf(mistake.Place{}, "%w", err)
	}
	seen := map[string]bool{}
	for i := range c.Modules {
		instance := &c.Modules[i]
		if err := errSecond(*instance, c.Modules[:i]); err != nil {
			mistakes.Addf(mistake.Place{}, "%s: %w", instance.ID(), err)
		} else if seen[instance.ID()] {
			mistakes.Addf(mistake.Place{}, "%s is listed twice; give one of them an Instance name", instance.ID())
		}
		seen[instance.ID()] = true
		if err := instance.complete(modules); err != nil {
			mistakes.Addf(mistake.Place{}, "%s: %w", instance.ID(), err)
			continue
		}
		for _, wrong := range instance.check() {
			mistakes.Addf(mistake.Place{}, "%s: %w", joinKey(instance.ID(), wrong.Key), wrong.Err)
		}
	}
	if !hasKind(c.Modules, module.KindAuth) {
		mistakes.Addf(mistake.Place{}, "%w", errNoAuth)
	}
	if err := mistakes.Err(); err != nil {
		return Config{}, err
	}
	return c, nil
}

// complete checks that m can be constructed, and gives it settings if it has none.
func (m *Module) complete(modules registry) error {
	entry, found := modules.find(m.Kind, m.Name)
	switch {
	case m.Plugin != nil && !canBePlugin(m.Kind):
		return errNoPlugin
	case m.isProgram() && found:
		return errTwoModules(*m)
	case m.isProgram() && !validLabel.MatchString(m.Name):
		return errors.New("its name " + labelRule)
	case !m.isProgram() && !found:
		return modules.errUnknown(m.Kind, m.Name)
	case m.Instance != "" && !validLabel.MatchString(m.Instance):
		return errInstanceName(m.Instance)
	case m.User != "" && m.Kind != module.KindTransport:
		return errors.New("only a transport can have a user")
	case m.Tiering != nil && m.Kind != module.KindTiering:
		return errors.New("only a tiering module can have Tiering")
	}
	if m.Kind == module.KindTiering {
		m.Tiering = m.Tiering.withDefaults()
	}
	if m.isProgram() {
		return nil
	}
	defaults := entry.Defaults()
	if m.Settings != nil && reflect.TypeOf(m.Settings) != reflect.TypeOf(defaults) {
		return fmt.Errorf("its settings must be a %T, not a %T", defaults, m.Settings)
	}
	if m.Settings == nil || reflect.ValueOf(m.Settings).IsNil() {
		m.Settings = defaults
	}
	return nil
}

func (m Module) check() []*module.SettingError {
	var found []*module.SettingError
	for _, keys := range m.brokerKeys() {
		found = append(found, validate(keys)...)
	}
	if !m.isProgram() {
		found = append(found, validate(m.Settings)...)
	}
	return found
}

func errInstanceName(name string) error {
	return fmt.Errorf("the instance name %q %s", name, labelRule)
}

// check returns the mistakes in the broker's own settings.
func (c Config) check() []*module.SettingError {
	var found []*module.SettingError
	wrong := func(key string, err error) { found = append(found, &module.SettingError{Key: key, Err: err}) }
	oneOf := func(key, value string, valid []string) {
		if !slices.Contains(valid, value) {
			wrong(key, fmt.Errorf("cannot be %.40q; %s", value, mistake.Suggest(value, valid)))
		}
	}

	if strings.TrimSpace(c.DataDir) == "" {
		wrong("data_dir", errors.New("must name a directory"))
	} else if strings.ContainsAny(c.DataDir, "\x00\t\n\r") {
		wrong("data_dir", fmt.Errorf(`%q has a control character; in a file, write \\ for a backslash`, c.DataDir))
	}
	if c.Node != "" && !validLabel.MatchString(c.Node) {
		wrong("node", fmt.Errorf("%s, not %.40q", labelRule, c.Node))
	}
	oneOf("log_level", c.LogLevel, logLevels)
	oneOf("log_format", c.LogFormat, logFormats)
	if c.Kernel.Shards < 0 || c.Kernel.Shards > maxShards {
		wrong("kernel.shards", fmt.Errorf("%w, not %d", errShards, c.Kernel.Shards))
	}
	if c.Kernel.OpenSegments < 1 {
		wrong("kernel.open_segments", fmt.Errorf("must be at least 1, not %d", c.Kernel.OpenSegments))
	}
	oneOf("topics.durability", c.Topics.Durability, durabilities)
	oneOf("topics.consumer_offset_durability", c.Topics.ConsumerOffsetDurability, durabilities)
	oneOf("topics.min_durability", c.Topics.MinDurability, durabilities)
	if c.Topics.Durability == replicated && c.Topics.MinDurability == persisted {
		wrong("topics.durability", fmt.Errorf("%q is weaker than min_durability, which is %q; change one of them", replicated, persisted))
	}
	segment := cmp.Or(c.Topics.SegmentSize, defaultTopics.SegmentSize)
	if !segment.FitsSegment() {
		wrong("topics.segment_size", fmt.Errorf("must be a multiple of 512 from 1MiB to 1GiB, not %s", segment))
	} else if limit := c.Topics.MaxTopicSize; limit != 0 && limit < segment {
		wrong("topics.max_topic_size", fmt.Errorf("%s is below segment_size, which is %s; change one of them", limit, segment))
	}
	return found
}

// joinKey puts a dot between two parts of a key, either of which may be empty.
func joinKey(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }
