package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// section is the broker's own settings, or those of one module instance.
type section struct {
	// id is empty for the broker.
	id       string
	instance Module
	parts    []part
	// settings are those of all the parts.
	settings module.Settings
	// opaque says that the module's own settings are not known.
	opaque bool
	// badPlugin says that the plugin block has a key that was not understood,
	// which could be a mistyped sha256.
	badPlugin bool
	// otherNames are valid at the top of the section, but are not settings.
	otherNames []string
	at, nameAt mistake.Place
	mistakes   *mistake.List
	skipped    []Skip
}

func newSection(id string, at mistake.Place, mistakes *mistake.List, parts ...part) *section {
	return &section{id: id, at: at, mistakes: mistakes, parts: parts, settings: settingsOf(parts)}
}

func (s *section) path() string { return "section:" + s.id }

// adopt gives the section the settings of its module.
func (s *section) adopt(entry available) {
	s.parts, s.opaque = entry.blockParts(), false
	s.settings = settingsOf(s.parts)
}

func (s *section) wrong(at mistake.Place, key string, err error) {
	s.mistakes.Addf(at, "%s: %w", joinKey(s.id, key), err)
}

func (s *section) skip(at mistake.Place, key, reason string) {
	s.skipped = append(s.skipped, Skip{At: at.String(), Key: joinKey(s.id, key), Reason: reason})
}

// put checks a value at its source, so that one which is overridden later
// cannot hide a mistake. It leaves the value's Items as [module.Fill] takes them.
func (s *section) put(into given, key string, value schema.Value) {
	for _, p := range s.parts {
		setting, found := p.settings.Find(key)
		if !found || value.Form == schema.Broken {
			continue
		}
		var err error
		if value.Items, err = value.Spell(setting.Type); err == nil {
			err = module.Fill(p.fresh(), module.Values{key: value.Items})
		}
		for _, mistake := range settingErrors(err) {
			s.wrong(value.At, key, hide(strings.NewReplacer(), mistake.Err))
			value.Form = schema.Broken
		}
	}
	into[key] = value
}

// standIn takes the place of text that is broken or skipped, so that no other
// setting is blamed for its absence.
const standIn = "text-that-this-check-has-to-do-without"

// fill lays what was given over the defaults of one part.
func (s *section) fill(p part, given given) module.Config {
	values := module.Values{}
	for key, value := range given {
		switch setting, found := p.settings.Find(key); {
		case !found:
		case value.Form != schema.Broken:
			values[key] = value.Items
		case len(setting.Default) == 0 && (setting.Type == module.TypeString || setting.Type == module.TypeList):
			values[key] = []string{standIn}
		}
	}
	filled := p.fresh()
	for _, mistake := range settingErrors(module.Fill(filled, values)) {
		s.wrong(given[mistake.Key].At, mistake.Key, mistake.Err)
	}
	return filled
}

// decode returns each part, filled and validated.
func (s *section) decode(given given, offline bool) []module.Config {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if value := given[key]; value.Missing != "" {
			s.skip(value.At, key, value.Missing)
		}
	}
	var decoded []module.Config
	for _, p := range s.parts {
		filled := s.fill(p, given)
		for _, mistake := range validate(filled) {
			s.report(given, mistake, offline)
		}
		decoded = append(decoded, filled)
	}
	return decoded
}

// report places a mistake at its setting or, if that was left out, at the
// nearest block around it.
func (s *section) report(given given, wrong *module.SettingError, offline bool) {
	value := schema.Value{Form: schema.Block, At: s.at}
	for key := wrong.Key; key != ""; key = parentKey(key) {
		if nearest, ok := given[key]; ok {
			value = nearest
			break
		}
	}
	setting, _ := s.settings.Find(wrong.Key)
	switch {
	case value.Form == schema.Broken || strings.Contains(wrong.Err.Error(), standIn) || lacksPartOf(given, wrong.Key):
	case offline && setting.Secret && value.Form == schema.Block:
		s.skip(value.At, wrong.Key, "it is not set here, but "+variableFor(s.id, wrong.Key)+" may set it")
	default:
		s.wrong(value.At, wrong.Key, wrong.Err)
	}
}

// lacksPartOf says whether a value inside the block or map at key is broken or
// skipped, so that a verdict on the whole would be a guess.
func lacksPartOf(given given, key string) bool {
	for inner, value := range given {
		if value.Form == schema.Broken && (key == "" || strings.HasPrefix(inner, key+".")) {
			return true
		}
	}
	return false
}

func parentKey(key string) string { return key[:max(0, strings.LastIndex(key, "."))] }

// holdsOthers says whether a setting is a block or a map.
func holdsOthers(setting module.Setting) bool {
	return setting.Type == module.TypeBlock || setting.Type == module.TypeMap
}

var errFileOnly = errors.New("only a file can say how a plugin runs")

func isPluginKey(key string) bool { return strings.HasPrefix(key+".", pluginKey+".") }
