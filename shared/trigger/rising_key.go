package trigger

import (
	"context"

	"github.com/tadka/tadka/shared/action"
)

// getKeyedSource returns the source, or nil unless it has a rising key besides its sort value.
func (p *poller) getKeyedSource() action.Keyed {
	source, isKeyed := p.source.(action.Keyed)
	if !isKeyed || !source.HasRisingKey() {
		return nil
	}
	return source
}

// readMaxKey returns the greater of previous and the source's greatest key, as the Key of a
// position. It returns an empty place if the source has no rising key.
func (p *poller) readMaxKey(previous place) (place, error) {
	source := p.getKeyedSource()
	if source == nil {
		return nil, nil
	}
	previousPosition, err := previous.position()
	if err != nil {
		return nil, err
	}
	ctx, cancel := p.newReadContext()
	defer cancel()
	maxKey, err := source.ReadMaxKey(ctx)
	if err != nil {
		return nil, err
	}
	if previousPosition != nil && previousPosition.Key != nil && (maxKey == nil || compareValues(maxKey, previousPosition.Key) < 0) {
		return previous, nil
	}
	return placeOf(&action.Position{Key: maxKey})
}

// deliverByKey delivers the items above KeyFloor whose sort values are too old for the other passes.
func (p *poller) deliverByKey() error {
	c, source := &p.cursor, p.getKeyedSource()
	floor, err := c.Floor.position()
	if source == nil || floor == nil || err != nil {
		return err
	}
	if len(c.Recheck.After) == 0 {
		c.Recheck.After = c.KeyFloor
	}
	return p.pass(func(ctx context.Context, after *action.Position, limit int) ([]action.Item, error) {
		return source.ReadByKey(ctx, after.Key, floor.Sort, limit)
	}, &c.Recheck.After, nil)
}
