package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// Settings are the keys of a schedule, as a recipe writes them.
type Settings struct {
	Cron     string   `input:"cron,literal" help:"Five-field cron, or AWS's cron(…). Put it in quotes."`
	Every    string   `input:"every,literal" help:"The interval, from 1s up: 15m, 6h, 2d, 1w, 3mo or 1y."`
	Timezone string   `input:"timezone,literal" help:"An IANA zone such as Asia/Kolkata. The project's unless set."`
	At       []string `input:"at,literal" help:"Times of day, such as 09:00."`
	Weekdays []string `input:"weekdays,literal" help:"Days of the week by name, such as monday or mon-fri."`
	Days     []string `input:"days,literal" help:"Days of the month: 1 to 31, or last."`
	From     string   `input:"from,literal" help:"The time of day at which a daily window opens, and its first run."`
	To       string   `input:"to,literal" help:"The time of day of the window's last possible run."`
	Repeat   string   `input:"repeat,literal" help:"The interval inside a day, when every counts days, weeks or months."`
	Start    string   `input:"start,literal" help:"The first date, or date and time. Intervals count from it."`
	End      string   `input:"end,literal" help:"The last date, or date and time, included."`
}

func mismatch(key, format string, args ...any) error {
	return &value.Mismatch{Path: key, Problem: fmt.Sprintf(format, args...)}
}

// New returns the schedule that s describes. An error is a *value.Mismatch
// whose Path is the key at fault.
func New(s Settings, projectZone *time.Location) (*Schedule, error) {
	zone := cmp.Or(projectZone, time.UTC)
	if s.Timezone != "" {
		var err error
		if zone, err = value.Zone(s.Timezone); err != nil {
			return nil, mismatch("timezone", "is not valid: %v", err)
		}
	}
	start, errStart := bound("start", s.Start, zone)
	end, errEnd := bound("end", s.End, zone)
	if err := cmp.Or(errStart, errEnd); err != nil {
		return nil, err
	}
	build := s.recurrence
	if s.Cron != "" {
		build = s.cron
	}
	schedule, err := build(start, zone)
	if err != nil {
		return nil, err
	}
	if s.Start != "" {
		schedule.first = start.instant
		schedule.words += ", starting " + s.Start
	}
	if s.End != "" {
		if schedule.last = end.instant; !end.timed {
			schedule.last = instantOf(end.wall+day, zone) - 1
		}
		schedule.words += ", until " + s.End
	}
	if _, ok := schedule.Next(time.Unix(-1, 0)); !ok {
		if s.End != "" {
			return nil, mismatch("end", "comes before the first run")
		}
		return nil, mismatch(cmp.Or(s.firstGiven("days", "weekdays"), "start"), "leaves no day on which the schedule runs")
	}
	return schedule, nil
}

// firstGiven returns the first of those keys that is set.
func (s Settings) firstGiven(keys ...string) string {
	given := map[string]bool{
		"every": s.Every != "", "at": len(s.At) > 0, "weekdays": len(s.Weekdays) > 0, "days": len(s.Days) > 0,
		"from": s.From != "", "to": s.To != "", "repeat": s.Repeat != "",
	}
	if i := slices.IndexFunc(keys, func(key string) bool { return given[key] }); i >= 0 {
		return keys[i]
	}
	return ""
}

var recurrenceKeys = []string{"every", "at", "weekdays", "days", "from", "to", "repeat"}

func (s Settings) cron(_ moment, zone *time.Location) (*Schedule, error) {
	if key := s.firstGiven(recurrenceKeys...); key != "" {
		return nil, mismatch(key, "cannot be used with cron, which already says when to run")
	}
	schedule, err := Parse(s.Cron, zone)
	if err != nil {
		return nil, mismatch("cron", "is not valid: %v", err)
	}
	return schedule, nil
}

// moment is a start or an end.
type moment struct {
	instant, wall int64
	given, timed  bool
}

// bound reads a start or an end. Without one, intervals count from the first
// Monday of 1970, so that weeks start on Monday and quarters in January.
func bound(key, text string, zone *time.Location) (moment, error) {
	if text == "" {
		return moment{instant: instantOf(4*day, zone), wall: 4 * day}, nil
	}
	asUTC, ok := value.ParseISOTime(text, time.UTC)
	if !ok || asUTC.Year() < yearField.low || asUTC.Year() > yearField.high {
		return moment{}, mismatch(key, "must be a date from 1970 to 2199, such as 2027-06-01 or 2027-06-01T09:00, not %q", text)
	}
	m := moment{instantOf(asUTC.Unix(), zone), asUTC.Unix(), true, len(text) > len(time.DateOnly)}
	if other, _ := value.ParseISOTime(text, time.FixedZone("", hour)); other.Equal(asUTC) { // it has an offset
		_, offset := asUTC.In(zone).Zone()
		m.instant, m.wall = asUTC.Unix(), asUTC.Unix()+int64(offset)
	}
	return m, nil
}

// instantOf is the first instant at which the zone's clocks show wall or later.
func instantOf(wall int64, zone *time.Location) int64 {
	date := midnight(floorDiv(wall, day))
	once := Schedule{zone: zone, last: never, times: []int64{mod(wall, day)}, runsOn: func(d time.Time) bool { return !d.Before(date) }}
	return once.nextByClock(wall - 2*day)
}

// interval is a count of seconds, days, weeks or months.
type interval struct {
	count int64
	unit  string
}

func parseInterval(key, text string) (interval, error) {
	for suffix, one := range map[string]interval{"w": {1, "week"}, "mo": {1, "month"}, "y": {12, "month"}} {
		count, found := strings.CutSuffix(text, suffix)
		if n, err := strconv.ParseUint(count, 10, 7); found && err == nil && n > 0 {
			return interval{int64(n) * one.count, one.unit}, nil
		}
	}
	d, err := value.ParseDuration(text)
	if err != nil || d < time.Second || d%time.Second != 0 {
		return interval{}, mismatch(key, "must be whole seconds from 1s up, written like 30s, 15m, 6h, 2d, 1w, 3mo or 1y, not %q", text)
	}
	seconds := int64(d / time.Second)
	if seconds%day == 0 {
		return interval{seconds / day, "day"}, nil
	}
	return interval{seconds, "second"}, nil
}

// includes says whether date lies in a day, week or month that the interval
// selects, counting from the one that holds origin.
func (i interval) includes(origin, date time.Time) bool {
	index := func(t time.Time) int64 {
		switch i.unit {
		case "day":
			return t.Unix() / day
		case "week":
			return floorDiv(t.Unix()/day-4, 7)
		case "month":
			return int64(t.Year()*12 + int(t.Month()))
		}
		return 0
	}
	return (index(date)-index(origin))%i.count == 0
}

func parseClock(key, text string) (int64, error) {
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3PM"} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.ReplaceAll(text, " ", ""))); err == nil {
			return int64(t.Hour()*hour + t.Minute()*minute + t.Second()), nil
		}
	}
	return 0, mismatch(key, "must be a time of day from 00:00 to 23:59, not %q", text)
}
