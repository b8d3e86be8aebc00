package cron

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// recurrence builds a schedule from the keys that are not cron.
func (s Settings) recurrence(start moment, zone *time.Location) (*Schedule, error) {
	if s.firstGiven(recurrenceKeys...) == "" {
		return nil, mismatch("every", "is missing; a schedule needs cron, every or at")
	}
	every, err := parseInterval("every", cmp.Or(s.Every, "1d"))
	if err != nil {
		return nil, err
	}
	origin := midnight(floorDiv(start.wall, day))
	days, weekdays, err := s.dayRules(every, origin, start.given)
	if err != nil {
		return nil, err
	}
	schedule := &Schedule{zone: zone, last: never, awsDays: awsDays(days, "*", weekdays)}
	schedule.runsOn = func(date time.Time) bool {
		// A window that crosses midnight must not reach in from the day before the start.
		return every.includes(origin, date) && days.match(date) && weekdays.match(date) && (!start.given || !date.Before(origin))
	}
	if err := s.setTimes(schedule, every, start); err != nil {
		return nil, err
	}
	on := describeDays(days, weekdays, ", if that is ")
	if every.unit != "second" && (every != interval{1, "day"} || on == "") {
		schedule.words += ", " + every.String()
	}
	if on != "" {
		schedule.words += ", " + on
	}
	return schedule, nil
}

func (s Settings) dayRules(every interval, origin time.Time, started bool) (days, weekdays dayRules, err error) {
	list := func(items []string) string { return strings.ReplaceAll(cmp.Or(strings.Join(items, ","), "*"), " ", "") }
	dayText, weekdayText := list(s.Days), list(s.Weekdays)
	switch unset := s.firstGiven("days", "weekdays") == ""; {
	case unset && every.unit == "week":
		weekdayText = origin.Weekday().String()
	case unset && every.unit == "month" && started:
		dayText = strconv.Itoa(origin.Day())
	case unset && every.unit == "month":
		dayText = "1"
	}
	if days, err = parseDays(dayText); err != nil {
		return nil, nil, mismatch("days", "must be numbers from 1 to 31, or last: %v", err)
	}
	weekdays, err = parseWeekdays(weekdayText, weekdayField)
	numbered := slices.ContainsFunc(strings.Split(weekdayText, ","), func(term string) bool {
		name, _, _ := strings.Cut(term, "#")
		return strings.ContainsAny(name, "0123456789")
	})
	if err != nil || numbered {
		return nil, nil, mismatch("weekdays", "must be names such as monday or mon-fri, not %q", weekdayText)
	}
	return days, weekdays, nil
}

// setTimes decides when in its days the schedule runs.
func (s Settings) setTimes(schedule *Schedule, every interval, start moment) error {
	step := every
	if every.unit == "second" {
		if key := s.firstGiven("at", "repeat"); key != "" {
			return mismatch(key, "needs an every of whole days, weeks or months, not %s", s.Every)
		}
	} else if s.Repeat == "" {
		return s.setFixedTimes(schedule, start)
	} else {
		var err error
		if step, err = parseInterval("repeat", s.Repeat); err != nil {
			return err
		}
		if step.unit != "second" || step.count > day {
			return mismatch("repeat", "must be shorter than a day")
		}
		if len(s.At) > 0 {
			return mismatch("at", "cannot be used with repeat; use from and to")
		}
	}
	schedule.words, schedule.bothPasses = step.String(), step.count <= hour

	from, errFrom := parseClock("from", cmp.Or(s.From, "00:00"))
	to, errTo := parseClock("to", cmp.Or(s.To, "23:59:59"))
	switch window := s.firstGiven("from", "to"); {
	case errFrom != nil || errTo != nil:
		return cmp.Or(errFrom, errTo)
	case window != "" && step.count > day:
		return mismatch(window, "needs an every that is shorter than a day")
	case window != "":
		schedule.words += " from " + clock(from) + " to " + cmp.Or(s.To, "the end of the day")
	case s.Repeat == "" && day%step.count != 0:
		schedule.period, schedule.anchor = step.count, start.instant
		return nil
	default:
		from = mod(start.wall, day) % step.count
	}
	if to < from {
		to += day
	}
	for at := from; at <= to; at += step.count {
		schedule.times = append(schedule.times, at)
	}
	return nil
}

func (s Settings) setFixedTimes(schedule *Schedule, start moment) error {
	if key := s.firstGiven("from", "to"); key != "" {
		return mismatch(key, "needs repeat, or an every that is shorter than a day")
	}
	var times []int
	for _, text := range s.At {
		at, err := parseClock("at", text)
		if err != nil {
			return err
		}
		times = append(times, int(at))
	}
	if len(times) == 0 {
		times = []int{int(mod(start.wall, day))}
	}
	for _, at := range setOf(times...) {
		schedule.times = append(schedule.times, int64(at))
	}
	schedule.words = describeTimes(schedule.times)
	return nil
}
