package interpreter

import (
	"fmt"
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// The statuses of an item or a child in `results`.
const (
	statusSucceeded  = value.String("succeeded")
	statusFailed     = value.String("failed")
	statusUnmatched  = value.String("unmatched")
	statusPending    = value.String("pending")
	statusRolledBack = value.String("rolled_back")
	statusTimedOut   = value.String("timed_out")
)

var (
	itemResultShape    = value.NewShape("index", "input", "status", "result", "error")
	messageResultShape = value.NewShape("index", "input", "status", "result", "error", "rules")
	summaryShape       = value.NewShape("all_succeeded", "succeeded_count", "failed_count", "timed_out_count", "results")
)

// eachFrame is the state of a `foreach` or a `route`.
type eachFrame struct {
	Iteration iteration
	Items     value.Value `cbor:"-"` // a value.Sequence
	// BatchSize is 0 if each iteration takes a single item.
	BatchSize int
	Item      value.Value `cbor:"-"`
	Route     routeFrame

	Results                                     value.Value `cbor:"-"` // a value.List
	SucceededCount, FailedCount, UnmatchedCount int

	// StartPosition is the journal position at which a loop with a rollback began.
	StartPosition int
	// Undos are the finished steps that a rollback would reverse, in order.
	Undos []*undoRecord
	// RollbackCause is set while the undo steps run.
	RollbackCause *StepError
	// HasReusedUndone is set if the loop reused an effect that an earlier attempt rolled back.
	HasReusedUndone bool

	keys *iterationKeys
	// cachedItem, if set, saves reading a page of a streamed list again.
	cachedItem *indexedItem
}

type indexedItem struct {
	index int
	item  value.Value
}

func (e *eachFrame) appendValueSlots(slots []*value.Value) []*value.Value {
	slots = append(slots, &e.Items, &e.Item, &e.Results)
	if e.RollbackCause != nil {
		slots = append(slots, &e.RollbackCause.Body)
	}
	return appendUndoSlots(slots, e.Undos)
}

func (e *eachFrame) countIterations() int {
	width := max(e.BatchSize, 1)
	return (e.Items.(value.Sequence).Len() + width - 1) / width
}

// getItem returns the item or the batch at an iteration index. With isLazy, a
// batch of a streamed list stays in blob storage.
func (e *eachFrame) getItem(index int, isLazy bool) (value.Value, error) {
	items, width := e.Items.(value.Sequence), max(e.BatchSize, 1)
	from := index * width
	to := min(from+width, items.Len())
	if paged, ok := items.(*value.Paged); ok && isLazy && e.BatchSize > 0 {
		return paged.Window(from, to), nil
	}
	if e.cachedItem != nil && e.cachedItem.index == index {
		return e.cachedItem.item, nil
	}
	batch, err := items.Slice(from, to)
	if err != nil || e.BatchSize > 0 {
		return batch, err
	}
	return batch[0], nil
}

// resolveName finds a name that the loop defines for its steps or its undo steps.
func (e *eachFrame) resolveName(each *plan.Each, name string) (value.Value, bool) {
	switch {
	case e.RollbackCause != nil && len(e.Undos) > 0:
		return e.Undos[len(e.Undos)-1].Names.(*value.Record).Lookup(name)
	case !e.Iteration.IsActive:
	case name == each.As:
		return e.Item, true
	case name == "loop":
		index, count := e.Iteration.Index, e.countIterations()
		return loopShape.Record(value.Int(index), value.Int(count), value.Bool(index == 0), value.Bool(index == count-1)), true
	}
	return nil, false
}

// runEach runs a `foreach` or a `route`. It has an output even if it fails.
func runEach(m *Machine, step *plan.Step, f *frame) (value.Value, *Outcome) {
	var outcome *Outcome
	if getTransactionConnection(step) != "" {
		outcome = runTransaction(m, step, func() *Outcome { return runIterations(m, step, f) })
	} else if !f.isRollingBack() {
		outcome = runIterations(m, step, f)
		if outcome.Is(Failed) && hasRollback(step) {
			if halt := checkRollback(m, step, outcome.Error); halt != nil {
				return nil, halt
			}
			startRollback(m, f, outcome.Error)
		}
	}
	if f.isRollingBack() {
		outcome = runRollback(m, f)
	} else if f.Each.HasReusedUndone && !outcome.Halts() {
		return nil, raiseConflict(m, &effect{step: step}, reasonRolledBack, nil)
	} else if !outcome.Halts() {
		transferUndos(m, f)
	}
	reportRouteState(m, step, f, outcome)
	if outcome.Halts() || !f.HasStarted {
		return nil, outcome
	}
	output, err := f.Each.buildOutput(step, outcome.Is(Failed))
	if err != nil {
		return nil, Abort(err)
	}
	return output, outcome
}

func evaluateItems(m *Machine, step *plan.Step, loop *eachFrame) *Outcome {
	items, outcome := m.evaluateInput(step, step.GetEach().Items)
	if outcome != nil {
		return outcome
	}
	if _, ok := items.(value.Sequence); !ok {
		return m.raiseError(step, job.TypeFormula, fmt.Errorf("%s needs a list, not %s", step.Kind, value.Describe(items)))
	}
	if foreach, ok := step.Do.(*plan.Foreach); ok && foreach.Batch != nil {
		batch, outcome := m.evaluate(step, foreach.Batch)
		if outcome != nil {
			return outcome
		}
		size, _ := batch.(value.Int)
		if size < 1 {
			return m.raiseError(step, job.TypeFormula, fmt.Errorf("batch must be a whole number above zero, not %s", value.Describe(batch)))
		}
		loop.BatchSize = int(min(size, maxListItems))
	}
	loop.Items, loop.Results = items, value.List{}
	return nil
}

func runIterations(m *Machine, step *plan.Step, f *frame) *Outcome {
	loop := f.Each
	if !f.HasStarted {
		var outcome *Outcome
		if step.IsConcurrent() {
			outcome = startConcurrentLoop(m, step, f)
		} else {
			outcome = evaluateItems(m, step, loop)
		}
		if outcome != nil {
			return outcome
		}
		f.HasStarted = true
	}
	if f.Fork != nil {
		if outcome := runFork(m, step, f); outcome != nil {
			return outcome
		}
	}
	for loop.Iteration.Index < loop.countIterations() {
		if !loop.Iteration.IsActive {
			if outcome := runIterationBoundary(m, step); outcome != nil {
				return outcome
			}
		}
		result, outcome := runIteration(m, step, f)
		if outcome.Halts() || outcome.Is(Return) {
			return outcome
		}
		stepError := outcome.getCatchableError()
		isIgnored := isFailureIgnored(m, step, stepError)
		m.recorder.finishIteration(f.iterationMark, stepError != nil, isIgnored)
		if err := loop.finishIteration(step, result, stepError); err != nil {
			return Abort(err)
		}
		switch {
		case outcome.Is(Break):
			return nil
		case isIgnored:
			m.FailedCount++
			recordIgnoredFailure(m, stepError.RestartPoint)
		case stepError != nil:
			return outcome
		}
	}
	if !f.hasUndos() {
		return nil
	}
	m.saveResumePoint()
	return pollEffects(m) // a cancel during the last step still rolls the block back
}

// isFailureIgnored reports whether the block continues past an iteration's stepError, which may be nil.
func isFailureIgnored(m *Machine, step *plan.Step, stepError *StepError) bool {
	each := step.GetEach()
	return stepError != nil && each != nil && each.OnError == plan.OnErrorContinue && findExpiredBlock(m, stepError) == nil
}

// runIteration starts or resumes the current iteration, and returns the value of `collect`.
func runIteration(m *Machine, step *plan.Step, f *frame) (value.Value, *Outcome) {
	loop := f.Each
	if !loop.Iteration.IsActive {
		var err error
		loop.Item, err = loop.getItem(loop.Iteration.Index, false)
		if err != nil {
			return nil, Abort(err)
		}
		startIteration(m, step, f)
		m.environment.enterStep(step)
	}
	foreach, isForeach := step.Do.(*plan.Foreach)
	if !isForeach {
		return nil, runRules(m, step, f)
	}
	if outcome := m.runSteps(f, foreach.Steps); outcome != nil || foreach.Collect == nil {
		return nil, outcome
	}
	m.environment.enterStep(step)
	return m.evaluate(step, foreach.Collect)
}

func (e *eachFrame) finishIteration(step *plan.Step, result value.Value, stepError *StepError) error {
	_, isRoute := step.Do.(*plan.Route)
	switch {
	case stepError != nil:
		e.FailedCount++
		return e.appendResult(step, statusFailed, result, stepError.buildRecord())
	case isRoute && len(e.Route.MatchedRules) == 0:
		e.UnmatchedCount++
		return e.appendResult(step, statusUnmatched, result, nil)
	}
	e.SucceededCount++
	return e.appendResult(step, statusSucceeded, result, nil)
}

// appendResult adds the current iteration to `results`, and moves to the next index.
func (e *eachFrame) appendResult(step *plan.Step, status value.String, result, failure value.Value) error {
	index := e.Iteration.Index
	if step.GetEach().KeepResults {
		input, err := e.getItem(index, true)
		if err != nil {
			return err
		}
		var record *value.Record
		if _, isRoute := step.Do.(*plan.Route); isRoute {
			record = messageResultShape.Record(value.Int(index), input, status, result, failure, e.Route.listMatchedRules())
		} else {
			record = itemResultShape.Record(value.Int(index), input, status, result, failure)
		}
		e.Results = append(e.Results.(value.List), record)
	}
	e.Iteration, e.Item, e.Route = iteration{Index: index + 1}, nil, routeFrame{}
	return nil
}

// buildOutput returns the loop's output. After a failure it also lists the items that were not reached.
func (e *eachFrame) buildOutput(step *plan.Step, hasFailed bool) (value.Value, error) {
	for hasFailed && step.GetEach().KeepResults && e.Iteration.Index < e.countIterations() {
		if err := e.appendResult(step, statusPending, nil, nil); err != nil {
			return nil, err
		}
	}
	results := e.Results.(value.List)
	if hasFailed && hasRollback(step) {
		e.SucceededCount = 0
		for i, result := range results {
			record := result.(*value.Record)
			if record.Get("status") == value.Value(statusSucceeded) {
				results[i] = record.Clone().Set("status", statusRolledBack)
			}
		}
	}
	output := summaryShape.Record(value.Bool(!hasFailed && e.FailedCount == 0), value.Int(e.SucceededCount), value.Int(e.FailedCount), value.Int(0), slices.Clip(results))
	if _, isRoute := step.Do.(*plan.Route); isRoute {
		output.Set("unmatched_count", value.Int(e.UnmatchedCount))
	}
	return output, nil
}
