package job

import "time"

// Instant is a time in microseconds since 1970. Zero means that no time is set.
type Instant int64

// InstantOf converts t to an Instant.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Time returns the instant in UTC, or the zero time if it is not set.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// Add returns i + d.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// Sub returns i - earlier.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Microsecond
}

const instantKeyWidth = 11

// FormatKey encodes the instant as fixed-width text that sorts chronologically.
func (i Instant) FormatKey() string { return FormatBase32(uint64(i), instantKeyWidth) }

// PickEarliest returns the earlier of a and b, ignoring one that is not set.
func PickEarliest(a, b Instant) Instant {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}
