package test

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestUsageMistakes(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password})
	for line, want := range map[string]string{
		"":                                   "serve",
		"prodcue s/t --raw":                  `did you mean "produce"`,
		"topic":                              "create",
		"topic create":                       "missing STREAM/TOPIC",
		"topic create orders":                "STREAM/TOPIC",
		"topic create s/t --partitions 0":    "0 partitions",
		"topic create s/t --durability some": "persisted or replicated",
		"topic create s/t --option size":     "KEY=VALUE",
		"consume s/t file.txt":               `unexpected argument "file.txt"`,
		"consume s/t --from 03/01/2026":      "03/01/2026",
		"consume s/t --form first":           "--form",
		"consume s/t --group=":               "--group is empty",
		"status --addr 8090":                 "HOST:PORT",
		"modules transport.pigeon":           "transport.tcp",
		"serve --data-dir= " + anyPort:       "--data-dir is empty",
		"bench --batch 0":                    "--batch",
		"bench --size 1MB":                   "64 MiB",
		"bench --volume 1kB":                 "--volume",
	} {
		t.Run(line, func(t *testing.T) { failsInOneLine(t, b.Run("", strings.Fields(line)...), 2, want, "--help") })
	}
	mentions(t, succeeds(t, b.Run("", "produce", "--help")), "Examples:", "--raw")
	if help := succeeds(t, b.Run("", "status", "--help")); strings.Contains(help, password) {
		t.Error("help shows the password")
	}
}

func TestTopicCreate(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "shop/clicks", "--partitions", "3", "--durability", "replicated", "--option", "segment_size=2MiB")
	topic, err := connect(t, b).Topic(patient(t), "shop", "clicks")
	check(t, err)
	replicated := func(o wire.Option) bool { return o.Key == "durability" && string(o.Value.Bytes) == "replicated" }
	if topic.PartitionCount != 3 || len(topic.Options) != 2 || !slices.ContainsFunc(topic.Options, replicated) {
		t.Errorf("created %+v", topic.Topic)
	}
	succeeds(t, b.Run("1\n2\n3\n4\n", "produce", "shop/clicks"))
	if got := slices.Sorted(strings.FieldsSeq(succeeds(t, b.Run("", "consume", "shop/clicks")))); !slices.Equal(got, []string{"1", "2", "3", "4"}) {
		t.Errorf("consumed %q", got)
	}

	failsInOneLine(t, b.Run("", "topic", "create", "shop/clicks"), 6, "already exists")
	failsInOneLine(t, b.Run("", "topic", "create", "shop/x", "--option", "colour=red"), 1, "unknown option", "colour")
	failsInOneLine(t, b.Run("x\n", "produce", "shop/orders"), 5, "`galgo topic create shop/orders`")
	failsInOneLine(t, b.Run("", "consume", "my shop/orders"), 5, "`galgo topic create 'my shop/orders'`")
}

func TestProduceInputs(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password})
	longest := strings.Repeat("x", wire.MaxPayloadSize)
	for _, c := range []struct {
		name, flag, input, want, stderr string
		exitCode                        int
	}{
		{name: "empty", stderr: "sent 0 messages"},
		{name: "windows", input: "\ufeffa\r\n\r\nb", want: "a\nb\n", stderr: "skipped 1 empty line"},
		{name: "raw", flag: "--raw", input: "\ufeffa\r\n\r\nb", want: "\ufeffa\r\n\r\nb\n"},
		{name: "utf16", input: "\xff\xfe\xe9\x00\r\x00\n\x00", want: "é\n"},
		{name: "longest", input: "a\n" + longest + "\nb\n", want: "a\n" + longest + "\nb\n"},
		{name: "too-long", input: "a\n\n" + longest + "x\nb\n", want: "a\n", stderr: "line 3 is longer", exitCode: 1},
	} {
		topic := "inputs/" + c.name
		succeeds(t, b.Run("", "topic", "create", topic))
		if result := b.Run(c.input, strings.Fields("produce "+topic+" "+c.flag)...); result.ExitCode != c.exitCode || !strings.Contains(result.Stderr, c.stderr) {
			t.Errorf("%s: %+v", c.name, result)
		}
		if got := succeeds(t, b.Run("", "consume", topic)); got != c.want {
			t.Errorf("%s: consumed %d bytes, %.40q", c.name, len(got), got)
		}
	}
}

// typeLine starts produce, and returns once one line has reached a consumer.
func typeLine(t *testing.T, b *galgotest.Broker) *running {
	t.Helper()
	follower, typist := start(t, b.Command("consume", "s/t", "--follow")), start(t, b.Command("produce", "s/t"))
	_, err := io.WriteString(typist.stdin, "a\n")
	check(t, err)
	follower.await(follower.stdout, "a")
	return typist
}

func TestProduceSendsATypedLineAtOnce(t *testing.T) {
	t.Parallel()
	typist := typeLine(t, startWithTopic(t, "s/t"))
	check(t, typist.Process.Signal(os.Interrupt))
	result := typist.finish()
	if result.ExitCode != 1 {
		t.Errorf("exit status %d, though the input had not ended", result.ExitCode)
	}
	mentions(t, result.Stderr, "sent 1 message", "interrupted", "nothing after line 1")
}

func TestProduceNamesRejectedLines(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	typist := typeLine(t, b)
	check(t, connect(t, b).DeleteTopic(patient(t), "s", "t"))
	_, err := io.WriteString(typist.stdin, "\nb\n")
	check(t, err)
	result := typist.finish() // with its input still open
	if result.ExitCode != 5 {
		t.Errorf("exit status %d", result.ExitCode)
	}
	mentions(t, result.Stderr, "sent 1 message", "rejected, and safe to send again: line 3 ", "no such")
}

// produceToAFrozenBroker returns once produce has sent lines that get no reply.
func produceToAFrozenBroker(t *testing.T) *running {
	t.Helper()
	b := startWithTopic(t, "s/t")
	typist := typeLine(t, b)
	check(t, syscall.Kill(b.PID(), syscall.SIGSTOP))
	// This is more than a pipe and a read buffer hold.
	_, err := io.WriteString(typist.stdin, strings.Repeat(strings.Repeat("x", 999)+"\n", 20_000))
	check(t, err)
	return typist
}

func TestProduceNamesLinesOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	typist := produceToAFrozenBroker(t)
	check(t, typist.Process.Signal(syscall.SIGTERM))
	result := typist.finish()
	if result.ExitCode != 7 {
		t.Errorf("exit status %d", result.ExitCode)
	}
	mentions(t, result.Stderr, "outcome unknown, so check before sending again: line", "rejected, and safe to send again: lines", "nothing after line")
}

func TestASecondSignalEndsTheWait(t *testing.T) {
	t.Parallel()
	typist := produceToAFrozenBroker(t)
	check(t, typist.Process.Signal(syscall.SIGINT))
	check(t, typist.Process.Signal(syscall.SIGTERM))
	failsInOneLine(t, typist.finish(), 1, "second signal")
}

func TestConsumeFrom(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	succeeds(t, b.Run("a\nb\nc\n", "produce", "s/t"))
	for from, want := range map[string]string{
		"first": "a\nb\nc\n", "last": "c\n", "1": "b\nc\n", "3": "", "1000": "",
		"1h": "a\nb\nc\n", "2001-02-03": "a\nb\nc\n", "2200-01-01T00:00:00Z": "",
	} {
		if got := succeeds(t, b.Run("", "consume", "s/t", "--from", from)); got != want {
			t.Errorf("--from %s: got %q, want %q", from, got, want)
		}
	}
}

// Nobody reads the output at first, so consume is certain to be under way when
// the pipe closes, and when more messages arrive.
func TestConsumeEnds(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t", "--durability", "replicated")
	backlog := strings.Repeat(strings.Repeat("x", 999)+"\n", 5000)
	succeeds(t, b.Run(backlog, "produce", "s/t"))

	for _, flag := range []string{"--follow", "--follow=false"} {
		head := start(t, b.Command("consume", "s/t", flag))
		head.await(head.stdout, "x")
		check(t, head.stdoutPipe.Close())
		if result := head.finish(); result.ExitCode != 0 || result.Stderr != "" {
			t.Errorf("%s on a closed pipe: exit status %d, %q", flag, result.ExitCode, result.Stderr)
		}
	}

	reader := start(t, b.Command("consume", "s/t"))
	reader.await(reader.stdout, "x")
	succeeds(t, b.Run(backlog+"far past the end\n", "produce", "s/t"))
	if out := succeeds(t, reader.finish()); len(out) < len(backlog)-1000 || strings.Contains(out, "far past the end") {
		t.Errorf("printed %d more bytes, of a backlog of %d", len(out), len(backlog))
	}
}

func TestAFollowerEndsWithItsReaderThoughTheTopicIsQuiet(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	succeeds(t, b.Run("a\n", "produce", "s/t"))
	head := start(t, b.Command("consume", "s/t", "--follow"))
	head.await(head.stdout, "a")
	check(t, head.stdoutPipe.Close())
	if result := head.finish(); result.ExitCode != 0 || result.Stderr != "" {
		t.Errorf("exit status %d, %q", result.ExitCode, result.Stderr)
	}
}

func TestConsumeReadsWhatTheGoClientWrote(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	var batch client.Batch
	check(t, batch.Append(client.Record{Payload: []byte("\x00\xff\r")}))
	_, err := connect(t, b).Partition("s", "t", 0).Send(patient(t), &batch)
	check(t, err)
	if got := succeeds(t, b.Run("", "consume", "s/t")); got != "\x00\xff\r\n" {
		t.Errorf("consumed %q", got)
	}
}
