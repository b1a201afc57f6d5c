//go:build interop

package console

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func numbered(first, count int) (texts []string) {
	for n := range count {
		texts = append(texts, fmt.Sprint("m", first+n))
	}
	return texts
}

func reversed(texts []string) []string {
	texts = slices.Clone(texts)
	slices.Reverse(texts)
	return texts
}

// loadAll presses the button for as long as it is there.
func (s shop) loadAll(want []string) {
	s.t.Helper()
	s.until(fmt.Sprintf("the %d messages from %s", len(want), want[0]), func() bool {
		s.run(`document.querySelector(".summary button:not([hidden])")?.click()`)
		got := s.texts(payloads)
		for i := range got {
			got[i] = strings.TrimSpace(got[i])
		}
		return slices.Equal(got, want) && len(s.texts(".summary button")) == 0
	})
}

func TestPagesMissNothingInEitherDirection(t *testing.T) {
	s := openShop(t)
	all := numbered(0, 150)
	for i, texts := range slices.Collect(slices.Chunk(slices.Clone(all), 15)) {
		if i%3 == 0 {
			// Each ends a request, and together they end a page early.
			for j, size := range []int{200_000, 300_000, 200_000, 200_000, 200_000} {
				texts[3*j] += strings.Repeat(" ", size)
			}
		}
		s.send(uint32(i%2), texts...)
	}
	s.asRoot("/topics/0/0")
	s.loadAll(reversed(all))
	s.choose("from", "first")
	s.loadAll(all)

	s.choose("partitions", "1+1")
	s.choose("from", "offset")
	s.enter("[name=offset]", " 70\r")
	s.shows(offsets, "70", "71", "72", "73", "74")
	s.enter("[type=search]", "M147")
	s.shows(offsets, "72")
	s.enter("[type=search]", "m")
	s.enter("[name=offset]", "18,446,744,073,709,551,615\r")
	s.shows(".no-rows", "There are no messages here.")
	s.choose("from", "timestamp") // an hour ago
	s.has(payloads, "m15")
	s.choose("from", "offset")
	s.enter("[name=offset]", "18446744073709551616\r")
	s.shows("[name=offset]:invalid", "")
}

func TestATailIsBoundedAndOutlastsAPurge(t *testing.T) {
	s := openShop(t)
	s.asRoot("/topics/0/0")
	s.press("button", "Live tail")
	s.send(0, "first")
	s.shows(payloads, "first")
	s.send(0, numbered(0, 80)...)
	s.shows(".summary span", "51 messages; the tail skipped 30 to keep up")
	for first := 100; first < 600; first += 100 {
		s.send(0, numbered(first, 50)...)
		s.send(1, numbered(first+50, 50)...)
		s.has(payloads, fmt.Sprint("m", first+99))
	}
	s.shows(payloads, reversed(numbered(100, 500))...)

	// What the tail dropped or skipped is still there to page back to.
	s.press("button", "Live tail")
	s.loadAll(append(reversed(append(numbered(0, 80), numbered(100, 419)...)), "first"))

	s.press("button", "Live tail")
	s.has(payloads, "m599")
	check(t, s.root.PurgeTopic(t.Context(), "shop", "orders"))
	s.send(1, "anew")
	s.shows(payloads, "anew")
}

func TestAMessageIsShownExactly(t *testing.T) {
	s := openShop(t)
	ones := bytes.Repeat([]byte{0xff}, 16)
	headers, err := client.EncodeHeaders(wire.UserHeaders{
		{Key: wire.TextValue("<u>"), Value: wire.Value{Kind: wire.KindUint64, Bytes: ones[:8]}},
		{Key: wire.TextValue("i"), Value: wire.Value{Kind: wire.KindInt128, Bytes: ones}},
		{Key: wire.TextValue("f"), Value: wire.Value{Kind: wire.KindFloat32, Bytes: []byte{0xcd, 0xcc, 0xcc, 0x3d}}},
		{Key: wire.TextValue("r"), Value: wire.Value{Kind: wire.KindRaw, Bytes: []byte{0, 0xfe}}},
	})
	check(t, err)
	s.store(0,
		client.Record{Payload: []byte(`{"n":18446744073709551615,"f":1.10,"s":"a\",[","e":[]}`), Key: []byte("clé"), Headers: headers, ID: [16]byte(ones)},
		client.Record{Payload: []byte("\xff\x00hi")},
		client.Record{Payload: []byte("a" + strings.Repeat("é", 40_000))})
	s.asRoot("/topics/0/0")
	open := func(offset string) {
		t.Helper()
		s.run(`document.querySelector("dialog")?.close()`)
		s.press(".messages .open", offset)
		s.shows(".drawer header h2", "Partition 0, offset "+offset)
	}

	open("0")
	s.shows(".payload", "{\n  \"n\": 18446744073709551615,\n  \"f\": 1.10,\n  \"s\": \"a\\\",[\",\n  \"e\": []\n}")
	s.shows(".facts code", "clé", "340282366920938463463374607431768211455")
	s.shows(".drawer td", "<u>", "uint64", "18446744073709551615", "i", "int128", "-1", "f", "float32", "0.1", "r", "raw", "00 fe")
	open("1")
	s.shows(".drawer section h2", "Payload, in hex")
	s.shows(".payload", fmt.Sprintf("0000  %-47s  ..hi", "ff 00 68 69"))
	open("2")
	s.shows(".payload", "a"+strings.Repeat("é", 32_767))
	s.shows(".drawer .notice", "This is the first 64 KiB of 78.1 KiB. galgo consume gives all of it.")
}

// No broker can be filled that far, so its replies are given higher offsets on their way.
func TestOffsetsBeyondAFloatStayExact(t *testing.T) {
	s := openShop(t)
	s.send(0, "a", "b", "c")
	s.run(`{
		const base = 2n ** 63n, real = fetch;
		window.fetch = async (url, options) => {
			const reply = await real(url.replace(/value=(\d{19})/, (_, n) => "value=" + (BigInt(n) - base)), options);
			return new Response((await reply.text()).replace(/("(?:current_)?offset":)(\d+)/g, (_, key, n) => key + (base + BigInt(n))), reply);
		};
	}`)
	s.asRoot("/topics/0/0")
	s.shows(offsets, "9223372036854775810", "9223372036854775809", "9223372036854775808")
	s.choose("from", "offset")
	s.enter("[name=offset]", "9223372036854775809\r")
	s.shows(payloads, "b", "c")
}

// The replies are given the gap that a repair would leave.
func TestPagesCrossAGap(t *testing.T) {
	s := openShop(t)
	all := numbered(0, 80)
	s.send(0, all...)
	s.run(`{
		const at = 20, size = 5000, real = fetch;
		window.fetch = async (url, options) => {
			const reply = await real(url.replace(/value=(\d+)/, (_, n) => "value=" + (n < at ? n : Math.max(at, n - size))), options);
			return new Response((await reply.text()).replace(/("(?:offset|current_offset|messages_count)":)(\d+)/g, (_, key, n) => key + (n < at ? n : +n + size)), reply);
		};
	}`)
	s.asRoot("/topics/0/0")
	s.has(offsets, "5079")
	s.loadAll(reversed(all))
	s.choose("from", "first")
	s.loadAll(all)
}
