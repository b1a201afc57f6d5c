package hclfile

import (
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/galgo-mq/galgo/config/internal/schema"
)

const envName = "env"

func envFunction(lookup func(name string) (string, bool)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			name := args[0].AsString()
			text, set := lookup(name)
			if !set {
				return cty.NilVal, fmt.Errorf("the environment variable %q is not set", name)
			}
			return cty.StringVal(text), nil
		},
	})
}

// evaluate returns false for null, which leaves a setting unset. Its messages
// quote nothing from the expression, which may be a secret.
func (p *parser) evaluate(attribute *hclsyntax.Attribute) (schema.Value, bool) {
	value := schema.Value{Form: schema.Broken, At: p.place(attribute.Expr.Range())}
	var result cty.Value
	diagnostics := hclsyntax.VisitAll(attribute.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if reason := unsupported(node, attribute.Expr); reason != "" {
			return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: reason, Subject: node.Range().Ptr()}}
		}
		return nil
	})
	if !diagnostics.HasErrors() {
		result, diagnostics = attribute.Expr.Value(p.context)
	}
	if diagnostics.HasErrors() {
		first := diagnostics[0]
		reason := lowerFirst(first.Summary)
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](first); ok && call.FunctionCallError() != nil {
			reason = call.FunctionCallError().Error()
		}
		p.mistakes.Addf(value.At, "%s: %s", attribute.Name, reason)
		return value, true
	}
	if result.IsNull() {
		return value, false
	}
	describe(result, &value)
	// HCL normalises Unicode, but a password from a variable must keep its bytes.
	if call, ok := attribute.Expr.(*hclsyntax.FunctionCallExpr); ok {
		if name, _ := call.Args[0].Value(p.context); name.Type() == cty.String {
			value.Text, _ = p.lookup(name.AsString())
		}
	}
	return value, true
}

func unsupported(node hclsyntax.Node, whole hclsyntax.Expression) string {
	switch node := node.(type) {
	case *hclsyntax.ForExpr:
		// A few nested loops could take any amount of time and memory.
		return "loops are not supported"
	case *hclsyntax.FunctionCallExpr:
		if node.Name != envName {
			return `unknown function; the only one is env("NAME")`
		}
	case *hclsyntax.ScopeTraversalExpr:
		switch whole.(type) {
		case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
			return `to read a variable, write env("NAME"); ` + templateHint
		}
		return "text must be in double quotes, and a boolean is true or false"
	}
	return ""
}

func describe(result cty.Value, value *schema.Value) {
	value.Form = schema.Object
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
