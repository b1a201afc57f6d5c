package config

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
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
	// The plugin block is the same for every module, and the manual has it.
	settings := slices.DeleteFunc(settingsOf(entry.blockParts()), func(s module.Setting) bool { return isPluginKey(s.Key) })
	describeBlock(&out, f.ID(), settings, "", "  ")
	out.WriteString("}\n")
	return out.String()
}

// describeBlock writes the settings inside the block at the key parent. margin
// starts each line, and has a # inside a block that is commented out.
func describeBlock(out *strings.Builder, id string, settings module.Settings, parent, margin string) {
	commented := margin
	if !strings.Contains(margin, "#") {
		commented += "# "
	}
	gap := ""
	for name, setting := range inside(settings, parent) {
		out.WriteString(gap)
		gap = "\n"
		writeComment(out, margin, setting.Help)

		start := commented
		if len(setting.Default) > 0 || (setting.Type == module.TypeBlock && !setting.Optional) {
			start = margin
		}
		switch entry, _ := settings.Find(setting.Key + ".*"); {
		case setting.Type == module.TypeMap && entry.Type != module.TypeBlock:
			fmt.Fprintf(out, "%s%s = { NAME = %s }\n", start, name, example(entry))
		case holdsOthers(setting):
			if setting.Type == module.TypeMap {
				name, setting = name+` "name"`, entry
			}
			fmt.Fprintf(out, "%s%s {\n", start, name)
			describeBlock(out, id, settings, setting.Key, start+"  ")
			fmt.Fprintf(out, "%s}\n", start)
		default:
			writeComment(out, margin, "Variable: "+variablesOf(id, setting))
			fmt.Fprintf(out, "%s%s = %s\n", start, name, example(setting))
		}
	}
}

// inside yields the settings of the block whose description has the key parent, by name.
func inside(settings module.Settings, parent string) iter.Seq2[string, module.Setting] {
	return func(yield func(string, module.Setting) bool) {
		for _, setting := range settings {
			if parentKey(setting.Key) == parent && !yield(strings.TrimPrefix(setting.Key, parent+"."), setting) {
				return
			}
		}
	}
}

// example returns the setting's default, or else a placeholder.
func example(setting module.Setting) string {
	if setting.Secret && setting.Type != module.TypeList {
		return "env(" + schema.Quote(cmp.Or(setting.Variable, "NAME")) + ")"
	}
	return schema.Format(setting.Type, setting.Default)
}

func variablesOf(id string, setting module.Setting) string {
	name := variableFor(id, strings.ReplaceAll(setting.Key, "*", "name"))
	if setting.Variable == "" {
		return name
	}
	return name + " or " + setting.Variable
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
