package hclfile

import (
	"cmp"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/galgo-mq/galgo/config/internal/schema"
)

// evaluate returns false for null, which leaves a setting unset. Its messages
// quote nothing from the expression, which may be a secret.
func (p *parser) evaluate(name string, expression hclsyntax.Expression) (schema.Value, bool) {
	if object, ok := expression.(*hclsyntax.ObjectConsExpr); ok {
		return p.object(name, object), true
	}
	value := schema.Value{Form: schema.Broken, At: p.place(expression.Range())}
	result, ok := p.compute(name, expression)
	if !ok {
		return value, true
	}
	for _, made := range p.calls {
		value.Calls = append(value.Calls, made.shown)
		if !result.IsWhollyKnown() {
			value.Missing = cmp.Or(value.Missing, made.missing)
		}
	}
	if result.IsNull() || value.Missing != "" {
		return value, !result.IsNull()
	}
	describe(result, &value)
	// HCL normalises Unicode, but a password from elsewhere must keep its bytes.
	if _, ok := expression.(*hclsyntax.FunctionCallExpr); ok && len(p.calls) > 0 {
		value.Text = p.calls[len(p.calls)-1].text
	}
	return value, true
}

// object evaluates entry by entry, so that each has its own place.
func (p *parser) object(name string, object *hclsyntax.ObjectConsExpr) schema.Value {
	value := schema.Value{Form: schema.Object, At: p.place(object.Range())}
	seen := map[string]bool{}
	for _, item := range object.Items {
		key, ok := p.compute(name, item.KeyExpr)
		switch at := p.place(item.KeyExpr.Range()); {
		case !ok:
		case !key.IsKnown() || key.IsNull() || key.Type() != cty.String || key.AsString() == "" || len(p.calls) > 0:
			p.mistakes.Addf(at, "%s: the name of an entry must be a word, or text in double quotes", name)
		case seen[key.AsString()]:
			p.mistakes.Addf(at, "%s: %q is there twice", name, key.AsString())
		default:
			seen[key.AsString()] = true
			if entry, set := p.evaluate(name, item.ValueExpr); set {
				value.Entries = append(value.Entries, schema.Entry{Name: key.AsString(), Value: entry})
			}
		}
	}
	return value
}

func (p *parser) compute(name string, expression hclsyntax.Expression) (result cty.Value, ok bool) {
	p.calls = nil
	diagnostics := hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		if reason := p.unsupported(node, expression); reason != "" {
			return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: reason, Subject: node.Range().Ptr()}}
		}
		return nil
	})
	if !diagnostics.HasErrors() {
		result, diagnostics = expression.Value(p.context)
	}
	if !diagnostics.HasErrors() {
		return result, true
	}
	first := diagnostics[0]
	reason := lowerFirst(first.Summary)
	if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](first); ok && call.FunctionCallError() != nil {
		reason = call.FunctionCallError().Error()
	}
	p.mistakes.Addf(p.place(expression.Range()), "%s: %s", name, reason)
	return result, false
}

func (p *parser) unsupported(node hclsyntax.Node, whole hclsyntax.Expression) string {
	switch node := node.(type) {
	case *hclsyntax.ForExpr:
		// A few nested loops could take any amount of time and memory.
		return "loops are not supported"
	case *hclsyntax.FunctionCallExpr:
		if _, known := p.context.Functions[node.Name]; !known {
			return `unknown function; there are only env("NAME") and file("PATH")`
		}
	case *hclsyntax.ScopeTraversalExpr:
		switch whole.(type) {
		case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
			return `to read a variable, write env("NAME"); ` + templateHint
		case *hclsyntax.ObjectConsKeyExpr:
			return "a name with a dot must be in double quotes"
		}
		return "text must be in double quotes, and a boolean is true or false"
	}
	return ""
}

func describe(result cty.Value, value *schema.Value) {
	value.Form = schema.Mixed
	switch typ := result.Type(); {
	case !result.IsWhollyKnown():
	case typ == cty.String:
		value.Form, value.Text = schema.Quoted, result.AsString()
	case typ == cty.Bool:
		value.Form, value.Text = schema.Bare, strconv.FormatBool(result.True())
	case typ == cty.Number:
		value.Form, value.Text = schema.Bare, result.AsBigFloat().Text('g', maxNumberBytes)
	case typ.IsTupleType() || typ.IsListType():
		for _, item := range result.AsValueSlice() {
			if item.Type() != cty.String || item.IsNull() {
				return
			}
			value.Items = append(value.Items, item.AsString())
		}
		value.Form = schema.List
	}
}
