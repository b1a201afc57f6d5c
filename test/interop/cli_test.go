//go:build interop

package interop

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// The versions of Iggy's CLI, which speak protocol 0.11 and 0.12.2.
const cli011, cli012 = "0.14.0", "0.14.1-edge.7"

// cannotSucceed names the subcommands that the scripts run only up to a failure.
var cannotSucceed = map[string]string{
	"login":            "it stores its token in a desktop keyring",
	"pat delete":       "it looks in that keyring, once the broker has deleted the token",
	"metadata changes": "the broker has no change feed",
}

func TestEverySubcommandOfTheCLIs(t *testing.T) {
	t.Parallel()
	for _, version := range []string{cli011, cli012} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			binary, err := installCLI(version)
			check(t, err)
			// succeeded has an entry for each command line that was run.
			succeeded, scriptsRun := map[string]bool{}, 0
			for name, script := range scripts {
				t.Run(name, func(t *testing.T) {
					broker := galgotest.Start(t, galgotest.Options{RootPassword: password})
					script(&cli{
						t: t, binary: binary, old: version == cli011, broker: broker, succeeded: succeeded,
						credentials: []string{"-u", galgotest.RootUser, "-p", password},
					})
					scriptsRun++
				})
			}
			if scriptsRun == len(scripts) {
				wantAllCovered(t, subcommands(t, binary), succeeded)
			}
		})
	}
}

func wantAllCovered(t *testing.T, all []string, succeeded map[string]bool) {
	for line := range succeeded {
		// This also shows that the help was understood.
		if !slices.ContainsFunc(all, func(subcommand string) bool { return invokes(line, subcommand) }) {
			t.Errorf("`%s` is none of the subcommands in the help: %q", line, all)
		}
	}
	for _, subcommand := range all {
		covered := false
		for line, ok := range succeeded {
			covered = covered || invokes(line, subcommand) && (ok || cannotSucceed[subcommand] != "")
		}
		if !covered {
			t.Errorf("no script runs `%s` with success", subcommand)
		}
	}
	t.Logf("%d subcommands, in %d command lines", len(all), len(succeeded))
}

func invokes(line, subcommand string) bool { return strings.HasPrefix(line+" ", subcommand+" ") }

var (
	commandsSection = regexp.MustCompile(`(?s)\nCommands:\n(.*?)\n\n`)
	commandEntry    = regexp.MustCompile(`(?m)^  (\S+)`)
)

// subcommands returns the leaves of the CLI's own help, from path down.
func subcommands(t *testing.T, binary string, path ...string) (leaves []string) {
	help, err := galgotest.NewHome(t).Program(binary, append(slices.Clip(path), "--help")...).Output()
	check(t, err)
	section := commandsSection.FindStringSubmatch(string(help))
	if section == nil {
		return []string{strings.Join(path, " ")}
	}
	for _, entry := range commandEntry.FindAllStringSubmatch(section[1], -1) {
		if name := entry[1]; name != "help" {
			leaves = append(leaves, subcommands(t, binary, append(slices.Clip(path), name)...)...)
		}
	}
	return leaves
}

// cli runs one version of Iggy's CLI against one broker.
type cli struct {
	t      *testing.T
	binary string
	// old is set for protocol 0.11.
	old         bool
	broker      *galgotest.Broker
	succeeded   map[string]bool
	credentials []string
	stdin       string
}

// as returns the CLI with other credentials, given as flags.
func (c cli) as(flags string) *cli {
	c.credentials = strings.Fields(flags)
	return &c
}

func (c cli) reading(stdin string) *cli {
	c.stdin = stdin
	return &c
}

// either picks by version.
func (c *cli) either(in011, in012 string) string {
	if c.old {
		return in011
	}
	return in012
}

// ok runs a command line that must succeed. Its output must match each pattern,
// or not match one that begins with "!". A table's row reads |a|b|c|.
func (c *cli) ok(line string, patterns ...string) string {
	c.t.Helper()
	return c.run(line, true, patterns)
}

// fails is like ok, for a command line that must fail.
func (c *cli) fails(line string, patterns ...string) {
	c.t.Helper()
	c.run(line, false, patterns)
}

var (
	// These lines repeat the arguments and the environment, and so would match many a pattern.
	preamble   = regexp.MustCompile(`(?m)^(Executing |.*keyring backend unavailable).*$`)
	cellBorder = regexp.MustCompile(`( *\| *)+`)
)

func (c *cli) run(line string, wantSuccess bool, patterns []string) string {
	c.t.Helper()
	home := c.broker.Home
	cmd := home.Program(c.binary, slices.Concat([]string{"--tcp-server-address", c.broker.Addr}, c.credentials, strings.Fields(line))...)
	cmd.Env = append(cmd.Env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(home.Dir, "no-keyring"))
	var raw strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &raw, &raw
	check(c.t, cmd.Start())
	watchdog := time.AfterFunc(galgotest.Patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	output := cellBorder.ReplaceAllString(preamble.ReplaceAllString(raw.String(), ""), "|")
	if hung := !watchdog.Stop(); hung || (err == nil) != wantSuccess {
		c.t.Fatalf("iggy %s ended with %v:\n%s", line, err, output)
	}
	for _, pattern := range patterns {
		if rest, negated := strings.CutPrefix(pattern, "!"); regexp.MustCompile(asRow(rest)).MatchString(output) == negated {
			c.t.Errorf("iggy %s: the output fails the pattern %s:\n%s", line, pattern, output)
		}
	}
	c.succeeded[line] = c.succeeded[line] || wantSuccess
	return output
}

// asRow makes a pattern's bars literal, and lets * stand for one cell.
func asRow(pattern string) string {
	return strings.NewReplacer("|*", `\|[^|\n]*`, "|", `\|`).Replace(pattern)
}
