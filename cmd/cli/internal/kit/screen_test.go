package kit

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/sdk/client"
)

func TestACharacterSplitBetweenWritesIsJudgedWhole(t *testing.T) {
	var shown strings.Builder
	s := &screen{raw: &shown}
	for _, b := range []byte("é😀\u009b\xf0\x9f\n") {
		_, _ = s.Write([]byte{b})
	}
	if want := `é😀\u009b\xf0\x9f` + "\n"; shown.String() != want {
		t.Errorf("got %q, want %q", &shown, want)
	}
}

func TestProgressIsOnlyForLongWorkAtATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	const line = clearLine + "1.0 MB of 4.0 MB (25%), 2.0 MB/s"
	for _, c := range []struct {
		terminal bool
		lasts    time.Duration
		want     string
	}{
		{true, progressInterval + time.Millisecond, line + clearLine + "note\n"},
		{true, time.Millisecond, "note\n"},
		{false, time.Minute, "note\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown strings.Builder
			cmd := &cobra.Command{}
			if cmd.SetErr(&shown); c.terminal {
				cmd.SetErr(&screen{raw: &shown})
			}
			stop := Progress(cmd, func(elapsed time.Duration) string { return Transfer(1e6, 4e6, elapsed) })
			time.Sleep(c.lasts)
			cmd.PrintErrln("note")
			stop()
			if shown.String() != c.want {
				t.Errorf("got %q, want %q", &shown, c.want)
			}
		})
	}
}

func TestOutputReplacesTheProgress(t *testing.T) {
	var shown strings.Builder
	stderr := &screen{raw: &shown}
	stdout, _ := guardStreams(&screen{raw: &shown}, stderr)
	stderr.setStatus("working")
	fmt.Fprintln(stdout, "row")
	if want := clearLine + "working" + clearLine + "row\n"; shown.String() != want {
		t.Errorf("got %q, want %q", &shown, want)
	}
}

func TestASlowLoginSaysWhatItWaitsFor(t *testing.T) {
	t.Setenv("TERM", "xterm")
	synctest.Test(t, func(t *testing.T) {
		var shown strings.Builder
		cmd := &cobra.Command{}
		cmd.SetErr(&screen{raw: &shown})
		connection := AddConnection(cmd, nil)
		connection.Addr, connection.Password = "127.0.0.1:1", "unsent"
		broker, err := connection.OpenWith(t.Context(), func(*client.Client) error {
			time.Sleep(2 * slowLogin)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer broker.Close()
		for _, want := range []string{"logging in at 127.0.0.1:1", "no login after 6 s; for a cluster, see `galgo cluster status`; Ctrl-C gives up" + clearLine} {
			if !strings.Contains(shown.String(), want) {
				t.Errorf("%q is missing from %q", want, &shown)
			}
		}
	})
}
