package vfs

import (
	"bytes"
	"errors"
	"io"
)

const copyChunk = 1 << 20

// CopyRange copies the bytes from pos up to end to the same place in target.
func CopyRange(target io.WriterAt, source io.ReaderAt, pos, end int64) error {
	return eachChunk(source, pos, end, func(chunk []byte, pos int64) error {
		_, err := target.WriteAt(chunk, pos)
		return err
	})
}

var errDiffers = errors.New("the files differ")

// SameContent compares two files.
func SameContent(a, b File) (bool, error) {
	size, errA := a.Size()
	sizeB, errB := b.Size()
	if err := errors.Join(errA, errB); err != nil || size != sizeB {
		return false, err
	}
	other := make([]byte, min(size, copyChunk))
	err := eachChunk(a, 0, size, func(chunk []byte, pos int64) error {
		if n, err := b.ReadAt(other[:len(chunk)], pos); n < len(chunk) {
			return err
		}
		if !bytes.Equal(chunk, other[:len(chunk)]) {
			return errDiffers
		}
		return nil
	})
	if errors.Is(err, errDiffers) {
		return false, nil
	}
	return err == nil, err
}

func eachChunk(source io.ReaderAt, pos, end int64, use func(chunk []byte, pos int64) error) error {
	buffer := make([]byte, min(max(end-pos, 0), copyChunk))
	for ; pos < end; pos += copyChunk {
		chunk := buffer[:min(end-pos, copyChunk)]
		if n, err := source.ReadAt(chunk, pos); n < len(chunk) {
			return err
		}
		if err := use(chunk, pos); err != nil {
			return err
		}
	}
	return nil
}
