// Package hclfile reads HCL into plain values with their places. It knows no
// setting's name.
package hclfile

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/galgo-mq/galgo/config/internal/mistake"
	"github.com/galgo-mq/galgo/config/internal/schema"
)

// Item is an attribute, or a block if its value's form is [schema.Block].
type Item struct {
	Name   string
	At     mistake.Place
	Value  schema.Value
	Labels []Label
	Body   []Item
}

// IsBlock reports whether the item is a block.
func (i Item) IsBlock() bool { return i.Value.Form == schema.Block }

// Label is a word between a block's name and its body.
type Label struct {
	Text string
	At   mistake.Place
}

type parser struct {
	name     string
	lookup   func(name string) (string, bool)
	context  *hcl.EvalContext
	mistakes *mistake.List
}

// Parse returns the items of the file called name, in order, with lookup
// answering env("NAME"). It adds what is wrong to mistakes, and returns false
// if that leaves nothing to go on with.
func Parse(name string, raw []byte, lookup func(name string) (string, bool), mistakes *mistake.List) ([]Item, bool) {
	if len(raw) > MaxBytes {
		mistakes.Addf(mistake.Place{Source: name}, "the file is larger than the limit of %d MiB", MaxBytes>>20)
		return nil, false
	}
	p := parser{
		name:     name,
		lookup:   lookup,
		context:  &hcl.EvalContext{Functions: map[string]function.Function{envName: envFunction(lookup)}},
		mistakes: mistakes,
	}
	text, ok := p.decode(raw)
	if !ok || !p.withinLimits([]byte(text)) {
		return nil, false
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), name, hcl.InitialPos)
	if !p.reportSyntax(text, diagnostics) {
		return nil, false
	}
	return p.items(file.Body.(*hclsyntax.Body)), true
}

func (p *parser) items(body *hclsyntax.Body) []Item {
	var items []Item
	for _, attribute := range body.Attributes {
		if value, set := p.evaluate(attribute); set {
			items = append(items, Item{Name: attribute.Name, At: p.place(attribute.NameRange), Value: value})
		}
	}
	for _, block := range body.Blocks {
		at := p.place(block.TypeRange)
		item := Item{Name: block.Type, At: at, Value: schema.Value{Form: schema.Block, At: at}, Body: p.items(block.Body)}
		for i, label := range block.Labels {
			item.Labels = append(item.Labels, Label{Text: label, At: p.place(block.LabelRanges[i])})
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.At.Line, b.At.Line) })
	return items
}

func (p *parser) place(span hcl.Range) mistake.Place {
	return mistake.Place{Source: p.name, Line: span.Start.Line, Column: span.Start.Column}
}
