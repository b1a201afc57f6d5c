package cli

import (
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAProblemCannotDisturbTheClustersTable(t *testing.T) {
	var out strings.Builder
	check(t, printCluster(&out, wire.ClusterStatus{Problems: []string{"partition 0 of a/\x1b[2J\nb: has no leader"}}))
	if want := `problem: partition 0 of a/\x1b[2J\nb: has no leader` + "\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q, which does not end in %q", &out, want)
	}
}
