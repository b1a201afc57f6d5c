// Package apply makes a broker's streams, topics and users match a file's.
//
// A plan only reads the broker. Its steps are ordered so that stopping after any
// of them loses nothing, and the next plan has the rest: streams and topics,
// users, deletions, and last the user who applies.
package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
)

// Allowed is what a plan may do beyond creating and updating.
type Allowed struct {
	// Resize changes partition counts. Lowering one also takes PruneTopics.
	Resize bool
	// PruneTopics reaches only into the streams that the file names.
	PruneStreams, PruneTopics, PruneUsers bool
}

// Plan has what differs. None of its texts has a password.
type Plan struct {
	Steps []Step
	// Deletions has the texts of the steps that destroy something.
	Deletions []string
	// Obstacles are the differences that it leaves, each with the reason.
	Obstacles []string
	// Notes are differences that may be as the operator wants them.
	Notes []string
}

// Step is one change.
type Step struct {
	// Text is in the imperative: "create stream shop".
	Text string
	Run  func(context.Context) error
}

type (
	grants  = inventory.Grants
	options = inventory.Options
)

type planner struct {
	Plan
	broker  *client.Client
	wanted  config.Resources
	allowed Allowed
	now     *inventory.Inventory
	// deletions and own are the steps that come after all others, in that order.
	deletions, own []Step
	// refused has the topics that cannot be created.
	refused map[config.Place]bool
}

// New compares a broker with the resources.
func New(ctx context.Context, broker *client.Client, wanted config.Resources, allowed Allowed) (Plan, error) {
	p := &planner{broker: broker, wanted: wanted, allowed: allowed, now: inventory.New(broker), refused: map[config.Place]bool{}}
	if err := p.planStreams(ctx); err != nil {
		return Plan{}, err
	}
	if err := p.planUsers(ctx); err != nil {
		return Plan{}, err
	}
	for _, step := range p.deletions {
		p.Deletions = append(p.Deletions, step.Text)
	}
	p.Steps = slices.Concat(p.Steps, p.deletions, p.own)
	return p.Plan, nil
}

func (p *planner) cannot(format string, args ...any) {
	p.Obstacles = append(p.Obstacles, fmt.Sprintf(format, args...))
}
