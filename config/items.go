package config

import (
	"fmt"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// maxValues bounds the keys of one block in one file, which maps could grow.
const maxValues = 4096

// readItem reads a setting or a nested block of one file, inside the block at
// the key parent.
func (s *section) readItem(into given, parent string, item hclfile.Item) {
	key := joinKey(parent, item.Name)
	setting, found := s.settings.Find(key)
	entry, _ := s.settings.Find(key + ".*")
	labelled := setting.Type == module.TypeMap && entry.Type == module.TypeBlock
	problem := ""
	switch {
	case !found && s.opaque && parent == "":
	case !found:
		problem = s.explainUnknown(parent, item)
	case len(into)+len(item.Value.Entries) > maxValues:
		problem = fmt.Sprintf("the block has more values than the limit of %d", maxValues)
	case labelled && (!item.IsBlock() || len(item.Labels) != 1):
		problem = fmt.Sprintf(`%s is a block with one label; write %[1]s "NAME" { ... }`, item.Name)
	case labelled && !validLabel.MatchString(item.Labels[0].Text):
		problem = fmt.Sprintf("the %s name %q %s", item.Name, item.Labels[0].Text, labelRule)
	case labelled:
		if _, seen := into[key]; !seen {
			into[key] = item.Value
		}
		problem = s.readBlock(into, joinKey(key, item.Labels[0].Text), item)
	case setting.Type == module.TypeBlock && (!item.IsBlock() || len(item.Labels) > 0):
		problem = fmt.Sprintf("%s is a block with no label; write %[1]s { ... }", item.Name)
	case setting.Type == module.TypeBlock:
		problem = s.readBlock(into, key, item)
	case setting.Type == module.TypeMap && item.Value.Form != schema.Object && item.Value.Form != schema.Broken:
		problem = fmt.Sprintf("%s holds names and values; write %[1]s = { NAME = VALUE, ... }", item.Name)
		into[key] = schema.Value{Form: schema.Broken, At: item.At}
	case item.IsBlock():
		problem = fmt.Sprintf("%s is a setting, not a block; write %[1]s = ...", item.Name)
	default:
		s.put(into, key, item.Value)
		if setting.Type == module.TypeMap {
			for _, entry := range item.Value.Entries {
				s.put(into, key+"."+entry.Name, entry.Value)
			}
		}
	}
	if problem != "" {
		s.badPlugin = s.badPlugin || isPluginKey(key)
		s.mistakes.Addf(item.At, "%s", problem)
	}
}

func (s *section) readBlock(into given, key string, block hclfile.Item) (problem string) {
	if first, repeated := into[key]; repeated {
		return fmt.Sprintf("%s already has a block on line %d; merge the two", key, first.At.Line)
	}
	into[key] = block.Value
	for _, inner := range block.Body {
		s.readItem(into, key, inner)
	}
	return ""
}

func (s *section) explainUnknown(parent string, item hclfile.Item) string {
	if parent == "" && item.Name == pluginKey && s.instance.Kind != "" {
		return errNoPlugin.Error()
	}
	around, _ := s.settings.Find(parent)
	prefix := strings.TrimPrefix(around.Key+".", ".")
	var valid []string
	inside := ""
	for _, setting := range s.settings {
		name, below := strings.CutPrefix(setting.Key, prefix)
		if block, misplaced := strings.CutSuffix(name, "."+item.Name); below && misplaced && inside == "" {
			inside = strings.ReplaceAll(block, ".*", ` "NAME"`)
		} else if below && !strings.Contains(name, ".") {
			valid = append(valid, name)
		}
	}
	if inside != "" {
		return fmt.Sprintf("%s belongs inside %s { ... }", item.Name, inside)
	}
	what, where := "setting", joinKey(s.id, parent)
	if item.IsBlock() {
		what = "block"
	}
	if parent == "" {
		valid = append(valid, s.otherNames...)
	}
	if where != "" {
		where = " in " + where
	}
	return fmt.Sprintf("unknown %s %q%s; %s", what, item.Name, where, mistake.Suggest(item.Name, valid))
}

// decodeBlock returns the body of a block as one of this package's structs,
// validated. Its mistakes name the block as id.
func decodeBlock[C module.Config](id string, block hclfile.Item, fresh func() C, mistakes *mistake.List) C {
	s, values := newSection(id, block.At, mistakes, ownPart(fresh)), given{}
	for _, item := range block.Body {
		s.readItem(values, "", item)
	}
	return s.decode(values, false)[0].(C)
}
