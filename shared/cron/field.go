package cron

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// field is one position of a cron expression.
type field struct {
	name      string
	low, high int
	// names stand for low, low+1 and so on. Their first three letters do too.
	names []string
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")

	minuteField     = field{"minute", 0, 59, nil}
	hourField       = field{"hour", 0, 23, nil}
	dayField        = field{"day of the month", 1, 31, nil}
	monthField      = field{"month", 1, 12, monthNames}
	weekdayField    = field{"weekday", 0, 6, weekdayNames}
	awsWeekdayField = field{"weekday", 1, 7, weekdayNames}
	yearField       = field{"year", 1970, 2199, nil}
)

// set is distinct numbers in order.
type set []int

func setOf(numbers ...int) set { return slices.Compact(slices.Sorted(slices.Values(numbers))) }

func (s set) has(n int) bool {
	_, found := slices.BinarySearch(s, n)
	return found
}

func (f field) size() int { return f.high - f.low + 1 }

func (f field) number(text string) (int, error) {
	for i, name := range f.names {
		if strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) {
			return f.low + i, nil
		}
	}
	high := f.high
	if f.name == weekdayField.name {
		high = 7 // Sunday again, where it is also 0
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(n) < f.low || int(n) > high {
		return 0, fmt.Errorf("%q is not a valid %s (%d to %d)", text, f.name, f.low, high)
	}
	return int(n), nil
}

// parse reads a list of numbers, ranges and steps. A range may wrap: FRI-MON.
func (f field) parse(text string) (set, error) {
	var numbers []int
	for term := range strings.SplitSeq(text, ",") {
		span, stepText, stepped := strings.Cut(term, "/")
		from, to, step := f.low, f.high, 1
		var err error
		if stepped {
			if step, err = strconv.Atoi(stepText); err != nil || step < 1 || step > f.size() {
				return nil, fmt.Errorf("the step in %q must be from 1 to %d; for a longer interval use `every`", term, f.size())
			}
		}
		if span != "*" {
			fromText, toText, ranged := strings.Cut(span, "-")
			if from, err = f.number(fromText); err == nil && ranged {
				to, err = f.number(toText)
			} else if !stepped {
				to = from
			}
			if err != nil {
				return nil, err
			}
		}
		if to < from {
			if f.name == yearField.name {
				return nil, fmt.Errorf("the years %q run backwards", span)
			}
			to += f.size()
		}
		for n := from; n <= to; n += step {
			numbers = append(numbers, f.low+(n-f.low)%f.size())
		}
	}
	return setOf(numbers...), nil
}

// dayRule is one term of a day field, such as 1-15, LW or 4#4.
type dayRule struct {
	matches func(date time.Time) bool
	words   string
	// aws is the term in AWS's dialect, where AWS documents one.
	aws string
	// reach is every day of the month, or AWS weekday, that it can match.
	reach set
}

// dayRules match when any of them does. With none, every day matches.
type dayRules []dayRule

func (rules dayRules) match(date time.Time) bool {
	return len(rules) == 0 || slices.ContainsFunc(rules, func(r dayRule) bool { return r.matches(date) })
}

// parseDayRules reads a day field. special reads the terms that are not plain
// numbers, and plain makes one rule of the rest.
func parseDayRules(text string, f field, special func(field, string) (*dayRule, error), plain func(set) dayRule) (dayRules, error) {
	if text == "*" || text == "?" {
		return nil, nil
	}
	var rules dayRules
	var numbers []int
	for term := range strings.SplitSeq(strings.ToUpper(text), ",") {
		rule, err := special(f, term)
		if err != nil {
			return nil, err
		}
		if rule != nil {
			rules = append(rules, *rule)
			continue
		}
		more, err := f.parse(term)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, more...)
	}
	if len(numbers) > 0 {
		rules = slices.Insert(rules, 0, plain(setOf(numbers...)))
	}
	return rules, nil
}

func parseDays(text string) (dayRules, error) {
	return parseDayRules(text, dayField, specialDay, func(days set) dayRule {
		words := "day " + listOf(days, strconv.Itoa)
		return dayRule{func(date time.Time) bool { return days.has(date.Day()) }, words, "", days}
	})
}

func specialDay(f field, term string) (*dayRule, error) {
	near := func(from, to int) (days set) {
		for n := max(from, 1); n <= min(to, 31); n++ {
			days = append(days, n)
		}
		return days
	}
	switch {
	case term == "L" || term == "LAST":
		return &dayRule{func(date time.Time) bool { return date.Day() == lastDay(date) }, "the last day", "L", near(28, 31)}, nil
	case term == "LW":
		matches := func(date time.Time) bool { return date.Day() == nearestWeekday(date, lastDay(date)) }
		return &dayRule{matches, "the last weekday", "", near(26, 31)}, nil
	case strings.HasPrefix(term, "L-"):
		n, err := field{"number of days before the last", 1, 30, nil}.number(term[2:])
		matches := func(date time.Time) bool { return date.Day() == lastDay(date)-n }
		return &dayRule{matches, "the " + ordinal(n+1) + " last day", "", near(28-n, 31-n)}, err
	case strings.HasSuffix(term, "W"):
		n, err := f.number(strings.TrimSuffix(term, "W"))
		matches := func(date time.Time) bool { return n <= lastDay(date) && date.Day() == nearestWeekday(date, n) }
		return &dayRule{matches, fmt.Sprint("the weekday nearest day ", n), fmt.Sprint(n, "W"), near(n-2, n+2)}, err
	}
	return nil, nil
}

func parseWeekdays(text string, f field) (dayRules, error) {
	if f.low == awsWeekdayField.low && strings.EqualFold(text, "L") {
		text = "SAT" // the last day of AWS's week
	}
	return parseDayRules(text, f, specialWeekday, func(numbers set) dayRule {
		var reach set
		for _, n := range numbers {
			reach = append(reach, n-f.low+1)
		}
		matches := func(date time.Time) bool { return reach.has(int(date.Weekday()) + 1) }
		return dayRule{matches, listOf(reach, func(n int) string { return weekdayNames[n-1] }), "", reach}
	})
}

func specialWeekday(f field, term string) (*dayRule, error) {
	name, nth, numbered := strings.Cut(term, "#")
	if !numbered {
		var last bool
		if name, last = strings.CutSuffix(term, "L"); !last || name == "" {
			return nil, nil
		}
		nth = "L"
	}
	n, err := f.number(name)
	if err != nil {
		return nil, err
	}
	weekday := time.Weekday((n - f.low) % 7)
	reach := set{int(weekday) + 1}
	if nth == "L" {
		matches := func(date time.Time) bool { return date.Weekday() == weekday && date.Day()+7 > lastDay(date) }
		return &dayRule{matches, "the last " + weekday.String(), fmt.Sprint(reach[0], "L"), reach}, nil
	}
	week, err := field{"week of the month", 1, 5, nil}.number(nth)
	matches := func(date time.Time) bool { return date.Weekday() == weekday && (date.Day()+6)/7 == week }
	return &dayRule{matches, "the " + ordinal(week) + " " + weekday.String(), fmt.Sprint(reach[0], "#", week), reach}, err
}

func lastDay(date time.Time) int {
	return time.Date(date.Year(), date.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// nearestWeekday is the Monday to Friday nearest day n, inside date's month.
func nearestWeekday(date time.Time, n int) int {
	switch weekday := date.AddDate(0, 0, n-date.Day()).Weekday(); {
	case weekday == time.Saturday && n == 1:
		return 3
	case weekday == time.Saturday:
		return n - 1
	case weekday == time.Sunday && n == lastDay(date):
		return n - 2
	case weekday == time.Sunday:
		return n + 1
	}
	return n
}
