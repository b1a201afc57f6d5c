package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/sdk/module"
)

const maxInstances = 256

// resourceNames are the top-level blocks that `galgo apply` acts on.
var resourceNames = []string{"stream", "topic", "user"}

// fileProvider is a koanf.Provider for the file at a path.
type fileProvider string

func (path fileProvider) ReadBytes() ([]byte, error) {
	raw, err := hclfile.Read(string(path))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration file: %w", err)
	}
	return raw, nil
}

func (fileProvider) Read() (map[string]any, error) { return nil, errors.ErrUnsupported }

// fileParser is a koanf.Parser for HCL, whose mistakes join those of the other
// sources. A later file may yet say which program a module is, so of a module's
// block it reads only `plugin`, and leaves the rest to moduleLayer.
type fileParser struct {
	*loader
	name string
	// broken says that the file could not be parsed at all.
	broken bool
	blocks []moduleBlock
}

type moduleBlock struct {
	section *section
	hclfile.Item
}

func (*fileParser) Marshal(map[string]any) ([]byte, error) { return nil, errors.ErrUnsupported }

func (p *fileParser) Unmarshal(raw []byte) (map[string]any, error) {
	// A broker must start without its users' passwords.
	options := hclfile.Options{Lookup: p.env.lookup, Offline: p.src.Offline, ForApply: resourceNames}
	items, ok := hclfile.Parse(p.name, raw, options, &p.mistakes)
	p.broken = !ok
	values := layer{}
	for _, item := range items {
		switch {
		case slices.Contains(p.modules.kinds(), item.Name):
			p.readModule(values, item)
		case slices.Contains(resourceNames, item.Name):
			p.resources = append(p.resources, item)
		default:
			p.root.readItem(values.of(p.root), "", item)
		}
	}
	return values.Read()
}

func (p *fileParser) readModule(values layer, block hclfile.Item) {
	if !block.IsBlock() || len(block.Labels) < 1 || len(block.Labels) > 2 {
		p.mistakes.Addf(block.At, `write %[1]s "MODULE" { ... }, or %[1]s "MODULE" "INSTANCE" { ... }`, block.Name)
		return
	}
	instance := Module{Kind: module.Kind(block.Name), Name: block.Labels[0].Text}
	if len(block.Labels) == 2 {
		label := block.Labels[1]
		if !validLabel.MatchString(label.Text) {
			p.mistakes.Addf(label.At, "%w", errInstanceName(label.Text))
			return
		}
		instance.Instance = label.Text
	}
	s, known := p.declared(instance)
	if i := slices.IndexFunc(p.blocks, func(b moduleBlock) bool { return b.section == s }); i >= 0 {
		advice := fmt.Sprintf(`for another instance, write %s %q "NAME" { ... }`, instance.Kind, instance.Name)
		if errSecond(instance, p.instanceList()) != nil {
			advice = "merge the two"
		}
		p.mistakes.Addf(block.At, "%s already has a block on line %d; %s", instance.ID(), p.blocks[i].At.Line, advice)
		return
	}
	if !known {
		if s = p.declare(instance, block.At); s == nil {
			return
		}
		s.nameAt = block.Labels[0].At
	}
	p.blocks = append(p.blocks, moduleBlock{s, block})
	for _, item := range block.Body {
		if item.Name == pluginKey && canBePlugin(instance.Kind) {
			s.readItem(values.of(s), "", item)
		}
	}
}

func (p *fileParser) moduleLayer() layer {
	values := layer{}
	for _, block := range p.blocks {
		for _, item := range block.Body {
			if s := block.section; item.Name != pluginKey || !canBePlugin(s.instance.Kind) {
				s.readItem(values.of(s), "", item)
			}
		}
	}
	return values
}

// resourceBlocks returns the resource blocks of src's files, and evaluates nothing else.
func resourceBlocks(src Sources, mistakes *mistake.List) []hclfile.Item {
	files, err := filesAt(src.File)
	if err != nil {
		mistakes.Addf(mistake.Place{}, "%w", err)
	}
	options := hclfile.Options{Lookup: newEnvironment(src.Environ).lookup, Only: resourceNames}
	var blocks []hclfile.Item
	for _, file := range files {
		raw, err := fileProvider(file).ReadBytes()
		if err != nil {
			mistakes.Addf(mistake.Place{}, "%w", err)
			continue
		}
		items, _ := hclfile.Parse(file, raw, options, mistakes)
		blocks = append(blocks, items...)
	}
	return blocks
}
