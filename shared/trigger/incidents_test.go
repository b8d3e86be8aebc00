package trigger_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/tadka/tadka/shared/connector/sql/sqltest"
	"github.com/tadka/tadka/shared/trigger"
)

func (r *pollRig) countIncidents() int {
	incidents, err := trigger.ListActiveIncidents(r.t.Context(), trigger.NewHost(r.e), nil)
	r.must(err)
	return len(incidents)
}

func TestFailingPollBacksOffUntilItSucceeds(t *testing.T) {
	r := newPollRig(t, sqltest.Postgres(t), newRows, "since: beginning")
	r.exec("insert into t (id) values (1); alter table t rename to away")
	var failureSeconds []int
	for second := range 1200 {
		if err := r.tick(0); errors.Is(err, trigger.ErrReported) {
			failureSeconds = append(failureSeconds, second)
		} else {
			r.must(err)
		}
		r.now.Add(1)
	}
	if expected := []int{0, 1, 3, 7, 15, 31, 63, 127, 255, 511, 811, 1111}; !slices.Equal(failureSeconds, expected) {
		t.Errorf("the poll failed at the seconds %v, expected %v", failureSeconds, expected)
	}
	incidents, err := r.e.Client.ListIncidents(t.Context())
	if err != nil || len(incidents) != 1 || incidents[0].Count != len(failureSeconds) {
		t.Fatalf("the incidents are %+v, with the error %v", incidents, err)
	}

	r.deploy(newRows, "since: beginning, batch: 5")
	if err := r.tick(0); !errors.Is(err, trigger.ErrReported) {
		t.Errorf("an edited recipe returned %v, expected a poll before the end of the backoff", err)
	}
	r.must(r.e.Client.SetStopped(t.Context(), "r", true))
	if count := r.countIncidents(); count != 0 {
		t.Errorf("a stopped recipe has %d active incidents", count)
	}
	r.must(r.e.Client.SetStopped(t.Context(), "r", false))
	r.exec("alter table away rename to t")
	r.expect(0, "")
	r.expect(1, "1")
	if count := r.countIncidents(); count != 0 {
		t.Errorf("a poll that succeeded has %d active incidents", count)
	}
}

func TestPollRunsAfterAClockThatWasAheadIsCorrected(t *testing.T) {
	const minutesInDay = 24 * 60
	r := newPollRig(t, sqltest.Postgres(t), newRows, "since: beginning")
	r.expect(minutesInDay, "")
	r.exec("insert into t (id) values (1)")
	r.expect(-minutesInDay, "1")

	r.exec("insert into t (id) values (2); alter table t rename to away")
	if err := r.tick(minutesInDay); err == nil {
		t.Fatal("the poll did not fail")
	}
	r.exec("alter table away rename to t")
	r.expect(-minutesInDay, "2")
}
