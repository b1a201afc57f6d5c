package store

import (
	"crypto/rand"
	"strings"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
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
