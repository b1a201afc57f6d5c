package lines

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const limit = 3 * bufferSize

func readAll(in io.Reader, raw bool) (got []string, err error) {
	for r := NewReader(in, raw, limit); ; {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		got = append(got, string(line))
	}
}

func TestInputs(t *testing.T) {
	longest := strings.Repeat("x", limit)
	for _, c := range []struct {
		name, input string
		raw         bool
		want        []string
		wantErr     string
	}{
		{name: "nothing"},
		{name: "one byte", input: "a", want: []string{"a"}},
		{name: "no final newline", input: "a\n\nb", want: []string{"a", "", "b"}},
		{name: "CRLF", input: "a\r\n\r\nb\rc\r\n", want: []string{"a", "", "b\rc"}},
		{name: "marks of joined files", input: "\ufeffa\n\ufeffb\ufeff\n", want: []string{"a", "b\ufeff"}},
		{name: "bytes that are not UTF-8", input: "caf\xe9\n\x00\n", want: []string{"caf\xe9", "\x00"}},
		{name: "raw", input: "\ufeffa\r\n\r\n", raw: true, want: []string{"\ufeffa\r", "\r"}},
		{name: "raw UTF-16", input: "\xff\xfea\x00\n\x00", raw: true, want: []string{"\xff\xfea\x00", "\x00"}},
		{name: "UTF-16LE", input: "\xff\xfe\x0a\x01\r\x00\n\x00\x3d\xd8\x00\xde", want: []string{"Ċ", "😀"}},
		{name: "UTF-16BE", input: "\xfe\xff\x00a\x00\n\x00b\x00\n", want: []string{"a", "b"}},
		{name: "UTF-16 cut short", input: "\xff\xfea\x00\n\x00b", want: []string{"a"}, wantErr: "line 2 is not valid UTF-16"},
		{name: "unmarked UTF-16LE", input: "a\x00b\x00\n\x00", wantErr: "UTF-16LE"},
		{name: "unmarked UTF-16BE", input: "\x00a\x00\n", wantErr: "UTF-16BE"},
		{name: "UTF-32", input: "\xff\xfe\x00\x00a\x00\x00\x00", wantErr: "UTF-32"},
		{name: "CR alone", input: "a\rb\r", wantErr: "CR alone"},
		{name: "longest line", input: "\ufeff" + longest + "\r\nb\n" + longest, want: []string{longest, "b", longest}},
		{name: "a byte too long", input: "a\n" + longest + "x\nb\n", want: []string{"a"}, wantErr: "line 2 is longer"},
		{name: "far too long", input: longest + longest, wantErr: "line 1 is longer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, in := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
				got, err := readAll(in, c.raw)
				if !slices.Equal(got, c.want) {
					t.Errorf("got %.40q, want %.40q", got, c.want)
				}
				if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
					t.Errorf("got error %v, want %q", err, c.wantErr)
				}
			}
		})
	}
}

type noFurther struct{ t *testing.T }

func (n noFurther) Read([]byte) (int, error) {
	n.t.Error("read past the end of the line, where a terminal would wait")
	return 0, io.EOF
}

func TestAShortLineNeedsNoMoreInput(t *testing.T) {
	r := NewReader(io.MultiReader(strings.NewReader("a\n"), noFurther{t}), false, limit)
	if line, err := r.Next(); string(line) != "a" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestAFailedReadGivesNoPartialLine(t *testing.T) {
	broken := errors.New("broken")
	got, err := readAll(io.MultiReader(strings.NewReader("whole\npart"), iotest.ErrReader(broken)), false)
	if !slices.Equal(got, []string{"whole"}) || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", got, err)
	}
}
