package broker

import (
	"context"

	"github.com/galgo-mq/galgo/sdk/wire"
)

type reloads struct{}

func (*reloads) open()                 {}
func (*reloads) close(context.Context) {}

func (node) Reload(context.Context, string) (wire.ReloadReport, error) {
	return wire.ReloadReport{}, wire.StatusFeatureUnavailable
}
