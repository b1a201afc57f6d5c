package apply

import (
	"context"

	"github.com/galgo-mq/galgo/config"
)

// willExist says whether a place is there once the plan has run.
func (p *planner) willExist(ctx context.Context, place config.Place) (bool, error) {
	wanted := p.wantedStream(place.Stream)
	switch {
	case place.Stream == "":
		return true, nil
	case wanted != nil && (place.Topic == "" || hasTopic(wanted, place.Topic)):
		return !p.refused[place], nil
	case wanted == nil && p.allowed.PruneStreams, wanted != nil && p.allowed.PruneTopics:
		return false, nil
	}
	stream, _, err := p.now.Locate(ctx, place)
	return stream != nil, err
}

// lasting returns the grants over what will exist.
func (p *planner) lasting(ctx context.Context, all grants) (grants, error) {
	kept := grants{}
	for place, rights := range all {
		if exists, err := p.willExist(ctx, place); err != nil {
			return nil, err
		} else if exists {
			kept[place] = rights
		}
	}
	return kept, nil
}
