package engine

import (
	"iter"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

func (l liveEffects) StartChildren(calls []interpreter.Call) *interpreter.Outcome {
	if _, halt := l.flushAndVerifyLease(0, false); halt != nil {
		return halt
	}
	children := make([]*job.Job, len(calls))
	var blobIndexes []int // of the calls whose inputs need blob storage
	for i := range calls {
		call := &calls[i]
		child := l.newChild(call, 0)
		var err error
		if len(call.Input.Blobs) > 0 || len(call.Input.Data) > l.jobs.inlineBytes {
			blobIndexes = append(blobIndexes, i)
		} else {
			err = l.storeChildInput(child, getCallee(call), call.Input)
		}
		if err == nil && call.Result != nil {
			err = l.applyPresetResult(child, call.Result)
		}
		if err != nil {
			return interpreter.Abort(err)
		}
		if call.Step.Do.(*plan.Call).Awaited {
			setChunk(child, call.IDPrefix, call.Ordinal)
		}
		children[i] = child
	}
	err := l.jobs.runConcurrently(len(blobIndexes), func(i int) error {
		call := &calls[blobIndexes[i]]
		return l.storeChildInput(children[blobIndexes[i]], getCallee(call), call.Input)
	})
	if err != nil {
		return interpreter.Abort(err)
	}
	return interpreter.Abort(l.worker.scheduler.startJobs(l.ctx, children...))
}

func setChunk(child *job.Job, idPrefix string, ordinal int) {
	child.Parent.Chunk, child.Parent.Member = job.BuildChunkName(idPrefix, ordinal), ordinal%job.ChunkSize
}

// applyPresetResult makes a new child one that has already ended with result.
func (l liveEffects) applyPresetResult(child *job.Job, result *interpreter.Result) (err error) {
	values := l.jobs.openValues(l.ctx, child)
	child.Status, child.Started, child.Ended, child.PendingFinalization = job.Succeeded, child.Created, child.Created, &job.Finalization{}
	if result.Failure == nil {
		child.Result, err = values.StoreValue(result.Output)
	} else {
		child.Status, child.Failure = job.Failed, result.Failure
		child.Failure.Body, err = values.StoreValue(result.FailureBody)
	}
	return err
}

// RestartChildren also rebuilds the chunks from the children's records, since
// the chunk rows of an earlier attempt may have expired.
func (l liveEffects) RestartChildren(children job.ChildSet) *interpreter.Outcome {
	for from := 0; from < children.Count(); from += childPageSize {
		if _, halt := l.flushAndVerifyLease(0, false); halt != nil {
			return halt
		}
		if err := l.restartChildPage(children, from); err != nil {
			return interpreter.Abort(err)
		}
	}
	return nil
}

func (l liveEffects) restartChildPage(children job.ChildSet, from int) error {
	records, err := l.jobs.loadJobs(l.ctx, children.ListIDs(from, from+childPageSize)...)
	if err != nil {
		return err
	}
	var ended, unfinished []job.ChildRange
	for i, record := range records {
		child := children.GetChild(from + i)
		record, err := l.restartChild(record, childRestart{callee: l.program.Callees[child.Recipe], generation: l.getRestartGeneration(0)})
		if err == nil && record != nil && !record.Status.Ended() && record.Parent.Chunk == "" { // an edit added the wait
			record, err = l.jobs.updateJob(l.ctx, record, func(j *job.Job) bool {
				setChunk(j, child.IDPrefix, child.From)
				return true
			})
		}
		if err != nil {
			return err
		}
		if record == nil || record.Status.Ended() {
			ended = append(ended, child)
		} else {
			unfinished = append(unfinished, child)
		}
	}
	if err := l.worker.chunks.changeMembers(l.ctx, store.AddMembers, ended, l.values.Expires); err != nil {
		return err
	}
	return l.removeFromChunks(unfinished)
}

// removeFromChunks removes running children from their chunks, and adds back any that ended meanwhile.
func (l liveEffects) removeFromChunks(children []job.ChildRange) error {
	if len(children) == 0 {
		return nil
	}
	if err := l.worker.chunks.changeMembers(l.ctx, store.RemoveMembers, children, l.values.Expires); err != nil {
		return err
	}
	records, err := l.jobs.loadJobs(l.ctx, job.NewChildSet(children).ListIDs(0, len(children))...)
	if err != nil {
		return err
	}
	var ended []job.ChildRange
	for i, record := range records {
		if record == nil || record.Status.Ended() {
			ended = append(ended, children[i])
		}
	}
	return l.worker.chunks.changeMembers(l.ctx, store.AddMembers, ended, l.values.Expires)
}

// suspendIfIncomplete suspends the job if the chunks lack one of its children.
func (l liveEffects) suspendIfIncomplete(request *interpreter.WaitRequest) *interpreter.Outcome {
	references, isPartial, err := l.worker.chunks.listIncomplete(l.ctx, request.Children.Ranges, l.values.Expires)
	if err != nil || len(references) == 0 {
		return interpreter.Abort(err)
	}
	waiting := l.buildWatch(request.Until, isPartial, references)
	waiting.awaitsJob = true
	return l.suspendWith(waiting)
}

// awaitInProcess keeps the worker for up to maxInProcessSleep while a few children
// run, if the job is costly to resume. A loop that waits for each item would
// otherwise load all of its values again for each.
func (l liveEffects) awaitInProcess(request *interpreter.WaitRequest) error {
	childCount := request.Children.Count()
	if l.branch != nil || childCount > job.ChunkSize || !l.hasProgressed || (!l.job.HasSnapshot && !l.machine.NeedsSnapshot()) {
		return nil
	}
	signal := l.worker.goroutines.NewSignal()
	for _, id := range request.Children.ListIDs(0, childCount) {
		defer l.worker.finalizer.waiters.subscribe(id, func(*job.Job) { signal.Notify() })()
	}
	if err := l.flush(); err != nil {
		return err
	}
	deadline := min(request.Until, l.jobs.now().Add(min(maxInProcessSleep, l.getTimeLeft()-yieldMargin)))
	for interval := minPollInterval; !l.worker.isDraining.Load(); interval = min(2*interval, maxPollInterval) {
		endedCount, err := l.worker.chunks.countEnded(l.ctx, request.Children.Ranges)
		remaining := deadline.Sub(l.jobs.now())
		if err != nil || endedCount == childCount || remaining <= 0 {
			return err
		}
		signal.Wait(min(interval, remaining))
	}
	return nil
}

func (l liveEffects) AwaitChildren(request *interpreter.WaitRequest) (iter.Seq2[interpreter.ChildResult, error], *interpreter.Outcome) {
	if halt := l.checkInterrupts(maxJobStaleness); halt != nil {
		return nil, halt
	}
	if l.canYield() && l.getTimeLeft() < yieldMargin {
		return nil, l.suspendWith(suspension{yields: true})
	}
	if err := l.awaitInProcess(request); err != nil {
		return nil, interpreter.Abort(err)
	}
	if request.From == 0 && l.jobs.now() < request.Until {
		if halt := l.suspendIfIncomplete(request); halt != nil {
			return nil, halt
		}
	}
	ids := request.Children.ListIDs(request.From, request.To)
	for {
		hasTimedOut := l.jobs.now() >= request.Until
		records, err := l.jobs.loadJobs(l.ctx, ids...)
		if err != nil {
			return nil, interpreter.Abort(err)
		}
		var restarted []job.ChildRange // children that a user restarted after they joined their chunk
		for i, record := range records {
			if record != nil && !record.Status.Ended() && !hasTimedOut {
				restarted = append(restarted, request.Children.GetChild(request.From+i))
			}
		}
		if len(restarted) == 0 {
			return l.loadChildResults(ids, records), nil
		}
		if err := l.advanceWatchGeneration(); err != nil {
			return nil, interpreter.Abort(err)
		}
		if err := l.removeFromChunks(restarted); err != nil {
			return nil, interpreter.Abort(err)
		}
		if halt := l.suspendIfIncomplete(request); halt != nil {
			return nil, halt
		}
	}
}

// advanceWatchGeneration durably changes the name of the job's next watch. It
// precedes the change to the chunks, so that any later worker uses the new name.
func (l liveEffects) advanceWatchGeneration() error {
	if err := l.flush(); err != nil {
		return err
	}
	updated, err := l.jobs.updateJob(l.ctx, l.job, func(j *job.Job) bool {
		j.WatchGeneration++
		return j.Lease.Token == l.job.Lease.Token
	})
	if err != nil {
		return err
	}
	return l.adoptRecord(updated)
}

const (
	// prefetchBytes bounds the memory of the results that are loaded together, judged by the largest so far.
	prefetchBytes        = 16 << 20
	initialPrefetchCount = 4
)

// loadChildResults yields the children's results in order. It loads those in blobs several at a time.
func (l liveEffects) loadChildResults(ids []string, records []*job.Job) iter.Seq2[interpreter.ChildResult, error] {
	return func(yield func(interpreter.ChildResult, error) bool) {
		prefetchCount, largestBytes := initialPrefetchCount, 1
		for from := 0; from < len(ids); {
			if !hasBlobValues(records[from]) {
				if !yield(l.loadChildResult(ids[from], records[from])) {
					return
				}
				from++
				continue
			}
			results := make([]interpreter.ChildResult, min(prefetchCount, l.jobs.concurrency, len(ids)-from))
			err := l.jobs.runConcurrently(len(results), func(i int) (err error) {
				results[i], err = l.loadChildResult(ids[from+i], records[from+i])
				return err
			})
			for _, result := range results {
				largestBytes = max(largestBytes, value.EstimateMemory(result.Input)+value.EstimateMemory(result.Output))
				if !yield(result, err) || err != nil {
					return
				}
			}
			from, prefetchCount = from+len(results), max(1, prefetchBytes/largestBytes)
		}
	}
}

func hasBlobValues(child *job.Job) bool {
	return child != nil && (child.Input.Blob != "" || child.Result.Blob != "" || child.Result.HasReferences)
}

// loadChildResult loads the values of the child with that id. child is nil if its record is missing.
func (l liveEffects) loadChildResult(id string, child *job.Job) (result interpreter.ChildResult, err error) {
	if child == nil || child.Purged {
		child = &job.Job{ID: id, Status: job.Failed, Failure: job.NewFailure(job.TypeCall, "No data for job %s", id)}
	}
	result.Job = child
	result.Input, err = l.values.LoadValueFrom(id, child.Input, false) // the input's blobs came from this job
	switch {
	case err != nil:
	case child.Status == job.Succeeded:
		result.Output, err = l.values.LoadValueFrom(id, child.Result, true)
	case child.Status.Ended():
		result.FailureBody, err = l.values.LoadValueFrom(id, child.Failure.Body, true)
	}
	return result, err
}
