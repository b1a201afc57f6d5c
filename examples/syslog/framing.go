package syslog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// maxMessage is where a message is cut. No UDP datagram is longer.
	maxMessage = 64 << 10
	// maxDigits bounds the length that precedes a counted message.
	maxDigits = 9
)

// readMessage returns the next message of a TCP stream, in either framing of
// RFC 6587: after its length and a space, or up to a newline. A message may come
// with an error, if the stream ends in it.
func readMessage(r *bufio.Reader) (message []byte, cut bool, err error) {
	length, counted := readLength(r)
	if !counted {
		return readLine(r)
	}
	message, err = io.ReadAll(io.LimitReader(r, int64(min(length, maxMessage))))
	cut = len(message) < length
	if err == nil {
		_, err = r.Discard(length - len(message))
	}
	return message, cut, err
}

// readLength takes nothing from r unless it starts as "42 <" does. A syslog
// message opens with that bracket, and a plain line may open with a number.
func readLength(r *bufio.Reader) (length int, ok bool) {
	for digits := 0; digits <= maxDigits; digits++ {
		head, err := r.Peek(digits + 1)
		if err != nil {
			break
		}
		if next := head[digits]; '0' <= next && next <= '9' {
			length = 10*length + int(next-'0')
			continue
		} else if next != ' ' || length == 0 {
			break
		}
		if head, err = r.Peek(digits + 2); err != nil || head[digits+1] != '<' {
			break
		}
		_, err = r.Discard(digits + 1)
		return length, err == nil
	}
	return 0, false
}

func readLine(r *bufio.Reader) (line []byte, cut bool, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = r.ReadSlice('\n')
		kept := min(len(piece), maxMessage-len(line))
		line, cut = append(line, piece[:kept]...), cut || len(trim(piece[kept:])) > 0
	}
	return line, cut, err
}

// trim drops the endings that senders add.
func trim(message []byte) []byte { return bytes.TrimRight(message, "\r\n\x00") }
