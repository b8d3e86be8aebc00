package job

import (
	"cmp"
	"slices"
	"time"
)

const (
	// ProjectScope is the recipe name under which the whole project's flags are stored.
	ProjectScope = ""
	// maxIntervals bounds the stored history of a recipe's pauses, and of its stops.
	maxIntervals = 16
)

// Control holds the stop and pause flags, by recipe.
type Control struct {
	Recipes map[string]Flags `cbor:"1,keyasint"`
	// RestoreReason is set while the project is paused because its store was restored or copied, at RestoredAt.
	RestoreReason string  `cbor:"2,keyasint,omitempty"`
	RestoredAt    Instant `cbor:"3,keyasint,omitempty"`
	// Outages are the unavailable targets, by name. They share this row because
	// every worker reads it before an effect.
	Outages map[string]Outage `cbor:"4,keyasint,omitempty"`
	// Renames holds each rename, by the former name.
	Renames map[string]Rename `cbor:"5,keyasint,omitempty"`
	// IDNames replaces a recipe's name in the derivation of its job ids.
	IDNames map[string]string `cbor:"6,keyasint,omitempty"`
	// SuspectedRenames maps each new recipe that is paused until a user says whether
	// it was renamed to the removed recipe that it resembles.
	SuspectedRenames map[string]string `cbor:"7,keyasint,omitempty"`
	// RetiringName is the former name of the rename that is moving its cursors.
	RetiringName string `cbor:"8,keyasint,omitempty"`
}

// Flags are the controls of one recipe.
type Flags struct {
	Stopped bool `cbor:"1,keyasint,omitempty"`
	// PausedAt and ResumedAt bound the last pause, which continues if ResumedAt is zero.
	PausedAt  Instant `cbor:"2,keyasint,omitempty"`
	ResumedAt Instant `cbor:"3,keyasint,omitempty"`
	// EarlierPauses precede the last pause, and Stops includes the current stop.
	EarlierPauses []Interval `cbor:"4,keyasint,omitempty"`
	Stops         []Interval `cbor:"5,keyasint,omitempty"`
}

// Interval is a period of time, which continues if To is zero.
type Interval struct {
	From Instant `cbor:"1,keyasint"`
	To   Instant `cbor:"2,keyasint,omitempty"`
}

// appendInterval appends interval to a chronological list. At maxIntervals it
// moves the oldest interval up to the next one, which keeps the total duration,
// and can only extend the deadline of a job that started between the two.
func appendInterval(intervals []Interval, interval Interval) []Interval {
	if len(intervals) == maxIntervals {
		intervals[1].From -= intervals[0].To - intervals[0].From
		intervals = intervals[1:]
	}
	return append(intervals, interval)
}

func (f Flags) isPaused() bool { return f.PausedAt != 0 && f.ResumedAt == 0 }

// IsStopped reports whether recipe is neither triggered nor called.
func (c *Control) IsStopped(recipe string) bool { return c.Recipes[recipe].Stopped }

// IsPaused reports whether recipe, or the whole project, is paused.
func (c *Control) IsPaused(recipe string) bool {
	return c.Recipes[recipe].isPaused() || c.Recipes[ProjectScope].isPaused()
}

// HasOwnPause reports whether recipe stays paused when the project is resumed.
func (c *Control) HasOwnPause(recipe string) bool { return c.Recipes[recipe].isPaused() }

// Blocks reports whether j must wait. A stopped recipe keeps its webhooks and messages until it is started.
func (c *Control) Blocks(j *Job) bool {
	if c.RestoredAt != 0 && j.UserRunAt > c.RestoredAt {
		return c.Recipes[j.Recipe].isPaused()
	}
	return c.IsPaused(j.Recipe) || (j.Started == 0 && j.Cause.isKeptWhileStopped() && c.IsStopped(j.Recipe))
}

// GetPauseReason returns why the project is paused, or "" unless Tadka paused it itself.
func (c *Control) GetPauseReason() string { return c.RestoreReason }

// PauseRestoredStore pauses the project, except for the jobs that a user runs after now.
func (c *Control) PauseRestoredStore(reason string, now Instant) {
	c.Pause(ProjectScope, now)
	c.RestoreReason, c.RestoredAt = reason, now
}

// SumBlockedTime returns how long the flags have blocked j's current attempt by
// now. Overlapping intervals count once.
func (c *Control) SumBlockedTime(j *Job, now Instant) (total time.Duration) {
	var intervals []Interval
	add := func(interval Interval, limit Instant) {
		interval.To = min(cmp.Or(interval.To, limit), limit)
		if interval.From != 0 && interval.To > j.AttemptCreatedAt {
			intervals = append(intervals, interval)
		}
	}
	for _, scope := range [...]string{ProjectScope, j.Recipe} {
		flags := c.Recipes[scope]
		add(Interval{flags.PausedAt, flags.ResumedAt}, now)
		for _, pause := range flags.EarlierPauses {
			add(pause, now)
		}
		if j.Cause.isKeptWhileStopped() {
			for _, stop := range flags.Stops {
				add(stop, cmp.Or(j.Started, now))
			}
		}
	}
	slices.SortFunc(intervals, func(a, b Interval) int { return cmp.Compare(a.From, b.From) })
	countedTo := j.AttemptCreatedAt
	for _, interval := range intervals {
		total += max(0, interval.To.Sub(max(interval.From, countedTo)))
		countedTo = max(countedTo, interval.To)
	}
	return total
}

// GetJobDeadline returns when j times out, as of now. Blocked time does not count.
func (c *Control) GetJobDeadline(j *Job, now Instant) Instant {
	return j.AttemptCreatedAt.Add(j.Timeout + c.SumBlockedTime(j, now))
}

func (c *Control) setFlags(recipe string, flags Flags) {
	if c.Recipes == nil {
		c.Recipes = map[string]Flags{}
	}
	c.Recipes[recipe] = flags
}

// SetStopped stops or starts recipe.
func (c *Control) SetStopped(recipe string, isStopped bool, now Instant) {
	flags := c.Recipes[recipe]
	switch last := len(flags.Stops) - 1; {
	case isStopped == flags.Stopped:
		return
	case isStopped:
		flags.Stops = appendInterval(flags.Stops, Interval{From: now})
	case last >= 0 && flags.Stops[last].To == 0:
		flags.Stops[last].To = now
	}
	flags.Stopped = isStopped
	c.setFlags(recipe, flags)
}

// Pause pauses recipe, or with ProjectScope the project.
func (c *Control) Pause(recipe string, now Instant) {
	flags := c.Recipes[recipe]
	if flags.isPaused() {
		return
	}
	if flags.PausedAt != 0 {
		flags.EarlierPauses = appendInterval(flags.EarlierPauses, Interval{flags.PausedAt, flags.ResumedAt})
	}
	flags.PausedAt, flags.ResumedAt = now, 0
	c.setFlags(recipe, flags)
}

// Resume ends the pause of recipe, or with ProjectScope that of the project. Neither ends the other.
func (c *Control) Resume(recipe string, now Instant) {
	if recipe == ProjectScope {
		c.RestoreReason, c.RestoredAt = "", 0
	}
	delete(c.SuspectedRenames, recipe)
	if flags := c.Recipes[recipe]; flags.isPaused() {
		flags.ResumedAt = now
		c.Recipes[recipe] = flags
	}
}
