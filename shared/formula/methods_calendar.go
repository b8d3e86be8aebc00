package formula

import (
	"slices"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// shiftBy returns a method that adds unit, times the first argument if there is one.
func shiftBy(unit duration) func(call) value.Value {
	return func(c call) value.Value {
		return c.shift(c.self, c.scale(unit, "*", value.Int(c.intArg(0, 1))))
	}
}

func listCalendarMethods() []decl {
	return []decl{
		{"date|datetime.tomorrow() self", "A day later.", `today.tomorrow → "2027-02-01"`, shiftBy(duration{days: 1})},
		{"date|datetime.yesterday() self", "A day earlier.", `today.yesterday → "2027-01-30"`, shiftBy(duration{days: -1})},
		{"date|datetime.next_day,days_since(integer?) self", "A day later, or n days.", `today.next_day(2) → "2027-02-02"`, shiftBy(duration{days: 1})},
		{"date|datetime.prev_day,days_ago(integer?) self", "A day earlier, or n days.", `today.days_ago(2) → "2027-01-29"`, shiftBy(duration{days: -1})},
		{"date|datetime.weeks_since(integer) self", "That many weeks later.", `today.weeks_since(1) → "2027-02-07"`, shiftBy(duration{days: 7})},
		{"date|datetime.weeks_ago(integer) self", "That many weeks earlier.", `today.weeks_ago(1) → "2027-01-24"`, shiftBy(duration{days: -7})},
		{"date|datetime.next_month,months_since(integer?) self", "A month later, or n months. `date >> n` is the same.", `today.next_month → "2027-02-28"`, shiftBy(duration{months: 1})},
		{"date|datetime.prev_month,last_month,months_ago(integer?) self", "A month earlier, or n months. `date << n` is the same.", `today.prev_month → "2026-12-31"`, shiftBy(duration{months: -1})},
		{"date|datetime.next_quarter() self", "Three months later.", `today.next_quarter → "2027-04-30"`, shiftBy(duration{months: 3})},
		{"date|datetime.prev_quarter,last_quarter() self", "Three months earlier.", `today.prev_quarter → "2026-10-31"`, shiftBy(duration{months: -3})},
		{"date|datetime.next_year,years_since(integer?) self", "A year later, or n years.", `today.next_year → "2028-01-31"`, shiftBy(duration{months: 12})},
		{"date|datetime.prev_year,last_year,years_ago(integer?) self", "A year earlier, or n years.", `today.prev_year → "2026-01-31"`, shiftBy(duration{months: -12})},
		{"date|datetime.next_week(string?) self", "The start of Monday, or of a given day, in the next week.", `today.next_week → "2027-02-01"`, func(c call) value.Value { return c.shiftToWeek(1) }},
		{"date|datetime.prev_week,last_week(string?) self", "The start of Monday, or of a given day, in the previous week.", `today.last_week(:friday) → "2027-01-22"`, func(c call) value.Value { return c.shiftToWeek(-1) }},
		{"date|datetime.next_occurring(string) self", "The next such day of the week.", `today.next_occurring(:friday) → "2027-02-05"`, func(c call) value.Value {
			return c.shift(c.self, duration{days: (c.firstWeekday()-int(calendar(c.self).Weekday())+6)%7 + 1})
		}},
		{"date|datetime.prev_occurring(string) self", "The previous such day of the week.", `today.prev_occurring(:friday) → "2027-01-29"`, func(c call) value.Value {
			return c.shift(c.self, duration{days: -((int(calendar(c.self).Weekday())-c.firstWeekday()+6)%7 + 1)})
		}},
		{"date|datetime.next_weekday() self", "The next day from Monday to Friday.", `today.next_weekday → "2027-02-01"`, func(c call) value.Value { return c.shiftToWeekday(1) }},
		{"date|datetime.prev_weekday,last_weekday() self", "The previous day from Monday to Friday.", `today.prev_weekday → "2027-01-29"`, func(c call) value.Value { return c.shiftToWeekday(-1) }},
		{"date|datetime.since(number|duration) datetime", "That many seconds, or that duration, later.", `now.since(3600) → "2027-01-31T10:30:00Z"`, func(c call) value.Value { return c.addElapsed("+") }},
		{"date|datetime.ago(number|duration) datetime", "That many seconds, or that duration, earlier.", `now.ago(1.day) → "2027-01-30T09:30:00Z"`, func(c call) value.Value { return c.addElapsed("-") }},
		{"date.advance(years: integer, months: integer, weeks: integer, days: integer) date", "Moved by these amounts.", `today.advance(months: 1, days: -1) → "2027-02-27"`, advanceCalendar},
		{"datetime.advance(years: integer, months: integer, weeks: integer, days: integer, hours: integer, minutes: integer, seconds: integer) datetime", "Moved by these amounts.", `now.advance(days: 1, hours: 2) → "2027-02-01T11:30:00Z"`, advanceCalendar},
		{"date.change(year: integer, month: integer, day: integer) date", "With these parts replaced.", `today.change(day: 1) → "2027-01-01"`, changeParts},
		{"datetime.change(year: integer, month: integer, day: integer, hour: integer, min: integer, sec: integer, usec: integer) datetime", "With these parts replaced. Setting a part of the time of day clears the smaller ones.", `now.change(hour: 0) → "2027-01-31T00:00:00Z"`, changeParts},
		{"date|datetime.noon,midday,middle_of_day() datetime", "12:00 on its day.", `now.noon → "2027-01-31T12:00:00Z"`, func(c call) value.Value {
			instant := c.instant(c.self)
			return value.Time{Time: wallTime(instant.Year(), instant.Month(), instant.Day(), 12*time.Hour, instant.Location())}
		}},
		{"date|datetime.end_of_minute() datetime", "The last microsecond of its minute.", `now.end_of_minute → "2027-01-31T09:30:59.999999Z"`, findEndOf(time.Minute)},
		{"date|datetime.end_of_hour() datetime", "The last microsecond of its hour.", `now.end_of_hour → "2027-01-31T09:59:59.999999Z"`, findEndOf(time.Hour)},
	}
}

func findEndOf(unit time.Duration) func(call) value.Value {
	return func(c call) value.Value {
		return value.Time{Time: calendar(startOf(unit)(c)).Add(unit - time.Microsecond)}
	}
}

// countDaysSinceMonday numbers the days of the week from 0 for Monday.
func countDaysSinceMonday(weekday time.Weekday) int { return int(weekday+6) % 7 }

func (c call) shiftToWeek(weekCount int) value.Value {
	start := calendar(c.self)
	dayCount := 7*weekCount + countDaysSinceMonday(time.Weekday(c.firstWeekday())) - countDaysSinceMonday(start.Weekday())
	return c.buildLikeReceiver(wallTime(start.Year(), start.Month(), start.Day()+dayCount, 0, start.Location()))
}

func (c call) shiftToWeekday(direction int) value.Value {
	dayCount := direction
	for countDaysSinceMonday(calendar(c.self).Weekday()+time.Weekday(7+dayCount)) >= 5 {
		dayCount += direction
	}
	return c.shift(c.self, duration{days: dayCount})
}

// buildLikeReceiver returns instant as a date if the receiver is one, and as a datetime otherwise.
func (c call) buildLikeReceiver(instant time.Time) value.Value {
	if kindsOf(c.self) == isDate {
		return value.DateOf(c.inRange(instant))
	}
	return value.Time{Time: c.inRange(instant)}
}

func (c call) addElapsed(op string) value.Value {
	return c.binary(op, value.Time{Time: c.instant(c.self)}, c.binary("+", duration{}, c.args[0]))
}

// getIntegerOption returns the option name, or otherwise if it is absent or nil.
func (c call) getIntegerOption(name string, otherwise int) int {
	if v := c.options.Get(name); v != nil {
		return c.small(v)
	}
	return otherwise
}

// advanceCalendar applies the largest unit first, and clamps to the end of the month after each.
// Beside a calendar unit, hours, minutes and seconds move the wall clock; alone they are elapsed time.
func advanceCalendar(c call) value.Value {
	multiply := func(name string, unit duration) duration {
		return c.scale(unit, "*", value.Int(c.getIntegerOption(name, 0)))
	}
	start := calendar(c.self)
	result := c.self
	hasCalendarUnit := slices.ContainsFunc([]string{"years", "months", "weeks", "days"}, func(name string) bool { return c.options.Get(name) != nil })
	if hasCalendarUnit {
		result = value.Time{Time: value.DateOf(start).Add(clockOf(start))}
	}
	for _, part := range []duration{
		multiply("years", duration{months: 12}), multiply("months", duration{months: 1}), multiply("weeks", duration{days: 7}), multiply("days", duration{days: 1}),
		multiply("hours", duration{clock: time.Hour}), multiply("minutes", duration{clock: time.Minute}), multiply("seconds", duration{clock: time.Second}),
	} {
		result = c.shift(result, part)
	}
	if !hasCalendarUnit {
		return result
	}
	wall := calendar(result)
	return c.buildLikeReceiver(resolveWallTime(wall.Year(), wall.Month(), wall.Day(), clockOf(wall), start))
}

func changeParts(c call) value.Value {
	original := calendar(c.self)
	getPart := func(name string, otherwise, minimum, maximum int) int {
		part := c.getIntegerOption(name, otherwise)
		if part < minimum || part > maximum {
			c.fail("%s: of change is %d; expected %d to %d", name, part, minimum, maximum)
		}
		return part
	}
	year, month := getPart("year", original.Year(), 0, maxYears-1), time.Month(getPart("month", int(original.Month()), 1, 12))
	day := getPart("day", original.Day(), 1, daysInMonth(year, month))
	clock := clockOf(original)
	names, units := []string{"hour", "min", "sec", "usec"}, []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Microsecond}
	first := slices.IndexFunc(names, func(name string) bool { return c.options.Get(name) != nil })
	if first >= 0 {
		clock -= clock % units[first]
		for index := first; index < len(names); index++ {
			clock += time.Duration(getPart(names[index], 0, 0, int(units[index]/units[index+1])-1)) * units[index+1]
		}
	}
	return c.buildLikeReceiver(resolveWallTime(year, month, day, clock, original))
}
