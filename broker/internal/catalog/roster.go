package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// MaxNodes is the protocol's bound on a cluster.
	MaxNodes = 32
	// maxRemoved is how many removed nodes are remembered, to tell them so.
	maxRemoved = 256
)

// Roster is the members of a cluster. Like all of a View, it never changes.
type Roster struct {
	// Nodes are in the order in which they came.
	Nodes []Node `json:"nodes"`
	// Level says which kinds of record may be written.
	Level   uint32   `json:"level"`
	Removed []string `json:"removed,omitempty"`
}

// Node is a member of a cluster.
type Node struct {
	Name string `json:"name"`
	// Replica is its id for clients, for as long as it is a member.
	Replica   uint8             `json:"replica"`
	Host      string            `json:"host"`
	Advertise string            `json:"advertise"`
	Ports     map[string]uint16 `json:"ports"`
	Stage     Stage             `json:"stage,omitempty"`
	// Replaces names the member whose replicas it takes once it has joined.
	Replaces string `json:"replaces,omitempty"`
}

// Stage is how far a member has come in or gone out.
type Stage string

// The stages, in order.
const (
	// A Joining node is copying the catalog, and has no partitions.
	Joining Stage = "joining"
	Active  Stage = ""
	// A Draining node's partitions are moving to others.
	Draining Stage = "draining"
	// A Departing node has no partitions left, and is leaving the catalog's log.
	Departing Stage = "departing"
)

// Node returns a member, or nil. The roster may be nil.
func (r *Roster) Node(name string) *Node {
	if r != nil {
		if i := slices.IndexFunc(r.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
			return &r.Nodes[i]
		}
	}
	return nil
}

// Names returns the members that are at one of the stages. The roster may be nil.
func (r *Roster) Names(stages ...Stage) (names []string) {
	if r != nil {
		for _, node := range r.Nodes {
			if slices.Contains(stages, node.Stage) {
				names = append(names, node.Name)
			}
		}
	}
	return names
}

// HasRemoved says whether a node was a member, and has no more work as one.
func (r *Roster) HasRemoved(name string) bool {
	if node := r.Node(name); node != nil {
		return node.Stage == Departing
	}
	return r != nil && slices.Contains(r.Removed, name)
}

// editRoster replaces the roster with a copy, which it returns for the caller to change.
func (t *transaction) editRoster() *Roster {
	edited := *t.next.Roster
	edited.Nodes, edited.Removed = slices.Clone(edited.Nodes), slices.Clone(edited.Removed)
	t.next.Roster, t.next.LayoutOp = &edited, t.outcome.Op
	return &edited
}

// Found gives a cluster its first members, unless it has some.
type Found struct {
	ID    ClusterID `json:"id"`
	Nodes []Node    `json:"nodes"`
	Level uint32    `json:"level"`
}

func (f *Found) apply(t *transaction) wire.Status {
	if t.next.Roster == nil {
		t.next.Roster, t.next.LayoutOp = &Roster{Nodes: f.Nodes, Level: f.Level}, t.outcome.Op
	}
	return f.ID.apply(t)
}

// RaiseLevel raises the feature level, if the members are still those that were asked.
type RaiseLevel struct {
	To    uint32   `json:"to"`
	Nodes []string `json:"nodes"`
}

func (r *RaiseLevel) apply(t *transaction) wire.Status {
	if t.next.Roster == nil || !slices.Equal(r.Nodes, t.next.Roster.Names(Joining, Active, Draining)) {
		return wire.StatusNotAccepted
	}
	t.editRoster().Level = max(r.To, t.next.Roster.Level)
	return wire.StatusOK
}

// ChangeNodes adds a member, removes one, or replaces one with another.
type ChangeNodes struct {
	Add    *Node  `json:"add,omitempty"`
	Remove string `json:"remove,omitempty"`
	// Down names the members that could not be reached when it was asked for.
	Down []string `json:"down,omitempty"`
}

// Check says why the change cannot be made now. One that is under way passes.
func (c *ChangeNodes) Check(v *View) error {
	switch leaver := v.Roster.Node(c.Remove); {
	case v.Roster == nil:
		return errors.New("this broker is not part of a cluster")
	case c.isUnderWay(v.Roster):
		return nil
	case c.Remove != "" && leaver == nil:
		return fmt.Errorf("%q is not a member", c.Remove)
	case c.Add == nil && leaver == nil:
		return errors.New("name a node to add or to remove")
	case c.Add == nil && leaver.Stage == Joining:
		return nil
	case c.Add == nil:
		return c.checkRemoval(v)
	case leaver != nil && leaver.Stage != Active:
		return fmt.Errorf("%s is %s, so there is nothing to replace", c.Remove, leaver.Stage)
	}
	if err := c.checkAddition(v.Roster); err != nil || c.Remove == "" {
		return err
	}
	return c.checkQuorums(v)
}

func (c *ChangeNodes) isUnderWay(r *Roster) bool {
	if c.Add == nil {
		leaver := r.Node(c.Remove)
		return r.HasRemoved(c.Remove) || leaver != nil && leaver.Stage == Draining
	}
	node := r.Node(c.Add.Name)
	return node != nil && node.Stage == Joining && node.Replaces == c.Remove && node.Host == c.Add.Host && node.Ports["peer"] == c.Add.Ports["peer"]
}

func (c *ChangeNodes) checkAddition(r *Roster) error {
	switch joining := r.Names(Joining); {
	case r.Node(c.Add.Name) != nil && c.Add.Name == c.Remove:
		return fmt.Errorf("to replace the disk or the machine of %s, start it with an empty data directory; it needs no command", c.Remove)
	case r.Node(c.Add.Name) != nil:
		return fmt.Errorf("%s is a member already", c.Add.Name)
	case len(joining) > 0:
		return fmt.Errorf("%s has not joined yet: start it, or remove it", joining[0])
	case len(r.Nodes) == MaxNodes:
		return fmt.Errorf("a cluster has at most %d nodes", MaxNodes)
	}
	for _, node := range r.Nodes {
		if node.Host == c.Add.Host && node.Ports["peer"] == c.Add.Ports["peer"] {
			return fmt.Errorf("%s already has peer port %d on %s", node.Name, node.Ports["peer"], node.Host)
		}
	}
	return nil
}

func (c *ChangeNodes) checkRemoval(v *View) error {
	staying := without(v.Roster.Names(Active), c.Remove)
	up := len(without(staying, c.Down...))
	switch {
	case len(staying) == 0:
		return fmt.Errorf("%s is the last node", c.Remove)
	case up <= len(staying)/2:
		return fmt.Errorf("only %d of the %d other nodes are up, which is no majority", up, len(staying))
	}
	for topic := range v.Topics() {
		if factor := topic.Options.ReplicationFactor(); factor > len(staying) {
			return fmt.Errorf("topic %s needs %d nodes, and %d would be left: add a node first, or replace this one", v.PathOf(topic), factor, len(staying))
		}
	}
	return c.checkQuorums(v)
}

// checkQuorums refuses to move a partition that cannot commit the move.
func (c *ChangeNodes) checkQuorums(v *View) error {
	for topic := range v.Topics() {
		for id, partition := range topic.Partitions {
			if quorum := partition.Placement.quorum(); partition.Placement.Holds(c.Remove) && !quorum.MetWithout(c.Down) {
				return fmt.Errorf("partition %d of %s has no majority up among %v, so it cannot move: start those nodes, or delete the topic", id, v.PathOf(topic), quorum.Nodes)
			}
		}
	}
	return nil
}

func (c *ChangeNodes) apply(t *transaction) wire.Status {
	switch {
	case c.Check(&t.next) != nil:
		return wire.StatusNotAccepted
	case c.isUnderWay(t.next.Roster):
	case c.Add == nil:
		t.editRoster().Node(c.Remove).Stage = Draining
		t.evacuate(c.Remove, "", c.Down)
	default:
		roster, node := t.editRoster(), *c.Add
		node.Stage, node.Replaces = Joining, c.Remove
		for node.Replica = 0; slices.ContainsFunc(roster.Nodes, func(n Node) bool { return n.Replica == node.Replica }); {
			node.Replica++
		}
		roster.Nodes, roster.Removed = append(roster.Nodes, node), without(roster.Removed, node.Name)
	}
	return wire.StatusOK
}

// Advance takes a member that is at a stage on to the next.
type Advance struct {
	Name string `json:"name"`
	From Stage  `json:"from"`
}

func (a *Advance) apply(t *transaction) wire.Status {
	if node := t.next.Roster.Node(a.Name); node == nil || node.Stage != a.From || a.From == Draining && t.next.Places(a.Name) {
		return wire.StatusNotAccepted
	}
	roster := t.editRoster()
	switch node := roster.Node(a.Name); a.From {
	case Joining:
		old := roster.Node(node.Replaces)
		if node.Stage, node.Replaces = Active, ""; old != nil && old.Stage == Active {
			old.Stage = Draining
			t.evacuate(old.Name, a.Name, nil)
		} else {
			t.spread()
		}
	case Draining:
		node.Stage = Departing
	case Departing:
		roster.Nodes = slices.DeleteFunc(roster.Nodes, func(n Node) bool { return n.Name == a.Name })
		roster.Removed = append(roster.Removed[max(len(roster.Removed)+1-maxRemoved, 0):], a.Name)
	}
	return wire.StatusOK
}

// without returns a copy of names that lacks some.
func without(names []string, left ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(left, name) })
}

// leastBy returns the first of the names that have the lowest count.
func leastBy(names []string, counts map[string]int) string {
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}
