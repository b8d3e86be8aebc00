package sql

import (
	"context"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// changes is the source of sql.changed_rows.
type changes struct{ *source }

var (
	_ action.Stamped = changes{}
	_ action.Keyed   = changes{}
)

// Earliest is the database's clock, or the time that it will show if it is soon put back.
func (s changes) Earliest(ctx context.Context) (value.Value, error) {
	if !s.holdsTimes(s.sort) {
		return nil, nil
	}
	var raw any
	session := s.newSession(ctx)
	err := session.NewStatement().ScanRows(s.ClockQuery, func() {}, &raw)
	if err != nil {
		return nil, err
	}
	decoded, err := session.inUTC().DecodeValue(raw, &Column{Class: ClassWallTime})
	clock, isTime := decoded.(value.Time)
	if !isTime || err != nil {
		return nil, fmt.Errorf("the database returned %v as the current time", raw)
	}
	now := clock.Time
	if !s.HasDynamicTypes { // SQLite's clock is in UTC
		now = replaceZone(now, s.SessionZone)
	}
	if s.sort.Class != ClassInstant {
		// The hour that repeats in autumn is not yet over.
		_, transition := now.Add(-time.Hour).In(s.Zone).ZoneBounds()
		if !transition.IsZero() && transition.Before(now.Add(2*time.Hour)) {
			now = now.Add(-2 * time.Hour)
		}
	}
	if s.HasDynamicTypes {
		return value.String(now.Format(WallTimeLayout)), nil
	}
	return s.convertToPosition(now, s.sort), nil
}

// HasRisingKey implements action.Keyed.
func (s changes) HasRisingKey() bool {
	return len(s.key) == 1 && s.key[0] != s.sort && s.key[0].HasClass(ClassInteger, ClassDecimal)
}

// ReadMaxKey implements action.Keyed.
func (s changes) ReadMaxKey(ctx context.Context) (value.Value, error) {
	maxKey, err := s.readExtreme(ctx, s.key[0], " desc", nil)
	if maxKey == nil {
		return nil, err
	}
	return value.List{maxKey}, err
}

// ReadByKey implements action.Keyed.
func (s changes) ReadByKey(ctx context.Context, afterKey, maxSort value.Value, limit int) ([]action.Item, error) {
	return s.read(ctx, s.key, limit, func(st *Statement) string {
		condition := s.sort.Quoted + " <= " + st.bindPosition(maxSort, s.sort)
		values, hasKey := afterKey.(value.List)
		if hasKey {
			condition += " and " + st.buildAfterCondition(s.key, values)
		}
		return condition
	})
}
