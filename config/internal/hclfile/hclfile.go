// Package hclfile reads HCL into plain values with their places. It knows no
// setting's name.
package hclfile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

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

// Options says how files are evaluated.
type Options struct {
	// Lookup answers env("NAME").
	Lookup func(name string) (string, bool)
	// Offline makes a missing variable or file no mistake; see [schema.Value].
	Offline bool
	// Only lists the top-level names to evaluate. Nil means all.
	Only []string
	// ForApply lists the top-level blocks in which no variable or file is read.
	// Their values are then missing, as in an offline check.
	ForApply []string
}

type parser struct {
	Options
	name     string
	context  *hcl.EvalContext
	mistakes *mistake.List
	calls    []call
	fetched  int
	// forApply is set inside a block that ForApply lists.
	forApply bool
}

// Parse returns the items of the file called name, in order. It adds what is
// wrong to mistakes, and returns false if that leaves nothing to go on with.
func Parse(name string, raw []byte, options Options, mistakes *mistake.List) ([]Item, bool) {
	p := &parser{Options: options, name: name, mistakes: mistakes}
	p.context = &hcl.EvalContext{Functions: p.functions()}
	text, at, err := decode(raw)
	if err != nil {
		at.Source = name
		mistakes.Addf(at, "%w", err)
		return nil, false
	}
	if !p.withinLimits([]byte(text)) {
		return nil, false
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), name, hcl.InitialPos)
	if !p.reportSyntax(text, diagnostics) {
		return nil, false
	}
	body := file.Body.(*hclsyntax.Body)
	if p.Only != nil {
		maps.DeleteFunc(body.Attributes, func(name string, _ *hclsyntax.Attribute) bool { return !slices.Contains(p.Only, name) })
		body.Blocks = slices.DeleteFunc(body.Blocks, func(block *hclsyntax.Block) bool { return !slices.Contains(p.Only, block.Type) })
	}
	return p.items(body, true), true
}

func (p *parser) items(body *hclsyntax.Body, top bool) []Item {
	var items []Item
	for _, attribute := range body.Attributes {
		if value, set := p.evaluate(attribute.Name, attribute.Expr); set {
			items = append(items, Item{Name: attribute.Name, At: p.place(attribute.NameRange), Value: value})
		}
	}
	for _, block := range body.Blocks {
		if top {
			p.forApply = slices.Contains(p.ForApply, block.Type)
		}
		at := p.place(block.TypeRange)
		item := Item{Name: block.Type, At: at, Value: schema.Value{Form: schema.Block, At: at}, Body: p.items(block.Body, false)}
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
