package api

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/openapi"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	zipType     = "application/zip"
	metricsType = "text/plain; version=0.0.4; charset=utf-8"
)

func ping(*call) (file, error)    { return file{textType, []byte("pong")}, nil }
func healthy(*call) (file, error) { return file{textType, []byte("ok\n")}, nil }

func ready(c *call) (file, error) {
	awaited, err := c.host.NotReady(c.r.Context())
	if err != nil {
		awaited = append(awaited, "the broker does not answer")
	}
	if len(awaited) == 0 {
		return file{textType, []byte("ready\n")}, nil
	}
	refusal := fault.HTTP(http.StatusServiceUnavailable, "not ready: %s", strings.Join(awaited, "; "))
	refusal.Code = "not_ready"
	return file{}, refusal
}

func getMetrics(c *call) (file, error) {
	if !c.route.Public {
		text, err := c.do(wire.CommandMetrics, wire.Fence{}, nil)
		return file{metricsType, text}, err
	}
	var text bytes.Buffer
	err := c.host.WriteMetrics(c.r.Context(), &text)
	return file{metricsType, text.Bytes()}, err
}

func describeAPI(c *call) (file, error) {
	operations := make([]openapi.Operation, len(c.routes))
	for i := range c.routes {
		operations[i] = c.routes[i].Operation
	}
	document, err := openapi.Document(operations)
	return file{jsonType, document}, err
}

func getStats(c *call) (shape.Stats, error) { return ask(c, wire.CommandStats, nil, shape.StatsOf) }

func listClients(c *call) ([]shape.Client, error) {
	return ask(c, wire.CommandListClients, nil, shape.ClientsOf)
}

func getClient(c *call) (shape.ClientDetails, error) {
	return find(c, wire.CommandGetClient, &wire.ClientRef{ID: c.item.ID}, shape.ClientDetailsOf, "client "+quote(c.item))
}

func getCluster(c *call) (shape.Cluster, error) {
	cluster, err := ask(c, wire.CommandClusterMetadata, nil, shape.ClusterOf)
	// A lone node goes by the address that its client reached, which only this module sees.
	if local, known := c.r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); known && len(cluster.Nodes) == 1 {
		cluster.Nodes[0].IP, cluster.Nodes[0].Endpoints.HTTP = local.IP.String(), uint16(local.Port)
	}
	return cluster, err
}

func snapshot(c *call, body *shape.Snapshot) (file, error) {
	request, err := body.Wire()
	if err != nil {
		return file{}, err
	}
	archive, err := c.do(wire.CommandSnapshot, wire.Fence{}, request)
	if err == nil {
		c.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="iggy_snapshot_%s.zip"`, time.Now().UTC().Format("20060102_150405")))
	}
	return file{zipType, archive}, err
}

func metadataChanges(c *call) (nothing, error) { return c.change(wire.CommandMetadataChanges, nil) }
