package engine

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/job"
)

func TestClockGapsAreTrustedOnlyAfterProbation(t *testing.T) {
	const day = 24 * time.Hour
	start := job.InstantOf(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	for name, test := range map[string]struct {
		observations []time.Duration
		expected     time.Duration
	}{
		"a running server":            {[]time.Duration{0, 30 * time.Minute, time.Hour}, time.Hour},
		"a clock that is ahead":       {[]time.Duration{0, 31 * day, 31*day + time.Minute}, time.Minute},
		"a clock that is corrected":   {[]time.Duration{0, 31 * day, 20 * time.Minute}, 0},
		"a command that runs weekly":  {[]time.Duration{0, 7 * day, 14 * day}, 7 * day},
		"a wrong clock after a night": {[]time.Duration{0, 10 * time.Hour, 31 * day}, 10 * time.Hour},
	} {
		var record clockRecord
		var now job.Instant
		for _, elapsed := range test.observations {
			now = start.Add(elapsed)
			record.observe(now)
		}
		if trusted := now.Add(-record.Untrusted).Sub(start); trusted != test.expected {
			t.Errorf("%s: the trusted time is %s after the start, expected %s", name, trusted, test.expected)
		}
	}
}
