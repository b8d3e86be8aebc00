package interpreter

import (
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// resultsPerEntry is the number of children's results in one KindResults entry.
const resultsPerEntry = 1000

// The indexes of Entry.Counts in a KindResults entry.
const (
	succeededIndex = iota
	failedIndex
	timedOutIndex
)

// CountFailedResults returns the number of failed children in a KindResults entry.
func CountFailedResults(entry *journal.Entry) int {
	if len(entry.Counts) <= failedIndex {
		return 0
	}
	return entry.Counts[failedIndex]
}

var childResultShape = value.NewShape("index", "input", "status", "result", "error", "job_id", "recipe", "started_at", "ended_at")

func runWait(m *Machine, step *plan.Step, operation *plan.Wait) (value.Value, *Outcome) {
	if halt := m.beginRecordedStep(); halt != nil {
		return nil, halt
	}
	var awaited, remaining []job.ChildRange
	for _, children := range m.PendingChildren {
		if slices.ContainsFunc(operation.Calls, func(call *plan.Step) bool { return call.Key == children.StepKey }) {
			awaited = append(awaited, children)
		} else {
			remaining = append(remaining, children)
		}
	}
	children := job.NewChildSet(awaited)
	m.awaitedChildren, m.isInWait = awaited, true
	m.observer.ChildrenAssigned(awaited)
	until, halt := startWait(m, step, children)
	if halt != nil {
		return nil, halt
	}
	m.observer.TimerSet(until)
	results, counts, outcome := collectResults(m, step, children, until)
	if outcome != nil {
		return nil, outcome
	}
	if counts[timedOutIndex] > 0 && m.Clock < until { // the timeout of an enclosing block ended the wait
		for _, f := range m.Frames {
			if f.Deadline != 0 && f.Deadline <= m.Clock {
				return nil, m.raiseRecordedFailure(step, NewTimeoutFailure(m.getStep(f)))
			}
		}
	}
	m.PendingChildren = remaining
	allSucceeded := counts[succeededIndex] == children.Count()
	if !allSucceeded {
		recordIgnoredFailure(m, newRestartPoint(m, m.StepPosition))
		m.recorder.countIgnoredFailure()
	}
	return summaryShape.Record(value.Bool(allSucceeded), value.Int(counts[succeededIndex]), value.Int(counts[failedIndex]), value.Int(counts[timedOutIndex]), results), nil
}

// startWait returns the end of the wait's timeout. In a restarted job it first
// restarts the children that failed in earlier attempts.
func startWait(m *Machine, step *plan.Step, children job.ChildSet) (job.Instant, *Outcome) {
	timer, halt := m.peekEntry()
	if halt == nil && timer == nil && len(m.job.PreviousAttempts) > 0 {
		halt = m.effects.RestartChildren(children)
	}
	if halt != nil {
		return 0, halt
	}
	until, halt := startTimeout(m, step)
	if halt != nil || !m.isBranch() || timer == nil || timer.Attempt == len(m.job.PreviousAttempts) {
		return until, halt
	}
	// A restart resumes a branch where an interrupt stopped it, so it keeps the timer's entry.
	if next, halt := m.peekEntry(); next != nil || halt != nil {
		return until, halt
	}
	return max(until, m.job.AttemptCreatedAt.Add(step.Timeout)), m.effects.RestartChildren(children)
}

// collectResults replays or records each page of results, and joins the pages.
func collectResults(m *Machine, step *plan.Step, children job.ChildSet, until job.Instant) (results value.Value, counts [3]int, _ *Outcome) {
	results = value.List{}
	var pages []*value.Paged
	for from := 0; from < children.Count(); from += resultsPerEntry {
		page := &effect{kind: journal.KindResults, step: step}
		entry, outcome := m.replayEntry(journal.KindResults, step.Key)
		if entry == nil && outcome == nil {
			request := &WaitRequest{Children: children, From: from, To: from + resultsPerEntry, Until: job.PickEarliest(until, findBlockDeadline(m).At)}
			entry, outcome = recordResults(m, page, request)
		}
		if outcome == nil {
			results, outcome = page.loadResult(m, entry)
		}
		if outcome != nil {
			return nil, counts, outcome
		}
		if paged, ok := results.(*value.Paged); ok {
			pages = append(pages, paged)
		}
		for i := range counts {
			counts[i] += entry.Counts[i]
		}
	}
	if len(pages) > 1 {
		results = value.Join(m.values, pages...)
	}
	return results, counts, nil
}

func recordResults(m *Machine, page *effect, request *WaitRequest) (*journal.Entry, *Outcome) {
	children, halt := m.effects.AwaitChildren(request)
	if halt != nil {
		return nil, halt
	}
	entry := &journal.Entry{Kind: journal.KindResults, StepKey: page.step.Key, Counts: make([]int, 3)}
	writer, index, hasUnknownOutcome := value.NewListWriter(m.values), request.From, false
	for child, err := range children {
		if err != nil {
			return nil, Abort(err)
		}
		record, countIndex := buildChildResult(m, index, request.Children.GetChild(index).Recipe, child)
		if err := writer.Append(record); err != nil {
			return nil, Abort(err)
		}
		entry.Counts[countIndex]++
		hasUnknownOutcome = hasUnknownOutcome || child.Job.HasUnknownOutcome()
		index++
	}
	isPaged := request.Children.Count() > resultsPerEntry
	var results value.Value
	var err error
	if isPaged {
		results, err = writer.Spill()
	} else {
		results, err = writer.Finish()
	}
	if err != nil {
		return nil, Abort(err)
	}
	if halt := page.storeResult(m, entry, Result{Output: results, OutcomeUnknown: hasUnknownOutcome}); halt != nil {
		return nil, halt
	}
	entry.EndedAt = m.effects.Now()
	if isPaged {
		return entry, m.appendDurableEntry(entry)
	}
	return entry, m.appendEntry(entry)
}

// buildChildResult returns a child's element of `results`, and the index of its count.
func buildChildResult(m *Machine, index int, recipe string, child ChildResult) (*value.Record, int) {
	input := child.Input
	if request, ok := input.(*value.Record); ok && m.program.Callees[recipe].API {
		input = request.Get("body")
	}
	status, countIndex, failure := statusTimedOut, timedOutIndex, value.Value(nil)
	switch {
	case child.Job.Status == job.Succeeded:
		status, countIndex = statusSucceeded, succeededIndex
	case child.Job.Status.Ended():
		status, countIndex = statusFailed, failedIndex
		failure = child.Job.Failure.BuildRecord(child.FailureBody, len(child.Job.PreviousAttempts)+1)
	}
	return childResultShape.Record(value.Int(index), input, status, child.Output, failure,
		value.String(child.Job.ID), value.String(recipe), convertInstant(m, child.Job.Started), convertInstant(m, child.Job.Ended)), countIndex
}
