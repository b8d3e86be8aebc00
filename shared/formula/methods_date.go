package formula

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-strftime"

	"github.com/tadka/tadka/shared/value"
)

func datePart(part func(time.Time) int) func(call) value.Value {
	return func(c call) value.Value { return value.Int(part(calendar(c.self))) }
}

func isWeekday(days ...time.Weekday) func(call) value.Value {
	return func(c call) value.Value {
		day := calendar(c.self).Weekday()
		return value.Bool(day == days[0] || day == days[len(days)-1])
	}
}

// edge makes beginning_of_ or end_of_ a period of days or of months. An end is
// the last microsecond, which is as fine as databases keep.
func edge(period duration, end bool) func(call) value.Value {
	return func(c call) value.Value {
		if period.days == 1 {
			c.self = value.Time{Time: c.instant(c.self)}
		}
		t := calendar(c.self)
		year, month, day := t.Date()
		if period.months > 0 {
			month, day = month-(month-1)%time.Month(period.months), 1
		} else if period.days == 7 {
			day -= (int(t.Weekday()) + 7 - c.firstWeekday()) % 7
		}
		if end {
			month, day = month+time.Month(period.months), day+period.days
		}
		if t = wallTime(year, month, day, 0, t.Location()); end {
			t = t.Add(-time.Microsecond)
		}
		return c.buildLikeReceiver(t)
	}
}

func (c call) firstWeekday() int {
	name := c.textArg(0, "monday")
	for day := range 7 {
		if strings.EqualFold(name, time.Weekday(day).String()) {
			return day
		}
	}
	c.fail("%q is not a day of the week", name)
	return 0
}

func startOf(unit time.Duration) func(call) value.Value {
	return func(c call) value.Value {
		t := c.instant(c.self)
		return value.Time{Time: t.Add(-clockOf(t) % unit)}
	}
}

func dateMethods() []decl {
	day, week := duration{days: 1}, duration{days: 7}
	month, quarter, year := duration{months: 1}, duration{months: 3}, duration{months: 12}
	return []decl{
		{"string|date|datetime.to_date(format: string) date", "The calendar day, or nil for blank text. `format` is like `DD/MM/YYYY` or `%d/%m/%Y`, and is needed when text could be read two ways.", `"01/02/2027".to_date(format: "DD/MM/YYYY") → "2027-02-01"`,
			convertUnlessBlank(func(c call) value.Value { return value.DateOf(c.inRange(c.moment(time.UTC))) })},
		{"string|number|date|datetime.to_time(format: string) datetime", "The instant, in UTC, or nil for blank text. Text with no offset is read as UTC, and a number as seconds since 1970.", `"5 Jan 2027 2:30 pm -05:00".to_time → "2027-01-05T19:30:00Z"`,
			convertUnlessBlank(func(c call) value.Value { return value.Time{Time: c.inRange(c.moment(time.UTC).UTC())} })},
		{"string|number|date|datetime.to_datetime(format: string) datetime", "Like `to_time`, but it keeps its offset, and within the formula `+` and `-` count in days.", `"2027-01-31T23:30:00-05:00".to_datetime + 1 → "2027-02-01T23:30:00-05:00"`,
			convertUnlessBlank(func(c call) value.Value { return convertToDateTime(c.inRange(c.moment(time.UTC))) })},
		{"string|number|date|datetime.in_time_zone(string|number|null?, format: string) datetime", "The instant in a zone, at an offset in hours, or in the project's zone. A date, or text with no offset, is read in that zone.", `now.in_time_zone("Asia/Kolkata") → "2027-01-31T15:00:00+05:30"`, convertUnlessBlank(func(c call) value.Value {
			zone := c.env.Zone()
			if c.arg(0) != nil {
				zone = c.resolveZone(c.args[0])
			}
			return value.Time{Time: c.inRange(c.moment(zone).In(zone))}
		})},
		{"datetime.utc() datetime", "The same instant in UTC.", `now.in_time_zone("Tokyo").utc → "2027-01-31T09:30:00Z"`, func(c call) value.Value { return value.Time{Time: calendar(c.self).UTC()} }},
		{"date|datetime.strftime(string) string", "Formatted with Ruby's directives.", `now.strftime("%-d %^b %Y, %H:%M:%S.%3N %:z") → "31 JAN 2027, 09:30:00.000 +00:00"`,
			func(c call) value.Value { return c.strftime(raw(c.args[0])) }},
		{"date|datetime.iso8601,xmlschema,rfc3339(integer?) string", "As ISO 8601, with so many places of a second.", `now.iso8601(3) → "2027-01-31T09:30:00.000Z"`, func(c call) value.Value {
			if kindsOf(c.self) == isDate {
				return value.String(raw(c.self))
			}
			fraction, offset := strings.TrimSuffix("."+strings.Repeat("0", min(c.countArg(0, 0), 9)), "."), "Z07:00"
			if hasDayArithmetic(c.self) {
				offset = "-07:00"
			}
			return value.String(calendar(c.self).Format("2006-01-02T15:04:05" + fraction + offset))
		}},
		{"date|datetime.httpdate() string", "As in an HTTP header.", `now.httpdate → "Sun, 31 Jan 2027 09:30:00 GMT"`, func(c call) value.Value {
			return value.String(calendar(c.self).UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT"))
		}},
		{"datetime.rfc2822,rfc822() string", "As in an email header.", `now.rfc2822 → "Sun, 31 Jan 2027 09:30:00 +0000"`, func(c call) value.Value { return value.String(calendar(c.self).Format(time.RFC1123Z)) }},
		{"date|datetime.to_s,to_fs,to_formatted_s(string?) string", "As ISO 8601, or in the style `:short`, `:long`, `:number`, `:iso8601` or `:db`, which is in UTC.", `now.to_s(:long) → "January 31, 2027 09:30"`, formatDateStyle},
		{"datetime.zone() string", "Its zone's abbreviation, or its offset if it has none.", `now.in_time_zone("Berlin").zone → "CET"`, func(c call) value.Value {
			name, _ := calendar(c.self).Zone()
			return value.String(cmp.Or(name, calendar(c.self).Format("-07:00")))
		}},
		{"datetime.formatted_offset() string", "Its zone's offset.", `now.formatted_offset → "+00:00"`, func(c call) value.Value { return c.strftime("%:z") }},
		{"date|datetime.year() integer", "The year.", `today.year → 2027`, datePart(time.Time.Year)},
		{"date|datetime.quarter() integer", "The quarter, from 1.", `today.quarter → 1`, datePart(func(t time.Time) int { return int(t.Month()+2) / 3 })},
		{"date|datetime.month,mon() integer", "The month, from 1.", `today.month → 1`, datePart(func(t time.Time) int { return int(t.Month()) })},
		{"date|datetime.day,mday() integer", "The day of the month.", `today.day → 31`, datePart(time.Time.Day)},
		{"datetime.hour() integer", "The hour, from 0 to 23.", `now.hour → 9`, datePart(time.Time.Hour)},
		{"datetime.min,minute() integer", "The minute.", `now.min → 30`, datePart(time.Time.Minute)},
		{"datetime.sec,second() integer", "The second.", `now.sec → 0`, datePart(time.Time.Second)},
		{"datetime.usec() integer", "The microsecond.", `(now + 0.25).usec → 250000`, datePart(func(t time.Time) int { return t.Nanosecond() / 1000 })},
		{"date|datetime.cwday() integer", "The ISO day of the week, with Monday as 1.", `today.cwday → 7`, datePart(func(t time.Time) int { return countDaysSinceMonday(t.Weekday()) + 1 })},
		{"date|datetime.cwyear() integer", "The year of its ISO week.", `"2027-01-01".to_date.cwyear → 2026`, datePart(func(t time.Time) int { year, _ := t.ISOWeek(); return year })},
		{"date|datetime.wday() integer", "The day of the week, with Sunday as 0.", `today.wday → 0`, datePart(func(t time.Time) int { return int(t.Weekday()) })},
		{"date|datetime.yday() integer", "The day of the year, from 1.", `today.yday → 31`, datePart(time.Time.YearDay)},
		{"date|datetime.yweek,cweek() integer", "The ISO week of the year.", `today.yweek → 4`, datePart(func(t time.Time) int { _, week := t.ISOWeek(); return week })},
		{"datetime.utc_offset() integer", "Its zone's offset in seconds.", `now.in_time_zone("+05:30").utc_offset → 19800`, datePart(func(t time.Time) int { _, offset := t.Zone(); return offset })},
		{"date|datetime.dst?() boolean", "Whether daylight saving is in force in its zone.", `now.in_time_zone("Australia/Sydney").dst? → true`, func(c call) value.Value { return value.Bool(c.instant(c.self).IsDST()) }},
		{"date|datetime.on_weekend?() boolean", "Whether it is a Saturday or a Sunday.", `today.on_weekend? → true`, isWeekday(time.Saturday, time.Sunday)},
		{"date|datetime.on_weekday?() boolean", "Whether it is Monday to Friday.", `today.on_weekday? → false`, func(c call) value.Value { return value.Bool((calendar(c.self).Weekday()+6)%7 < 5) }},
		{"date|datetime.monday?() boolean", "Whether it is a Monday.", `today.monday? → false`, isWeekday(time.Monday)},
		{"date|datetime.tuesday?() boolean", "Whether it is a Tuesday.", `today.tuesday? → false`, isWeekday(time.Tuesday)},
		{"date|datetime.wednesday?() boolean", "Whether it is a Wednesday.", `today.wednesday? → false`, isWeekday(time.Wednesday)},
		{"date|datetime.thursday?() boolean", "Whether it is a Thursday.", `today.thursday? → false`, isWeekday(time.Thursday)},
		{"date|datetime.friday?() boolean", "Whether it is a Friday.", `today.friday? → false`, isWeekday(time.Friday)},
		{"date|datetime.saturday?() boolean", "Whether it is a Saturday.", `today.saturday? → false`, isWeekday(time.Saturday)},
		{"date|datetime.sunday?() boolean", "Whether it is a Sunday.", `today.sunday? → true`, isWeekday(time.Sunday)},
		{"date|datetime.leap?() boolean", "Whether its year is a leap year.", `today.leap? → false`, func(c call) value.Value { return value.Bool(daysInMonth(calendar(c.self).Year(), time.February) == 29) }},
		{"date|datetime.today?() boolean", "Whether its day is today.", `now.today? → true`, func(c call) value.Value {
			return value.Bool(c.equal(value.DateOf(calendar(c.self)), value.DateOf(c.now().Time)))
		}},
		{"date|datetime.before?(self) boolean", "The same as `<`.", `today.before?(now) → true`, applyOperator("<")},
		{"date|datetime.after?(self) boolean", "The same as `>`.", `today.after?(now) → false`, applyOperator(">")},
		{"date|datetime.past?() boolean", "Whether it is before now, or for a date, before today.", `today.past? → false`, func(c call) value.Value { return value.Bool(c.sinceNow() < 0) }},
		{"date|datetime.future?() boolean", "Whether it is after now, or for a date, after today.", `1.second.from_now.future? → true`, func(c call) value.Value { return value.Bool(c.sinceNow() > 0) }},
		{"date|datetime.beginning_of_minute() datetime", "The start of its minute.", `(now + 5).beginning_of_minute → "2027-01-31T09:30:00Z"`, startOf(time.Minute)},
		{"date|datetime.beginning_of_hour() datetime", "The start of its hour.", `now.beginning_of_hour → "2027-01-31T09:00:00Z"`, startOf(time.Hour)},
		{"date|datetime.beginning_of_day,at_beginning_of_day,midnight() datetime", "The start of its day; for a date, in the project's zone.", `today.beginning_of_day → "2027-01-31T00:00:00Z"`, edge(day, false)},
		{"date|datetime.end_of_day,at_end_of_day() datetime", "The last microsecond of its day.", `now.end_of_day → "2027-01-31T23:59:59.999999Z"`, edge(day, true)},
		{"date|datetime.beginning_of_week,at_beginning_of_week(string?) self", "The start of its week, which is Monday unless a day is given.", `today.beginning_of_week → "2027-01-25"`, edge(week, false)},
		{"date|datetime.end_of_week,at_end_of_week(string?) self", "The end of its week.", `today.end_of_week(:sunday) → "2027-02-06"`, edge(week, true)},
		{"date|datetime.beginning_of_month,at_beginning_of_month() self", "The start of its month.", `today.beginning_of_month → "2027-01-01"`, edge(month, false)},
		{"date|datetime.end_of_month,at_end_of_month() self", "The end of its month.", `today.tomorrow.end_of_month → "2027-02-28"`, edge(month, true)},
		{"date|datetime.beginning_of_quarter,at_beginning_of_quarter() self", "The start of its quarter.", `today.prev_month.beginning_of_quarter → "2026-10-01"`, edge(quarter, false)},
		{"date|datetime.end_of_quarter,at_end_of_quarter() self", "The end of its quarter.", `today.end_of_quarter → "2027-03-31"`, edge(quarter, true)},
		{"date|datetime.beginning_of_year,at_beginning_of_year() self", "The start of its year.", `now.beginning_of_year → "2027-01-01T00:00:00Z"`, edge(year, false)},
		{"date|datetime.end_of_year,at_end_of_year() self", "The end of its year.", `today.end_of_year → "2027-12-31"`, edge(year, true)},
	}
}

// convertUnlessBlank returns a method that is nil for blank text and calls convert otherwise.
func convertUnlessBlank(convert func(call) value.Value) func(call) value.Value {
	return func(c call) value.Value {
		if blank(c.self) {
			return nil
		}
		return convert(c)
	}
}

// dateStyles are the strftime formats of to_s: for the date, and for the time of day that a datetime adds.
var dateStyles = map[string][2]string{
	"short": {"%d %b", " %H:%M"}, "long": {"%B %d, %Y", " %H:%M"}, "db": {"%F", " %T"}, "number": {"%Y%m%d", "%H%M%S"}, "iso8601": {"%F", "T%T%:z"},
}

func formatDateStyle(c call) value.Value {
	if len(c.args) == 0 {
		return value.String(raw(c.self))
	}
	name := raw(c.args[0])
	formats, isKnown := dateStyles[name]
	switch {
	case !isKnown:
		c.fail("%s has no style %q; it has :short, :long, :number, :iso8601 and :db, and strftime formats others", c.node.name, name)
	case kindsOf(c.self) == isDate:
		return c.strftime(formats[0])
	case hasDayArithmetic(c.self):
	case name == "db":
		c.self = value.Time{Time: calendar(c.self).UTC()}
	case name == "iso8601":
		return value.String(calendar(c.self).Format(time.RFC3339))
	}
	return c.strftime(formats[0] + formats[1])
}

// moment reads the receiver as a time, in zone if it has none of its own.
func (c call) moment(zone *time.Location) time.Time {
	switch v := c.self.(type) {
	case value.Time:
		return v.Time
	case value.Date:
		return wallTime(v.Year(), v.Month(), v.Day(), 0, zone)
	case value.String, value.HTML:
		return c.parseTime(raw(v), c.option("format", ""), zone)
	}
	seconds := c.round(c.self, 0, apd.RoundFloor)
	nanoseconds := c.round(c.binary("*", c.binary("-", c.self, seconds), value.Int(1e9)), 0, apd.RoundFloor)
	return time.Unix(int64(c.small(seconds)), int64(c.small(nanoseconds))).UTC()
}

func (c call) sinceNow() int {
	if kindsOf(c.self) == isDate {
		return c.compare(c.self, value.DateOf(c.now().Time))
	}
	return c.compare(c.self, c.now())
}

var timeDirective = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%([-_0^#]?)(\d{0,2})(?:E([cCxXyY])|O([deHImMSuUVwWy])|(::z|:?[a-zA-Z%+]))`)
})

// strftime adds Ruby's widths and its flags _, 0, ^ and # to the library's directives.
func (c call) strftime(layout string) value.Value {
	t := calendar(c.self)
	if kindsOf(c.self) == isDate {
		t = convertToDateTime(t).Time
	}
	c.spend(8 * len(layout))
	return value.String(timeDirective().ReplaceAllStringFunc(layout, func(directive string) string {
		m := timeDirective().FindStringSubmatch(directive)
		flag, width, verb := m[1], atoi(m[2]), m[3]+m[4]+m[5] // Ruby ignores the modifiers E and O
		s := strftime.Format("%"+verb, t)
		if verb == "N" || verb == "L" {
			width = cmp.Or(width, len(s))
			return (strftime.Format("%N", t) + strings.Repeat("0", width))[:width]
		}
		switch {
		case verb == "::z":
			s = t.Format("-07:00:00")
		case flag == "#" && (verb == "p" || verb == "Z"):
			s = strings.ToLower(s)
		case flag == "^" || flag == "#" || verb == "v":
			s = strings.ToUpper(s)
		}
		padding := " "
		if flag == "0" {
			padding = "0"
		}
		if strings.Trim(s, " 0123456789") == "" && s != "" {
			if flag != "_" && !strings.Contains("ekl", verb) {
				padding = "0"
			}
			width = max(width, len(s))
			s = strings.TrimLeft(s[:len(s)-1], " 0") + s[len(s)-1:]
		}
		if flag == "-" {
			return s
		}
		return strings.Repeat(padding, max(width-len(s), 0)) + s
	}))
}
