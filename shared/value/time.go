package value

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

var zones sync.Map // name to *time.Location

// Zone returns the IANA time zone of that name. The host's own zone is not
// offered, since results must not depend on it.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; use a name such as UTC or Asia/Kolkata", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// ParseISOTime reads an ISO 8601 date, with or without a time. One with no
// offset is in zone.
func ParseISOTime(s string, zone *time.Location) (time.Time, bool) {
	s = strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+offset, s, time.UTC); err == nil {
				return t, true
			}
		}
		if t, err := time.Parse(time.DateOnly+clock, s); err == nil {
			return ResolveWallClock(t, zone), true
		}
	}
	t, err := time.Parse(time.DateOnly, s)
	if err != nil {
		return time.Time{}, false
	}
	return ResolveWallClock(t, zone), true
}

// ResolveWallClock returns the instant at which clocks in zone show the date and time of wall, which is in UTC.
// A time that a clock change skips moves forward by the change. time.Date can move it back, to the previous day.
func ResolveWallClock(wall time.Time, zone *time.Location) time.Time {
	instant := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	_, offset := instant.Zone()
	return instant.Add(time.Duration(max(wall.Unix()-instant.Unix()-int64(offset), 0)) * time.Second)
}

// ParseDuration reads a duration as recipes write it: 500ms, 30s, 15m, 24h, 90d or 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a duration; write it like 500ms, 30s, 15m, 24h or 90d", s)
	var days time.Duration
	rest := s
	if count, after, found := strings.Cut(s, "d"); found {
		hours, err := time.ParseDuration(count + "h")
		if err != nil || strings.Trim(count, "0123456789.") != "" || hours > maxDuration/24 {
			return 0, bad
		}
		if days, rest = hours*24, after; rest == "" {
			return days, nil
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || d > maxDuration {
		return 0, bad
	}
	return days + d, nil
}

const maxDuration = 100 * 365 * 24 * time.Hour

// FormatDuration writes a duration in its largest whole unit.
func FormatDuration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d > 0 && d%unit.size == 0 {
			return fmt.Sprint(int64(d/unit.size), unit.name)
		}
	}
	return d.String()
}

// DurationOf reads a duration from text such as 30s, or from a number of seconds.
func DurationOf(v Value) (time.Duration, error) {
	switch v := v.(type) {
	case String:
		return ParseDuration(string(v))
	case Int, Decimal:
		return ParseDuration(fmt.Sprint(v, "s"))
	}
	return 0, fmt.Errorf("%s is not a duration; write it like 30s or 15m", Describe(v))
}
