package cli

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestProduceFiles(t *testing.T) {
	s := newShell(t, "topic create s/lines", "topic create s/whole")
	windows, unended := s.file("w.txt", "\xff\xfea\x00\r\x00\n\x00"), s.file("u.txt", "\ufeffb\r\n\r\nc")
	s.piping("d").ok("produce s/lines", unended, windows, "-", unended)
	s.says(1, "produce s/lines "+windows+" absent.txt", `no file "absent.txt"`)
	s.says(1, "produce s/lines "+t.TempDir(), "is a directory")
	s.prints("consume s/lines", "b\nc\na\nd\nb\nc\n")

	s.says(1, "produce s/whole --whole "+unended+" "+s.file("empty", ""), "empty: the input is empty", "nothing after "+unended+" was sent")
	s.prints("consume s/whole", "\ufeffb\r\n\r\nc\n")
}

func TestProduceKeysAndHeaders(t *testing.T) {
	s := newShell(t, "topic create s/t", "topic create s/wide --partitions 8")
	s.piping("one\n").ok("produce s/t --key k -H a=b=c -H n:int16=-2 -H x:y:bool=true")
	s.piping("k2\ttwo\tparts\n\tkeyless\n").ok(`produce s/t --key-separator \t`)
	s.piping(`{"a":{"id":12345678901234567890}}` + "\r\n \n" + `{"a.id":"\u00e9"}`).ok("produce s/t --key-field a.id")
	s.prints("consume s/t --format {offset}|{key}|{headers}|{header.n}|{{{size}}}",
		"0|k|a=b=c,n=-2,x:y=true|-2|{3}\n1|k2|||{9}\n2||||{7}\n3|12345678901234567890|||{33}\n4|é|||{17}\n")

	s.piping("1\n2\n3\n").ok("produce s/wide --key k")
	partition := string(rune('0' + wire.PartitionOfKey([]byte("k"), 8)))
	s.prints("consume s/wide --partition "+partition, "1\n2\n3\n")
}

func TestProduceNamesTheLineThatItCannotSend(t *testing.T) {
	s := newShell(t, "topic create s/t")
	const good = `{"id":"","payload":"x","key":"k"}`
	for _, c := range []struct{ flags, line, want string }{
		{"--key-field key", `{"other":1}`, `no member "key"`},
		{"--key-field key", `{"key":null}`, "null, which cannot be a key"},
		{"--key-field key", `{"key":{}}`, "cannot be a key"},
		{"--key-field key", `{"key":"` + strings.Repeat("k", 256) + `"}`, "255 bytes"},
		{"--key-field key", `key,other`, "not a JSON object"},
		{"--key-field key", "{\"key\":\"caf\xe9\"}", "not UTF-8"},
		{"--key-separator :", "plain", `no ":"`},
		{"--key-separator :", "key:", "payload is empty"},
		{"--json", `{`, "jq -c"},
		{"--json", good + good, "more after"},
		{"--json", `{"value":"x"}`, `no member "value"`},
		{"--json", `{"key":"k"}`, `no "payload"`},
		{"--json", `{"payload":"\ud83d"}`, "half of a character"},
		{"--json", `{"payload":"x","payload_base64":"eA=="}`, "both"},
		{"--json", `{"payload_base64":"?"}`, "not base64"},
		{"--json", `{"payload":"x","id":"12"}`, "32 hexadecimal"},
		{"--json", `{"payload":"x","headers":{"a":"b"}}`, `"headers" cannot be this object`},
		{"--json", `{"payload":"x","headers":[{"name":"n","type":"uint8","value":256}]}`, `"256" is no value of the type uint8`},
		{"--json --keep-partition", `{"payload":"x","partition":1}`, "no such partition"},
	} {
		status, path := 1, s.file("in.jsonl", good+"\n\n"+c.line+"\n"+good+"\n")
		if strings.Contains(c.want, "no such") {
			status = 5
		}
		s.says(status, "produce s/t "+path+" "+c.flags, "sent 1 message ", path+": line 3: ", c.want, "nothing after line 1 of "+path)
	}
	for flags, want := range map[string]string{
		"--key a --key-field b": "not both", "--key=": "--key is empty", "-H a": "NAME=VALUE", "-H a=": "1 to 255", "-H a:itn=1": "not a type",
		"-H a=1 -H a=2": "twice", "-H galgo-key=1": "reserved", "-p -1": "whole number", "--keep-partition": "--json", "- -": "only once",
	} {
		s.says(2, "produce s/t "+flags, want)
	}
}

func TestJSONOutputCanBeProducedAgain(t *testing.T) {
	s := newShell(t, "topic create s/t --partitions 3", "topic create s/copy --partitions 3", "topic create s/narrow --partitions 2")
	typed, err := client.EncodeHeaders(wire.UserHeaders{{Key: wire.TextValue("n"), Value: wire.Value{Kind: wire.KindUint64, Bytes: []byte("\xff\xff\xff\xff\xff\xff\xff\xff")}}})
	check(t, err)
	records := []client.Record{
		{Payload: []byte("two\r\nlines \x00\x1b\u009b<&>\ufffd😀"), Key: []byte("k"), Headers: typed},
		{Payload: []byte("\xff\xfe"), Key: []byte("\x80"), Headers: []byte("encrypted")},
		{Payload: []byte(" ")},
	}
	for partition := range uint32(3) {
		var batch client.Batch
		for _, r := range records {
			check(t, batch.Append(r))
		}
		_, err := s.Client().Partition("s", "t", partition).Send(t.Context(), &batch)
		check(t, err)
	}
	dump := s.ok("consume s/t --json")
	if !strings.Contains(dump, `"key":"k","headers":[{"name":"n","type":"uint64","value":"18446744073709551615"}],"payload":"two\r\nlines \u0000\u001b\u009b<&>`) {
		t.Errorf("printed %s", dump)
	}
	s.piping(dump).ok("produce s/copy --json --keep-partition")
	timeless := func(text string) []string {
		return slices.Sorted(strings.Lines(regexp.MustCompile(`"time":"[^"]+Z"`).ReplaceAllString(text, "")))
	}
	if copied := s.ok("consume s/copy --json"); len(timeless(dump)) != 9 || !slices.Equal(timeless(copied), timeless(dump)) {
		t.Errorf("the copy is\n%s\nof\n%s", copied, dump)
	}
	s.prints("consume s/copy -p 2 --from 1 -n 1 --format {key}{payload}", "\x80\xff\xfe\n")

	s.piping(dump).ok("produce s/narrow --json")
	keyless := map[uint32]int{}
	for line := range strings.Lines(s.ok("consume s/narrow --json")) {
		var m struct {
			Partition    uint32
			Key, Payload string
		}
		check(t, json.Unmarshal([]byte(line), &m))
		if m.Key != "" && m.Partition != wire.PartitionOfKey([]byte(m.Key), 2) {
			t.Errorf("a key is in the wrong partition: %s", line)
		} else if m.Payload == " " {
			keyless[m.Partition]++
		}
	}
	if keyless[0] != 2 || keyless[1] != 1 {
		t.Errorf("those with no key are in %v", keyless)
	}

	s.ok("topic create s/made")
	s.piping(`{"payload":{"a": 1},"key":"old","headers":[{"name":"a","value":"old"},{"name":"b","type":"float","value":1.5}]}`).ok("produce s/made --json -k new -H a=new")
	s.prints("consume s/made --format {key}|{headers}|{payload}", `new|b=1.5,a=new|{"a": 1}`+"\n")
}

func TestConsumeBounds(t *testing.T) {
	s := newShell(t, "topic create s/t")
	s.piping("a\nb\n").ok("produce s/t")
	s.piping("c\nd\n").ok("produce s/t")
	third := strings.TrimSpace(s.ok("consume s/t --from 2 --limit 1 --format {time}"))
	for flags, want := range map[string]string{
		"--from 1 --until 3": "b\nc\n", "--until " + third: "a\nb\n", "--from " + third: "c\nd\n", "--until 0": "", "--from end": "",
		"--from 2d --limit 3": "a\nb\nc\n", "--follow --limit 4": "a\nb\nc\nd\n", "--group new --from end": "",
	} {
		s.prints("consume s/t "+flags, want)
	}
	s.prints("consume s/t --group g --limit 1 --follow", "a\n")
	s.prints("consume s/t --group g --format {offset}", "1\n2\n3\n")
	s.says(5, "consume s/t -p 1", "no such partition")
	for flags, want := range map[string]string{
		"--format %s": "braces", "--format {value}": "{payload}", "--json --format {key}": "not both", "--limit 0": "at least 1",
		"--until last": "--until is", "--from 1h --until 2h": "is after", "--group g -p 0": "not both",
	} {
		s.says(2, "consume s/t "+flags, want)
	}
}

func TestOnlyATerminalGetsEscapes(t *testing.T) {
	const payload = "\x1b]0;title\a\r\xff\u009b\u202e é\t👩‍💻\n\xe2"
	s := newShell(t, "topic create s/t")
	s.piping(payload).ok("produce s/t --whole")
	s.prints("consume s/t", payload+"\n")
	s.typing("").prints("consume s/t", `\x1b]0;title\x07\r\xff\u009b\u202e é`+"\t👩‍💻\n"+`\xe2`+"\n")
}
