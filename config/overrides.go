package config

import (
	"fmt"
	"iter"
	"maps"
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

func variableFor(id, key string) string {
	return "GALGO_" + strings.ToUpper(underscores.Replace(joinKey(id, key)))
}

// overridable returns the keys that flags and variables can set. Those inside
// maps are listed only for the entries that given has.
func overridable(settings module.Settings, given given) []string {
	var keys []string
	for _, setting := range settings {
		if !holdsOthers(setting) && !isPluginKey(setting.Key) {
			keys = append(keys, expand(setting.Key, settings, maps.Keys(given))...)
		}
	}
	return keys
}

// expand returns the keys that pattern has, with the names in present for its stars.
func expand(pattern string, settings module.Settings, present iter.Seq[string]) []string {
	star := strings.LastIndex(pattern, "*") + 1
	if star == 0 {
		return []string{pattern}
	}
	var keys []string
	for _, key := range slices.Sorted(present) {
		if entry, _ := settings.Find(key); entry.Key == pattern[:star] {
			keys = append(keys, key+pattern[star:])
		}
	}
	return keys
}

// readVariables goes from settings to variables, never the other way, because
// clients and orchestrators have GALGO_ variables of their own. An empty
// variable counts as unset.
func (l *loader) readVariables(flags layer) layer {
	values := layer{}
	for _, s := range slices.Concat([]*section{l.root}, l.instances) {
		present := l.given(s)
		maps.Copy(present, flags[s.path()])
		for _, key := range overridable(s.settings, present) {
			names := []string{variableFor(s.id, key)}
			if setting, _ := s.settings.Find(key); setting.Variable != "" && s.instance.Instance == "" {
				names = []string{setting.Variable, names[0]}
			}
			for _, name := range names {
				if text, _ := l.env.lookup(name); text != "" {
					s.put(values.of(s), key, schema.Value{Form: schema.Plain, Text: text, At: mistake.Place{Source: name}})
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
		if _, runs := l.declared(Module{Kind: entry.Kind(), Name: entry.Name()}); runs {
			continue
		}
		for _, key := range overridable(settingsOf(entry.blockParts()), nil) {
			if name := variableFor(entry.ID(), key); l.env.values[name] != "" && !l.env.used[name] {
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
		if s, inner := l.findSetting(key, at); s != nil {
			s.putFlag(values.of(s), inner, schema.Value{Form: schema.Plain, Text: text, At: at})
		}
	}
	return values
}

// putFlag checks the labels that key leads through, as a file's are.
func (s *section) putFlag(into given, key string, value schema.Value) {
	setting, _ := s.settings.Find(key)
	pattern, names := strings.Split(setting.Key, "."), strings.Split(key, ".")
	for i := range len(pattern) - 1 {
		if pattern[i] == "*" && !validLabel.MatchString(names[i]) {
			s.mistakes.Addf(value.At, "the %s name %q %s", names[i-1], names[i], labelRule)
			return
		}
	}
	s.put(into, key, value)
}

// findSetting returns the section and the key within it of a flag's key, which is
// SETTING, KIND.NAME.SETTING or KIND.NAME.INSTANCE.SETTING. It adds the instance
// if that does not run yet. The section is nil if the flag has no effect.
func (l *loader) findSetting(key string, at mistake.Place) (*section, string) {
	if setting, found := rootPart.settings.Find(key); found && !holdsOthers(setting) {
		return l.root, key
	}
	kind, rest, _ := strings.Cut(key, ".")
	name, rest, _ := strings.Cut(rest, ".")
	label, below, _ := strings.Cut(rest, ".")
	opaque := false
	for _, try := range []struct{ instance, key string }{{"", rest}, {label, below}} {
		instance := Module{Kind: module.Kind(kind), Name: name, Instance: try.instance}
		s, running := l.declared(instance)
		var settings module.Settings
		if entry, found := l.modules.find(instance.Kind, name); running {
			settings, opaque = s.settings, opaque || s.opaque
		} else if found && (try.instance == "" || validLabel.MatchString(label)) {
			settings = settingsOf(entry.blockParts())
		}
		setting, found := settings.Find(try.key)
		if found && isPluginKey(try.key) {
			l.mistakes.Addf(at, "%w", errFileOnly)
			return nil, ""
		}
		if !found || holdsOthers(setting) {
			continue
		}
		if !running {
			if s = l.declare(instance, at); s != nil {
				l.identify(s)
			}
		}
		return s, try.key
	}
	if !opaque {
		l.mistakes.Addf(at, "unknown setting; %s", mistake.Suggest(key, l.settingKeys()))
	}
	return nil, ""
}

// settingKeys returns the keys to suggest for a flag.
func (l *loader) settingKeys() []string {
	var keys []string
	add := func(id string, settings module.Settings, given given) {
		for _, key := range overridable(settings, given) {
			if key = joinKey(id, key); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	add("", rootPart.settings, nil)
	for _, entry := range l.modules {
		add(entry.ID(), settingsOf(entry.blockParts()), nil)
	}
	for _, s := range l.instances {
		add(s.id, s.settings, l.given(s))
	}
	return keys
}
