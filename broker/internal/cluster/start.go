package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
)

// quietTime is how long a start may wait before it says for what.
const quietTime = 2 * time.Second

// Enter returns once this node is a member, with a catalog that has caught up.
// Meanwhile it tells waiting what it waits for.
func (n *Node) Enter(ctx context.Context, waiting func(reason string)) error {
	var logged string
	for began := time.Now(); ctx.Err() == nil; {
		if err := n.checkNotTooOld(); err != nil {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		err := n.CatchUp(attempt)
		cancel()
		switch roster := n.Catalog.View().Roster; {
		case err == nil && roster == nil:
			n.found()
			continue
		case err == nil && roster.Node(n.Name) != nil && !roster.HasRemoved(n.Name):
			n.current.Store(true)
			return n.checkLevel()
		case n.leaderSaysRemoved():
			return n.errRemoved()
		}
		reason := n.awaited()
		if waiting(reason); reason != logged && time.Since(began) >= quietTime {
			n.logger.Info(reason)
			logged = reason
		}
		n.sleep(ctx, 20*time.Millisecond)
	}
	return ctx.Err()
}

// found may lose to another node, or fail; the catalog shows what came of it.
func (n *Node) found() {
	found := &catalog.Found{ID: catalog.ClusterID(strings.ToLower(rand.Text())), Level: n.module.Levels().Min}
	for i, node := range n.listed {
		found.Nodes = append(found.Nodes, catalog.Node{Name: node.Name, Replica: uint8(i), Host: node.Host, Advertise: node.Advertise, Ports: node.Ports})
	}
	_, _ = n.Commit(&catalog.Command{Found: found})
}

func (n *Node) awaited() string {
	var missing []string
	roster := n.Catalog.View().Roster
	for _, peer := range n.module.Peers() {
		switch {
		case peer.Up || roster.HasRemoved(peer.Name):
		case peer.Problem != "":
			missing = append(missing, peer.Name+" ("+peer.Problem+")")
		default:
			missing = append(missing, peer.Name)
		}
	}
	reason := "waiting for the catalog to have a leader, and to catch up with it"
	if len(missing) > 0 {
		reason = "waiting for " + strings.Join(missing, ", ")
	}
	if status, _ := n.module.Status(core.Key{}); status.Problem != "" {
		reason += "; " + status.Problem
	}
	if roster.Node(n.Name) == nil {
		reason += "; a new cluster starts once all its nodes run, and a node that is new to a running one needs `galgo cluster add " + n.Name + "`"
	}
	return reason
}

func (n *Node) checkNotTooOld() error {
	if level, known := (*broker)(n).Level(), n.module.Levels(); level > known.Max {
		return fmt.Errorf("the cluster runs at feature level %d, and Galgo %s knows levels up to %d: run a newer Galgo, as a level is never lowered", level, n.version, known.Max)
	}
	return nil
}

func (n *Node) checkLevel() error {
	if level, known := (*broker)(n).Level(), n.module.Levels(); level < known.Min {
		return fmt.Errorf("the cluster runs at feature level %d, and Galgo %s needs level %d: first upgrade every node to a release that knows both", level, n.version, known.Min)
	}
	return n.checkNotTooOld()
}

func (n *Node) errRemoved() error {
	return fmt.Errorf("node %s was removed from the cluster, and serves nothing: stop it and delete its data directory; `galgo cluster add %[1]s` takes it in again", n.Name)
}

// Retired says why this node serves nothing any more, and is nil while it does.
func (n *Node) Retired() error {
	if why := n.retired.Load(); why != nil {
		return *why
	}
	return nil
}

// NotReady names what keeps a started node from being ready. Its replicas have
// to catch up once; a node that has to wait for new ones serves well enough.
func (n *Node) NotReady() []string {
	if why := n.Retired(); why != nil {
		return []string{why.Error()}
	}
	if status, _ := n.module.Status(core.Key{}); status.Leader == "" {
		return []string{n.awaited()}
	} else if !status.CaughtUp {
		return []string{"the catalog is catching up"}
	}
	if behind := n.replicasBehind(); behind > 0 {
		return []string{fmt.Sprintf("replicas that are catching up: %d", behind)}
	}
	return nil
}

func (n *Node) replicasBehind() (behind int) {
	if n.warm.Load() {
		return 0
	}
	for key, placement := range n.Catalog.View().Placements() {
		if status, _ := n.module.Status(key); !status.CaughtUp && placement.Holds(n.Name) && len(placement.Leaving) == 0 {
			behind++
		}
	}
	if behind == 0 {
		n.warm.Store(true)
	}
	return behind
}
