package tiering

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/galgo-mq/galgo/core"
)

// names makes and reads the keys of one cluster, whose id it is:
//
//	CLUSTER/s1-t2-p0-i17/FIRST_OFFSET-FIRST_RECORD-RANDOM.segment
type names string

const (
	partitionPattern = "s%d-t%d-p%d-i%d"
	objectSuffix     = ".segment"
	// pastEveryObject sorts after the name of any object, as those start with a digit.
	pastEveryObject = "z"
)

// object is what a key says.
type object struct {
	name           string
	key            core.Key
	offset, record uint64
}

func partitionName(key core.Key) string {
	return fmt.Sprintf(partitionPattern, key.Stream, key.Topic, key.Partition, key.Incarnation)
}

func (n names) cluster() string               { return string(n) + "/" }
func (n names) partition(key core.Key) string { return n.cluster() + partitionName(key) + "/" }

func (n names) stem(key core.Key, offset, record uint64) string {
	return fmt.Sprintf("%s%020d-%020d-", n.partition(key), offset, record)
}

// mint returns a key that no other upload has, of this segment either: the
// files of two replicas may differ in their checksums.
func (n names) mint(key core.Key, span *core.Span) string {
	const randomLength = 16
	return n.stem(key, span.First, span.FirstIndex) + strings.ToLower(rand.Text()[:randomLength]) + objectSuffix
}

// parse fails for any key that mint did not make.
func (n names) parse(name string) (object, bool) {
	o := object{name: name}
	_, err := fmt.Sscanf(strings.TrimPrefix(name, n.cluster()), partitionPattern+"/%d-%d-",
		&o.key.Stream, &o.key.Topic, &o.key.Partition, &o.key.Incarnation, &o.offset, &o.record)
	return o, err == nil && o.key.Incarnation != 0 && strings.HasPrefix(name, n.stem(o.key, o.offset, o.record)) && strings.HasSuffix(name, objectSuffix)
}
