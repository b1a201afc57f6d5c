package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"strings"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/core"
)

// ClusterID returns the id of the cluster, or of the single node. The first
// call commits one.
func (s *Store) ClusterID() (string, error) {
	if s.Catalog.View().ClusterID == "" {
		if _, err := s.NewCaller().Commit(&catalog.Command{Identify: catalog.ClusterID(strings.ToLower(rand.Text()))}); err != nil {
			return "", err
		}
	}
	return s.Catalog.View().ClusterID, nil
}

// LeadsCatalog says whether this is the node for work that only one should do.
// For a moment, two may both believe so.
func (s *Store) LeadsCatalog() bool {
	plan, err := s.NewCaller().Glance(core.Key{})
	return err == nil && plan.Leading
}

// FirstLacked returns the first record that a running replica has yet to fetch
// from this node, or else one beyond all.
func (s *Store) FirstLacked(key core.Key) uint64 {
	if s.Cluster == nil {
		return math.MaxUint64
	}
	return cmp.Or(s.Cluster.Lacked(key), math.MaxUint64)
}

// CatchUp returns once the catalog has every command that was acknowledged
// before the call, on whichever node.
func (s *Store) CatchUp(ctx context.Context) error {
	if s.Cluster == nil {
		return nil
	}
	return s.Cluster.CatchUp(ctx)
}

// NodeName is empty on a single node.
func (s *Store) NodeName() string {
	if s.Cluster == nil {
		return ""
	}
	return s.Cluster.Name
}

// NodesDown names the other nodes that are down or stopping.
func (s *Store) NodesDown() []string {
	if s.Cluster == nil {
		return nil
	}
	return s.Cluster.Down()
}

// WriteAtLeader is Do for a StoreOffset or a Claim that is harmless to repeat,
// on whichever node leads its partition.
func (c *Caller) WriteAtLeader(request core.Request, write *core.Write) error {
	if c.Cluster == nil {
		return c.Do(request, &write.Call)
	}
	return c.Cluster.Write(cluster.Errand{BeforeWait: c.BeforeWait}, request, write)
}

// Place asks whichever node leads the partition. findTime is for a question with a time.
func (c *Caller) Place(q *cluster.Question, findTime cluster.TimeFinder) (cluster.Place, error) {
	if c.Cluster != nil {
		c.WillWait()
		return c.Cluster.Place(q)
	}
	plan, err := c.Plan(q.Key, q.Consumer)
	if err != nil {
		return cluster.Place{}, err
	}
	return cluster.PlaceIn(plan, q, findTime)
}

// Survey reports on partitions. One that is not open, or cannot be, counts as empty.
func (c *Caller) Survey(keys []core.Key) []cluster.Report {
	if c.Cluster != nil {
		c.WillWait()
		return c.Cluster.Survey(keys)
	}
	reports := make([]cluster.Report, len(keys))
	for i, key := range keys {
		if plan, err := c.Glance(key); err == nil {
			reports[i].Size = cluster.SizeIn(plan)
		}
	}
	return reports
}
