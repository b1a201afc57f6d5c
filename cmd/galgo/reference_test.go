package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	page       = "../../docs/configuration.md"
	regenerate = "go test ./cmd/galgo -run Reference -update"
)

var (
	update    = flag.Bool("update", false, "rewrite the generated part of docs/configuration.md")
	generated = regexp.MustCompile(`(?s)<!-- generated .*<!-- end of generated -->`)
)

func TestReferenceIsCurrent(t *testing.T) {
	old, err := os.ReadFile(page)
	if err != nil || !generated.Match(old) {
		t.Fatalf("%s has no generated part: %v", page, err)
	}
	current := generated.ReplaceAllLiteral(old, []byte(reference(t)))
	if *update {
		if err := os.WriteFile(page, current, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !slices.Equal(old, current) {
		t.Errorf("docs/configuration.md is stale; run: %s", regenerate)
	}
}

// The broker's own structs, in the shape of a module's.
type (
	brokerKeys struct {
		unchecked
		config.Config
	}
	tieringKeys struct {
		unchecked
		config.Tiering
	}
	pluginKeys struct {
		unchecked
		config.Plugin
	}
	unchecked struct{}
)

func (unchecked) Validate() error { return nil }

type described struct {
	ID, Summary string
	Settings    module.Settings
}

func standardModules(t *testing.T) (modules []described) {
	if err := json.Unmarshal([]byte(galgo(t, 0, "modules", "--json")), &modules); err != nil {
		t.Fatal(err)
	}
	return modules
}

func describe(t *testing.T, c module.Config) module.Settings {
	settings, err := module.Describe(c)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func reference(t *testing.T) string {
	w := writer{t: t}
	fmt.Fprintf(&w, "<!-- generated from the settings' structs by: %s -->\n", regenerate)
	w.table("The broker", "", describe(t, &brokerKeys{Config: config.Default()}))
	for _, m := range standardModules(t) {
		kind, name, _ := strings.Cut(m.ID, ".")
		w.table(fmt.Sprintf("`%s %q`", kind, name), m.Summary, m.Settings)
	}
	w.table("Any `tiering` block", "These say how the broker uses the store.", describe(t, &tieringKeys{Tiering: defaultTiering(t)}))
	w.table("The `plugin` block", "Inside a `transport`, `auth` or `tiering` block, it runs the module in a child process.", describe(t, &pluginKeys{}))
	return w.String() + "\n<!-- end of generated -->"
}

func defaultTiering(t *testing.T) config.Tiering {
	program := &config.Plugin{Command: "unused"}
	resolved, err := config.Config{Modules: []config.Module{
		{Kind: module.KindTiering, Name: "any", Plugin: program}, {Kind: module.KindAuth, Name: "any", Plugin: program},
	}}.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return *resolved.Modules[0].Tiering
}

type writer struct {
	strings.Builder
	t *testing.T
	// blocks are those written so far, so that a shared one is written once.
	blocks []writtenBlock
}

type writtenBlock struct {
	under   string
	content module.Settings
}

func (w *writer) table(heading, summary string, settings module.Settings) {
	fmt.Fprintf(w, "\n### %s\n\n", heading)
	if summary != "" {
		fmt.Fprintf(w, "%s\n\n", summary)
	}
	if len(settings) == 0 {
		w.WriteString("It has no settings of its own.\n")
		return
	}
	w.WriteString("| Key | Type | Default | Meaning |\n|---|---|---|---|\n")
	for i := 0; i < len(settings); i++ {
		setting := settings[i]
		if strings.HasSuffix(setting.Key, "*") {
			continue
		}
		if setting.Help == "" {
			w.t.Errorf("in %s, %s has no help", heading, setting.Key)
		}
		meaning := markdown.Replace(setting.Help)
		if setting.Variable != "" {
			meaning += " `" + setting.Variable + "` sets it too."
		}
		content := slices.DeleteFunc(slices.Clone(settings), func(s module.Setting) bool { return !strings.HasPrefix(s.Key, setting.Key+".") })
		if earlier := slices.IndexFunc(w.blocks, func(b writtenBlock) bool { return reflect.DeepEqual(b.content, content) }); earlier >= 0 {
			meaning += " Its keys are as in " + w.blocks[earlier].under + "."
			i += len(content)
		} else if len(content) > 0 {
			w.blocks = append(w.blocks, writtenBlock{heading, content})
		}
		fmt.Fprintf(w, "| `%s` | %s | %s | %s |\n", strings.ReplaceAll(setting.Key, "*", "NAME"), typeName(setting, content), defaultOf(setting), meaning)
	}
}

var markdown = strings.NewReplacer("*", `\*`, "|", `\|`, "<", `\<`)

func typeName(setting module.Setting, content module.Settings) string {
	switch {
	case setting.Secret:
		return "secret"
	case setting.Type == module.TypeMap && content[0].Type == module.TypeBlock:
		return "labelled blocks"
	case setting.Type == module.TypeMap:
		return "map of " + typeName(content[0], nil) + "s"
	case setting.Type == module.TypeInt, setting.Type == module.TypeUint, setting.Type == module.TypeFloat:
		return "number"
	case setting.Type == module.TypeString:
		return "text"
	}
	return string(setting.Type)
}

func defaultOf(setting module.Setting) string {
	if len(setting.Default) == 0 {
		return ""
	}
	text := setting.Default[0]
	switch setting.Type {
	case module.TypeList:
		text = `["` + strings.Join(setting.Default, `", "`) + `"]`
	case module.TypeDuration:
		duration, _ := time.ParseDuration(text)
		text = strconv.Quote(strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(duration.String()))
	case module.TypeString, module.TypeText:
		text = strconv.Quote(text)
	default:
	}
	return "`" + text + "`"
}
