//go:build !race

package host_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Under the race detector, encoding this much takes minutes.
func TestAFullStoreTakesOnlyWhatADeleteMakesRoomFor(t *testing.T) {
	store := start(t).transport.State()
	longest := strings.Repeat("k", 255)
	version, err := store.Commit(t.Context(), put(entry(longest, largest, 0)))
	must(t, err)
	// With their keys, 255 of the largest values fit in 64 MiB.
	for i := range 31 {
		_, err = store.Commit(t.Context(), several(strconv.Itoa(i), 8))
		must(t, err)
	}
	_, err = store.Commit(t.Context(), several("last", 7))
	wantError(t, err, module.ErrStateFull)
	last := several("last", 7)
	last.Delete = []module.Entry{entry(longest, "", version)}
	_, err = store.Commit(t.Context(), last)
	must(t, err)
}
