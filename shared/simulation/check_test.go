package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/history"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/value"
)

func (w *world) headOf(row *store.Row) *job.Job {
	if row == nil || row.Sort != "head" || row.Data == nil {
		return nil
	}
	if w.heads[row.Version] == nil {
		w.heads[row.Version] = new(job.Job)
		if err := store.Unmarshal(row.Data, w.heads[row.Version]); err != nil {
			panic(err)
		}
	}
	return w.heads[row.Version]
}

func (w *world) describe(row *store.Row) string {
	if j := w.headOf(row); j != nil {
		return fmt.Sprintf("%s %s attempt=%d slot=%d wakes=%d doubt=%v cancelling=%v owes=%v origin=%v failure=%v",
			j.Recipe, j.Status, len(j.PreviousAttempts), j.Slot, j.WakeCount, j.InDoubt, j.Cancelling, j.PendingFinalization != nil, j.RestartPoint, j.Failure)
	}
	return fmt.Sprint(row.Members)
}

func (w *world) jobs() (jobs []*job.Job) {
	for _, row := range w.store.All() {
		if j := w.headOf(row); j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// unfinished lists the jobs that have not ended or still owe something, and the slots and places in queues.
func (w *world) unfinished() (left []string) {
	for _, row := range w.store.All() {
		j := w.headOf(row)
		if (j != nil && (!j.Status.Ended() || j.PendingFinalization != nil)) || strings.HasPrefix(row.Partition, "s/") || strings.HasPrefix(row.Partition, "q/") {
			left = append(left, fmt.Sprint(row.Key, " ", w.describe(row)))
		}
	}
	return left
}

// checkHead sees every change to a job.
func (w *world) checkHead(before, after *job.Job) {
	if before == nil {
		return
	}
	if len(after.PreviousAttempts) > len(before.PreviousAttempts) {
		delete(w.versions, after.ID)
		delete(w.sinceCancel, after.ID)
	} else if before.Status.Ended() && (after.Status != before.Status || after.Ended != before.Ended) {
		w.violate("job %s had ended as %s, and is now %s", after.ID, before.Status, after.Status)
	} else if before.Cancelling && after.Status.Ended() && after.Status != job.Cancelled && !before.Status.Ended() {
		w.violate("job %s was cancelled, and ended as %s", after.ID, after.Status)
	} else if after.Cancelling && !before.Cancelling {
		w.sinceCancel[after.ID] = map[int]bool{}
	}
	if after.Slot > before.Slot && after.Slot > after.Limit && after.Recipe == getOriginalName(after.Recipe) { // a rename merges two sets of slots
		w.violate("job %s took slot %d of %d", after.ID, after.Slot, after.Limit)
	}
	if after.Slot > 0 && before.Slot == 0 {
		if slot := w.row(after.GetQueue().BuildSlotKey(after.Slot)); slot == nil {
			w.violate("job %s took slot %d without its row", after.ID, after.Slot)
		}
		holdsSlot := func(other *job.Job) bool {
			return other != nil && other.Slot == after.Slot && other.ID != after.ID && other.GetQueue() == after.GetQueue()
		}
		for _, other := range w.latestJobs {
			// latestJobs does not have the later writes of this commit yet.
			if holdsSlot(other) && holdsSlot(w.headOf(w.row(job.BuildRecordKey(other.ID)))) {
				w.violate("job %s took slot %d, which job %s holds", after.ID, after.Slot, other.ID)
			}
		}
	}
}

// checkStart sees every effect as it starts.
func (w *world) checkStart(call *action.Call, in effect) {
	j := w.headOf(w.row(store.Key{Partition: "j/" + call.JobID, Sort: "head"}))
	late := w.current.late
	switch {
	case j == nil:
		w.violate("%s started before its job was stored", in.Label)
		return
	case j.Limit > 0 && j.Slot == 0 && !late:
		w.violate("%s started with no slot", in.Label)
	}
	if version, ok := w.versions[j.ID]; ok && version != in.Version && !late {
		w.violate("job %s changed plans half way, at %s", j.ID, in.Label)
	}
	if !late {
		w.versions[j.ID] = in.Version
	}
	// One effect of each branch may have looked just before the cancel. A transaction counts as one, as do the repeats of an effect after a crash.
	isRepeat := call.Idempotent && j.HasCrashed && w.unrecordedEffects[j.ID][trackedEffect{in.Label, call.Key}] && w.tries[in.Label] > 0
	if branches := w.sinceCancel[j.ID]; branches != nil && !isInTransaction(call) && !in.Undo && !late && !isRepeat {
		if branches[w.current.branch] {
			w.violate("%s started after its job was cancelled", in.Label)
		}
		branches[w.current.branch] = true
	}
	for label, count := range w.done {
		if rest, ok := strings.CutPrefix(label, in.Needs); in.Needs != "" && ok && strings.Count(rest, "/") == 1 && !strings.ContainsAny(rest[2:], ".~") && count < 1 && !w.isRepeatRequested(label) && w.unknownCounts[label] == 0 && !late {
			w.violate("%s was undone, and taken for done", label)
		}
	}
	if w.fired[restarted]+w.fired[repeated] > 0 || strings.Contains(in.Label, again) || isInTransaction(call) {
		return
	}
	if w.keys[in.Label] == call.Key && w.inputs[in.Label] != in.Drawn && in.Fails == 0 && len(j.PreviousAttempts) == 0 {
		w.violate("%s was sent again with other input: %q, then %q", in.Label, w.inputs[in.Label], in.Drawn)
	}
	w.keys[in.Label], w.inputs[in.Label] = call.Key, in.Drawn
}

// trackJob keeps each job's latest record and result.
func (w *world) trackJob(j *job.Job) {
	if j.Purged {
		return
	}
	countUnfinished := func(j *job.Job) int {
		if j != nil && (!j.Status.Ended() || j.PendingFinalization != nil) {
			return 1
		}
		return 0
	}
	previous := w.latestJobs[j.ID]
	w.latestJobs[j.ID], w.unfinishedCount = j, w.unfinishedCount+countUnfinished(j)-countUnfinished(previous)
	formatPayload := func(payload job.Payload) string {
		content, err := (&job.Values{Context: context.Background(), Blobs: &w.blobs, Owner: j.ID}).LoadValue(payload)
		if err != nil {
			w.violate("job %s: %v", j.ID, err)
		}
		if record, ok := content.(*value.Record); ok && record.Get("path") != nil {
			content = record.Get("path")
		}
		formatted, _ := value.Text(content)
		return formatted
	}
	switch {
	case previous == nil && strings.HasPrefix(j.Recipe, "r"):
		w.labelPrefixes[j.ID] = formatPayload(j.Input) + "/"
	case previous != nil && len(j.PreviousAttempts) > len(previous.PreviousAttempts) && j.PreviousAttempts[len(previous.PreviousAttempts)].NextMode.StartsOver():
		prefix := map[string]string{scheduledRecipe: "at ", polledRecipe: polledLabelPrefix, "handler": "none"}[getOriginalName(j.Recipe)]
		w.repeatedPrefixes = append(w.repeatedPrefixes, cmp.Or(prefix, w.labelPrefixes[j.ID]))
	}
	if j.Status.Ended() && (previous == nil || !previous.Status.Ended()) {
		w.results[j.ID] = string(j.Status) + formatPayload(j.Result)
		if w.onJobEnded != nil {
			w.onJobEnded(j)
		}
	}
}

func (w *world) countJobs(recipeName string) (count int) {
	for _, j := range w.latestJobs {
		if getOriginalName(j.Recipe) == recipeName {
			count++
		}
	}
	return count
}

// outcome is what a run came to, as far as faults must not change it.
type outcome struct {
	results []string
	effects []string
	// unknown says that some step's outcome was.
	unknown     bool
	hasConflict bool
}

// checkEnd checks what must hold once a run is over, and returns its outcome.
func (w *world) checkEnd() (o outcome) {
	for _, left := range w.unfinished() {
		w.violate("stuck: %s", left)
	}
	client := w.newEngine("", "").Client
	o.unknown = w.hasUnknownOutcome
	for _, id := range slices.Sorted(maps.Keys(w.latestJobs)) {
		j := w.latestJobs[id]
		hasCrashedOut := j.Failure != nil && j.Failure.Type == job.TypeEngine && strings.Contains(j.Failure.Message, "worker died")
		if j.Failure != nil && !hasCrashedOut && slices.Contains([]string{job.TypeEngine, job.TypeFormula, job.TypeSchema, job.TypeCall}, j.Failure.Type) {
			w.violate("job %s failed with %+v", j.ID, j.Failure)
		}
		o.unknown = o.unknown || hasCrashedOut
		o.hasConflict = o.hasConflict || (j.Failure != nil && j.Failure.Type == job.TypeRestartConflict)
		if w.projects[0].Plans[getOriginalName(j.Recipe)].OnFailure != nil && j.Status == job.Failed && w.latestJobs[job.DeriveHandlerID(j)] == nil {
			w.violate("on_failure was not started for job %s", j.ID)
		}
		if !j.IsRetentionExpired(job.InstantOf(w.now)) {
			w.checkVisibleJob(client, j)
		}
	}
	if count := w.countJobs(scheduledRecipe); w.scheduled && count != scheduledRuns {
		w.violate("the schedule made %d jobs, expected %d", count, scheduledRuns)
	}
	if count := w.countJobs(polledRecipe); w.polled && count != polledItemCount {
		w.violate("the poll made %d jobs, expected %d", count, polledItemCount)
	}
	for _, id := range w.accepted {
		if w.latestJobs[id] == nil {
			w.violate("accepted trigger %s has no job", id)
		}
		o.results = append(o.results, w.results[id])
	}
	w.checkPurgedRows()
	for _, label := range slices.Sorted(maps.Keys(w.done)) {
		if w.done[label] != 0 {
			o.effects = append(o.effects, fmt.Sprint(label, " ×", w.done[label]))
		}
	}
	if o.unknown && w.fired[diesAtPort]+w.fired[diesAtEffect]+w.fired[reportsLate]+w.fired[readRefused] == 0 {
		w.violate("an outcome was unknown, though no worker was lost")
	}
	return o
}

// checkVisibleJob checks the search index and the history of a job within its retention.
func (w *world) checkVisibleJob(client *engine.Client, j *job.Job) {
	ctx := context.Background()
	for _, column := range j.Report {
		page, err := client.ListJobs(ctx, engine.Filter{Report: [][2]string{column}})
		if !slices.ContainsFunc(page.Jobs, func(found *job.Job) bool { return found.ID == j.ID }) {
			w.violate("a search for %v does not find job %s: %v", column, j.ID, err)
		}
	}
	for attempt := range len(j.PreviousAttempts) + 1 {
		if _, err := history.Replay(ctx, client, j, attempt, func(*history.StepRun) {}); err != nil {
			w.violate("the history of attempt %d of job %s: %v", attempt, j.ID, err)
		}
	}
}

// checkPurgedRows checks that the purge left no journal entry or blob of a job whose record it deleted.
func (w *world) checkPurgedRows() {
	for id := range w.latestJobs {
		if !w.inProcess || w.row(job.BuildRecordKey(id)) != nil {
			continue
		}
		rows, _ := w.store.Query(context.Background(), store.Query{Partition: job.BuildPartition(id), Limit: 1}) // memory cannot fail
		if len(rows) > 0 {
			w.violate("the purge left %v", rows[0].Key)
		}
	}
}

// checkRetention lets weeks pass, with a restart near the end of a job's
// retention. Whatever people can still see must be whole.
func (w *world) checkRetention() {
	ctx := context.Background()
	w.events.Clear(false)
	for _, days := range []time.Duration{6, 29, 58} {
		w.now, w.calm = dawn.Add(days*day), false
		w.expire()
		w.calm = true
		e := w.newEngine("", "")
		for _, j := range w.jobs() {
			if _, hidden := e.Client.GetJob(ctx, j.ID); hidden == nil && j.Parent == nil {
				_, inputErr := e.Client.LoadValue(ctx, j, j.Input)
				if _, err := history.Replay(ctx, e.Client, j, len(j.PreviousAttempts), func(*history.StepRun) {}); errors.Join(inputErr, err) != nil {
					w.violate("after %d days, job %s is not whole: %v", days, j.ID, errors.Join(inputErr, err))
				}
			}
		}
		if _, err := e.Client.GetJob(ctx, w.accepted[0]); err != nil && days < 30 {
			w.violate("after %d days: %v", days, err)
		}
		if days == 29 {
			w.fired[restarted]++
			w.command(0, func(ctx context.Context, e *engine.Components) error {
				_, err := e.Client.RestartJob(ctx, w.accepted[0], engine.RestartRequest{Mode: job.FromFailed})
				return err
			})
			w.runUntil(w.now.Add(stuckAfter), func() bool { return false })
			w.fired[restarted]--
			for _, left := range w.unfinished() {
				w.violate("stuck after a late restart: %s", left)
			}
			w.events.Clear(false)
		}
	}
}

// compare checks a run against the same one with no faults, unless something explains a difference.
func (w *world) compare(got, want outcome) (compared bool) {
	hasLongWait := w.fired[pausedLong] > 0 && w.hasWait
	// A restart alone changes nothing, since the steps that failed fail again.
	if got.unknown || w.timed || hasLongWait || w.mended || w.fired[cancelled] > 0 || len(w.repeatedPrefixes) > 0 {
		return false
	}
	if got.hasConflict && w.fired[renamed] > 0 { // a call to the new name is an edited step
		return false
	}
	if got.hasConflict || !slices.Equal(got.results, want.results) || !slices.Equal(got.effects, want.effects) {
		w.violate("the outcome differs from the one with no faults:\n got %v\nwant %v", got, want)
	}
	return true
}
