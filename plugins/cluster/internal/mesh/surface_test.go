package mesh

import (
	"reflect"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/surface"
)

func TestSurface(t *testing.T) {
	surface.Check(t, "peer-hello", surface.JSON("hello", reflect.TypeFor[hello]()))
}
