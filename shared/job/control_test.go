package job_test

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

func atSecond(second int) job.Instant { return sampleTime.Add(time.Duration(second) * time.Second) }

func TestBlockedTimeAccumulates(t *testing.T) {
	type interval struct {
		scope    string
		from, to int // to is 0 for one that continues
	}
	for name, c := range map[string]struct {
		pauses, stops   []interval
		cause           string
		expectedSeconds int
	}{
		"no pause":                    {},
		"two pauses":                  {pauses: []interval{{"orders", 1, 7}, {"orders", 8, 9}}, expectedSeconds: 7},
		"recipe and project overlap":  {pauses: []interval{{"orders", 1, 7}, {"", 5, 10}}, expectedSeconds: 9},
		"recipe and project separate": {pauses: []interval{{"", 1, 3}, {"orders", 5, 10}}, expectedSeconds: 7},
		"began before the job":        {pauses: []interval{{"orders", -9, -5}, {"orders", -2, 3}}, expectedSeconds: 3},
		"still paused":                {pauses: []interval{{"orders", 90, 0}}, expectedSeconds: 10},
		"another recipe":              {pauses: []interval{{"other", 1, 7}}},
		"a stop holds a webhook":      {stops: []interval{{"orders", -1, 6}}, cause: job.CauseWebhook, expectedSeconds: 6},
		"a stop holds no other job":   {stops: []interval{{"orders", -1, 6}}, cause: job.CauseUser},
	} {
		control, j := new(job.Control), newSampleJob()
		j.Cause.Kind, j.Timeout = c.cause, time.Minute
		for _, pause := range c.pauses {
			control.Pause(pause.scope, atSecond(pause.from))
			if pause.to != 0 {
				control.Resume(pause.scope, atSecond(pause.to))
			}
		}
		for _, stop := range c.stops {
			control.SetStopped(stop.scope, true, atSecond(stop.from))
			control.SetStopped(stop.scope, false, atSecond(stop.to))
		}
		if actual, expected := control.GetJobDeadline(j, atSecond(100)), atSecond(60+c.expectedSeconds); actual != expected {
			t.Errorf("%s: the deadline is %s, expected %s", name, actual.Time(), expected.Time())
		}
	}
}

func TestBoundedPauseHistoryKeepsItsTotal(t *testing.T) {
	control := new(job.Control)
	for i := range 100 {
		control.Pause("orders", atSecond(10*i+1))
		control.Resume("orders", atSecond(10*i+3))
	}
	actual, storedCount := control.SumBlockedTime(newSampleJob(), atSecond(2000)), len(control.Recipes["orders"].EarlierPauses)
	if actual != 200*time.Second || storedCount > 16 {
		t.Errorf("%d stored pauses total %s, expected at most 16 and 200s", storedCount, actual)
	}
}

func TestResumingProjectKeepsRecipePause(t *testing.T) {
	control := new(job.Control)
	control.Pause("orders", atSecond(1))
	control.Pause(job.ProjectScope, atSecond(2))
	control.Resume(job.ProjectScope, atSecond(3))
	if !control.IsPaused("orders") || control.IsPaused("other") {
		t.Errorf("flags = %+v, expected only orders to be paused", control.Recipes)
	}
}
