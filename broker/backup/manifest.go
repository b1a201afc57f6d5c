package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
)

const (
	// format is the version of everything in a backup.
	format        = 1
	formatPattern = "galgo backup format %d\n"
	sealPrefix    = "sha256 "

	manifestName     = "MANIFEST"
	catalogName      = "catalog.json.gz"
	partitionsName   = "partitions"
	partitionPattern = partitionsName + "/s%d-t%d-p%d-i%d"

	// maxInMemory bounds what is read whole: the manifest, the catalog and a checkpoint.
	maxInMemory = 1 << 30
)

// manifest is written last, so a backup that has one is whole.
type manifest struct {
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	Lost  []string  `json:"lost,omitempty"`
	Files []file    `json:"files"`
}

// file has a path with slashes, within the backup.
type file struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func partitionPath(key core.Key) string {
	return fmt.Sprintf(partitionPattern, key.Stream, key.Topic, key.Partition, key.Incarnation)
}

func sealOf(text []byte) []byte {
	sum := sha256.Sum256(text)
	return []byte(sealPrefix + hex.EncodeToString(sum[:]) + "\n")
}

// encode returns a line with the format, JSON, and a line with the hash of both.
func (m *manifest) encode() ([]byte, error) {
	body, err := json.MarshalIndent(m, "", "\t")
	text := fmt.Appendf(nil, formatPattern+"%s\n", format, body)
	return append(text, sealOf(text)...), err
}

func decodeManifest(text []byte) (*manifest, error) {
	header, _, _ := bytes.Cut(text, []byte("\n"))
	var found int
	if _, err := fmt.Sscanf(string(header)+"\n", formatPattern, &found); err != nil || found < 1 {
		return nil, errors.New("it is damaged, or no Galgo backup: " + manifestName + " does not begin with a format")
	}
	// A newer one may be sealed in another way.
	if found > format {
		return nil, fmt.Errorf("it has format %d, and this Galgo reads up to format %d: use a newer Galgo", found, format)
	}
	end := len(text) - len(sealOf(nil))
	if end <= len(header) || !bytes.Equal(text[end:], sealOf(text[:end])) {
		return nil, damaged(manifestName, "is cut short or fails its checksum")
	}
	m := new(manifest)
	if err := json.Unmarshal(text[len(header):end], m); err != nil {
		return nil, damaged(manifestName, "cannot be read: "+err.Error())
	}
	return m, nil
}

func damaged(path, how string) error { return fmt.Errorf("it is damaged: %s %s", path, how) }

func decodeCatalog(packed []byte) (*catalog.Exported, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the catalog: %w", err)
	}
	encoded, err := io.ReadAll(io.LimitReader(unpacker, maxInMemory))
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the catalog: %w", err)
	}
	exported, err := catalog.DecodeExport(encoded)
	if err != nil {
		return nil, fmt.Errorf("cannot read the catalog (%w): use a Galgo that is as new as the broker it came from", err)
	}
	return exported, nil
}
