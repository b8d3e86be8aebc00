// Package interpreter runs a plan's steps as a deterministic state machine.
// Given the same plan and journal it reaches the same state, so a job resumes
// by replay and pure steps are never stored. It reaches the outside only through
// Effects, and knows no store, lease or transport.
//
// A new kind of step is a function in a step_*.go file and a case in
// dispatchStep. A new kind of block is a block_*.go file with a frame type, and
// a case in newFrame and runBlockBody.
package interpreter

import (
	"cmp"
	"errors"
	"sync"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// Config is the input of one run.
type Config struct {
	Job     *job.Job
	Program *Program
	Journal *journal.Journal
	Values  ValueStore
	Effects Effects
	// JobURL is the prefix of `job.url`.
	JobURL   string
	Observer Observer // optional
	// RecordedPlan, if set, is the plan that wrote the journal. The replay then
	// verifies that Program gives each recorded step the same input.
	RecordedPlan *Program
	// LoadLedger, if set, returns the effects of earlier attempts that new work may
	// reuse, or nil if there are none. It is called at most once.
	LoadLedger func() (*journal.Ledger, error)
	// Recorder, if set, collects this attempt's effects for a later one.
	Recorder *Recorder
	// Memo, if set, supplies and collects the results of costly formulas.
	Memo *Memo
	// LimitsUnrecordedWork ends a replay at a costly formula after the last entry, if Memo lacks its result.
	LimitsUnrecordedWork bool
}

// Machine is one run of the interpreter over a job: a replay of its journal,
// followed by new work until the job ends or halts.
type Machine struct {
	state
	job          *job.Job
	program      *Program
	journal      *journal.Journal
	values       ValueStore
	effects      Effects
	observer     Observer
	recordedPlan *Program

	// branch is zero unless the machine runs a concurrent branch.
	branch branchScope
	// matchMutex guards matcher and ConsumedRecords, which a job's branches share.
	matchMutex *sync.Mutex

	environment environment
	reads       readLog
	// transaction is set while journal and effects are a transaction's.
	transaction *transactionRun
	// isPolling is set while an action waits for the result of work that it has started.
	isPolling bool
	// openIntent is an intent that no entry follows.
	openIntent *journal.Entry
	// deferral is the last KindDeferred entry of an effect that has no outcome yet.
	deferral   *journal.Entry
	loadLedger func() (*journal.Ledger, error)
	matcher    *journal.Matcher
	recorder   *Recorder

	// depth is the index in Frames of the next nested frame.
	depth  int
	result job.Encoded
	// awaitedChildren are the children that the current step is blocked on.
	awaitedChildren []job.ChildRange
	isInWait        bool
	// haltedChildren are the unrecorded children of the block or the `publish` step that halted.
	haltedChildren []job.ChildRange
	// isInterrupted is set from a KindInterrupted entry on.
	isInterrupted bool
	resumePoint   resumePoint
	// replayCost and formulaCost estimate the work of steps and of formulas since the last snapshot, in pure steps.
	replayCost, formulaCost int
	// startedAt is the host's time when the run began, and pureIterationCount
	// counts the iterations that have begun since the last entry.
	startedAt          job.Instant
	pureIterationCount int

	// memo may be nil.
	memo         *Memo
	lastIDPrefix cachedIDPrefix
}

// New returns a machine at the start of the recipe. LoadTrigger must be called before Run.
func New(config Config) *Machine {
	m := &Machine{
		job: config.Job, program: config.Program, journal: config.Journal, values: config.Values, effects: config.Effects,
		observer: cmp.Or[Observer](config.Observer, noObserver{}), recordedPlan: config.RecordedPlan,
		loadLedger: config.LoadLedger, recorder: config.Recorder, memo: config.Memo, startedAt: config.Effects.Now(),
	}
	if len(m.job.PreviousAttempts) > 0 {
		m.matchMutex, m.ConsumedRecords = new(sync.Mutex), map[int]uint64{}
	}
	m.environment = environment{machine: m, jobURL: config.JobURL, limitsUnrecordedWork: config.LimitsUnrecordedWork}
	m.environment.cache.Indexes = new(formula.Indexes)
	stepCount := len(m.program.All)
	m.Outputs, m.RunCounts, m.Variables = make([]value.Value, stepCount), make([]int, stepCount), value.NewRecord()
	m.Frames, m.Clock = []*frame{{StepIndex: -1, HasStarted: true}}, m.job.Started
	return m
}

// LoadTrigger reads the job's input.
func (m *Machine) LoadTrigger() (err error) {
	m.environment.trigger, err = m.values.LoadValue(m.job.Input)
	return err
}

// Run runs the recipe's steps. It returns nil if the job succeeded, and never returns a jump.
func (m *Machine) Run() *Outcome {
	m.depth = 1
	m.saveResumePoint()
	if m.Ending == nil {
		outcome := m.runSteps(m.Frames[0], m.program.Steps)
		if outcome == interruptedOutcome {
			return undoInterruptedBlocks(m)
		}
		if outcome.Halts() {
			return outcome
		}
		m.Ending = &ending{Result: m.result, Error: m.checkResult(outcome)}
	}
	return m.finishRun()
}

// finishRun sends the buffered async calls, however the steps ended, and returns the error of m.Ending.
func (m *Machine) finishRun() *Outcome {
	m.saveResumePoint()
	hadBufferedCalls := len(m.BufferedCalls) > 0
	if halt := runPendingCheckpoint(m); halt != nil {
		return halt
	}
	if halt := m.beginRecordedStep(); halt != nil {
		return halt
	}
	m.result = m.Ending.Result
	stepError := m.Ending.Error
	if stepError == nil {
		return nil
	}
	if hadBufferedCalls && !stepError.RestartPoint.Rewinds {
		stepError.RestartPoint.Position = m.journal.GetPosition()
	}
	return stepError.toOutcome()
}

// checkResult returns the error with which the recipe's steps ended, if any.
func (m *Machine) checkResult(outcome *Outcome) *StepError {
	if outcome != nil || m.program.Result == nil {
		return outcome.getCatchableError()
	}
	_, mismatch := m.program.Result.Conform(value.NewRecord(), m.program.Zone)
	if mismatch == nil {
		return nil
	}
	return &StepError{
		Failure:      *job.NewFailure(job.TypeSchema, "%s ended with no `return`, so its result %v", m.program.Name, mismatch),
		RestartPoint: locatePureFailure(m),
	}
}

// Summary is what a job's record keeps of a finished run.
type Summary struct {
	Result       job.Encoded
	Reply        value.Value
	FailedCount  int
	HasChildren  bool
	HasEffects   bool
	RestartPoint job.RestartPoint
	// AwaitedChildren are the children that the job was blocked on when it halted.
	AwaitedChildren []job.ChildRange
}

// Summarize describes the run. stepError is the error that ended it, or nil.
func (m *Machine) Summarize(stepError *StepError) Summary {
	return Summary{m.result, m.Reply, m.FailedCount, m.HasChildren, m.HasEffects, chooseRestartPoint(m, stepError), m.awaitedChildren}
}

// ListUnrecordedChildren returns the buffered async children, and the sync child that the machine halted on.
func (m *Machine) ListUnrecordedChildren() []job.ChildRange {
	children := append(listBufferedChildren(m), m.haltedChildren...)
	if !m.isInWait && m.findFork() == nil {
		children = append(children, m.awaitedChildren...)
	}
	return children
}

// ListValues returns the job's input, and the other values that it holds.
func (m *Machine) ListValues() (input value.Value, others []value.Value) {
	for _, slot := range m.listValueSlots() {
		others = append(others, *slot)
	}
	return m.environment.trigger, others
}

// runSteps runs steps from f.NextStep on.
func (m *Machine) runSteps(f *frame, steps []*plan.Step) *Outcome {
	for ; f.NextStep < len(steps); f.NextStep++ {
		if outcome := m.runStep(steps[f.NextStep]); outcome != nil {
			return outcome
		}
	}
	return nil
}

// runStep runs one step with its retries, or resumes it if it has a frame.
func (m *Machine) runStep(step *plan.Step) *Outcome {
	if step.Disabled {
		return nil
	}
	depth := m.depth
	var f *frame
	if depth < len(m.Frames) {
		f = m.Frames[depth]
	} else if step.Retry != nil || isBlock(step) {
		f = newFrame(m, step, m.FailedCount, m.FirstIgnoredFailure)
		m.Frames = append(m.Frames, f)
	}
	if f != nil {
		m.depth++
	}
	var outcome *Outcome
	for shouldRun := true; shouldRun; {
		if f == nil || !f.HasStarted {
			outcome = m.runStepBoundary(step)
			if outcome.Halts() {
				return outcome
			}
			if outcome != nil {
				break
			}
		}
		m.environment.enterStep(step)
		reportStepStart(m, step)
		var output value.Value
		output, outcome = m.dispatchStep(step, f)
		if outcome.Halts() {
			m.observer.StepEnded(nil, outcome, m.Clock)
			return outcome
		}
		m.Outputs[step.Index] = output
		m.observer.StepEnded(output, outcome, m.Clock)
		shouldRun, outcome = retryStep(m, step, f, outcome)
		if outcome.Halts() {
			return outcome
		}
	}
	m.Frames, m.depth = m.Frames[:depth], depth
	m.finishStep(step, outcome.Is(Failed))
	return outcome
}

// dispatchStep runs step once.
func (m *Machine) dispatchStep(step *plan.Step, f *frame) (value.Value, *Outcome) {
	switch operation := step.Do.(type) {
	case *plan.Assign:
		return runAssign(m, step, operation)
	case *plan.Action:
		return runAction(m, step, operation)
	case *plan.Call:
		if operation.Async {
			return runAsyncCall(m, step, operation)
		}
		return runSyncCall(m, step, operation)
	case *plan.Wait:
		if operation.IsForCallbacks() {
			return runCallbackWait(m, step, operation)
		}
		return runWait(m, step, operation)
	case *plan.Callback:
		return runCallback(m, step, operation)
	case *plan.Publish:
		return runPublish(m, step, operation)
	case *plan.Todo:
		return runTodo(m, step, operation)
	case *plan.Log:
		return runLog(m, step, operation)
	case *plan.Sleep:
		return nil, runSleep(m, step, operation)
	case *plan.Respond:
		return nil, runRespond(m, step, operation)
	case *plan.Fail:
		return nil, runFail(m, step, operation)
	case *plan.Return:
		return nil, runReturn(m, step, operation)
	case *plan.Jump:
		if operation.Break {
			return nil, breakOutcome
		}
		return nil, nextOutcome
	}
	return runBlock(m, step, f)
}

// finishStep updates the state after a step's last retry.
func (m *Machine) finishStep(step *plan.Step, hasFailed bool) {
	m.replayCost++
	m.awaitedChildren, m.isInWait = nil, false
	if !m.isInTransaction() {
		m.RetryCount, m.EffectKey, m.ReusedFailure, m.PartialOutput = 0, nil, nil, nil
		m.recorder.finishStep()
	}
	call, isCall := step.Do.(*plan.Call)
	if !hasFailed || !isCall || !call.Async { // the ordinals of async children have no gaps
		m.RunCounts[step.Index]++
	}
	if hasFailed {
		return
	}
	if len(step.Undo) > 0 {
		registerUndo(m, step)
	}
	if step.Checkpoint {
		m.PendingCheckpoint = step.Index + 1
	}
}

// runStepBoundary does the work between two steps. A snapshot resumes only at a
// boundary, so a step that suspends starts again from here. It fails step
// if a transaction times out during the retry delay.
func (m *Machine) runStepBoundary(step *plan.Step) *Outcome {
	m.saveResumePoint()
	if halt := runPendingCheckpoint(m); halt != nil {
		return halt
	}
	if halt := flushAsyncCalls(m, false); halt != nil {
		return halt
	}
	if m.RetryAt != 0 {
		if outcome := waitForRetry(m, step); outcome != nil {
			return outcome
		}
		m.saveResumePoint()
	}
	return pollEffects(m)
}

func (m *Machine) isInTransaction() bool { return m.transaction != nil }

func (m *Machine) getStep(f *frame) *plan.Step { return m.program.All[f.StepIndex] }

// evaluate evaluates one of step's expressions.
func (m *Machine) evaluate(step *plan.Step, expression plan.Expr) (value.Value, *Outcome) {
	m.environment.step = step
	cache := &m.environment.cache
	cache.WorkBudget = getWorkBudget(m)
	result, err := expression.Eval(&m.environment)
	m.formulaCost, cache.Work = m.formulaCost+cache.Work/workPerPureStep, 0
	if halt := m.environment.halt; halt != nil {
		m.environment.halt = nil
		return nil, halt
	}
	if errors.Is(err, formula.ErrWorkBudget) {
		return nil, endOfJournal
	}
	if err != nil {
		return nil, m.raiseError(step, job.TypeFormula, err)
	}
	return result, nil
}

// evaluateInput evaluates the expression that users see as step's input.
func (m *Machine) evaluateInput(step *plan.Step, expression plan.Expr) (value.Value, *Outcome) {
	input, outcome := m.evaluate(step, expression)
	m.observer.InputEvaluated(input)
	return input, outcome
}

// raiseError fails step with an error that a replay reproduces.
func (m *Machine) raiseError(step *plan.Step, errorType string, err error) *Outcome {
	if halt := findHalt(err); halt != nil {
		return halt
	}
	failure := job.Failure{Type: errorType, Message: job.TruncateText(err.Error(), job.MaxMessageBytes), Step: step.Key, Line: step.Line}
	return (&StepError{Failure: failure, Masked: step.Masked, RestartPoint: locatePureFailure(m)}).toOutcome()
}

// raiseRecordedFailure fails step with a failure from the journal.
func (m *Machine) raiseRecordedFailure(step *plan.Step, failure *job.Failure) *Outcome {
	body, err := m.values.LoadValue(failure.Body)
	if err != nil {
		return Abort(err)
	}
	stepError := &StepError{
		Failure: *failure, Body: body, Masked: step.Masked, IsRecorded: true, IsReused: m.ReusedFailure != nil,
		Attempt: m.RetryCount + 1, RestartPoint: locateRecordedFailure(m),
	}
	stepError.Failure.Step, stepError.Failure.Line = step.Key, step.Line
	if failure.Type == job.TypeRestartConflict { // a child's conflict passes every handler of its callers too
		stepError.RestartPoint = newRestartPoint(m, m.StepPosition)
		stepError.Masked = false // the child of a masked call has masked the inputs in the message
		return &Outcome{Kind: Fatal, Error: stepError}
	}
	return stepError.toOutcome()
}
