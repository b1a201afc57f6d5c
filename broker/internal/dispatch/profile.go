package dispatch

import (
	"errors"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/machine"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func profile(r *Request, body *wire.Profile) error {
	if !slices.Contains(wire.ProfileKinds(), body.Kind) || body.Seconds > wire.MaxProfileSeconds || body.Kind.IsTimed() != (body.Seconds > 0) {
		return wire.StatusInvalidCommand
	}
	if err := r.allowCancel(); err != nil {
		return err
	}
	defer r.disallowCancel()
	r.yield()
	ctx, end := r.untilCancelled()
	defer end()
	r.client.Logger.Info("taking a profile", "kind", body.Kind, "seconds", body.Seconds, "user", r.session.Principal().Name)
	taken, err := machine.Profile(ctx, body.Kind, time.Duration(body.Seconds)*time.Second)
	switch {
	case errors.Is(err, machine.ErrProfiling), ctx.Err() != nil:
		return wire.StatusNotAccepted
	case err != nil:
		return err
	}
	r.out = append(r.out, taken...)
	return nil
}
