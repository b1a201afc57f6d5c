package test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

const exampleCluster = "../examples/cluster/galgo.hcl"

// trialHome has the example as galgo-trial/galgo.hcl, with ports that are the test's own.
func trialHome(t *testing.T) *galgotest.Home {
	var tcp []string
	spare := clustertest.New(t)
	text, err := os.ReadFile(exampleCluster)
	check(t, err)
	text = regexp.MustCompile(`[a-z]+ = \d{4}`).ReplaceAllFunc(text, func(entry []byte) []byte {
		listener, _, _ := strings.Cut(string(entry), " ")
		port := fmt.Sprint(spare.List(listener).Ports["tcp"])
		if listener == "tcp" {
			tcp = append(tcp, "127.0.0.1:"+port)
		}
		return []byte(listener + " = " + port)
	})
	home := galgotest.NewHome(t)
	home.Env = append(home.Env, "GALGO_CLUSTER_SECRET=not a real cluster secret", "GALGO_ADDR="+strings.Join(tcp, ","))
	check(t, os.Mkdir(filepath.Join(home.Dir, "galgo-trial"), 0o700))
	check(t, os.WriteFile(filepath.Join(home.Dir, "galgo-trial", "galgo.hcl"), text, 0o600))
	return home
}

func TestTheClusterFilesAreValid(t *testing.T) {
	t.Parallel()
	home := trialHome(t)
	example, err := filepath.Abs(exampleCluster)
	check(t, err)
	succeeds(t, home.Run("", "validate", example))

	page, err := os.ReadFile("../docs/cluster.md")
	check(t, err)
	_, file, _ := strings.Cut(string(page), "```hcl\n")
	file, _, _ = strings.Cut(file, "```")
	mentions(t, file, `cluster "raft"`)
	check(t, os.WriteFile(filepath.Join(home.Dir, "page.hcl"), []byte(file), 0o600))
	succeeds(t, home.Run("", "validate", "page.hcl"))
}

func TestATrialOutlivesANodeAndStopsOnCtrlC(t *testing.T) {
	t.Parallel()
	home := trialHome(t)
	trial := home.Command("cluster", "trial")
	output, err := trial.StderrPipe()
	check(t, err)
	check(t, trial.Start())
	var mu sync.Mutex
	var log strings.Builder
	logged := func() string {
		mu.Lock()
		defer mu.Unlock()
		return log.String()
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			mu.Lock()
			log.WriteString(lines.Text() + "\n")
			mu.Unlock()
		}
	}()
	defer func() {
		if t.Failed() {
			t.Log(logged())
		}
	}()
	pidOf := func(node string) int {
		all := regexp.MustCompile(node+` \| process (\d+)`).FindAllStringSubmatch(logged(), -1)
		pid, err := strconv.Atoi(all[len(all)-1][1])
		check(t, err)
		return pid
	}
	galgotest.Until(t, "the cluster is up", func() bool {
		return strings.Contains(logged(), "the cluster is up") || strings.Contains(logged(), "did not start")
	})

	succeeds(t, home.Run("", "topic", "create", "shop/orders", "--partitions", "3"))
	succeeds(t, home.Run("1\n2\n3\n", "produce", "shop/orders"))
	galgotest.Until(t, "every replica is in step", func() bool {
		return strings.Contains(succeeds(t, home.Run("", "cluster", "status")), "0 without a leader, 0 under-replicated")
	})
	check(t, syscall.Kill(pidOf("a"), syscall.SIGKILL))
	succeeds(t, home.Run("4\n5\n6\n", "produce", "shop/orders"))
	if got := slices.Sorted(strings.FieldsSeq(succeeds(t, home.Run("", "consume", "shop/orders")))); strings.Join(got, "") != "123456" {
		t.Errorf("read %q", got)
	}

	check(t, trial.Process.Signal(os.Interrupt))
	<-ended
	check(t, trial.Wait())
	mentions(t, logged(), "a | starting again", "b | stopping", "c | stopping")
	for _, node := range []string{"a", "b", "c"} {
		if syscall.Kill(pidOf(node), 0) == nil {
			t.Errorf("node %s outlived the trial", node)
		}
	}
}

func TestATrialEndsIfANodeCannotStart(t *testing.T) {
	t.Parallel()
	home := trialHome(t)
	check(t, os.WriteFile(filepath.Join(home.Dir, "galgo-trial", "b"), nil, 0o600))
	result := home.Run("", "cluster", "trial")
	if mentions(t, result.Stderr, "galgo: node b did not start"); result.ExitCode != 1 {
		t.Errorf("exit status %d", result.ExitCode)
	}
}
