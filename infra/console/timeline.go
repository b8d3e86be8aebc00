package console

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/plan"
)

// timeline has a row for each step that ran, and on it a bar for each run that the trace kept.
type timeline struct {
	Ticks []string
	Rows  []timelineRow
}

type timelineRow struct {
	*node
	Depth int
	// Span runs from the first run to the last, if some between them have no bar.
	Span *bar
	Bars []bar
}

type bar struct {
	X, Width  string // in percent
	Status    job.Status
	Tip, Link string
}

func (c *console) timeline(d drawing, a ops.Attempt) (t timeline) {
	if d.trace.Plan == nil {
		return t
	}
	end := cmp.Or(a.EndedAt, c.now())
	whole := max(end.Sub(a.StartedAt), time.Millisecond)
	for i := range 4 {
		t.Ticks = append(t.Ticks, brief(whole*time.Duration(i+1)/4))
	}
	place := func(from, to time.Time) bar {
		const thinnest = 0.5
		percent := func(at time.Time) float64 { return min(max(100*float64(at.Sub(a.StartedAt))/float64(whole), 0), 100) }
		x := min(percent(from), 100-thinnest)
		return bar{X: formatPercent(x), Width: formatPercent(max(percent(cmp.Or(to, end))-x, thinnest))}
	}
	var around []*plan.Step
	for _, s := range d.trace.Plan.All {
		for len(around) > 0 && s.Index >= around[len(around)-1].Inner[1] {
			around = around[:len(around)-1]
		}
		row := timelineRow{node: &node{Name: s.Key, Icon: stepIcon(s)}, Depth: min(len(around), 4)}
		around = append(around, s)
		tally := d.trace.Tallies[s.Key]
		if tally == nil {
			continue
		}
		if d.colour(row.node, s, true); len(tally.Marks) < tally.Runs && !tally.Last().Reused {
			span := place(tally.Marks[0].Started, tally.Last().Ended)
			row.Span = &span
		}
		for _, m := range tally.Marks {
			if m.Reused || (!m.Ended.IsZero() && m.Ended.Before(a.StartedAt)) { // it ran in an earlier attempt
				continue
			}
			b := place(m.Started, m.Ended)
			b.Status, b.Link = m.Status, d.page.With("step", s.Key, "run", m.Run).String()
			b.Tip = fmt.Sprintf("%s, try %d\n%s", job.FormatStepRun(s.Key, m.Passes), m.Try, sentence(m.Status))
			if tally.IsTimed || !m.Status.Ended() {
				b.Tip += fmt.Sprintf(", %s\nStarted %s", brief(cmp.Or(m.Ended, end).Sub(m.Started)), c.instant(m.Started))
			}
			row.Bars = append(row.Bars, b)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
