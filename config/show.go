package config

import (
	"fmt"
	"maps"
	"strings"
	"text/tabwriter"

	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Show returns the settings that [Load] would, as HCL, with the origin of each
// value in a comment. Secrets are left out, and so are resources.
func Show(src Sources, factories ...module.Factory) (string, error) {
	l, config, err := load(src, factories)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	listing{table, l.root.settings, l.given(l.root), module.ValuesOf((*rootKeys)(&config))}.block("", "")
	for i, s := range l.instances {
		header, origin := fmt.Sprintf("%s %q", s.instance.Kind, s.instance.Name), originOf(schema.Value{At: s.at})
		if s.instance.Instance != "" {
			header += " " + schema.Quote(s.instance.Instance)
		}
		fmt.Fprintf(table, "\n%s { # %s\n", header, origin)
		if s.opaque {
			fmt.Fprintln(table, "  # Its own settings are left out, as its plugin program was not run.")
		}
		listing{table, s.settings, l.given(s), config.Modules[i].values()}.block("", "  ")
		fmt.Fprintln(table, "}")
	}
	err = table.Flush()
	return out.String(), err
}

// listing writes the values of one section.
type listing struct {
	out      *tabwriter.Writer
	settings module.Settings
	given    given
	values   module.Values
}

// block writes what the block at the key parent holds.
func (l listing) block(parent, margin string) {
	around, _ := l.settings.Find(parent)
	for name, setting := range inside(l.settings, around.Key) {
		key := joinKey(parent, name)
		_, present := l.values[key]
		switch {
		case !holdsOthers(setting):
			l.value(key, name, margin)
		case setting.Type == module.TypeMap:
			l.entries(key, name, margin)
		case present:
			l.nested(key, name, margin)
		}
	}
}

func (l listing) nested(key, header, margin string) {
	if margin == "" {
		fmt.Fprintln(l.out)
	}
	fmt.Fprintf(l.out, "%s%s {\n", margin, header)
	l.block(key, margin+"  ")
	fmt.Fprintf(l.out, "%s}\n", margin)
}

func (l listing) entries(key, name, margin string) {
	entry, _ := l.settings.Find(key + ".*")
	present := maps.Clone(l.values)
	for skipped := range l.given {
		present[skipped] = nil
	}
	maps.DeleteFunc(present, func(other string, _ []string) bool { return !strings.HasPrefix(other, key+".") })
	keys := expand(entry.Key, l.settings, maps.Keys(present))
	if entry.Type == module.TypeBlock {
		for _, inner := range keys {
			l.nested(inner, name+" "+schema.Quote(inner[len(key)+1:]), margin)
		}
	} else if len(keys) > 0 {
		fmt.Fprintf(l.out, "%s%s = {\n", margin, name)
		for _, inner := range keys {
			l.value(inner, schema.Quote(inner[len(key)+1:]), margin+"  ")
		}
		fmt.Fprintf(l.out, "%s}\n", margin)
	}
}

// value comments out what cannot be shown or is not set, so that the listing loads.
func (l listing) value(key, name, margin string) {
	setting, _ := l.settings.Find(key)
	source, isGiven := l.given[key]
	items := l.values[key]
	start, text := "", schema.Format(setting.Type, items)
	switch {
	case source.Missing != "":
		start, text = "# ", "(skipped)"
	case !isGiven && strings.Join(items, "") == "":
		start, text = "# ", "(not set)"
	case setting.Secret, key == pluginKey+".args" && len(source.Calls) > 0:
		start, text = "# ", hiddenSecret
	case hideURLPasswords(text) != text:
		start, text = "# ", hideURLPasswords(text)
	}
	fmt.Fprintf(l.out, "%s%s%s\t= %s\t# %s\n", margin, start, name, text, originOf(source))
}

func originOf(value schema.Value) string {
	origin := value.At.Source
	switch {
	case origin == "":
		return "default"
	case value.At.Line > 0:
		origin = fmt.Sprintf("%s:%d", origin, value.At.Line)
	}
	return strings.Join(append([]string{origin}, value.Calls...), ", ")
}
