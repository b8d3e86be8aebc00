package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
)

// transactionEffects implements interpreter.Transaction. Nothing inside a
// transaction is stored before the commit, so it never checkpoints, and an
// interrupt rolls it back.
type transactionEffects struct {
	liveEffects
	transactionContext context.Context
	cancel             context.CancelFunc
	transaction        action.Transaction
	// gate writes an intent before a statement that can commit implicitly.
	gate *effectGate
}

func (l liveEffects) BeginTransaction(request *interpreter.TransactionRequest) (interpreter.Transaction, interpreter.Result, *interpreter.Outcome) {
	defer l.markEffect()
	if !request.IsIdempotent && l.isOutcomeUnknown(request.HasOpenIntent) {
		return nil, newInterruptedResult(request.Step), nil
	}
	timeout, halt := l.flushAndVerifyLease(request.Timeout, true)
	if halt != nil {
		return nil, interpreter.Result{}, halt
	}
	startedAt := l.jobs.now()
	timeout = limitTimeout(timeout, request.BlockDeadline, startedAt)
	if timeout <= 0 {
		return nil, interpreter.Result{StartedAt: startedAt, Failure: request.BlockDeadline.Failure}, nil
	}
	l.needsRefresh = true
	access := l.newTargetAccess(request.Step, request.Key, request.Outage, request.Connection, "")
	if halt := access.admit(); halt != nil {
		return nil, interpreter.Result{}, halt
	}
	gate := &effectGate{
		execution: l.execution, step: request.Step, isIdempotent: request.IsIdempotent, access: access,
		checkInterrupts: func(time.Duration) *interpreter.Outcome { return nil }, // a running transaction finishes
	}
	ctx, cancel := context.WithTimeout(action.WithEffectGate(l.ctx, gate), timeout)
	if result, halt := access.resolveCommit(ctx); result != nil || halt != nil {
		cancel()
		return nil, *cmp.Or(result, &interpreter.Result{}), halt
	}
	transaction, err := l.openTransaction(ctx, request.Connection)
	if err != nil {
		cancel()
		if failure := findUnavailable(err); failure != nil && access.canWait() {
			return nil, interpreter.Result{}, access.deferStep(failure, nil)
		}
		result, halt := l.convertError(err, job.TypeConnection)
		result.StartedAt = startedAt
		return nil, result, halt
	}
	access.recordSuccess()
	return &transactionEffects{l, ctx, cancel, transaction, gate}, interpreter.Result{StartedAt: startedAt}, nil
}

func (l liveEffects) openTransaction(ctx context.Context, connectionName string) (action.Transaction, error) {
	connection, err := l.openConnection(ctx, connectionName)
	if err != nil {
		return nil, err
	}
	transactor, ok := connection.(action.Transactor)
	if !ok {
		return nil, fmt.Errorf("connection %s has no transactions", connectionName)
	}
	return transactor.Begin(ctx)
}

// Poll interrupts a transaction only while it computes or waits between statements.
func (t *transactionEffects) Poll() *interpreter.Outcome {
	if halt := t.checkMemory(false); halt != nil {
		return halt
	}
	if !t.isPollDue() {
		return nil
	}
	halt := t.checkInterrupts(maxIdleStaleness)
	// A pause lets the transaction finish. So does a drain after an intent, which would otherwise stay open.
	if halt.Is(interpreter.Suspended) && (t.suspension.isPaused || t.gate.hasIntent()) {
		return nil
	}
	return halt
}

func (t *transactionEffects) CheckInterrupts() *interpreter.Outcome { return nil }
func (t *transactionEffects) Checkpoint() *interpreter.Outcome      { return nil }

func (t *transactionEffects) Sleep(until job.Instant) *interpreter.Outcome {
	for remaining := until.Sub(t.jobs.now()); remaining > 0; remaining = until.Sub(t.jobs.now()) {
		if err := t.jobs.rows.Clock.Sleep(t.ctx, min(remaining, interruptInterval)); err != nil {
			return interpreter.Abort(err)
		}
		if halt := t.Poll(); halt != nil {
			return halt
		}
	}
	return nil
}

func (t *transactionEffects) RunAction(request *interpreter.ActionRequest) (interpreter.Result, *interpreter.Outcome) {
	defer t.markEffect()
	result, halt := actionRun{t.execution, request, t, nil}.run(t.transactionContext, request.Step.Timeout)
	return result, cmp.Or(t.gate.halt, halt)
}

// Commit writes the intent, with the statements' results so that an operator can
// resolve an unknown outcome, and then commits.
func (t *transactionEffects) Commit(statements job.Payload, entryCount int) (interpreter.Result, *interpreter.Outcome) {
	defer t.markEffect()
	if !t.gate.isIdempotent && t.transactionContext.Err() == nil { // a transaction that timed out sends no COMMIT
		if err := t.writeIntent(&journal.Entry{StepKey: t.gate.step.Key, Output: statements, Counts: []int{entryCount}}); err != nil {
			return interpreter.Result{}, interpreter.Abort(err)
		}
		t.gate.hasBegun = true
	}
	err := t.transaction.Commit(t.transactionContext)
	if err == nil {
		return interpreter.Result{}, nil
	}
	if failure, ok := errors.AsType[*action.Error](err); ok && failure.InDoubt != nil && t.gate.access.canWait() {
		return interpreter.Result{}, t.gate.access.deferStep(failure, &journal.Entry{CommitToken: failure.InDoubt.Token, Output: statements, Counts: []int{entryCount}})
	}
	if halt := t.deferIfUnavailable(err); halt != nil {
		return interpreter.Result{}, halt
	}
	return t.convertError(err, "sql")
}

// deferIfUnavailable suspends the job if err says that the database lost the whole transaction.
func (t *transactionEffects) deferIfUnavailable(err error) *interpreter.Outcome {
	failure := findUnavailable(err)
	if failure == nil || !t.gate.access.canWait() {
		return nil
	}
	var record *journal.Entry
	if t.gate.hasIntent() {
		record = new(journal.Entry)
	}
	return t.gate.access.deferStep(failure, record)
}

func (t *transactionEffects) Close() {
	t.gate.close()
	_ = t.transaction.Close() // the database rolls back a transaction whose connection is dropped
	t.cancel()
}
