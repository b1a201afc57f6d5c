// Package lines splits what people pipe into `galgo produce`.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const bufferSize = 256 << 10

var utf8Mark = []byte("\xef\xbb\xbf")

// Reader returns a line as soon as its end has arrived, and never waits for more.
type Reader struct {
	in        *bufio.Reader
	raw       bool
	maxLength int
	fromUTF16 bool
	number    int64
	// long holds a line that does not fit in's buffer.
	long []byte
}

// NewReader reads lines of up to maxLength bytes. If raw, it removes only the
// line feeds. Otherwise it also drops byte-order marks and the CR of CRLF, and
// turns UTF-16 into UTF-8.
func NewReader(in io.Reader, raw bool, maxLength int) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, bufferSize), raw: raw, maxLength: maxLength}
}

// Next returns the next line, which may be empty and is valid until the next
// call. After the last one it returns io.EOF. Any other error is final.
func (r *Reader) Next() ([]byte, error) {
	if r.number++; r.number == 1 && !r.raw {
		if err := r.detectEncoding(); err != nil {
			return nil, err
		}
	}
	line, err := r.readThroughLineFeed()
	if err != nil {
		return nil, err
	}
	line, ended := bytes.CutSuffix(line, []byte("\n"))
	if !r.raw {
		// Any line may have a mark: `cat` leaves one where each file starts.
		line = bytes.TrimSuffix(bytes.TrimPrefix(line, utf8Mark), []byte("\r"))
	}
	switch {
	case len(line) > r.maxLength:
		return nil, r.tooLong()
	case r.fromUTF16 && bytes.ContainsRune(line, utf8.RuneError):
		return nil, fmt.Errorf("line %d is not valid UTF-16, or holds U+FFFD; convert the input to UTF-8", r.number)
	case !r.raw && !ended && r.number == 1 && bytes.IndexByte(line, '\r') >= 0:
		return nil, errors.New(`the input's lines end in CR alone; pipe it through tr '\r' '\n', or send it as one message with --raw`)
	}
	return line, nil
}

func (r *Reader) readThroughLineFeed() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			if len(r.long) > r.maxLength+len(utf8Mark)+len("\r") {
				return nil, r.tooLong()
			}
			line, err = r.in.ReadSlice('\n')
			r.long = append(r.long, line...)
		}
		line = r.long
	}
	switch {
	case err == nil:
		return line, nil
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("reading line %d: %w", r.number, err)
	case len(line) == 0:
		return nil, io.EOF
	}
	r.in.Reset(strings.NewReader("")) // a terminal would wait for a second Ctrl-D
	return line, nil
}

func (r *Reader) tooLong() error {
	return fmt.Errorf("line %d is longer than %d bytes, the most that a message holds; split it", r.number, r.maxLength)
}

// peekStart returns the input's first four bytes, or as many as there are
// without waiting beyond a line feed.
func (r *Reader) peekStart() (string, error) {
	for n := 1; ; n++ {
		start, err := r.in.Peek(min(max(n, r.in.Buffered()), 4))
		if errors.Is(err, io.EOF) {
			whole := string(start)
			r.in.Reset(strings.NewReader(whole))
			return whole, nil
		} else if err != nil || len(start) == 4 || bytes.IndexByte(start, '\n') >= 0 && len(start) == r.in.Buffered() {
			return string(start), err
		}
	}
}

func (r *Reader) detectEncoding() error {
	start, err := r.peekStart()
	switch {
	case err != nil:
		return fmt.Errorf("reading line 1: %w", err)
	case start == "\xff\xfe\x00\x00" || start == "\x00\x00\xfe\xff":
		return errors.New("the input is UTF-32; pipe it through iconv -f UTF-32 -t UTF-8, or keep its bytes with --raw")
	case strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff"):
		decoder := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
		r.in, r.fromUTF16 = bufio.NewReaderSize(decoder.Reader(r.in), bufferSize), true
	case len(start) == 4 && start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0:
		return unmarkedUTF16("UTF-16LE")
	case len(start) == 4 && start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0:
		return unmarkedUTF16("UTF-16BE")
	}
	return nil
}

func unmarkedUTF16(name string) error {
	return fmt.Errorf("the input looks like %[1]s with no byte-order mark; pipe it through iconv -f %[1]s -t UTF-8, or keep its bytes with --raw", name)
}
