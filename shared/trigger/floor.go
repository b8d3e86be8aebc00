package trigger

import (
	"bytes"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/value"
)

const (
	// markSpacing bounds the marks of a poll that runs every second.
	markSpacing = 30 * time.Second
	// maxMarks bounds them while a transaction stays open.
	maxMarks = 100
)

// notAhead moves a position back to where items may still be written, if it is beyond that.
func (p *poller) notAhead(position *action.Position) (*action.Position, error) {
	stamped, ok := p.source.(action.Stamped)
	if !ok || position == nil {
		return position, nil
	}
	earliest, err := stamped.Earliest(p.ctx)
	if order, ok := value.Compare(earliest, position.Sort); ok && order < 0 {
		return &action.Position{Sort: earliest}, err
	}
	return position, err
}

// updateMarks adds a mark for the current position, and records which transactions keep each mark from becoming the floor.
// If isResumed, the recheck began in an earlier poll and may have missed a transaction that has ended since.
func (p *poller) updateMarks(isResumed bool) error {
	c := &p.cursor
	next, isNew, err := p.buildMark()
	if err != nil {
		return err
	}
	var openIDs []string
	source, isTransactional := p.source.(action.Transactional)
	if isTransactional && (isNew || slices.ContainsFunc(c.Marks, mark.hasOpenTransactions)) {
		ctx, cancel := p.newReadContext()
		defer cancel()
		openIDs, err = source.ListOpenTransactions(ctx)
		if err != nil {
			return err
		}
	}
	for i := 0; i < len(c.Marks) && !isResumed; i++ {
		c.Marks[i].OpenTransactions = slices.DeleteFunc(c.Marks[i].OpenTransactions, func(id string) bool { return !slices.Contains(openIDs, id) })
	}
	if !isNew {
		return nil
	}
	markCount := len(c.Marks)
	if markCount >= maxMarks || (markCount > 1 && next.At.Sub(c.Marks[markCount-2].At) < markSpacing) {
		c.Marks = c.Marks[:markCount-1]
	}
	// Marks become the floor in order, so an id in an earlier mark holds this one too.
	next.OpenTransactions = slices.DeleteFunc(openIDs, func(id string) bool {
		return slices.ContainsFunc(c.Marks, func(m mark) bool { return slices.Contains(m.OpenTransactions, id) })
	})
	c.Marks = append(c.Marks, next)
	return nil
}

func (m mark) hasOpenTransactions() bool { return len(m.OpenTransactions) > 0 }

// buildMark returns what will be the floor once every transaction that is now open has ended.
// isNew is false if that equals the latest mark.
func (p *poller) buildMark() (next mark, isNew bool, err error) {
	c := &p.cursor
	latest := mark{Place: c.Floor, MaxKey: c.KeyFloor}
	if len(c.Marks) > 0 {
		latest = c.Marks[len(c.Marks)-1]
	}
	next = mark{At: job.InstantOf(p.e.Clock.Now()), Pages: c.Pages}
	next.Place, err = p.findNextFloor(latest.Place)
	if err == nil {
		next.MaxKey, err = p.readMaxKey(latest.MaxKey)
	}
	return next, !bytes.Equal(next.Place, latest.Place) || !bytes.Equal(next.MaxKey, latest.MaxKey), err
}

// findNextFloor returns the floor that Head allows, which is never before latest.
func (p *poller) findNextFloor(latest place) (place, error) {
	head, err := p.cursor.Head.position()
	if err != nil || head == nil || bytes.Equal(latest, p.cursor.Head) {
		return latest, err
	}
	head, err = p.notAhead(head)
	if err != nil {
		return nil, err
	}
	previous, err := latest.position()
	if err != nil {
		return nil, err
	}
	if previous != nil && head.Key == nil {
		order, isComparable := value.Compare(head.Sort, previous.Sort)
		if isComparable && order <= 0 {
			return latest, nil // after a clock is put back, the seen pages below latest may be deleted already
		}
	}
	return placeOf(settled(head))
}

// settled is the position before which nothing more will be written. The key
// counts only where a sort value soon stops being given out, unlike a date.
func settled(p *action.Position) *action.Position {
	t, isTime := p.Sort.(value.Time)
	if same, _ := value.Equal(p.Sort, p.Key); same || (isTime && !t.Truncate(15*time.Minute).Equal(t.Time)) {
		return p
	}
	return &action.Position{Sort: p.Sort}
}

// finish raises the floor, and drops the pages below it. Of the first pages
// pages, it also drops those of unordered items that are no longer there.
func (p *poller) finish(began job.Instant, pages uint64) error {
	c := &p.cursor
	ripe := 0
	for ripe < len(c.Marks) && c.Recheck.Began.Sub(c.Marks[ripe].At) >= lateness && !c.Marks[ripe].hasOpenTransactions() {
		ripe++
	}
	var reached mark
	if ripe > 0 {
		reached = c.Marks[ripe-1]
		c.Floor, c.Marks = reached.Place, slices.Clone(c.Marks[ripe:])
		if len(reached.MaxKey) > 0 {
			c.KeyFloor = reached.MaxKey
		}
		// The pages that the previous floor covers are deleted by now.
		c.Invalidations = slices.DeleteFunc(c.Invalidations, func(i invalidation) bool { return i.PageCount <= c.FloorPageCount })
		c.FloorPageCount = reached.Pages
	}
	c.Recheck, c.Polled = nil, began
	c.resetBackoff()
	floor, err := c.Floor.position()
	if err == nil {
		err = p.commit(nil)
	}
	if err == nil && ripe > 0 {
		err = p.loadSeen()
	}
	if err != nil {
		return err
	}
	return p.drop(func(page *seenPage) bool {
		if page.high.Sort == nil {
			return page.Number < pages && !page.matched
		}
		return page.Number < reached.Pages && (floor == nil || floor.Key != nil || compareValues(page.high.Sort, floor.Sort) < 0)
	})
}
