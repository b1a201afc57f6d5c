package datacmd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	partition = "s1-t1-p0-i1"
	segment   = "00000000000000000001.log"
	hostile   = "\x1b[2J\u009b31m\u202e\x7f\r\u2028é"
	binary    = "\xff\x00\x1b"
)

// fixture is a stopped broker's directory on the real disk.
type fixture struct {
	*testing.T
	dir string
}

func newFixture(t *testing.T) fixture {
	f := fixture{t, t.TempDir()}
	node := f.start()
	key, err := node.Create(1, 2)
	f.must(err)
	_, err = node.Send(key, "zero", "one")
	f.must(err)
	send := &core.Append{Write: rig.Write(key)}
	send.Batch, send.Identity = rig.ProducerBatch(wire.Producer{ID: 9}, hostile, binary), rig.Receipt(7, 3)
	_, err = node.Append(send)
	f.must(err)
	f.must(node.Store(key, core.Consumer{Name: hostile}, 1))
	_, err = node.Send(key, "four")
	f.must(err)
	f.must(node.Commit(rig.Change{Verb: "secret" + hostile}))
	f.must(node.Close())
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) start() *rig.Node {
	node, err := rig.Open(rig.Options{FS: vfs.OS{}, Dir: f.dir})
	f.must(err)
	return node
}

func (f fixture) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

// spoil flips a bit of the first place where a file holds text.
func (f fixture) spoil(path, text string) {
	b, err := os.ReadFile(path)
	f.must(err)
	b[strings.Index(string(b), text)] ^= 1
	f.must(os.WriteFile(path, b, 0o600))
}

func (f fixture) files() map[string]string {
	files := map[string]string{}
	f.must(filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		b, err := os.ReadFile(path)
		files[path] = string(b)
		return err
	}))
	return files
}

func rootWith(args ...string) *cobra.Command {
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(Commands(auth.Builtin())...)
	root.SetArgs(args)
	root.SetErr(new(strings.Builder))
	return root
}

func execute(args ...string) (string, error) {
	var out strings.Builder
	root := rootWith(args...)
	root.SetOut(&out)
	err := root.Execute()
	return out.String(), err
}

// run runs a command that must fail with that text, or succeed if it is empty.
func (f fixture) run(failure string, args ...string) string {
	f.Helper()
	out, err := execute(append(args, "--data-dir", f.dir)...)
	if (err != nil) != (failure != "") || err != nil && !strings.Contains(err.Error(), failure) {
		f.Fatalf("%v gave %v, want %q\n%s", args, err, failure, out)
	}
	return strings.ReplaceAll(out, f.dir, "DIR")
}

func (f fixture) wantIn(out string, wanted ...string) {
	f.Helper()
	for _, want := range wanted {
		if !strings.Contains(out, want) {
			f.Errorf("%q is missing from:\n%s", want, out)
		}
	}
}

func TestVerifyAndRepair(t *testing.T) {
	f := newFixture(t)
	f.wantIn(f.run("", "verify"), "catalog: ok, 2 sound records\n"+partition+": ok, 4 sound records, 5 messages, next offset 5\n")

	f.spoil(f.path("partitions", partition, segment), "zero")
	f.must(os.Remove(f.path("LOCK")))
	damaged := f.files()
	finding := "damage: DIR/partitions/" + partition + "/" + segment + ", bytes 0 to 478, record 1, offsets 0 to 1: a message fails its checksum\n"
	f.wantIn(f.run("found damage in 1 of 3 logs", "verify"), partition+": DAMAGED", finding, "s1-t1-p1-i1: ok")
	f.wantIn(f.run("is damaged", "dump", partition), finding, "offset 4")
	f.wantIn(f.run("add --yes", "repair"), finding, "A repair gives up these records")
	f.run("", "verify", "catalog")
	f.run("", "dump", partition, "--from", "2")
	if !maps.Equal(damaged, f.files()) {
		t.Fatal("something changed without --yes")
	}

	f.wantIn(f.run("", "repair", "--yes"), finding)
	if f.files()[f.path("damaged", partition, segment)] != damaged[f.path("partitions", partition, segment)] {
		t.Error("the original was not kept")
	}
	f.wantIn(f.run("", "verify"), "offsets 0 to 1: an earlier repair gave up these records")
	f.wantIn(f.run("", "dump", partition), "gap      offsets 0 to 1")
	if out := f.run("", "repair", "--yes"); out != "" {
		t.Errorf("a second repair printed %q", out)
	}
	node := f.start()
	if got, err := node.PollAll(node.Key(1, 0)); err != nil || len(got) != 3 || got[0].Offset != 2 {
		t.Errorf("served %v (%v)", got, err)
	}
	f.must(node.Close())
}

func TestTheCatalogIsTakenBackOnlyByName(t *testing.T) {
	f := newFixture(t)
	f.spoil(f.path("catalog", segment), "secret")
	f.spoil(f.path("catalog", "checkpoint"), "Live")
	damaged := f.files()
	f.wantIn(f.run("only if you name it", "repair", "--yes"), "moved to unknown/", "retention")
	f.run("add --yes", "repair", "catalog")
	if !maps.Equal(damaged, f.files()) {
		t.Fatal("the catalog changed")
	}
	f.run("", "repair", "catalog", "--yes")
	f.must(f.start().Close())

	f.must(os.RemoveAll(f.path("catalog")))
	f.run("restore it from a copy", "repair", "catalog", "--yes")
}

func TestDumpShowsBodiesOnlyOnRequest(t *testing.T) {
	f := newFixture(t)
	for log, body := range map[string]string{"catalog": "secret", partition: "zero"} {
		for _, format := range []string{"--json=false", "--json"} {
			if out := f.run("", "dump", log, format); out == "" || strings.Contains(out, body) {
				t.Errorf("%s %s printed %q", log, format, out)
			}
			out := f.run("", "dump", log, format, "--bodies")
			f.wantIn(out, body)
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
				t.Errorf("%s %s is not safe for a terminal: %q", log, format, out)
			}
		}
	}
}

func TestDumpAsText(t *testing.T) {
	f := newFixture(t)
	if got := f.run("", "dump"); got != "catalog\n"+partition+"\ns1-t1-p1-i1\n" {
		t.Errorf("listed %q", got)
	}
	out := f.run("", "dump", f.path("partitions", partition)+"/", "--from", "3", "--limit", "2", "--bodies")
	f.wantIn(out, "batch    offsets 2 to 3", "session=1 request=3  producer=9 epoch=0 sequence=0", `3: "\xff\x00\x1b"`, `consumer="\x1b[2J`, "stored_offset=1")
	if lines := strings.Count(out, "\n"); lines != 4 {
		t.Errorf("printed %d lines, want two records and two messages:\n%s", lines, out)
	}
}

func TestDumpAsJSONLosesNoByte(t *testing.T) {
	f := newFixture(t)
	f.wantIn(f.run("", "dump", "--json"), `{"log":"catalog"}`, `{"log":"s1-t1-p1-i1","stream":1,"topic":1,"partition":1,"incarnation":1}`)
	var payloads, consumers []string
	for line := range strings.Lines(f.run("", "dump", partition, "--json", "--bodies")) {
		var record struct {
			Details  struct{ Consumer string }
			Messages []struct {
				Offset  int
				Payload struct {
					Text   string
					Base64 []byte
				}
			}
		}
		f.must(json.Unmarshal([]byte(line), &record))
		consumers = append(consumers, record.Details.Consumer)
		for _, m := range record.Messages {
			payloads = append(payloads, strconv.Itoa(m.Offset)+m.Payload.Text+string(m.Payload.Base64))
		}
	}
	if got := strings.Join(payloads, " "); got != "0zero 1one 2"+hostile+" 3"+binary+" 4four" || strings.Join(consumers, "") != hostile {
		t.Errorf("decoded %q and %q", got, consumers)
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	f.run(`has no log "orders"`, "verify", "orders")
	f.run(`unexpected argument "more"`, "dump", "catalog", "more")
	f.run("the catalog has no offsets", "dump", "catalog", "--from", "1")
	empty := fixture{t, t.TempDir()}
	everyCommand := func(f fixture, failure string) {
		for _, args := range [][]string{{"verify"}, {"dump", "catalog"}, {"repair"}, {"repair", "--yes"}} {
			f.run(failure, args...)
		}
	}
	if everyCommand(empty, "is not a data directory"); len(empty.files()) > 0 {
		t.Error("a wrong directory gained a file")
	}
	node := f.start()
	everyCommand(f, "stop the broker")
	f.must(node.Close())
	f.must(os.WriteFile(f.path("FORMAT"), []byte("galgo data format 2\n"), 0o600))
	everyCommand(f, "run a newer Galgo")
}

func TestRepairRefusesAnotherUsersData(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a directory away")
	}
	f := newFixture(t)
	f.must(os.Chown(f.path("catalog"), 1234, 1234))
	f.run("belongs to user 1234", "repair", "--yes")
	f.run("", "verify")
}

func TestTheDirectoryIsFoundAsServeFindsIt(t *testing.T) {
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "galgo.hcl")
	f.must(os.WriteFile(file, []byte("data_dir = "+strconv.Quote(f.dir)), 0o600))
	t.Setenv("GALGO_DATA_DIR", "")
	_, err := execute("verify", "--config", file)
	f.must(err)
	t.Setenv("GALGO_DATA_DIR", f.dir)
	_, err = execute("verify")
	f.must(err)
	t.Setenv("GALGO_DATA_DIR", t.TempDir())
	f.run("", "verify", "--config", file)
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

// The command line takes a closed pipe for success, which suits only dump.
func TestAClosedPipeIsNoVerdict(t *testing.T) {
	f := newFixture(t)
	f.spoil(f.path("partitions", partition, segment), "zero")
	for _, args := range [][]string{{"verify"}, {"repair", "--yes"}} {
		root := rootWith(append(args, "--data-dir", f.dir)...)
		root.SetOut(closedPipe{})
		if err := root.Execute(); err == nil || errors.Is(err, syscall.EPIPE) {
			t.Errorf("%v gave %v", args, err)
		}
	}
}
