package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	profilePath = "/debug/pprof/{profile}"
	// defaultProfileSeconds is what `go tool pprof` expects.
	defaultProfileSeconds = 30
)

type profileQuery struct {
	Seconds *uint32 `json:"seconds"`
}

func getProfile(c *call, query *profileQuery) (file, error) {
	request := wire.Profile{Kind: wire.ProfileKind(c.name)}
	if c.name == "profile" { // as net/http/pprof calls it
		request.Kind = wire.ProfileCPU
	}
	switch timed := request.Kind.IsTimed(); {
	case !slices.Contains(wire.ProfileKinds(), request.Kind):
		return file{}, fault.HTTP(http.StatusNotFound, "no profile %q: choose from %v", c.name, wire.ProfileKinds())
	case query.Seconds == nil && timed:
		request.Seconds = defaultProfileSeconds
	case query.Seconds == nil:
	case !timed:
		return file{}, fault.HTTP(http.StatusBadRequest, "the %s profile takes no seconds: take two, and compare them with pprof's -base", request.Kind)
	case *query.Seconds == 0 || *query.Seconds > wire.MaxProfileSeconds:
		return file{}, fault.HTTP(http.StatusBadRequest, "seconds in the query must be from 1 to %d", wire.MaxProfileSeconds)
	default:
		request.Seconds = *query.Seconds
	}
	ctx, cancel := c.within(time.Duration(request.Seconds)*time.Second + brokerTimeout)
	defer cancel()
	defer context.AfterFunc(c.stopping, cancel)()
	taken, err := c.doWithin(ctx, wire.CommandProfile, wire.Fence{}, &request)
	if is(err, wire.StatusNotAccepted) {
		err = fault.Busy("another profile is being taken, or the broker is stopping")
	}
	return file{bytesType, taken}, err
}
