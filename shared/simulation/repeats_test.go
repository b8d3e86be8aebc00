package simulation

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/store"
)

// repeatTracker knows, for each label, how many repeats an operator has asked for.
type repeatTracker struct {
	// unrecordedEffects are the effects that each job has begun and not recorded.
	unrecordedEffects map[string]map[trackedEffect]bool
	// unknownCounts is how often each label's outcome was recorded as unknown.
	unknownCounts map[string]int
	// idempotentInputs is the input with which each idempotent label last took effect, and changedInputCounts how often it differed.
	idempotentInputs   map[string]string
	changedInputCounts map[string]int
	// labelPrefixes is the start of each job's labels, and repeatedPrefixes has
	// those of the jobs that were restarted from the beginning.
	labelPrefixes    map[string]string
	repeatedPrefixes []string
}

func newRepeatTracker() repeatTracker {
	return repeatTracker{
		unrecordedEffects: map[string]map[trackedEffect]bool{}, unknownCounts: map[string]int{}, labelPrefixes: map[string]string{},
		idempotentInputs: map[string]string{}, changedInputCounts: map[string]int{},
	}
}

func (r *repeatTracker) trackIdempotentInput(in effect) {
	input := fmt.Sprint(in.Version, " ", in.Drawn)
	previous, isKnown := r.idempotentInputs[in.Label]
	if isKnown && previous != input {
		r.changedInputCounts[in.Label]++
	}
	r.idempotentInputs[in.Label] = input
}

// trackedEffect has an idempotency key, unless it is a statement of a transaction.
type trackedEffect struct{ label, key string }

func (r *repeatTracker) trackEffect(call *action.Call, label string) {
	if r.unrecordedEffects[call.JobID] == nil {
		r.unrecordedEffects[call.JobID] = map[trackedEffect]bool{}
	}
	tracked := trackedEffect{strings.TrimSuffix(label, " undo"), call.Key}
	if isInTransaction(call) {
		tracked.key = ""
	}
	r.unrecordedEffects[call.JobID][tracked] = true
}

// trackRow sees each row of a journal as it is stored.
func (w *world) trackRow(row *store.Row) {
	var stored journal.Entry
	if err := store.Unmarshal(row.Data, &stored); err != nil {
		panic(err)
	}
	for entry := range stored.Flatten() {
		w.trackEntry(strings.TrimPrefix(row.Partition, job.BuildPartition("")), entry, entry != &stored)
	}
}

func (w *world) trackEntry(jobID string, entry *journal.Entry, isInBranch bool) {
	isUnknown := entry.Failure != nil && entry.Failure.Type == action.TypeUnknown
	if isUnknown {
		w.unknownEntryCount++
	}
	if entry.Reused || len(entry.Children) > 0 || (entry.Kind != journal.KindEffect && entry.Kind != journal.KindTransaction) {
		return
	}
	// Other branches, and the step whose intent follows, have unrecorded effects too.
	effects, isTransaction := maps.Clone(w.unrecordedEffects[jobID]), entry.Kind == journal.KindTransaction
	maps.DeleteFunc(effects, func(tracked trackedEffect, _ bool) bool {
		return tracked.key != job.DeriveIdempotencyKey(jobID, entry.StepKey, entry.Key) && (!isTransaction || tracked.key != "")
	})
	if isUnknown {
		w.hasUnknownOutcome = true
		if len(effects) == 0 {
			w.violate("the outcome of %s in job %s is unknown, though it never began", entry.StepKey, jobID)
		}
		for tracked := range effects {
			w.unknownCounts[tracked.label]++
		}
	}
	// A stale worker's late entry is not part of the job's current attempt.
	if latest := w.latestJobs[jobID]; latest != nil && entry.Attempt == len(latest.PreviousAttempts) && (!isInBranch || !isTransaction) {
		for tracked := range effects {
			delete(w.unrecordedEffects[jobID], tracked)
		}
	}
}

// isRepeatRequested reports whether a recipe or a restart from the beginning asked for label's work again.
func (r *repeatTracker) isRepeatRequested(label string) bool {
	for _, prefix := range r.repeatedPrefixes {
		if strings.HasPrefix(label, prefix) {
			return true
		}
	}
	return strings.Contains(label, again)
}

// checkEffect sees each effect that takes place. It may be a repeat only once
// for each time that a job recorded its outcome as unknown and was restarted, or
// that a restart changed the input of an idempotent step.
func (w *world) checkEffect(call *action.Call, in effect) {
	allowedCount := 1
	if w.fired[restarted]+w.fired[repeated] > 0 {
		allowedCount += w.unknownCounts[in.Label] + w.changedInputCounts[in.Label]
	} else if len(w.latestJobs[call.JobID].PreviousAttempts) > 0 { // its caller's retry restarted it
		allowedCount += w.changedInputCounts[in.Label]
	}
	if w.done[in.Label] > allowedCount && !w.isRepeatRequested(in.Label) {
		w.violate("%s happened %d times", in.Label, w.done[in.Label])
	}
}

// A worker's write of an intent completes only after its job has been cancelled and restarted.
func TestStaleWorkerSendsNoEffectAfterARestart(t *testing.T) {
	project := newSource(t, map[string]string{
		"r0": "trigger: {function: {parameters: {path: string}}}\nsteps:\n" + `- {foreach: [1, 2], as: i, steps: [{outside.act: {label: "${trigger.path}/${i}", version: =props.version}, timeout: 5s}]}`,
	})
	playSeeds(t, project, 1000, map[fault]float64{reportsLate: .2, cancelled: 1, restarted: 1})
}

// A worker dies during an idempotent effect inside a rollback block, and a cancel and a restart follow.
func TestCancelUndoesAnIdempotentEffectThatACrashInterrupted(t *testing.T) {
	project := newSource(t, map[string]string{"r0": `
trigger: {function: {parameters: {path: string}}}
steps:
  - foreach: [1, 2, 3]
    as: i
    on_error: rollback
    steps:
      - outside.act: {label: "${trigger.path}/${i}", version: =props.version}
        idempotent: true
        timeout: 5s
        undo: [{outside.act: {label: "${trigger.path}/${i} undo", version: =props.version, undo: true}, timeout: 5s, idempotent: true}]
`})
	playSeeds(t, project, 40, map[fault]float64{diesAtEffect: .3, cancelled: 1, restarted: 1})
}

// A worker dies during an idempotent effect inside a rollback block, whose timeout passes before the job resumes.
func TestTimeoutUndoesAnIdempotentEffectThatACrashInterrupted(t *testing.T) {
	project := newSource(t, map[string]string{"r0": `
trigger: {function: {parameters: {path: string}}}
steps:
  - foreach: [1, 2, 3]
    on_error: rollback
    timeout: 20s
    steps:
      - outside.act: {label: "${trigger.path}/${item}", version: =props.version}
        idempotent: true
        timeout: 5s
        undo: [{outside.act: {label: "${trigger.path}/${item} undo", version: =props.version, undo: true}, timeout: 5s, idempotent: true}]
`})
	playSeeds(t, project, 40, map[fault]float64{diesAtEffect: .3, restarted: 1})
}
