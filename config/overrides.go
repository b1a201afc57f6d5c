package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

type environment struct {
	values map[string]string
	// used holds the variables that the file or a setting has read.
	used map[string]bool
}

func newEnvironment(environ []string) *environment {
	env := &environment{values: map[string]string{}, used: map[string]bool{}}
	for _, pair := range environ {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			env.values[name] = value
		}
	}
	return env
}

func (e *environment) lookup(name string) (string, bool) {
	e.used[name] = true
	value, set := e.values[name]
	return value, set
}

var underscores = strings.NewReplacer(".", "_", "-", "_")

func variableFor(id string, field schema.Field) string {
	return "GALGO_" + strings.ToUpper(underscores.Replace(joinKey(id, field.Key)))
}

// readVariables goes from settings to variables, never the other way, because
// clients and orchestrators have GALGO_ variables of their own. An empty
// variable counts as unset.
func (l *loader) readVariables() layer {
	values := layer{}
	for _, s := range slices.Concat([]*section{l.broker}, l.instances) {
		for _, field := range s.fields {
			names := []string{variableFor(s.id, field)}
			if field.Variable != "" && s.instance.Instance == "" {
				names = []string{field.Variable, names[0]}
			}
			for _, name := range names {
				if text, _ := l.env.lookup(name); text != "" && !field.Block {
					l.put(values, s, field, schema.Value{Form: schema.Plain, Text: text, At: mistake.Place{Source: name}})
				}
			}
		}
	}
	l.reportIdleVariables()
	return values
}

// reportIdleVariables refuses a variable for a module that does not run. To
// obey an inherited one could open a listener that the file left out on
// purpose, and to ignore it would hide that it has no effect.
func (l *loader) reportIdleVariables() {
	for _, entry := range l.modules {
		for _, field := range entry.blockFields() {
			name := variableFor(entry.ID(), field)
			if !field.Block && l.env.values[name] != "" && !l.env.used[name] {
				l.mistakes.Addf(mistake.Place{Source: name}, "%s does not run; add %s %q {} to the file, or unset the variable",
					entry.ID(), entry.Kind(), entry.Name())
			}
		}
	}
}

var plausibleKey = regexp.MustCompile(`^[\w.-]+$`)

func (l *loader) readFlags(flags []string) layer {
	values := layer{}
	for i, flag := range flags {
		key, text, ok := strings.Cut(flag, "=")
		if key = strings.TrimSpace(key); !ok || !plausibleKey.MatchString(key) {
			// The flag is not quoted, since any part of it could be a secret.
			l.mistakes.Addf(mistake.Place{Source: fmt.Sprintf("--set number %d", i+1)}, "must be KEY=VALUE, such as kernel.shards=4")
			continue
		}
		at := mistake.Place{Source: "--set " + key}
		s, field, found := l.findSetting(key, at)
		if !found {
			l.mistakes.Addf(at, "unknown setting; %s", mistake.Suggest(key, l.settingKeys()))
			continue
		}
		l.put(values, s, field, schema.Value{Form: schema.Plain, Text: text, At: at})
	}
	return values
}

// findSetting returns the setting at key, which is SETTING, KIND.NAME.SETTING
// or KIND.NAME.INSTANCE.SETTING. It adds the instance if that does not run yet.
func (l *loader) findSetting(key string, at mistake.Place) (*section, schema.Field, bool) {
	if field, found := brokerFields.Find(key); found {
		return l.broker, field, !field.Block
	}
	kind, rest, _ := strings.Cut(key, ".")
	name, rest, _ := strings.Cut(rest, ".")
	instance := Module{Kind: module.Kind(kind), Name: name}
	entry, found := l.modules.find(instance.Kind, name)
	if !found {
		return nil, schema.Field{}, false
	}
	field, found := entry.blockFields().Find(rest)
	if !found {
		instance.Instance, rest, _ = strings.Cut(rest, ".")
		field, found = entry.blockFields().Find(rest)
		found = found && validLabel.MatchString(instance.Instance)
	}
	if !found || field.Block {
		return nil, schema.Field{}, false
	}
	s, running := l.declared(instance.ID())
	if !running {
		s = l.declare(instance, at)
	}
	return s, field, true
}

// settingKeys returns the keys to suggest for a flag.
func (l *loader) settingKeys() []string {
	var keys []string
	add := func(id string, fields schema.Fields) {
		for _, field := range fields {
			if !field.Block {
				keys = append(keys, joinKey(id, field.Key))
			}
		}
	}
	add("", brokerFields)
	for _, entry := range l.modules {
		add(entry.ID(), entry.blockFields())
	}
	for _, s := range l.instances {
		if s.instance.Instance != "" {
			add(s.id, s.fields)
		}
	}
	return keys
}
