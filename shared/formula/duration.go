package formula

import (
	"math/big"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// duration keeps months and days apart from clock time, since their lengths
// depend on where in the calendar they are added.
type duration struct {
	months, days int
	clock        time.Duration
	// isDecimal is true if a decimal went into it. Dividing by it, or dividing it by a duration, then does not floor.
	isDecimal bool
}

func (duration) Kind() value.Kind { return kindDuration }

const (
	secondsInDay   = 24 * 60 * 60
	secondsInMonth = 2_629_746 // a twelfth of the mean Gregorian year
	maxYears       = 10_000
)

func (d duration) seconds() value.Value {
	return secondsOf(int64(d.months)*secondsInMonth+int64(d.days)*secondsInDay, int64(d.clock))
}

// convertDuration returns a duration's seconds as an operand of a division, and a number unchanged.
func convertDuration(v value.Value) value.Value {
	d, ok := v.(duration)
	switch {
	case !ok:
		return v
	case d.isDecimal:
		return asDecimal(d.seconds())
	}
	return d.seconds()
}

// secondsOf is an integer if it can be.
func secondsOf(seconds, nanoseconds int64) value.Value {
	if nanoseconds%1e9 == 0 {
		return value.Int(seconds + nanoseconds/1e9)
	}
	n := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(1e9))
	d := scaled(n.Add(n, big.NewInt(nanoseconds)), -9)
	d.Reduce(d)
	return value.Decimal{Dec: d}
}

// scale multiplies or divides a duration. A fraction of a day becomes clock time.
func (e *evaluator) scale(d duration, op string, by value.Value) duration {
	if factor, ok := by.(value.Int); ok && op == "*" {
		multiply := func(part int64) value.Value { return e.binary("*", factor, value.Int(part)) }
		result := e.newDuration(multiply(int64(d.months)), multiply(int64(d.days)), multiply(int64(d.clock)))
		result.isDecimal = d.isDecimal
		return result
	}
	part := func(n int64) value.Value { return e.binary(op, asDecimal(value.Int(n)), by) }
	months, whole := part(int64(d.months)).(value.Decimal).Integer()
	if !whole {
		e.fail("a duration cannot have a fraction of a month; use days")
	}
	exactDays := part(int64(d.days))
	days := e.round(exactDays, 0, apd.RoundDown)
	rest := e.binary("*", e.binary("-", exactDays, days), value.Int(24*time.Hour))
	result := e.newDuration(months, days, e.round(e.binary("+", part(int64(d.clock)), rest), 0, apd.RoundHalfUp))
	result.isDecimal = d.isDecimal || kindsOf(by) == isDecimal
	return result
}

func (e *evaluator) newDuration(months, days, nanoseconds value.Value) duration {
	clock, fits := nanoseconds.(value.Int)
	d := duration{months: e.small(months), days: e.small(days), clock: time.Duration(clock)}
	if !fits || max(d.months, -d.months) > 12*maxYears || max(d.days, -d.days) > 366*maxYears {
		e.fail("a duration may be at most %d years, or 292 years if it is in hours, minutes or seconds", maxYears)
	}
	return d
}

func daysBetween(from, to value.Date) int { return int((to.Unix() - from.Unix()) / secondsInDay) }

func daysInMonth(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// wallTime is time.Date, except that a time that a clock change skips moves
// forward, and one that it repeats is the first of the two.
func wallTime(year int, month time.Month, day int, clock time.Duration, zone *time.Location) time.Time {
	wall := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Add(clock)
	_, before := wall.Add(-24 * time.Hour).In(zone).Zone()
	_, after := wall.Add(24 * time.Hour).In(zone).Zone()
	for _, offset := range []int{before, after} {
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset {
			return t
		}
	}
	return wall.Add(-time.Duration(before) * time.Second).In(zone)
}

// resolveWallTime is wallTime in the zone of original. A repeated time keeps the offset of original
// unless a clock change lies between them.
func resolveWallTime(year int, month time.Month, day int, clock time.Duration, original time.Time) time.Time {
	_, offset := original.Zone()
	candidate := time.Date(year, month, day, 0, 0, -offset, 0, time.UTC).Add(clock).In(original.Location())
	periodStart, _ := original.ZoneBounds()
	candidateStart, _ := candidate.ZoneBounds()
	if candidateStart.Equal(periodStart) {
		return candidate
	}
	return wallTime(year, month, day, clock, original.Location())
}

func clockOf(t time.Time) time.Duration {
	h, m, s := t.Clock()
	return time.Duration((h*60+m)*60+s)*time.Second + time.Duration(t.Nanosecond())
}

// instant is a time itself, or a date's midnight in the project's zone.
func (e *evaluator) instant(v value.Value) time.Time {
	if d, ok := v.(value.Date); ok {
		return wallTime(d.Year(), d.Month(), d.Day(), 0, e.env.Zone())
	}
	return v.(value.Time).Time
}

// calendar is a date or a time as it reads on a calendar.
func calendar(v value.Value) time.Time {
	if d, ok := v.(value.Date); ok {
		return d.Time
	}
	return v.(value.Time).Time
}

func (e *evaluator) inRange(t time.Time) time.Time {
	if t.Year() < 0 || t.Year() >= maxYears {
		e.fail("a date must be between the years 0 and 9999")
	}
	return t
}

// shift adds a duration. A day past the end of the new month becomes its last.
func (e *evaluator) shift(v value.Value, d duration) value.Value {
	isDay := kindsOf(v) == isDate && d.clock == 0
	t := calendar(v)
	if !isDay {
		t = e.instant(v)
	}
	if d.months != 0 || d.days != 0 {
		year, month, day := t.Date()
		month += time.Month(d.months)
		t = resolveWallTime(year, month, min(day, daysInMonth(year, month))+d.days, clockOf(t), t)
	}
	if t = e.inRange(t.Add(d.clock)); isDay {
		return value.DateOf(t)
	}
	return value.Time{Time: t}
}

func (e *evaluator) timeOperator(op string, a, b value.Value) (value.Value, bool) {
	const isMoment = isDate | isTime
	ka, kb := kindsOf(a), kindsOf(b)
	if ka == isDuration && kb&isMoment != 0 && op == "+" || ka&isNumber != 0 && kb == isDuration && (op == "*" || op == "+") {
		a, b, ka, kb = b, a, kb, ka
	}
	switch {
	case ka == isDuration && kb&isNumber != 0 && (op == "*" || op == "/"):
		return e.scale(a.(duration), op, b), true
	case ka&(isNumber|isDuration) != 0 && kb == isDuration && op == "/":
		return e.binary(op, convertDuration(a), convertDuration(b)), true
	case ka == isDuration && kb == isDuration && op == "%":
		return e.scale(duration{clock: time.Second}, "*", e.binary(op, convertDuration(a), convertDuration(b))), true
	case ka&isMoment != 0 && kb == isInteger && op == ">>":
		return e.shift(a, e.scale(duration{months: 1}, "*", b)), true
	case ka&isMoment != 0 && kb == isInteger && op == "<<":
		return e.shift(a, e.scale(duration{months: -1}, "*", b)), true
	case op != "+" && op != "-":
		return nil, false
	case op == "-" && ka|kb == isDate:
		return rational{big.NewRat(int64(daysBetween(b.(value.Date), a.(value.Date))), 1)}, true
	case op == "-" && (hasDayArithmetic(a) || ka == isDate) && (hasDayArithmetic(b) || kb == isDate):
		x, y := calendar(a), calendar(b)
		return e.binary("/", rational{convertToRatio(secondsOf(x.Unix()-y.Unix(), int64(x.Nanosecond()-y.Nanosecond())))}, value.Int(secondsInDay)), true
	case op == "-" && (ka|kb)&^isMoment == 0:
		x, y := e.instant(a), e.instant(b)
		// A decimal even when whole, or dividing it would floor only some of the time.
		return asDecimal(secondsOf(x.Unix()-y.Unix(), int64(x.Nanosecond()-y.Nanosecond()))), true
	}
	var d duration
	switch {
	case ka&(isMoment|isDuration) != 0 && kb == isDuration:
		d = b.(duration)
	case ka == isDate && kb == isInteger, hasDayArithmetic(a) && kb&isNumber != 0:
		d = e.scale(duration{days: 1}, "*", b)
	case ka&(isTime|isDuration) != 0 && kb&isNumber != 0:
		d = e.scale(duration{clock: time.Second}, "*", b)
	default:
		return nil, false
	}
	if op == "-" {
		d.months, d.days, d.clock = -d.months, -d.days, -d.clock
	}
	if x, ok := a.(duration); ok {
		total := e.newDuration(value.Int(x.months+d.months), value.Int(x.days+d.days), e.binary("+", value.Int(x.clock), value.Int(d.clock)))
		total.isDecimal = x.isDecimal || d.isDecimal
		return total, true
	}
	return e.shift(a, d), true
}
