package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

const maxInstances = 256

// fileProvider is a koanf.Provider that reads just enough of a file to tell
// that it is too large.
type fileProvider string

func (path fileProvider) ReadBytes() (raw []byte, err error) {
	file, err := os.Open(string(path))
	if err == nil {
		defer file.Close()
		raw, err = io.ReadAll(io.LimitReader(file, hclfile.MaxBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration file: %w", err)
	}
	return raw, nil
}

func (fileProvider) Read() (map[string]any, error) { return nil, errors.ErrUnsupported }

// fileParser is a koanf.Parser for HCL. It fails only if the file cannot be
// parsed at all; other mistakes join those of the later sources.
type fileParser struct {
	*loader
	name string
}

func (fileParser) Marshal(map[string]any) ([]byte, error) { return nil, errors.ErrUnsupported }

func (p fileParser) Unmarshal(raw []byte) (map[string]any, error) {
	items, ok := hclfile.Parse(p.name, raw, p.env.lookup, &p.mistakes)
	if !ok {
		return nil, p.mistakes.Err()
	}
	values := layer{}
	for _, item := range items {
		if slices.Contains(p.modules.kinds(), item.Name) {
			p.readModule(values, item)
		} else {
			p.readItem(values, p.broker, "", item)
		}
	}
	return values.Read()
}

func (p fileParser) readModule(values layer, block hclfile.Item) {
	if !block.IsBlock() || len(block.Labels) < 1 || len(block.Labels) > 2 {
		p.mistakes.Addf(block.At, `write %[1]s "MODULE" { ... }, or %[1]s "MODULE" "INSTANCE" { ... }`, block.Name)
		return
	}
	instance := Module{Kind: module.Kind(block.Name), Name: block.Labels[0].Text}
	if _, found := p.modules.find(instance.Kind, instance.Name); !found {
		p.mistakes.Addf(block.Labels[0].At, "%w", p.modules.errUnknown(instance.Kind, instance.Name))
		return
	}
	if len(block.Labels) == 2 {
		label := block.Labels[1]
		if !validLabel.MatchString(label.Text) {
			p.mistakes.Addf(label.At, "%w", errInstanceName(label.Text))
			return
		}
		instance.Instance = label.Text
	}
	if first, taken := p.declared(instance.ID()); taken {
		p.mistakes.Addf(block.At, `%s already has a block on line %d; for another instance, write %s %q "NAME" { ... }`,
			instance.ID(), first.at.Line, instance.Kind, instance.Name)
		return
	}
	if len(p.instances) == maxInstances {
		p.mistakes.Addf(block.At, "there are more module blocks than the limit of %d", maxInstances)
		return
	}
	s := p.declare(instance, block.At)
	for _, item := range block.Body {
		p.readItem(values, s, "", item)
	}
}

// readItem reads a setting or a nested block, inside the block at the key parent.
func (p fileParser) readItem(values layer, s *section, parent string, item hclfile.Item) {
	key := joinKey(parent, item.Name)
	field, found := s.fields.Find(key)
	first, repeated := values[s.path()][key]
	switch {
	case !found:
		p.reportUnknown(s, parent, item)
	case field.Block && (!item.IsBlock() || len(item.Labels) > 0):
		p.mistakes.Addf(item.At, "%s is a block with no label; write %[1]s { ... }", item.Name)
	case !field.Block && item.IsBlock():
		p.mistakes.Addf(item.At, "%s is a setting, not a block; write %[1]s = ...", item.Name)
	case repeated:
		p.mistakes.Addf(item.At, "%s already has a block on line %d; merge the two", item.Name, first.At.Line)
	default:
		p.put(values, s, field, item.Value)
		for _, inner := range item.Body {
			p.readItem(values, s, key, inner)
		}
	}
}

func (p fileParser) reportUnknown(s *section, parent string, item hclfile.Item) {
	prefix := strings.TrimPrefix(parent+".", ".")
	var valid []string
	for _, field := range s.fields {
		name, inside := strings.CutPrefix(field.Key, prefix)
		if !inside {
			continue
		}
		if block, misplaced := strings.CutSuffix(name, "."+item.Name); misplaced {
			p.mistakes.Addf(item.At, "%s belongs inside %s { ... }", item.Name, block)
			return
		}
		if !strings.Contains(name, ".") {
			valid = append(valid, name)
		}
	}
	what, where := "setting", joinKey(s.id, parent)
	if item.IsBlock() {
		what = "block"
	}
	if where == "" {
		valid = append(valid, p.modules.kinds()...)
	} else {
		where = " in " + where
	}
	p.mistakes.Addf(item.At, "unknown %s %q%s; %s", what, item.Name, where, mistake.Suggest(item.Name, valid))
}
