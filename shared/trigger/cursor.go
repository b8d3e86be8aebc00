package trigger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

// lateness is how long a transaction that the source does not report may stay open and still
// have its items delivered, plus a minute for coarse stamps and for clocks that differ.
const lateness = 16 * time.Minute

// pollCursor is how far a poll has read. It never expires.
//
// Everything up to Head has been read once. An item that commits late lies
// after the Head of the time when its transaction began, so what lies between
// Floor and Head is read again, and the seen pages say what is new in it.
type pollCursor struct {
	// Epoch changes on a reset, and so makes every item new.
	Epoch string `cbor:"1,keyasint"`
	// Since is set from a reset until the next poll has found the place that it means.
	Since *start `cbor:"2,keyasint,omitempty"`
	// Order says what the positions are positions in.
	Order string `cbor:"3,keyasint,omitempty"`
	Head  place  `cbor:"4,keyasint,omitempty"`
	Floor place  `cbor:"5,keyasint,omitempty"`
	// Marks are the later floors, oldest first.
	Marks []mark `cbor:"6,keyasint,omitempty"`
	// Pages counts the seen pages that were ever written.
	Pages uint64 `cbor:"7,keyasint,omitempty"`
	// Recheck is a second reading that a poll had no time to finish.
	Recheck *recheck `cbor:"8,keyasint,omitempty"`
	// Polled is when the last poll that finished began.
	Polled    job.Instant `cbor:"9,keyasint,omitempty"`
	Delivered int64       `cbor:"10,keyasint,omitempty"`
	// Failure is the last poll's error.
	Failure string `cbor:"11,keyasint,omitempty"`
	// FailureCount counts the consecutive failures of the plan with the hash
	// FailedPlan, which does not poll again before RetryAt.
	FailureCount int         `cbor:"12,keyasint,omitempty"`
	FailedPlan   string      `cbor:"13,keyasint,omitempty"`
	RetryAt      job.Instant `cbor:"14,keyasint,omitempty"`
	// PagesName is the recipe's name in the keys of the seen pages, which a rename does not move.
	PagesName string `cbor:"15,keyasint,omitempty"`
	// KeyFloor has, as its Key, the greatest key of an action.Keyed source when Floor was its Head.
	KeyFloor place `cbor:"16,keyasint,omitempty"`
	// SourceState is the encoded state of an action.Rewindable source.
	SourceState []byte `cbor:"17,keyasint,omitempty"`
	// Invalidations are the rewinds that affect stored seen pages, oldest first.
	Invalidations []invalidation `cbor:"18,keyasint,omitempty"`
	// FloorPageCount is the number of seen pages when Floor was the Head.
	FloorPageCount uint64 `cbor:"19,keyasint,omitempty"`
	// Scope is set once the baseline of an action.Inventory is stored. Its Floor then stays at `since`.
	Scope string `cbor:"20,keyasint,omitempty"`
}

func (c *pollCursor) resetBackoff() {
	c.Failure, c.FailureCount, c.FailedPlan, c.RetryAt = "", 0, "", 0
}

// start is a `since`. With neither field it is the beginning.
type start struct {
	Time job.Instant `cbor:"1,keyasint,omitempty"`
	Now  bool        `cbor:"2,keyasint,omitempty"`
}

// mark says that whatever was written after At lies after Place.
type mark struct {
	At    job.Instant `cbor:"1,keyasint"`
	Place place       `cbor:"2,keyasint,omitempty"`
	// Pages is how many seen pages there were.
	Pages uint64 `cbor:"3,keyasint,omitempty"`
	// MaxKey is the KeyFloor that goes with Place.
	MaxKey place `cbor:"4,keyasint,omitempty"`
	// OpenTransactions are those that were open at At, and still were when the last recheck began.
	OpenTransactions []string `cbor:"5,keyasint,omitempty"`
}

type recheck struct {
	Began job.Instant `cbor:"1,keyasint"`
	After place       `cbor:"2,keyasint,omitempty"`
	// Unordered says that it has got as far as the items with no Sort.
	Unordered bool `cbor:"3,keyasint,omitempty"`
	// IsByKey says that it has reached the pass by key, which precedes the items with no Sort.
	IsByKey bool `cbor:"4,keyasint,omitempty"`
}

// place is a stored position, which never loses precision. An empty one is the beginning.
type place []byte

func placeOf(p *action.Position) (place, error) {
	if p == nil {
		return nil, nil
	}
	data, _, err := value.Encode(value.List{p.Sort, p.Key})
	return data, err
}

func (p place) position() (*action.Position, error) {
	v, err := value.Decode(p, nil)
	if parts, ok := v.(value.List); ok && len(parts) == 2 {
		return &action.Position{Sort: parts[0], Key: parts[1]}, nil
	}
	return nil, err
}

func cursorKey(plan *plan.Plan) store.Key {
	return store.Key{Partition: job.BuildTriggerPartition(plan.Name), Sort: "poll"}
}

// loadCursor returns no row for a recipe that has never polled.
func loadCursor(ctx context.Context, e *Host, plan *plan.Plan) (row *store.Row, cursor pollCursor, err error) {
	rows, err := e.Store.Get(ctx, cursorKey(plan))
	if err != nil || rows[0] == nil {
		return nil, cursor, err
	}
	err = store.Unmarshal(rows[0].Data, &cursor)
	if err == nil && cursor.PagesName == "" { // an earlier release wrote it, under the recipe's first name
		var control *job.Control
		control, err = e.Client.GetControl(ctx)
		if err == nil {
			cursor.PagesName = control.GetIDName(plan.Name)
		}
	}
	return rows[0], cursor, err
}

// Position is a poll's cursor, as people see it.
type Position struct {
	Recipe string `json:"recipe"`
	// Started is false until a poll has found the place that `since` means.
	Started bool `json:"started"`
	// Sort and Key are those of the furthest item read. Both are null at the beginning.
	Sort value.JSON `json:"sort"`
	Key  value.JSON `json:"key"`
	// Delivered counts the items read for the first time since the last reset.
	Delivered int64     `json:"delivered"`
	PolledAt  time.Time `json:"polled_at,omitzero"`
	Error     string    `json:"error,omitempty"`
	// RetryAt is the end of the backoff after Error.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Polls says whether a recipe has a cursor to show. It needs only an outline.
func Polls(plan *plan.Plan) bool {
	return plan.Trigger.Schedule != nil && plan.Trigger.Kind != job.CauseSchedule
}

func notPoll(plan *plan.Plan) error {
	return fmt.Errorf("%s has no cursor, since its trigger (%s) is not a poll", plan.Name, plan.Trigger.Kind)
}

// Cursor returns how far a recipe's poll has read.
func Cursor(ctx context.Context, e *Host, plan *plan.Plan) (Position, error) {
	if !Polls(plan) {
		return Position{}, notPoll(plan)
	}
	row, cursor, err := loadCursor(ctx, e, plan)
	if err != nil {
		return Position{}, err
	}
	shown := Position{Recipe: plan.Name, Started: row != nil && cursor.Order != "", Delivered: cursor.Delivered, PolledAt: cursor.Polled.Time(), Error: cursor.Failure, RetryAt: cursor.RetryAt.Time()}
	head, err := cursor.Head.position()
	if head != nil {
		shown.Sort.Value, shown.Key.Value = head.Sort, head.Key
		if parts, ok := head.Key.(value.List); ok && len(parts) == 1 {
			shown.Key.Value = parts[0]
		}
	}
	return shown, err
}

// ResetCursor makes a poll start again from since: beginning, now, a time, or
// empty for the recipe's own. Whatever lies after that is delivered, again if need
// be. Given only an outline, it leaves finding the place to the next poll.
func ResetCursor(ctx context.Context, e *Host, plan *plan.Plan, since string) error {
	if !Polls(plan) {
		return notPoll(plan)
	}
	var from *start
	if t, ok := value.ParseISOTime(since, plan.Zone); ok {
		from = startAt(t, false)
	} else if since == "now" || since == "beginning" {
		from = &start{Now: since == "now"}
	} else if since != "" {
		return fmt.Errorf("since must be beginning, now, or a time such as 2027-01-31T09:00:00Z, not %q", since)
	}
	for {
		p := &poller{ctx: ctx, e: e, plan: plan}
		var old pollCursor
		var err error
		if p.row, old, err = loadCursor(ctx, e, plan); err != nil {
			return err
		}
		if p.cursor.Since = from; plan.IsOutline() {
			err = p.commit(nil)
		} else if err = p.open(); err == nil {
			err = p.begin()
		}
		if inventory, isInventory := p.source.(action.Inventory); isInventory && err == nil {
			_, err = p.openInventory(inventory) // it stores the baseline
			if errors.Is(err, errOvertaken) {   // a concurrent poll has stored it
				err = nil
			}
		}
		if err == nil {
			return errors.Join(forget(ctx, e, &old), clearFailure(ctx, e, plan.Name))
		}
		if !errors.Is(err, errOvertaken) {
			return p.redacted(err)
		}
	}
}

func startAt(t time.Time, now bool) *start {
	if t.IsZero() {
		return &start{Now: now}
	}
	at := job.InstantOf(t)
	if at == 0 {
		at = -1 // zero is no time
	}
	return &start{Time: at}
}
