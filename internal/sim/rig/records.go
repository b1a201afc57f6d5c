package rig

import "encoding/binary"

// Records returns a sound segment's content without the room after its last record.
func Records(content []byte) []byte {
	const envelopeSize, lengthAt, kindAt = 120, 8, 12
	end := 0
	for end+kindAt < len(content) && content[end+kindAt] != 0 {
		end += envelopeSize + int(binary.LittleEndian.Uint32(content[end+lengthAt:]))
	}
	return content[:end]
}
