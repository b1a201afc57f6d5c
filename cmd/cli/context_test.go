package cli

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
)

func TestContexts(t *testing.T) {
	s := newShell(t)
	other := brokertest.Start(t)
	s.piping("hush-ann\n").ok("user create ann --password-stdin --addr " + other.Addr())
	s.piping("hush-ann\n").says(0, "context save far --user ann --password-stdin --use --addr "+other.Addr(), "GALGO_ADDR is set")
	s.ok("context save near --addr " + s.Addr())

	s.shows("user show", "user galgo", "broker "+s.Addr())
	s.shows("user show --context far", "user ann", "broker "+other.Addr()+" (context far)")
	s.shows("user show --context far --user galgo", "user galgo") // with the variable's password, not ann's
	s.shows("user show --context near", "user galgo")
	t.Setenv("GALGO_ADDR", "")
	t.Setenv("GALGO_PASSWORD", "")
	t.Setenv("GALGO_DATA_DIR", t.TempDir())
	s.shows("user show", "user ann")
	s.says(4, "user show --addr "+other.Addr(), "no password") // a saved one goes to no address of a flag's
	s.says(4, "user show --user galgo", "no password", "context far")
	t.Setenv("GALGO_CONTEXT", "near")
	s.shows("user show --password "+brokertest.Password, "broker "+s.Addr()+" (context near)")
	t.Setenv("GALGO_CONTEXT", "")

	s.shows("context list", "far * "+other.Addr()+" ann password", "near -")
	if list := s.ok("context list --json"); strings.Contains(list, "hush") {
		t.Errorf("a secret is in %s", list)
	}
	s.ok("context use near")
	s.shows("context list", "near *", "far -")
	s.ok("context unset")
	s.shows("context list", "near -")
	s.says(5, "status --context absent", "only far, near")
	s.says(5, "context use absent", "only far, near")
	s.says(2, "context save bad --addr 8090", "HOST:PORT")
	s.says(2, "context save bad", "--addr")

	path, err := contexts.Path()
	check(t, err)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	check(t, os.Chmod(path, 0o644))
	s.says(1, "status --context far", "chmod 600")
	check(t, os.Chmod(path, 0o600))
	check(t, os.WriteFile(path, []byte(`{"contexts": hush`), 0o600))
	s.says(1, "context save new --addr "+s.Addr(), path, "mend or delete")
	if kept, _ := os.ReadFile(path); string(kept) != `{"contexts": hush` {
		t.Errorf("a damaged file became %q", kept)
	}
}

func TestAnUnsetVariableInAFlagDoesNotPickTheDefault(t *testing.T) {
	s := newShell(t, "topic create shop/orders")
	for _, flag := range []string{"--addr", "--context", "--user", "--password", "--token", "--tls-ca"} {
		s.says(2, "topic delete shop/orders --yes "+flag+"=", flag+" is empty")
	}
	s.shows("topic list", "shop/orders")
	for _, command := range []string{"data verify", "data dump", "data repair", "data reset-root-password", "config show"} {
		s.says(2, command+" --data-dir=", "--data-dir is empty")
	}
}

func TestAnUnreachableBrokerSaysWhatToTry(t *testing.T) {
	s := newShell(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	// A connection's own port refuses others, and no other test can take it meanwhile.
	holder, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer holder.Close()
	line := "topic list --addr " + holder.LocalAddr().String()
	s.says(3, line, "cannot reach", "check that it is running")
	t.Setenv("GALGO_PASSWORD", "")
	t.Setenv("GALGO_DATA_DIR", t.TempDir())
	s.says(3, line, "cannot reach", "galgo serve")
}
