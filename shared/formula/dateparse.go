package formula

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/tadka/tadka/shared/value"
)

var (
	// clockSyntax is a time of day at the end of text, with its zone.
	clockSyntax = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:t|\s+at\s+|\s+)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*([ap]m)?|\s*([ap]m))\s*([a-z]*)\s*(?:([+-]\d\d):?(\d\d)?)?$`)
	})
	packedClock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{8})t?(\d\d)(\d\d)(\d\d)`) })
	// trailingYear matches the layout of asctime and date(1), which has the time of day before the year.
	trailingYear = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([a-z ]+\d\d?) (\d\d?:[\d:.]+(?: [a-z]+| [+-]\d{4})?) (\d{4})$`)
	})
	weekDate    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4})-?w(\d\d)-?([1-7])$`) })
	dateWord    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(?:st|nd|rd|th)?|[^\d\s,./-]+`) })
	formatField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`y+|m+|d+`) })
)

// parseTime reads a date with or without a time. One with no offset is in
// zone. format gives the order of year, month and day, or is a strftime format.
func (e *evaluator) parseTime(text, format string, zone *time.Location) time.Time {
	if e.spend(40); len(text) > 200 || len(format) > 200 {
		e.notADate(text, "")
	}
	if strings.Contains(format, "%") {
		return e.parseByDirectives(text, format, zone)
	}
	s, clock := normalizeDateText(text), time.Duration(0)
	if m := clockSyntax().FindStringSubmatch(s); m != nil {
		s, clock, zone = s[:len(s)-len(m[0])], e.parseClock(text, m), e.parseOffset(text, m[7:], zone)
	}
	if format == "" && strings.Contains(s, "w") {
		s = convertWeekDate(s)
	}
	year, month, day := e.parseDate(text, s, format)
	if month < 1 || month > 12 || day < 1 || day > daysInMonth(year, time.Month(month)) {
		e.notADate(text, format)
	}
	return wallTime(year, time.Month(month), day, clock, zone)
}

// normalizeDateText returns text in lower case, with its time of day last and in the syntax of clockSyntax.
func normalizeDateText(text string) string {
	s := strings.ToLower(strings.TrimSpace(text))
	if before, _, hasComment := strings.Cut(s, " ("); hasComment && strings.HasSuffix(s, ")") && strings.ContainsAny(before[max(len(before)-5, 0):], "+-") {
		s = before // JavaScript and email put the zone's name after its offset
	}
	if s != "" && s[0] > '9' {
		return trailingYear().ReplaceAllString(s, "$1 $3 $2")
	}
	return packedClock().ReplaceAllString(s, "${1}t$2:$3:$4")
}

// convertWeekDate returns the calendar date of a valid ISO 8601 week date, and any other text unchanged.
func convertWeekDate(text string) string {
	match := weekDate().FindStringSubmatch(text)
	if match == nil {
		return text
	}
	inFirstWeek, week := time.Date(atoi(match[1]), time.January, 4, 0, 0, 0, 0, time.UTC), atoi(match[2])
	day := inFirstWeek.AddDate(0, 0, 7*(week-1)+atoi(match[3])-1-countDaysSinceMonday(inFirstWeek.Weekday()))
	_, actualWeek := day.ISOWeek()
	if actualWeek != week {
		return text
	}
	return day.Format(time.DateOnly)
}

func (e *evaluator) notADate(text, format string) {
	if format != "" {
		e.fail("%s is not a date in the format %s", value.Describe(value.String(text)), format)
	}
	e.fail("%s is not a date", value.Describe(value.String(text)))
}

func (e *evaluator) parseByDirectives(text, format string, zone *time.Location) time.Time {
	if format == "%s" {
		return e.inRange(time.Unix(int64(e.small(e.strictNumber(value.String(text)))), 0).In(zone))
	}
	layout, err := strftime.Layout(strings.NewReplacer("%d", "%-d", "%m", "%-m", "%I", "%-I").Replace(format))
	if err != nil || !strings.ContainsAny(format, "/-. ") {
		layout, err = strftime.Layout(format)
	}
	e.check(err)
	t, err := time.ParseInLocation(strings.Replace(layout, "-07", "Z07", 1), strings.TrimSpace(text), time.UTC)
	if err != nil {
		e.notADate(text, format)
	}
	if name, _ := t.Zone(); strings.Contains(format, "%Z") {
		zone = e.parseOffset(text, []string{strings.ToLower(name), "", ""}, zone)
	} else if strings.Contains(layout, "-07") {
		return t
	}
	return wallTime(t.Year(), t.Month(), t.Day(), clockOf(t), zone)
}

// atoi reads digits that a pattern has matched. None are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (e *evaluator) parseClock(text string, m []string) time.Duration {
	hour, minute, second, half := atoi(m[1]), atoi(m[2]), atoi(m[3]), m[5]+m[6]
	isEndOfDay := hour == 24 && minute+second+atoi(m[4]) == 0
	if hour > 23 && !isEndOfDay || minute > 59 || second > 59 || half != "" && hour > 12 {
		e.fail("%s has no such time of day", value.Describe(value.String(text)))
	}
	if half != "" {
		hour %= 12
	}
	if half == "pm" {
		hour += 12
	}
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(atoi((m[4] + "000000000")[:9]))
}

// zoneOffsetHours has the abbreviations that mail and HTTP dates define, and others that have only one meaning.
var zoneOffsetHours = map[string]int{
	"z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
	"hst": -10, "akst": -9, "akdt": -8, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
	"hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
}

// parseOffset reads a zone's abbreviation, signed hours and minutes, any of which may be empty.
func (e *evaluator) parseOffset(text string, m []string, otherwise *time.Location) *time.Location {
	if m[1] != "" {
		hours, minutes := atoi(m[1][1:]), atoi(m[2])
		if hours > 23 || minutes > 59 {
			e.notADate(text, "")
		}
		return time.FixedZone("", atoi(m[1][:1]+"1")*(hours*60+minutes)*60)
	}
	if m[0] == "" {
		return otherwise
	}
	hours, known := zoneOffsetHours[m[0]]
	if !known {
		e.fail("%s in %q could mean several zones; write an offset such as +05:30", strings.ToUpper(m[0]), text)
	}
	return time.FixedZone("", hours*60*60)
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}

func (e *evaluator) parseDate(text, s, format string) (year, month, day int) {
	var parts []string
	named := -1 // the position of a month's name
	for _, word := range dateWord().FindAllString(s, -1) {
		known := false
		for i := range 12 {
			if abbreviates(word, time.Month(i+1).String()) {
				named, word = len(parts), strconv.Itoa(i+1)
			}
			known = known || abbreviates(word, time.Weekday(i%7).String())
		}
		if '0' <= word[0] && word[0] <= '9' {
			parts = append(parts, strings.TrimRight(word, "stndrh"))
		} else if !known {
			e.notADate(text, format)
		}
	}
	var order []string
	if format == "" {
		order = e.guessOrder(text, parts, named)
	} else {
		date, _, _ := strings.Cut(strings.ToLower(format), "h")
		order = slices.DeleteFunc(formatField().FindAllString(date, -1), func(f string) bool { return strings.HasPrefix(f, "ddd") })
	}
	if len(parts) == 1 && len(parts[0]) == len(strings.Join(order, "")) {
		packed := parts[0]
		for parts = nil; packed != ""; {
			width := len(order[len(parts)])
			parts, packed = append(parts, packed[:width]), packed[width:]
		}
	}
	if len(parts) != len(order) || named >= 0 && order[named][0] != 'm' {
		e.notADate(text, format)
	}
	year, day = -1, 1
	for i, field := range order {
		switch n := atoi(parts[i]); {
		case field[0] == 'm':
			month = n
		case field[0] == 'd':
			day = n
		case len(parts[i]) == 4:
			year = n
		case len(parts[i]) == 2 && len(field) == 2:
			year = 1969 + (n+31)%100 // as POSIX has it, 69 is 1969 and 68 is 2068
		}
	}
	if year < 0 {
		e.notADate(text, format)
	}
	return year, month, day
}

// guessOrder gives the fields of a date that can be read in only one way.
func (e *evaluator) guessOrder(text string, parts []string, named int) []string {
	switch {
	case len(parts) == 1 && len(parts[0]) == 8, len(parts) == 3 && len(parts[0]) == 4:
		return []string{"yyyy", "mm", "dd"}
	case len(parts) == 2 && named == 0:
		return []string{"mm", "yyyy"}
	case len(parts) != 3:
		e.notADate(text, "")
	case len(parts[2]) == 2 && named == 0:
		return []string{"mm", "dd", "yy"}
	case len(parts[2]) == 2 && named == 1:
		return []string{"dd", "mm", "yy"}
	case len(parts[2]) != 4:
	case named == 0, named < 0 && atoi(parts[1]) > 12:
		return []string{"mm", "dd", "yyyy"}
	case named == 1, atoi(parts[0]) > 12, atoi(parts[0]) == atoi(parts[1]):
		return []string{"dd", "mm", "yyyy"}
	}
	year := strings.Repeat("Y", min(max(len(parts[2]), 2), 4))
	e.fail(`%q could be read in more than one way; say which with format: "DD/MM/%s" or format: "MM/DD/%[2]s"`, text, year)
	return nil
}
