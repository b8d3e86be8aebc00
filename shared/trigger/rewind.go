package trigger

import (
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// invalidation makes the first PageCount seen pages stop counting for the items after After.
type invalidation struct {
	PageCount uint64 `cbor:"1,keyasint"`
	After     place  `cbor:"2,keyasint,omitempty"`
}

// detectRewind updates the source's state in the cursor, and moves the cursor back if the source may reuse positions.
func (p *poller) detectRewind() error {
	source, isRewindable := p.source.(action.Rewindable)
	if !isRewindable {
		return nil
	}
	c := &p.cursor
	var storedState value.Value
	var err error
	if len(c.SourceState) > 0 {
		storedState, err = value.Decode(c.SourceState, nil)
		if err != nil {
			return err
		}
	}
	ctx, cancel := p.newReadContext()
	defer cancel()
	state, rewind, err := source.DetectRewind(ctx, storedState)
	if err == nil {
		c.SourceState, _, err = value.Encode(state)
	}
	if err != nil || rewind == nil {
		return err
	}
	return c.rewind(rewind.To)
}

// rewind makes every item after target new.
func (c *pollCursor) rewind(target *action.Position) error {
	storedTarget, err := placeOf(target)
	if err != nil {
		return err
	}
	bounds := []*place{&c.Head, &c.Floor}
	for i := range c.Marks {
		bounds = append(bounds, &c.Marks[i].Place)
	}
	for i := range c.Invalidations {
		bounds = append(bounds, &c.Invalidations[i].After)
	}
	for _, bound := range bounds {
		position, err := bound.position()
		if err != nil {
			return err
		}
		if position != nil && isAfter(*position, target) {
			*bound = storedTarget
		}
	}
	c.Invalidations = slices.DeleteFunc(c.Invalidations, func(i invalidation) bool { return slices.Equal(i.After, storedTarget) })
	c.Invalidations, c.Recheck = append(c.Invalidations, invalidation{c.Pages, storedTarget}), nil
	return nil
}

// findValidityBound returns the position after which the page numbered pageNumber does not count, if there is one.
// Later invalidations never have an earlier position, so the first that applies is the strictest.
func (c *pollCursor) findValidityBound(pageNumber uint64) (bound *action.Position, hasBound bool, err error) {
	index := slices.IndexFunc(c.Invalidations, func(i invalidation) bool { return pageNumber < i.PageCount })
	if index < 0 {
		return nil, false, nil
	}
	bound, err = c.Invalidations[index].After.position()
	return bound, true, err
}
