package kit

import (
	"fmt"
	"io"
	"os"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// isUnsafe says whether a terminal may act on r, or rearrange text because of it.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Safe returns a name as one line that cannot disturb a terminal or a table.
func Safe(name string) string { return string(appendEscaped(nil, []byte(name), false)) }

// appendEscaped spells out unsafe characters, and bytes that are not UTF-8.
func appendEscaped(out, text []byte, keepLayout bool) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02x`, text[0])
		case !isUnsafe(r) || keepLayout && (r == '\n' || r == '\t'):
			out = append(out, text[:size]...)
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r == '\r':
			out = append(out, `\r`...)
		case size == 1:
			out = fmt.Appendf(out, `\x%02x`, r)
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
		text = text[size:]
	}
	return out
}

// terminal is a stream that is no file, and knows whether it leads to a terminal.
type terminal interface{ IsTerminal() bool }

func isTerminal(stream any) bool {
	switch stream := stream.(type) {
	case terminal:
		return stream.IsTerminal()
	case *os.File:
		// Unlike Fd, this leaves the descriptor's blocking mode alone.
		found := false
		if raw, err := stream.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { found = term.IsTerminal(int(fd)) })
		}
		return found
	}
	return false
}

// IsTyped says whether in is a person at a terminal.
func IsTyped(in io.Reader) bool { return isTerminal(in) }

// screen is a terminal that gets only text, line feeds and tabs.
type screen struct {
	raw io.Writer
	// beside is standard error, for a standard output that shares its terminal.
	beside *screen

	mu sync.Mutex
	// partial is the start of a character that the next write completes.
	partial []byte
	// status says that the cursor's line shows progress, which other text replaces.
	status bool
}

func guard(out io.Writer) io.Writer {
	if _, guarded := out.(*screen); guarded || !isTerminal(out) {
		return out
	}
	return &screen{raw: out}
}

// guardStreams lets output replace the progress on standard error, as a remark does.
func guardStreams(stdout, stderr io.Writer) (guardedOut, guardedErr io.Writer) {
	guardedOut, guardedErr = guard(stdout), guard(stderr)
	if out, ok := guardedOut.(*screen); ok && guardedOut != guardedErr {
		out.beside, _ = guardedErr.(*screen)
	}
	return guardedOut, guardedErr
}

func (*screen) IsTerminal() bool { return true }

func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partial = append(s.partial, text...)
	whole := len(s.partial)
	for start := max(whole-utf8.UTFMax+1, 0); start < whole; start++ {
		if !utf8.FullRune(s.partial[start:]) {
			whole = start
		}
	}
	if s.eraseStatus(); s.beside != nil {
		s.beside.mu.Lock()
		defer s.beside.mu.Unlock()
		s.beside.eraseStatus()
	}
	out := appendEscaped(nil, s.partial[:whole], true)
	s.partial = append([]byte(nil), s.partial[whole:]...)
	if _, err := s.raw.Write(out); err != nil {
		return 0, err
	}
	return len(text), nil
}
