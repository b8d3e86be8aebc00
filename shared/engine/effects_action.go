package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

func (l liveEffects) RunAction(request *interpreter.ActionRequest) (interpreter.Result, *interpreter.Outcome) {
	defer l.markEffect()
	// An idempotent action has no intent, so after a crash only running it again tells whether to undo it.
	l.isInUndoableEffect = request.IsUndoable && request.IsIdempotent && l.mayHaveCrashedInEffect()
	if l.isInUndoableEffect { // the block's timeout may have passed since the crash
		request.BlockDeadline = interpreter.Deadline{}
	}
	result, halt := l.performAction(request)
	l.isInUndoableEffect = l.isInUndoableEffect && halt != nil
	return result, halt
}

// mayHaveCrashedInEffect reports whether an earlier worker may have begun the next effect and then crashed.
func (e *execution) mayHaveCrashedInEffect() bool {
	if e.branch != nil {
		return e.job.HasCrashed && e.isReplaying()
	}
	// A worker that knew of the cancel only repeated the effect at CancelCrashPosition, and began no later one.
	position := e.journal.GetPosition()
	return e.job.HasCrashed && e.job.CrashPosition == position && (e.job.CancelCrashPosition == nil || *e.job.CancelCrashPosition == position)
}

func (l liveEffects) performAction(request *interpreter.ActionRequest) (interpreter.Result, *interpreter.Outcome) {
	if todo, ok := request.Step.Do.(*plan.Todo); ok {
		return interpreter.Result{Failure: job.NewFailure(job.TypeTodo, "This step is still to do: %s", todo.Reason)}, l.CheckInterrupts()
	}
	var timeout time.Duration
	var halt *interpreter.Outcome
	switch {
	case request.IsIdempotent:
		timeout, halt = l.flushAndVerifyLease(request.Step.Timeout, true)
	case l.isOutcomeUnknown(request.HasOpenIntent):
		return newInterruptedResult(request.Step), nil
	default: // the intent carries the unsaved writes, and fences a stale worker
		l.hasPendingIntent = true
		defer func() { l.hasPendingIntent = false }()
		l.needsRefresh = l.needsRefresh || l.isUnclaimed
		timeout, halt = l.allowEffect(request.Step.Timeout)
	}
	if halt != nil {
		return interpreter.Result{}, halt
	}
	l.needsRefresh = false
	operation, origin := request.Step.Do.(*plan.Action), ""
	if operation.Connection == "" && operation.Spec.GetTarget != nil {
		origin = operation.Spec.GetTarget(request.Input.(*value.Record))
	}
	access := l.newTargetAccess(request.Step, request.Key, request.Outage, operation.Connection, origin)
	if halt := access.admit(); halt != nil {
		return interpreter.Result{}, halt
	}
	gate := &effectGate{
		execution: l.execution, step: request.Step, isIdempotent: request.IsIdempotent, access: access,
		blockDeadline: request.BlockDeadline, checkInterrupts: l.checkInterrupts,
	}
	result, halt := actionRun{l.execution, request, nil, gate}.run(action.WithEffectGate(l.ctx, gate), timeout)
	_, gateHalt := gate.close()
	l.needsRefresh = true
	return result, cmp.Or(gateHalt, halt)
}

// limitTimeout shortens timeout to end by deadline. The result is not positive if deadline has passed.
func limitTimeout(timeout time.Duration, deadline interpreter.Deadline, now job.Instant) time.Duration {
	if deadline.At == 0 {
		return timeout
	}
	return min(timeout, deadline.At.Sub(now))
}

// actionRun is one call of a connector's action.
type actionRun struct {
	execution *execution
	request   *interpreter.ActionRequest
	// transaction is the open transaction, or nil.
	transaction *transactionEffects
	// gate is nil inside a transaction, which has its own.
	gate *effectGate
}

func (a actionRun) run(ctx context.Context, timeout time.Duration) (interpreter.Result, *interpreter.Outcome) {
	e := a.execution
	startedAt := e.jobs.now()
	timeout = limitTimeout(timeout, a.request.BlockDeadline, startedAt)
	if timeout <= 0 {
		return interpreter.Result{StartedAt: startedAt, Failure: a.request.BlockDeadline.Failure}, nil
	}
	timeoutContext, cancel := withExtendableTimeout(table.WithStore(ctx, e.worker.tables), timeout)
	defer cancel()
	if a.gate != nil {
		a.gate.timeoutContext = timeoutContext
		if result, halt := a.gate.access.resolveCommit(timeoutContext); result != nil || halt != nil {
			return *cmp.Or(result, &interpreter.Result{}), halt
		}
		defer a.gate.claimLater()()
	}
	call := a.newCall()
	result, halt := a.callConnector(timeoutContext, call)
	result.StartedAt, result.Log = startedAt, call.Log
	if call.Log != "" {
		result.Log = e.redact(call.Log)
		for line := range strings.Lines(result.Log) {
			liveEffects{e}.Log(a.request.Step, strings.TrimRight(line, "\r\n"))
		}
	}
	return result, halt
}

// deferIfUnavailable suspends the job if err is an outage and the action can safely run again.
func (a actionRun) deferIfUnavailable(ctx context.Context, err error) *interpreter.Outcome {
	if a.transaction != nil {
		if a.request.Outage.FailsFast {
			return nil
		}
		return a.transaction.deferIfUnavailable(err)
	}
	gate := a.gate
	if _, halt := gate.close(); halt != nil {
		return halt
	}
	failure, isTyped := errors.AsType[*action.Error](err)
	if !isTyped || (!failure.IsUnavailable && failure.InDoubt == nil) {
		if ctx.Err() == nil {
			gate.access.recordSuccess()
		}
		return nil
	}
	// An action that applied some items lists them in its output, and skips them in its next run.
	mayRepeatEffect := !gate.isIdempotent && gate.hasAppliedEffect && failure.Output == nil
	if mayRepeatEffect || !gate.access.canWait() {
		return nil
	}
	if !gate.hasIntent() {
		return gate.access.deferStep(failure, nil)
	}
	record, output := new(journal.Entry), a.request.PartialOutput
	if failure.InDoubt != nil {
		record.CommitToken, output = failure.InDoubt.Token, failure.InDoubt.Output
	} else if gate.hasAppliedEffect {
		output = failure.Output
	}
	record.Output, err = a.execution.values.StoreValue(output)
	if err != nil {
		return interpreter.Abort(err)
	}
	return gate.access.deferStep(failure, record)
}

func (a actionRun) newCall() *action.Call {
	e, request := a.execution, a.request
	return &action.Call{
		JobID: e.job.ID, Recipe: e.job.Recipe, Key: job.DeriveIdempotencyKey(e.job.ID, request.Step.Key, request.Key), Idempotent: request.IsIdempotent,
		Blobs: e.values, Secrets: e.worker.secrets, Zone: e.program.Zone, Tables: e.program.Tables, Retention: e.job.Retention,
		Memory: request.ConnectorState, State: request.PendingState, PartialOutput: request.PartialOutput,
		CodeRunner: e.worker.codeRunner, CodeLocation: request.Step.Do.(*plan.Action).CodeLocation,
	}
}

func (a actionRun) callConnector(ctx context.Context, call *action.Call) (interpreter.Result, *interpreter.Outcome) {
	e, request := a.execution, a.request
	operation := request.Step.Do.(*plan.Action)
	if a.gate != nil && operation.Spec.IsCode {
		defer a.gate.interruptOnCancel()()
	}
	var err error
	if a.transaction != nil {
		call.Connection = a.transaction.transaction
	} else if operation.Connection != "" {
		call.Connection, err = e.openConnection(ctx, operation.Connection)
		if err != nil {
			if halt := a.deferIfUnavailable(ctx, err); halt != nil {
				return interpreter.Result{}, halt
			}
			return e.convertError(err, job.TypeConnection)
		}
	}
	if a.gate != nil && !operation.Spec.DefersIntent {
		if err := a.gate.Begin(); err != nil {
			return interpreter.Result{}, nil // the gate has the outcome
		}
	}
	output, err := operation.Spec.Run(ctx, call, request.Input.(*value.Record))
	if halt := a.deferIfUnavailable(ctx, err); halt != nil {
		return interpreter.Result{}, halt
	}
	if err == nil {
		return interpreter.Result{Output: output, AppendedState: call.Remember}, nil
	}
	if pending, ok := errors.AsType[*action.Pending](err); ok {
		return interpreter.Result{Output: pending.State, ResumeAt: e.jobs.now().Add(pending.After)}, nil
	}
	if ctx.Err() == nil {
		return e.convertError(err, operation.Spec.Connector())
	}
	result, halt := interpreter.Result{Failure: a.classifyTimeout(err)}, (*interpreter.Outcome)(nil)
	if result.Failure == nil {
		result, halt = e.convertError(err, operation.Spec.Connector())
	} else if actionError, ok := errors.AsType[*action.Error](err); ok {
		result.Output = actionError.Output // it lists the items that have succeeded
	}
	if blockFailure := request.BlockDeadline.Failure; result.Failure != nil && result.Failure != blockFailure && a.isPastBlockDeadline() {
		result.Failure.BlockTimeout = blockFailure.Message
	}
	return result, halt
}

func (a actionRun) isPastBlockDeadline() bool {
	deadline := a.request.BlockDeadline.At
	return deadline != 0 && deadline <= a.execution.jobs.now()
}

// classifyTimeout returns the failure for an error that followed the end of the
// action's context, or nil if the connector's own error describes it.
func (a actionRun) classifyTimeout(err error) *job.Failure {
	request := a.request
	actionError, isTyped := errors.AsType[*action.Error](err)
	isHarmless := request.IsIdempotent
	if a.gate != nil {
		hasBegun, _ := a.gate.close()
		isHarmless = isHarmless || !hasBegun
	}
	isDefinite := (isTyped && actionError.Type == action.TypeTimeout) || (!isTyped && isHarmless)
	switch {
	case isDefinite && a.isPastBlockDeadline():
		return request.BlockDeadline.Failure
	case isTyped:
		actionError.Message = strings.Replace(actionError.Message, context.DeadlineExceeded.Error(), "the timeout passed", 1)
		return nil
	case isHarmless || a.transaction != nil:
		return interpreter.NewTimeoutFailure(request.Step)
	}
	return newUnknownOutcome(request.Step, "it timed out")
}

func (e *execution) openConnection(ctx context.Context, name string) (action.Connection, error) {
	return e.worker.connections.Open(ctx, e.resolveConnection(name), e.program.Zone)
}

// resolveConnection returns the deployed settings of the plan's connection name,
// so that a job that waited uses its current address and credentials. Settings
// for another version of a connector file may not fit the job's actions, and are not used.
func (e *execution) resolveConnection(name string) *plan.Connection {
	own := e.program.Connections[name]
	if current := e.worker.plans.getConnection(own.Name); current != nil && current.Kind.Name == own.Kind.Name && current.Kind.DefinitionHash == own.Kind.DefinitionHash {
		return current
	}
	return own
}

func (e *execution) redact(message string) string {
	if e.worker.secrets == nil {
		return message
	}
	return e.worker.secrets.Redact(message)
}

// convertError turns a connector's error into a failed Result with no secret in
// its message. An error of blob storage aborts the execution instead.
func (e *execution) convertError(err error, defaultType string) (interpreter.Result, *interpreter.Outcome) {
	if storageError, ok := errors.AsType[*value.StorageError](err); ok {
		return interpreter.Result{}, interpreter.Abort(storageError)
	}
	converted := action.Error{Type: defaultType}
	if actionError, ok := errors.AsType[*action.Error](err); ok {
		converted = *actionError
	}
	converted.Message = e.redact(err.Error())
	return interpreter.NewFailedResult(&converted), nil
}
