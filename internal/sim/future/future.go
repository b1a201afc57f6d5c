// Package future lets a test run a node as if it were of another release.
package future

import (
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns a cluster module's factory whose instances claim other feature levels.
func Factory(cluster module.Factory, levels replication.Levels) module.Factory {
	return module.NewCluster(cluster.Name(), cluster.Summary(), cluster.Defaults, func(host module.Host, settings module.Config) (module.Module, error) {
		instance, err := cluster.New(host, settings)
		if err == nil {
			instance.(interface{ ClaimLevels(replication.Levels) }).ClaimLevels(levels)
		}
		return instance, err
	})
}
