package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
)

// What a Trace keeps, however long the job.
const (
	marksKept = 40
	linesKept = 100
	// slowMarkCount is the number of slowest runs that a step has marks for.
	slowMarkCount = 5
)

// Focus chooses one run of one step.
type Focus struct {
	// Step is its Site. If it is empty, it is the step at which the job failed or stands, or a wait whose children failed.
	Step string
	// Run counts that step's runs from 1. Without it, Passes chooses the last try
	// of a pass. Without either, it is the run that gives the step its status.
	Run    int
	Passes []int
}

// Mark is one run of a step, without its data.
type Mark struct {
	Run            int // among the runs of its step, from 1
	Passes         []int
	Try            int
	Status         job.Status
	Started, Ended time.Time
	Reused         bool
	// IsSlowest is set for the slowest few runs of its step.
	IsSlowest bool
}

// GetDuration returns how long the run took, or 0 if it has not ended or was reused.
func (m Mark) GetDuration() time.Duration {
	if m.Ended.IsZero() || m.Reused {
		return 0
	}
	return max(m.Ended.Sub(m.Started), 0)
}

// Tally sums up the runs of one step.
type Tally struct {
	// Runs counts every try, and Retries those after a pass's first.
	Runs, Retries, Children int
	// Took leaves out the runs that were reused, and one that has not ended.
	Took time.Duration
	// IsTimed is set if any run is. FailedChildCount sums those of a wait's runs.
	IsTimed          bool
	FailedChildCount int
	// Marks are the first runs, the first that failed, the slowest and the last.
	Marks []Mark

	slowest      []Mark
	failedPasses map[string]bool
	failedMarks  int
	lastIsSpare  bool
}

// Last is the step's latest run.
func (t *Tally) Last() Mark { return t.Marks[len(t.Marks)-1] }

// Failed counts the passes whose last try failed.
func (t *Tally) Failed() int { return len(t.failedPasses) }

// Status is that of the last run, unless it succeeded and another pass or an awaited child did not.
func (t *Tally) Status() job.Status {
	if t.Last().Status == job.Succeeded && t.Failed()+t.FailedChildCount > 0 {
		return job.Failed
	}
	return t.Last().Status
}

func (t *Tally) add(run *history.StepRun) {
	t.Runs++
	t.Children += run.Children.Count()
	if run.RetryCount > 0 {
		t.Retries++
	}
	mark := Mark{Run: t.Runs, Passes: run.Iterations, Try: run.RetryCount + 1, Status: run.Status, Started: run.Started.Time(), Ended: run.Ended.Time(), Reused: run.Reused}
	t.Took, t.IsTimed, t.FailedChildCount = t.Took+mark.GetDuration(), t.IsTimed || run.IsTimed, t.FailedChildCount+run.FailedChildCount
	if mark.GetDuration() > 0 {
		index, _ := slices.BinarySearchFunc(t.slowest, mark, func(a, b Mark) int { return cmp.Compare(b.GetDuration(), a.GetDuration()) })
		t.slowest = slices.Insert(t.slowest, index, mark)[:min(len(t.slowest)+1, slowMarkCount)]
	}
	if run.Status == job.Failed {
		t.failedPasses[job.FormatStepRun("", run.Iterations)] = true
		t.failedMarks++
	} else if t.Failed() > 0 {
		delete(t.failedPasses, job.FormatStepRun("", run.Iterations))
	}
	if t.lastIsSpare {
		t.Marks = t.Marks[:len(t.Marks)-1]
	}
	t.lastIsSpare = t.Runs > marksKept && (run.Status != job.Failed || t.failedMarks > marksKept)
	t.Marks = append(t.Marks, mark)
}

// addSlowestMarks merges the slowest runs into Marks, once every run has been added.
func (t *Tally) addSlowestMarks() {
	for _, mark := range t.slowest {
		index, isMarked := slices.BinarySearchFunc(t.Marks, mark.Run, func(m Mark, run int) int { return m.Run - run })
		if !isMarked {
			t.Marks = slices.Insert(t.Marks, index, mark)
		}
		t.Marks[index].IsSlowest = true
	}
}

// Trace is what one replay of an attempt leaves for a page to show.
type Trace struct {
	// Plan is nil if the attempt never started.
	Plan *plan.Plan
	// Tallies are those of the steps that ran, by Site.
	Tallies map[string]*Tally
	// At is the innermost step that has not ended, if any.
	At *Step
	// Chosen is the run in focus, if there is one, and Run its number.
	Chosen *Step
	Run    int
	// Lines end the log of the chosen run, and of the steps inside it.
	Lines []Line
	// Return is the run of the `return` step that ended the attempt, if any. Its input is the result.
	Return *Step
}

// AttemptAt is an attempt counted from 1, or with 0 the latest.
func (j *Job) AttemptAt(n int) (Attempt, error) {
	switch {
	case n == 0 || n == j.Attempt:
		return Attempt{Status: j.Status, Plan: j.Plan, Error: j.Error, StartedAt: j.StartedAt, EndedAt: j.EndedAt}, nil
	case n < 0 || n > j.Attempt:
		return Attempt{}, fmt.Errorf("job %s has no attempt %d", j.ID, n)
	}
	return j.Earlier[n-1], nil
}

// Trace replays an attempt once, counted from 1, or with 0 the latest. With an
// error it still holds what could be replayed.
func (o *Ops) Trace(ctx context.Context, j *job.Job, attempt int, focus Focus) (t Trace, err error) {
	a, err := Brief(j).AttemptAt(attempt)
	if err != nil {
		return t, err
	}
	prefersWait := focus.Step == "" && (a.Status == job.Succeeded || a.Error != nil && a.Error.Type == job.TypeFail)
	if focus.Step == "" && a.Error != nil {
		focus.Step = a.Error.Step
	}
	type logged struct {
		order int
		Line
	}
	type choice struct {
		run   *history.StepRun
		n     int
		lines []logged
	}
	var lines []logged // only ever appended to or cut at its start, so a choice can share it
	var last, lastFailed, failedWait choice
	t.Tallies = map[string]*Tally{}
	t.Plan, err = history.Replay(ctx, o.Client, j, cmp.Or(attempt, len(j.PreviousAttempts)+1)-1, func(run *history.StepRun) {
		tally := t.Tallies[run.Step.Key]
		if tally == nil {
			tally = &Tally{failedPasses: map[string]bool{}}
			t.Tallies[run.Step.Key] = tally
		}
		tally.add(run)
		for _, line := range ListLogLines(run) {
			lines = append(lines[max(0, len(lines)+1-linesKept):], logged{run.Order, line})
		}
		if run.FailedChildCount > 0 {
			failedWait = choice{run, tally.Runs, lines}
		}
		if _, isReturn := run.Step.Do.(*plan.Return); isReturn && run.Status == job.Succeeded {
			t.Return = StepOf(run)
		}
		if t.At == nil && !run.Status.Ended() {
			t.At = StepOf(run)
		}
		if focus.Step == "" && (!run.Status.Ended() || run.Status == job.Cancelled) {
			focus.Step = run.Step.Key
		}
		if run.Step.Key != focus.Step || (focus.Run > 0 && focus.Run != tally.Runs) || (focus.Run == 0 && focus.Passes != nil && !slices.Equal(focus.Passes, run.Iterations)) {
			return
		}
		if last = (choice{run, tally.Runs, lines}); run.Status == job.Failed || run.FailedChildCount > 0 {
			lastFailed = last
		}
	})
	for _, tally := range t.Tallies {
		tally.addSlowestMarks()
	}
	if prefersWait && failedWait.run != nil {
		last = failedWait
	} else if lastFailed.run != nil && focus.Passes == nil && t.Tallies[focus.Step].Status() == job.Failed {
		last = lastFailed
	}
	if last.run == nil {
		return t, err
	}
	t.Chosen, t.Run = StepOf(last.run), last.n
	for _, line := range last.lines {
		if line.order >= last.run.Order {
			t.Lines = append(t.Lines, line.Line)
		}
	}
	return t, err
}

// StepLogs is Logs for one step and the steps inside it.
func (o *Ops) StepLogs(ctx context.Context, j *job.Job, attempt int, site string, visit func(Line)) error {
	// A replay that is stopped at its first step gives the attempt's plan.
	brief, stop := context.WithCancel(ctx)
	defer stop()
	plan, err := history.Replay(brief, o.Client, j, cmp.Or(attempt, len(j.PreviousAttempts)+1)-1, func(*history.StepRun) { stop() })
	if plan == nil {
		return err
	}
	inside := map[string]bool{site: true}
	if s := StepAt(plan, site); s != nil {
		for _, inner := range plan.All[s.Inner[0]:s.Inner[1]] {
			inside[inner.Key] = true
		}
	}
	return o.Logs(ctx, j, attempt, func(line Line) {
		if inside[line.Step] {
			visit(line)
		}
	})
}

// StepAt finds a plan's step by its Site, or returns nil.
func StepAt(recipePlan *plan.Plan, site string) *plan.Step {
	if i := slices.IndexFunc(recipePlan.All, func(s *plan.Step) bool { return s.Key == site }); i >= 0 {
		return recipePlan.All[i]
	}
	return nil
}

// Messages are those of one run of a route.
type Messages = history.Messages

// MessageStatuses lists the statuses that a message can have, those that need attention first.
var MessageStatuses = []string{
	string(job.Failed), string(job.Cancelled), string(job.Running), string(job.Waiting), string(job.Queued),
	history.MessageRolledBack, history.MessagePending, history.MessageUnmatched, string(job.Succeeded),
}
