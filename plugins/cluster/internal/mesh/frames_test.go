package mesh

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"runtime"
	"slices"
	"testing"
)

func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestALengthAloneAllocatesLittle(t *testing.T) {
	frames := newFrameReader(bytes.NewReader(binary.LittleEndian.AppendUint32(nil, testMaxMessage)), testMaxMessage)
	if got := allocated(func() { _, _, _ = frames.next() }); got > testMaxMessage/16 {
		t.Errorf("four bytes cost %d", got)
	}
}

func TestABusyConnectionAllocatesEachMessageOnce(t *testing.T) {
	const size, count = 1 << 20, 8
	var b batch
	message := make([]byte, size)
	if got := allocated(func() {
		for range count + 1 {
			b.add(size, message)
		}
	}); got > size/4 {
		t.Errorf("queueing cost %d bytes", got)
	}
	var stream bytes.Buffer
	_, _ = b.flush(&stream)
	frames := newFrameReader(&stream, testMaxMessage)
	_, _, _ = frames.next()
	if got := allocated(func() {
		for range count {
			if body, _, err := frames.next(); len(body) != size {
				t.Fatal(err)
			}
		}
	}); got > size*count*5/4 {
		t.Errorf("reading %d bytes cost %d", size*count, got)
	}
}

// scripted is a connection that has said all that it will.
type scripted struct {
	net.Conn
	input io.Reader
}

func (s scripted) Read(p []byte) (int, error) { return s.input.Read(p) }
func (scripted) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzPeerBytes(f *testing.F) {
	n := newNode(f, "b")
	m := New(n.config, n)
	greeting, said := (&handshake{mesh: m}).greeting(), `{"from":"a","to":"b","purpose":"messages","min_level":1,"max_level":1}`
	f.Add(slices.Concat(greeting, []byte{byte(len(said)), 0}, []byte(said), make([]byte, 32)))
	f.Add([]byte(said))
	f.Add(slices.Concat(greeting, []byte{0xff, 0xff}))
	f.Add([]byte("\x02\x00\x00\x00hi\x01\x00\x00\x80X\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, input []byte) {
		script := func(b []byte) *handshake { return &handshake{mesh: m, conn: scripted{input: bytes.NewReader(b)}} }
		if script(input).answer() == nil || script(input).dial("a", "", forMessages) == nil {
			t.Fatal("bytes that knew no challenge passed a handshake")
		}

		// With a good proof, the input reaches the checks of a hello.
		body := input[:min(len(input), maxHello)]
		framed := append(binary.LittleEndian.AppendUint16(nil, uint16(len(body))), body...)
		if h := script(slices.Concat(framed, script(nil).prove(asDialer, framed))); h.readHello(asDialer) == nil {
			if judge(h.other, m.hello(h.other.From, h.other.Purpose)) == "" && (h.other.To != "b" || h.other.MinLevel > 1 || h.other.MaxLevel < 1) {
				t.Fatalf("%+v was let in", h.other)
			}
		}

		var again batch
		for frames := newFrameReader(bytes.NewReader(input), testMaxMessage); ; {
			body, note, err := frames.next()
			if err != nil {
				break
			}
			if note {
				again.addNote(string(body))
			} else {
				again.add(uint32(len(body)), body)
			}
		}
		var written bytes.Buffer
		if _, _ = again.flush(&written); !bytes.HasPrefix(input, written.Bytes()) {
			t.Fatal("the frames that were read are not those that were written")
		}
	})
}
