//go:build interop

package monitoring_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Fatal("this test needs Prometheus's promtool on the PATH; `.ci/run monitoring` installs it")
	}
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = example, strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	text := scrape(t, startCluster(t), "a")
	if !strings.Contains(text, "# TYPE galgo_") {
		t.Fatalf("the scrape is %q", text)
	}
	promtool(t, text, "check", "metrics")
}

func TestPromtoolAcceptsTheRules(t *testing.T) {
	promtool(t, "", "check", "config", "prometheus.yml")
	promtool(t, "", "check", "rules", "alerts.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
}

func TestPromtoolParsesTheDashboardsQueries(t *testing.T) {
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range dashboardQueries(t) {
		rules = fmt.Appendf(rules, "  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(query, "$__rate_interval", "1m"))
	}
	file := filepath.Join(t.TempDir(), "rules.yml")
	check(t, os.WriteFile(file, rules, 0o600))
	promtool(t, "", "check", "rules", file)
}
