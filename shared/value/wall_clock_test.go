package value_test

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

func TestSkippedWallClockTimeMovesForward(t *testing.T) {
	for _, c := range []struct{ zone, text, expected string }{
		{"America/Santiago", "2027-09-05", "2027-09-05T01:00:00-03:00"},
		{"America/New_York", "2027-03-14 02:30", "2027-03-14T03:30:00-04:00"},
		{"America/New_York", "2027-03-14 01:59:59", "2027-03-14T01:59:59-05:00"},
		{"Europe/Berlin", "2027-03-28T02:30:00", "2027-03-28T03:30:00+02:00"},
	} {
		zone, err := value.Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		actual, isValid := value.ParseISOTime(c.text, zone)
		if !isValid || actual.Format(time.RFC3339) != c.expected {
			t.Errorf("%s in %s is %v, expected %s", c.text, c.zone, actual, c.expected)
		}
	}
}
