package trigger_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// scheduleHarness has one hourly recipe and a settable clock. Times are in hours after scheduleEpoch.
// It is the engine's clock and transport, and runs no job.
type scheduleHarness struct {
	store.SystemClock
	engine.Transport
	t             *testing.T
	host          *trigger.Host
	plan          *plan.Plan
	now           atomic.Int64
	notifications chan engine.Notification
}

var scheduleEpoch = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

func getHour(hour int) time.Time { return scheduleEpoch.Add(time.Duration(hour) * time.Hour) }

func (h *scheduleHarness) Now() time.Time   { return time.Unix(h.now.Load(), 0) }
func (h *scheduleHarness) setHour(hour int) { h.now.Store(getHour(hour).Unix()) }

func (h *scheduleHarness) Publish(_ context.Context, notifications ...engine.Notification) error {
	for _, notification := range notifications {
		h.notifications <- notification
	}
	return nil
}

func newScheduleHarness(t *testing.T, settings string) *scheduleHarness {
	h := &scheduleHarness{t: t, notifications: make(chan engine.Notification, 1000)}
	h.host = trigger.NewHost(engine.New(engine.Config{Store: new(memory.Store), Blobs: new(memory.Blobs), Transport: h, Clock: h}))
	h.deploy(settings)
	return h
}

func (h *scheduleHarness) requireNoError(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *scheduleHarness) deploy(settings string) {
	project, diagnostics := recipe.Load(fstest.MapFS{
		recipe.ProjectFile:    {Data: []byte("name: schedules")},
		recipe.File("hourly"): {Data: []byte("trigger: {schedule: {every: 1h, " + settings + "}}\nconcurrency: unlimited\nsteps: [{log: hello}]")},
	}, "", action.NewCatalog())
	if diagnostics.HasErrors() {
		h.t.Fatal(diagnostics)
	}
	h.plan = project.Plans["hourly"]
	h.host.Client.Deploy(h.plan)
}

func (h *scheduleHarness) tickAt(hours ...int) {
	h.t.Helper()
	for _, hour := range hours {
		h.setHour(hour)
		h.requireNoError(trigger.Tick(h.t.Context(), h.host, "hourly"))
	}
}

// purgeJob deletes the record of a job, and returns its "SCHEDULED<PREVIOUS" hours.
func (h *scheduleHarness) purgeJob(id string) string {
	j, err := h.host.Client.GetJob(h.t.Context(), id)
	h.requireNoError(err)
	event, err := h.host.Client.LoadValue(h.t.Context(), j, j.Input)
	h.requireNoError(err)
	_, err = h.host.Store.Write(h.t.Context(), store.InOrder, store.Write{Verb: store.Delete, Row: store.Row{Key: job.BuildRecordKey(id)}})
	h.requireNoError(err)
	formatHour := func(field string) string {
		if at, isSet := event.(*value.Record).Get(field).(value.Time); isSet {
			return fmt.Sprint(at.Sub(scheduleEpoch).Hours())
		}
		return "nil"
	}
	return formatHour("scheduled_at") + "<" + formatHour("previous_at")
}

// assertNewJobs purges the jobs that were created since its last call, and compares them with expected.
func (h *scheduleHarness) assertNewJobs(expected string) {
	h.t.Helper()
	var jobs []string
	for len(h.notifications) > 0 {
		jobs = append(jobs, h.purgeJob((<-h.notifications).Job))
	}
	if actual := strings.Join(jobs, " "); actual != expected {
		h.t.Errorf("the new jobs are %q, expected %q", actual, expected)
	}
}

func (h *scheduleHarness) assertNextRun(expectedHour int) {
	h.t.Helper()
	if next, err := trigger.FindNextRun(h.t.Context(), h.host, h.plan); err != nil || !next.Equal(getHour(expectedHour)) {
		h.t.Errorf("the next run is %s, expected %s: %v", next, getHour(expectedHour), err)
	}
}

func (h *scheduleHarness) assertBackfill(request trigger.BackfillRequest, sinceHour, untilHour int, expected string) {
	h.t.Helper()
	request.Since, request.Until = getHour(sinceHour), getHour(untilHour)
	instants, err := trigger.Backfill(h.t.Context(), h.host, h.plan, request)
	h.requireNoError(err)
	var outcomes []string
	for _, instant := range instants {
		outcomes = append(outcomes, string(instant.Outcome))
	}
	if actual := strings.Join(outcomes, " "); actual != expected {
		h.t.Errorf("the outcomes are %q, expected %q", actual, expected)
	}
}

func TestScheduleRunsAfterAClockThatWasAhead(t *testing.T) {
	h := newScheduleHarness(t, "missed: latest")
	h.tickAt(0, 4, 5)
	h.assertNewJobs("0<nil 4<0 5<4")
	h.setHour(1)
	h.assertNextRun(2)
	h.tickAt(1, 2, 3)
	h.assertNextRun(6)
	h.tickAt(4, 5, 6)
	h.assertNewJobs("1<0 2<1 3<2 6<5")
}

func TestInstantsThatRanEarlyDoNotRunAgain(t *testing.T) {
	h := newScheduleHarness(t, "missed: all")
	h.tickAt(0, 3)
	h.assertNewJobs("0<nil 1<0 2<1 3<2")
	h.tickAt(1)
	h.assertNextRun(4)
	h.tickAt(2, 3, 4)
	h.assertNewJobs("4<3")
}

func TestCorrectingAClockThatWasBehindMissesNoRuns(t *testing.T) {
	h := newScheduleHarness(t, "missed: all")
	h.tickAt(0, 1)
	h.assertNewJobs("0<nil 1<0")
	h.tickAt(0, -500, 3)
	h.assertNewJobs("-500<nil 2<1 3<2")
}

func TestServeFollowsAClockThatIsSetBack(t *testing.T) {
	h := newScheduleHarness(t, "missed: latest")
	h.tickAt(23)
	h.assertNewJobs("23<nil")
	h.setHour(24)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	defer func() { stop(); <-stopped }()
	go func() {
		defer close(stopped)
		trigger.Serve(ctx, h.host)
	}()
	if actual := h.purgeJob((<-h.notifications).Job); actual != "24<23" {
		t.Fatalf("the first job is %s", actual)
	}
	for hour := -1000; len(h.notifications) == 0; hour++ {
		if hour == 0 {
			t.Fatal("the schedule did not run after the clock was set back")
		}
		h.setHour(hour)
		time.Sleep(20 * time.Millisecond)
	}
}

func TestBackfillCreatesEachMissingJobOnce(t *testing.T) {
	h := newScheduleHarness(t, "start: 2027-03-01")
	h.tickAt(2, 3, 1000)
	h.assertNewJobs("2<nil 3<2 1000<3")
	h.assertBackfill(trigger.BackfillRequest{DryRun: true}, -5, 4, "missing missing exists exists missing")
	h.assertNewJobs("")
	h.assertBackfill(trigger.BackfillRequest{}, -5, 4, "created created exists exists created")
	h.assertNewJobs("0<nil 1<0 4<3")
	h.assertBackfill(trigger.BackfillRequest{}, 3, 5, "exists exists created")
	h.assertNewJobs("5<4")

	// The schedule itself skips an instant that a backfill reached first.
	h.setHour(1002)
	h.assertBackfill(trigger.BackfillRequest{}, 1002, 1002, "created")
	h.assertNewJobs("1002<1001")
	h.tickAt(1002, 1003)
	h.assertNewJobs("1003<1002")
}

func TestBackfillSkipsInstantsWhoseHistoryIsUnknown(t *testing.T) {
	h := newScheduleHarness(t, "missed: latest")
	// This is a cursor of format 1, which has only the last instant that got a job.
	cursor := store.Marshal(map[int]any{1: "", 2: job.InstantOf(getHour(2)), 3: job.InstantOf(getHour(2))})
	_, err := h.host.Store.Write(t.Context(), store.InOrder, store.Write{Row: store.Row{Key: store.Key{Partition: "t/hourly", Sort: "schedule"}, Version: 1, Data: cursor}})
	h.requireNoError(err)
	h.tickAt(4)
	h.assertNewJobs("4<2")
	h.assertBackfill(trigger.BackfillRequest{DryRun: true}, 1, 1, "missing") // its record would still exist
	h.setHour(1000)
	h.assertBackfill(trigger.BackfillRequest{}, 0, 4, "unknown unknown exists created exists")
	h.assertBackfill(trigger.BackfillRequest{IncludeUnknown: true}, 1, 4, "created exists exists exists")
	h.assertNewJobs("3<2 1<0")
}

func TestLongHistoryNeverReportsAPurgedJobAsMissing(t *testing.T) {
	h := newScheduleHarness(t, "missed: latest")
	for hour := 0; hour < 400; hour += 2 {
		h.tickAt(hour)
		h.purgeJob((<-h.notifications).Job)
	}
	h.setHour(1000)
	instants, err := trigger.Backfill(t.Context(), h.host, h.plan, trigger.BackfillRequest{Since: getHour(0), Until: getHour(399)})
	h.requireNoError(err)
	for hour, instant := range instants {
		expected := []trigger.BackfillOutcome{trigger.BackfillExists, trigger.BackfillCreated}[hour%2]
		if !slices.Contains([]trigger.BackfillOutcome{expected, trigger.BackfillUnknown}, instant.Outcome) || hour > 300 && instant.Outcome != expected {
			t.Errorf("hour %d is %s, expected %s", hour, instant.Outcome, expected)
		}
	}
}
