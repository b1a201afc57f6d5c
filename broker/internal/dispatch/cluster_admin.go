package dispatch

import (
	"context"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func clusterStatus(r *Request) error {
	if r.caller.Cluster == nil {
		return wire.StatusFeatureUnavailable
	}
	r.yield()
	return r.respond(new(r.caller.Cluster.Status()))
}

// clusterStatusAs is for when the catalog has no majority, and so cannot log a
// session. The credential is then judged by what this node last knew.
func clusterStatusAs(r *Request) error {
	var body wire.Login
	if err := r.decodeEntrance(&body); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.life, authTimeout)
	defer cancel()
	briefly, stop := context.WithTimeout(ctx, time.Second)
	_ = r.caller.CatchUp(briefly)
	stop()
	login, err := r.client.Auths.Identify(ctx, r.caller.Catalog, r.client.credentialOf(&body))
	switch {
	case err != nil:
		return r.refuseLogin(ctx, &body, err)
	case !principalHolds(&login.Principal, commands[wire.CommandClusterStatus].needs, catalog.Target{}):
		return wire.StatusUnauthorized
	}
	return clusterStatus(r)
}

func changeCluster(r *Request, change *wire.ClusterChange) error {
	if r.caller.Cluster == nil {
		return wire.StatusFeatureUnavailable
	}
	var changed wire.ClusterChanged
	if refusal, err := r.caller.Cluster.Change(r.life, change); err != nil {
		return err
	} else if refusal != nil {
		changed.Refusal = refusal.Error()
	}
	return r.respond(&changed)
}
