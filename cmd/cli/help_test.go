package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	exampleCall  = regexp.MustCompile(`(?m)(?:^|[ (])galgo ((?:"[^"]*"|'[^']*'|[^|<>#&;)\n])*)`)
	exampleWords = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

// commandsIn parses each use of galgo in a text for a shell, and returns the commands' paths.
func commandsIn(t *testing.T, text string) (paths []string) {
	t.Helper()
	for _, call := range exampleCall.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		words := exampleWords.FindAllString(call[1], -1)
		for i := range words {
			words[i] = strings.NewReplacer(`"`, "", `'`, "").Replace(words[i])
		}
		root := rootCommand(nil)
		root.InitDefaultHelpCmd()
		cmd, rest, err := root.Find(words)
		if err == nil {
			err = cmd.ParseFlags(rest)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil || cmd.HasAvailableSubCommands() {
			t.Errorf("`galgo %s` is no command line: %v", call[1], err)
		}
		paths = append(paths, cmd.CommandPath())
	}
	return paths
}

func TestEveryHelpPageHasExamplesThatParse(t *testing.T) {
	s, pages := shell{t: t}, 0
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		pages++
		path := cmd.CommandPath()
		if !slices.ContainsFunc(commandsIn(t, cmd.Example), func(used string) bool { return strings.HasPrefix(used+" ", path+" ") }) {
			t.Errorf("%s has no example of itself", path)
		}
		if page := s.ok(strings.TrimPrefix(path, "galgo") + " --help"); !strings.Contains(page, "Examples:\n"+strings.TrimRight(cmd.Example, "\n")) {
			t.Errorf("the help of %s lacks its examples:\n%s", path, page)
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	root := rootCommand(nil)
	root.InitDefaultHelpCmd()
	if visit(root); pages < 60 {
		t.Errorf("visited only %d pages", pages)
	}
	s.shows("help group reset", "galgo group reset STREAM/TOPIC GROUP")
	s.says(2, "help grup", `did you mean "group"`)
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	for _, name := range []string{"cli", "groups", "topics", "users"} {
		page, err := os.ReadFile("../../docs/" + name + ".md")
		check(t, err)
		lines := 0
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			if isSynopsis := strings.Contains(block[1], " [--"); !isSynopsis {
				lines += len(commandsIn(t, block[1]))
			}
		}
		if lines == 0 {
			t.Errorf("%s.md has no examples", name)
		}
	}
}

func TestCompletion(t *testing.T) {
	s := newShell(t, "topic create shop/orders --partitions 2", "topic create shop/$(reboot)", "topic create logs/web",
		"group create shop/orders billing", "token create deploy", "context save prod --addr 127.0.0.1:1")
	for line, want := range map[string]string{
		"consume s":                            "shop/ :6",
		"produce shop/":                        "shop/orders :4",
		"produce shop/orders ":                 ":0",
		"consume shop/orders --group ":         "billing :4",
		"consume shop/orders --partition ":     "0 1 :4",
		"group reset shop/orders ":             "billing :4",
		"stream delete l":                      "logs :4",
		"user show ":                           "galgo :4",
		"token delete ":                        "deploy :4",
		"grant add galgo read_topics on logs/": "logs/web :4",
		"grant add galgo send":                 "send_messages :4",
		"topic update logs/web --option mes":   "message_expiry= messages_required_to_save= :6",
		"help gr":                              "grant group :4",
		"help group re":                        "reset :4",
		"status ":                              ":4",
		"serve --config ":                      ":0",
		"apply ":                               ":0",
		"status --context ":                    "prod :4",
		"topic show --password wrong shop/":    ":4",
	} {
		if got := strings.Join(strings.Fields(s.ok("__complete", strings.Split(line, " ")...)), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		if !strings.Contains(s.ok("completion "+name), "__complete") {
			t.Errorf("the script for %s does not call galgo", name)
		}
	}
	s.says(2, "completion csh", "bash")
}
