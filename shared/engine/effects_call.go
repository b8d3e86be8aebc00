package engine

import (
	"errors"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

const (
	// syncCallTimeout is how long a parent blocks on a child before it suspends.
	syncCallTimeout = 10 * time.Second
	// generationsPerAttempt exceeds the number of retries of any step in one attempt.
	generationsPerAttempt = 1 << 24
)

// getRestartGeneration returns a number that grows with each restart of the job
// and each retry of the step. A child that failed in a lower generation is
// restarted, and therefore restarted only once.
func (e *execution) getRestartGeneration(retryCount int) int {
	return len(e.job.PreviousAttempts)*generationsPerAttempt + retryCount
}

func (l liveEffects) CheckCall(callee string) (*job.Failure, *interpreter.Outcome) {
	control, err := l.worker.controls.getControl(l.ctx)
	if err != nil {
		return nil, interpreter.Abort(err)
	}
	callee = l.resolveCallee(callee)
	if control.IsStopped(callee) {
		return job.NewFailure(job.TypeCall, "Cannot call a stopped recipe: %s", callee), nil
	}
	return l.countRecursiveCall(callee)
}

// countRecursiveCall returns a failure if callee is among the callers, and the call tree has reached its limit of such calls.
func (l liveEffects) countRecursiveCall(callee string) (*job.Failure, *interpreter.Outcome) {
	if !l.job.HasRecipeInCallChain(callee) {
		return nil, nil
	}
	// The depth limit alone would not stop a recipe that calls itself twice.
	l.worker.recursionMutex.Lock()
	defer l.worker.recursionMutex.Unlock()
	callCount, err := store.Modify(l.ctx, l.jobs.rows, job.BuildRecursionKey(l.job.GetRootID()), l.values.Expires, func(count *int) bool {
		*count++
		return *count <= job.MaxRecursiveCalls
	})
	if err != nil || *callCount <= job.MaxRecursiveCalls {
		return nil, interpreter.Abort(err)
	}
	return job.NewFailure(job.TypeLimit, "Cannot call %s: job %s and its descendants have made %d recursive calls, which is the limit",
		callee, l.job.GetRootID(), job.MaxRecursiveCalls), nil
}

// resolveCallee returns the current name of the recipe that the job's plan calls
// name. A job from before a rename does not mean a new recipe that has taken the name.
func (e *execution) resolveCallee(name string) string {
	if rename := e.worker.controls.getCached().Renames[name]; e.job.Started < rename.At {
		name = rename.NewName
	}
	return e.jobs.resolveName(name)
}

func getCallee(call *interpreter.Call) *plan.Signature { return call.Step.Do.(*plan.Call).Callee }

// newChild returns the record of call's child, without its input.
func (l liveEffects) newChild(call *interpreter.Call, retryCount int) *job.Job {
	child := l.newDescendant(job.FormatChildID(call.IDPrefix, call.Ordinal), getCallee(call), job.CauseJob, call.Step)
	child.Parent.RestartGeneration, child.IgnoresCallerCancel = l.getRestartGeneration(retryCount), l.job.IgnoresCallerCancel || l.machine.IsRollingBack()
	return child
}

// newDescendant returns the record of a job that step creates, without its input.
func (l liveEffects) newDescendant(id string, signature *plan.Signature, causeKind string, step *plan.Step) *job.Job {
	child := l.jobs.newJob(id, signature, job.Cause{Kind: causeKind, Name: l.job.ID})
	child.Recipe = l.resolveCallee(signature.Name)
	child.Parent, child.Masked = l.job.NewChildLink(child.Created), step.Masked || l.job.Masked
	child.UserRunAt, child.IsCommandRun = l.job.UserRunAt, l.job.IsCommandRun
	return child
}

// storeChildInput sets child.Input and child.QueueKey, and stores the child's blobs.
func (l liveEffects) storeChildInput(child *job.Job, signature *plan.Signature, input job.Encoded) error {
	if signature.ConcurrencyKey != "" {
		event, err := value.Decode(input.Data, l.values)
		if err != nil {
			return err
		}
		l.jobs.assignQueue(child, signature, l.program.Plan, event)
	}
	values := l.jobs.openValues(l.ctx, child)
	err := values.CopyBlobsFrom(l.job.ID, input.Blobs)
	if err == nil {
		child.Input, err = values.StoreEncoded(input)
	}
	if child.Input.Blob != "" {
		child.InputBytes = decodedSizeFactor * len(input.Data)
	}
	return err
}

func (l liveEffects) LoadChild(id, callee string) (*job.Job, *interpreter.Outcome) {
	child, err := l.jobs.loadJob(l.ctx, id)
	if child != nil && l.jobs.resolveName(child.Recipe) == l.resolveCallee(callee) {
		child.Recipe = callee
	}
	return child, interpreter.Abort(err)
}

func (l liveEffects) CallChild(request *interpreter.CallRequest) (interpreter.Result, *interpreter.Outcome) {
	defer l.markEffect()
	var child *job.Job
	var err error
	generation := l.getRestartGeneration(request.RetryCount)
	if l.isReplaying() || generation > 0 { // only then can the child already exist
		child, err = l.jobs.loadJob(l.ctx, job.FormatChildID(request.IDPrefix, request.Ordinal))
		if err != nil {
			return interpreter.Result{}, interpreter.Abort(err)
		}
	}
	l.isInUndoableEffect = request.IsUndoable && child != nil && !needsRestart(child, generation)
	if _, halt := l.flushAndVerifyLease(0, false); halt != nil {
		return interpreter.Result{}, halt
	}
	if child == nil {
		var rejection *job.Failure
		var halt *interpreter.Outcome
		child, rejection, halt = l.invokeChild(request)
		if child == nil {
			return interpreter.Result{Failure: rejection}, halt
		}
	}
	child, err = l.restartChild(child, childRestart{getCallee(&request.Call), generation, l.job.ListBlockedJobs(), request.RetriesUnknown, request.FailsFast || l.job.FailsFast})
	if err != nil {
		return interpreter.Result{}, interpreter.Abort(err)
	}
	l.isInUndoableEffect = request.IsUndoable
	result, halt := l.awaitChild(child, request)
	result.HasChild, l.isInUndoableEffect = true, request.IsUndoable && halt != nil
	result.StartedAt = max(child.AttemptCreatedAt, l.job.AttemptCreatedAt) // the job may have been suspended since then
	l.needsRefresh = l.needsRefresh || request.IsUndoable                  // a cancel that was deferred applies now
	l.defersRefresh = !request.IsUndoable
	return result, halt
}

// invokeChild invokes a new child, and returns it once it has ended or is stored.
func (l liveEffects) invokeChild(request *interpreter.CallRequest) (_ *job.Job, rejection *job.Failure, _ *interpreter.Outcome) {
	callee := getCallee(&request.Call).Name
	if rejection, halt := l.CheckCall(callee); rejection != nil || halt != nil {
		return nil, rejection, halt
	}
	child := l.newChild(&request.Call, request.RetryCount)
	if err := l.storeChildInput(child, getCallee(&request.Call), request.Input); err != nil {
		return nil, nil, interpreter.Abort(err)
	}
	child.IgnoresCallerCancel = child.IgnoresCallerCancel || request.IsUndoable
	child.Parent.Blocked, child.FailsFast = l.job.ListBlockedJobs(), request.FailsFast || l.job.FailsFast
	timeout := limitTimeout(min(syncCallTimeout, l.getTimeLeft()), request.Deadline, l.jobs.now())
	ended, err := l.worker.scheduler.invokeJob(l.ctx, child, max(timeout, time.Millisecond))
	switch {
	case ended != nil:
		return ended, nil, nil
	case errors.Is(err, ErrRejected) && l.jobs.now().Sub(l.workerStartedAt) > minDeployDuration:
		return nil, nil, l.suspendWith(suspension{yields: true, forcesSnapshot: true}) // a deploy since then may have renamed the callee
	case errors.Is(err, ErrRejected):
		return nil, job.NewFailure(job.TypeCall, "Cannot call %s: %v", callee, err), nil
	}
	child, err = l.worker.scheduler.ensureStored(l.ctx, child, err != nil)
	if child == nil && err == nil {
		err = store.ErrConflict
	}
	return child, nil, interpreter.Abort(err)
}

// awaitChild returns an ended child's result, or suspends the job until the child ends.
func (l liveEffects) awaitChild(child *job.Job, request *interpreter.CallRequest) (interpreter.Result, *interpreter.Outcome) {
	deadline := request.Deadline
	hasTimedOut := deadline.At != 0 && l.jobs.now() >= deadline.At
	if !hasTimedOut {
		var err error
		child, err = l.jobs.updateJob(l.ctx, child, func(j *job.Job) bool {
			if j.Status.Ended() || j.Parent.Watched { // a purged job has no Parent
				return false
			}
			j.Parent.Watched = true
			return true
		})
		if err != nil {
			return interpreter.Result{}, interpreter.Abort(err)
		}
	}
	if child != nil && child.Status == job.Cancelled {
		if halt := l.refreshJob(); halt != nil { // no `catch` may handle this job's own cancel
			return interpreter.Result{}, halt
		}
	}
	switch {
	case child == nil || child.Purged:
		id := job.FormatChildID(request.IDPrefix, request.Ordinal)
		return interpreter.Result{Failure: job.NewFailure(job.TypeCall, "No data for job %s of %s", id, getCallee(&request.Call).Name)}, nil
	case child.Status.Ended():
		return l.buildChildResult(child)
	case hasTimedOut:
		return interpreter.Result{Failure: deadline.Failure}, nil
	}
	var waiting suspension
	if deadline.At != 0 {
		waiting = l.buildWatch(deadline.At, false, nil)
	}
	waiting.awaitsJob = true
	return interpreter.Result{}, l.suspendWith(waiting)
}

func (l liveEffects) buildChildResult(child *job.Job) (result interpreter.Result, _ *interpreter.Outcome) {
	var err error
	result.IsEffectFree = child.IsEffectFree
	if child.Failure == nil {
		result.StoredOutput, result.Output, err = l.importPayload(child, child.Result)
	} else {
		result.Failure, result.OutcomeUnknown = new(*child.Failure), child.HasUnknownOutcome()
		result.Failure.Body, result.FailureBody, err = l.importPayload(child, child.Failure.Body)
	}
	return result, interpreter.Abort(err)
}

// importPayload returns a child's payload unchanged if it needs no blob, and otherwise its value.
func (l liveEffects) importPayload(child *job.Job, payload job.Payload) (job.Payload, value.Value, error) {
	if payload.Blob == "" && !payload.HasReferences {
		return payload, nil, nil
	}
	content, err := l.values.LoadValueFrom(child.ID, payload, true)
	return job.Payload{}, content, err
}

// childRestart describes how a parent restarts a failed child.
type childRestart struct {
	callee     *plan.Signature
	generation int
	// blockedJobs is the child's Parent.Blocked, which is nil for an async child.
	blockedJobs    []string
	retriesUnknown bool
	failsFast      bool
}

func needsRestart(child *job.Job, generation int) bool {
	return (child.Status == job.Failed || child.Status == job.Cancelled) && !child.Purged && child.Parent.RestartGeneration < generation
}

// restartChild restarts, from its failed step, a child that failed in a lower
// generation. It returns the child's latest record.
func (l liveEffects) restartChild(child *job.Job, restart childRestart) (*job.Job, error) {
	for child != nil && needsRestart(child, restart.generation) {
		request := l.buildChildRestartRequest(child, restart.retriesUnknown)
		isConflict := child.Failure.Type == job.TypeRestartConflict
		if request.Mode == job.CallerRetry && (child.RestartPoint.OutcomeUnknown || isConflict || child.Status == job.Cancelled) {
			break
		}
		next, err := l.worker.restarter.buildNextAttempt(l.ctx, child, request, restart.callee)
		if errors.Is(err, ErrWrongStatus) {
			break
		}
		if err != nil {
			return nil, err
		}
		next.UpgradePlan, next.FailsFast = request.Mode != job.CallerRetry, restart.failsFast
		link := next.Parent
		link.RestartGeneration, link.RetainUntil = restart.generation, l.job.GetExpiry(l.jobs.now())
		link.Blocked, link.Watched = restart.blockedJobs, restart.blockedJobs != nil
		if err := l.worker.restarter.startAttempt(l.ctx, child, next); !errors.Is(err, store.ErrConflict) {
			return next, err
		}
		child, err = l.jobs.loadJob(l.ctx, child.ID)
		if err != nil {
			return nil, err
		}
	}
	return child, nil
}

// buildChildRestartRequest uses job.CallerRetry, unless a user restarted this job
// or the step's `retry` selects unknown outcomes.
func (l liveEffects) buildChildRestartRequest(child *job.Job, retriesUnknown bool) RestartRequest {
	request := RestartRequest{Mode: job.CallerRetry, RequestedBy: job.Cause{Kind: job.CauseJob, Name: l.job.ID}.String()}
	attempt := len(l.job.PreviousAttempts)
	if child.Parent.RestartGeneration/generationsPerAttempt == attempt {
		if retriesUnknown && child.Failure.Type == action.TypeUnknown {
			request.Mode = job.FromFailed
		}
		return request
	}
	switch previous := l.job.PreviousAttempts[attempt-1]; previous.NextMode {
	case job.CallerRetry:
	case job.Resolve: // the child keeps its unknown outcomes too
		request.Mode = job.Resolve
	default:
		request.Mode, request.OnConflict = job.FromFailed, previous.NextPolicy
	}
	return request
}
