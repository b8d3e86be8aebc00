package cron

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const maxExpression = 1000

var shorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

// Parse reads five-field cron, in which Sunday is 0 or 7, or AWS's cron(…), in
// which it is 1. A nil zone is UTC.
func Parse(expression string, zone *time.Location) (*Schedule, error) {
	if len(expression) > maxExpression {
		return nil, fmt.Errorf("a cron expression may have at most %d characters", maxExpression)
	}
	fields, weekdayNumbers, err := split(strings.ToLower(strings.TrimSpace(expression)))
	if err != nil {
		return nil, err
	}
	minutes, errMinutes := minuteField.parse(fields[0])
	hours, errHours := hourField.parse(fields[1])
	days, errDays := parseDays(fields[2])
	months, errMonths := monthField.parse(fields[3])
	weekdays, errWeekdays := parseWeekdays(fields[4], weekdayNumbers)
	years, errYears := yearField.parse(fields[5])
	if err := cmp.Or(errMinutes, errHours, errDays, errMonths, errWeekdays, errYears); err != nil {
		return nil, err
	}

	either := append(days[:len(days):len(days)], weekdays...)
	s := &Schedule{zone: cmp.Or(zone, time.UTC), last: never, bothPasses: strings.ContainsAny(fields[0]+fields[1], "*-/")}
	s.runsOn = func(date time.Time) bool {
		return (fields[5] == "*" || years.has(date.Year())) && months.has(int(date.Month())) && either.match(date)
	}
	for _, h := range hours {
		for _, m := range minutes {
			s.times = append(s.times, int64(h*hour+m*minute))
		}
	}
	if s.nextWall(0) == never {
		return nil, errors.New("that date never occurs; for the last day of a month write L")
	}

	s.words = describeClock(minutes, hours) + ", " + cmp.Or(describeDays(days, weekdays, ", and also "), "every day")
	if len(months) < monthField.size() {
		s.words += ", in " + listOf(months, func(n int) string { return monthNames[n-1] })
	}
	if fields[5] != "*" {
		s.words += ", in " + listOf(years, strconv.Itoa)
	}
	if len(days) > 0 && len(weekdays) > 0 {
		days, weekdays = nil, nil // AWS cannot say "either"
	}
	s.awsDays = awsDays(days, months.aws(monthField), weekdays)
	return s, nil
}

// split returns six fields, the last being the year, and the weekdays' numbering.
func split(expression string) ([]string, field, error) {
	if inner, ok := strings.CutPrefix(expression, "cron("); ok {
		inner, closed := strings.CutSuffix(inner, ")")
		fields := strings.Fields(inner)
		if !closed || len(fields) != 6 {
			return nil, field{}, errors.New("AWS's form has six fields: cron(minute hour day month weekday year)")
		}
		if (fields[2] == "?") == (fields[4] == "?") {
			return nil, field{}, errors.New("AWS's form needs ? in exactly one of its two day fields")
		}
		return fields, awsWeekdayField, nil
	}
	switch fields := strings.Fields(cmp.Or(shorthands[expression], expression)); len(fields) {
	case 5:
		return append(fields, "*"), weekdayField, nil
	case 6, 7:
		return nil, field{}, fmt.Errorf("%d bare fields are ambiguous, since some dialects start with seconds and others end with the year; write five, or AWS's cron(…)", len(fields))
	default:
		return nil, field{}, fmt.Errorf("cron has five fields (minute hour day month weekday), not %d", len(fields))
	}
}
