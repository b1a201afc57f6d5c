package test

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// A page's steps are its sh blocks, each with the text block that follows it, and
// the sentences that stop the broker. The text has lines that the commands must
// print, in any order, where ... stands for anything.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)\n```(?:\n\n```text\n(.*?)\n```)?|Stop the broker with Ctrl-C")

// The comments that may end a block.
const (
	failsComment   = " # fails"
	runsOnComment  = " # until Ctrl-C"
	blockTimeLimit = 4 * galgotest.Patience // a block may compile Galgo
)

// reader follows a page word for word, but for its loopback address: with one of
// its own, the ports are free.
type reader struct {
	t    *testing.T
	home *galgotest.Home
	ip   string
	// state is the script that restores the shell's variables and directory.
	state  string
	broker *exec.Cmd
}

// newReader starts in the checkout, and has galgo on its PATH.
func newReader(t *testing.T) *reader {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has many loopback addresses")
	}
	home, checkout := homeWithGo(t)
	r := &reader{t: t, home: home, ip: fmt.Sprintf("127.%d.%d.1", 1+rand.N(250), rand.N(250)), state: filepath.Join(home.Dir, "state")}
	check(t, os.WriteFile(r.state, nil, 0o600))
	bin := t.TempDir()
	check(t, exec.Command("cp", galgotest.Binary(t), bin).Run()) // `go install` finds it up to date
	home.Dir = checkout
	home.Env = append(home.Env, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "CGO_ENABLED=0",
		"GALGO_TRANSPORT_TCP_LISTEN="+r.ip+":8090", "GALGO_ADDR="+r.ip+":8090")
	return r
}

func (r *reader) follow(path string) {
	page, err := os.ReadFile(path)
	check(r.t, err)
	brokers := 0
	for _, step := range tutorialStep.FindAllStringSubmatch(strings.ReplaceAll(string(page), "127.0.0.1", r.ip), -1) {
		if commands, output := step[1], step[2]; commands != "" {
			r.run(commands, output)
			continue
		}
		check(r.t, r.broker.Process.Signal(os.Interrupt))
		check(r.t, r.broker.Wait())
		r.broker, brokers = nil, brokers+1
	}
	if brokers == 0 || r.broker != nil {
		r.t.Errorf("%s must start a broker, and stop it", path)
	}
}

func (r *reader) run(commands, output string) {
	t := r.t
	last := strings.LastIndex(commands, "\n") + 1
	runsOn, fails := strings.HasSuffix(commands, runsOnComment), strings.HasSuffix(commands, failsComment)
	script := commands + "\n" + `{ export -p; echo "cd '$PWD'"; } >"$0"`
	if runsOn {
		script = commands[:last] + "exec " + commands[last:] // so that the signal reaches it
	}
	cmd := r.home.Program("sh", "-e", "-c", `. "$0"`+"\n"+script, r.state)
	printed, writer, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { printed.Close() })
	cmd.Stdout, cmd.Stderr = writer, writer
	check(t, cmp.Or(cmd.Start(), writer.Close(), printed.SetReadDeadline(time.Now().Add(blockTimeLimit))))

	var seen strings.Builder
	missing, lines := patternsOf(output), bufio.NewScanner(printed)
	for (len(missing) > 0 || !runsOn) && lines.Scan() {
		fmt.Fprintln(&seen, lines.Text())
		missing = slices.DeleteFunc(missing, func(p *regexp.Regexp) bool { return p.Match(lines.Bytes()) })
	}
	if len(missing) > 0 || lines.Err() != nil {
		t.Fatalf("%s\ndid not print %q (%v), but:\n%s", commands, missing, lines.Err(), &seen)
	}
	switch {
	case runsOn && strings.Contains(commands[last:], "galgo serve"):
		r.broker = cmd
	case runsOn:
		check(t, cmd.Process.Signal(syscall.SIGINT))
		_ = cmd.Wait()
	case (cmd.Wait() != nil) != fails:
		t.Fatalf("%s\nended with %v:\n%s", commands, cmd.ProcessState, &seen)
	}
}

func patternsOf(output string) (patterns []*regexp.Regexp) {
	for line := range strings.Lines(output) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), ` \.\.\. `, ".*")
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
}

func TestThePluginTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	if version, _ := exec.Command("logger", "--version").Output(); !strings.Contains(string(version), "util-linux") {
		t.Skip("this needs the logger command of util-linux, which .ci/run installs")
	}
	// The directory is listed so that a change there voids go test's cached result.
	_, err := os.ReadDir("../examples/syslog")
	check(t, err)
	newReader(t).follow("../docs/plugins.md")
}

func TestThePluginTutorialShowsTheExamplesCode(t *testing.T) {
	t.Parallel()
	var code []byte
	for _, file := range []string{"config.go", "sink.go", "cmd/galgo-transport-syslog/main.go"} {
		content, err := os.ReadFile("../examples/syslog/" + file)
		check(t, err)
		code = append(code, content...)
	}
	page, err := os.ReadFile("../docs/plugins.md")
	check(t, err)
	excerpts := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(excerpts) == 0 {
		t.Error("the page shows no code")
	}
	for _, excerpt := range excerpts {
		if !strings.Contains(string(code), excerpt[1]) {
			t.Errorf("the example does not have:\n%s", excerpt[1])
		}
	}
}
