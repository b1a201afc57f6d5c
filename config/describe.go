package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

const commentWidth = 76

// Describe returns the block of a module, with each setting at its default
// and explained in a comment. Secrets and settings with no default are
// commented out, so the text loads as the module's defaults.
func Describe(f module.Factory) string {
	var out strings.Builder
	entry, err := inspect(f)
	if err != nil {
		writeComment(&out, "", fmt.Sprintf("The module %q is faulty: %v.", f.ID(), err))
		return out.String()
	}
	writeComment(&out, "", f.Summary())
	fmt.Fprintf(&out, "%s %q {\n", f.Kind(), f.Name())
	describeBlock(&out, entry, reflect.ValueOf(f.Defaults()), "", "  ")
	out.WriteString("}\n")
	return out.String()
}

// describeBlock writes the fields whose keys are prefix and one more name.
// margin starts each line, and has a # inside a block that is commented out.
func describeBlock(out *strings.Builder, entry available, defaults reflect.Value, prefix, margin string) {
	commented := margin
	if !strings.Contains(margin, "#") {
		commented += "# "
	}
	gap := ""
	for _, field := range entry.fields {
		name, inside := strings.CutPrefix(field.Key, prefix)
		if !inside || strings.Contains(name, ".") {
			continue
		}
		out.WriteString(gap)
		gap = "\n"
		writeComment(out, margin, field.Help)

		start := commented
		if field.Block {
			if _, present := field.Get(defaults); present {
				start = margin
			}
			fmt.Fprintf(out, "%s%s {\n", start, name)
			describeBlock(out, entry, defaults, field.Key+".", start+"  ")
			fmt.Fprintf(out, "%s}\n", start)
			continue
		}
		writeComment(out, margin, "Variable: "+variablesOf(entry, field))
		value, present := field.Format(defaults)
		if present {
			start = margin
		}
		fmt.Fprintf(out, "%s%s = %s\n", start, name, value)
	}
}

func variablesOf(entry available, field schema.Field) string {
	if field.Variable == "" {
		return variableFor(entry.ID(), field)
	}
	return variableFor(entry.ID(), field) + " or " + field.Variable
}

func writeComment(out *strings.Builder, margin, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(margin)+len(line)+len(word) >= commentWidth {
			fmt.Fprintf(out, "%s#%s\n", margin, line)
			line = ""
		}
		line += " " + word
	}
	if line != "" {
		fmt.Fprintf(out, "%s#%s\n", margin, line)
	}
}
