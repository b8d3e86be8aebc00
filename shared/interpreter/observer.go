package interpreter

import (
	"slices"

	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// Observer receives the events of a run. Events between StepStarted and
// StepEnded belong to the innermost step that has started.
type Observer interface {
	StepStarted(StepStart)
	InputEvaluated(input value.Value)
	TimerSet(until job.Instant)
	ChildrenAssigned(children []job.ChildRange)
	EntryApplied(entry *journal.Entry)
	// RouteStopped reports the messages of a `route` as it ends or halts, and again after the rollback that follows an interrupt.
	RouteStopped(RouteState)
	// StepEnded reports the step's outcome, and its output unless the outcome halts.
	StepEnded(output value.Value, outcome *Outcome, clock job.Instant)
}

// StepStart describes one run of a step as it starts.
type StepStart struct {
	Step  *plan.Step
	Clock job.Instant
	// RetryCount is the number of failed runs before this one.
	RetryCount int
	// Iterations are the indexes in the enclosing loops, outermost first.
	Iterations      []int
	IsInTransaction bool
}

type noObserver struct{}

func (noObserver) StepStarted(StepStart)                        {}
func (noObserver) InputEvaluated(value.Value)                   {}
func (noObserver) TimerSet(job.Instant)                         {}
func (noObserver) ChildrenAssigned([]job.ChildRange)            {}
func (noObserver) EntryApplied(*journal.Entry)                  {}
func (noObserver) RouteStopped(RouteState)                      {}
func (noObserver) StepEnded(value.Value, *Outcome, job.Instant) {}

func reportStepStart(m *Machine, step *plan.Step) {
	if m.observer == (noObserver{}) {
		return
	}
	start := StepStart{Step: step, Clock: m.Clock, IsInTransaction: m.isInTransaction()}
	if !isBlock(step) || getTransactionConnection(step) != "" {
		start.RetryCount = m.RetryCount
	}
	start.Iterations = listIterations(m)
	m.observer.StepStarted(start)
}

// listIterations returns the indexes in the enclosing loops. An undo step has those of the step that it reverses.
func listIterations(m *Machine) (indexes []int) {
	for _, f := range m.Frames {
		iteration := f.getIteration()
		if f.isRollingBack() && len(f.Each.Undos) > 0 {
			indexes = slices.Clone(f.Each.Undos[len(f.Each.Undos)-1].iterations)
		} else if iteration != nil && iteration.IsActive {
			indexes = append(indexes, iteration.Index)
		}
	}
	return indexes
}

// RouteState is the progress of a `route`.
type RouteState struct {
	Step     *plan.Step
	Messages value.Sequence
	// Results are those of the first messages, as in the route's output.
	Results value.List
	// IsInMessage is set if the route stopped inside the message after those, which has matched MatchedRules.
	IsInMessage  bool
	MatchedRules value.List
	// IsRolledBack is set once a rollback has begun. PendingUndos are the iterations of the steps that it has not reversed.
	IsRolledBack bool
	PendingUndos [][]int
}

func reportRouteState(m *Machine, step *plan.Step, f *frame, outcome *Outcome) {
	if _, isRoute := step.Do.(*plan.Route); !isRoute || !f.HasStarted || m.observer == (noObserver{}) {
		return
	}
	loop := f.Each
	state := RouteState{
		Step: step, Messages: loop.Items.(value.Sequence), Results: slices.Clone(loop.Results.(value.List)), IsInMessage: loop.Iteration.IsActive,
		MatchedRules: loop.Route.listMatchedRules(), IsRolledBack: f.isRollingBack() || (outcome.Is(Failed) && hasRollback(step)),
	}
	if f.isRollingBack() {
		for _, undo := range loop.Undos {
			state.PendingUndos = append(state.PendingUndos, undo.iterations)
		}
	}
	m.observer.RouteStopped(state)
}
