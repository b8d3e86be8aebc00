package sql

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// WallTimeLayout formats a date and time without a zone.
const WallTimeLayout = "2006-01-02 15:04:05.999999999"

// timestampPattern is ISO 8601 with the extensions in PostgreSQL's output: long years, offsets with seconds, and BC.
var timestampPattern = regexp.MustCompile(`(?i)^(\d{4,7})-(\d\d?)-(\d\d?)` +
	`(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9})0*)?)?(?: ?(Z|UTC|([+-])(\d\d)(?::?([0-5]\d)(?::([0-5]\d))?)?))?)?( BC)?$`)

// parseTimestamp returns a time in UTC if text has no offset.
func parseTimestamp(text string) (_ time.Time, hasOffset, isValid bool) {
	parsed, err := time.Parse(WallTimeLayout, text)
	if err == nil && len(text) <= len(WallTimeLayout) {
		return parsed, false, true
	}
	match := timestampPattern.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false, false
	}
	getField := func(index int) int {
		field, _ := strconv.Atoi(match[index]) // an absent field is 0
		return field
	}
	year, zone := getField(1), time.UTC
	if match[13] != "" {
		year = 1 - year
	}
	offset := getField(10)*3600 + getField(11)*60 + getField(12)
	switch match[9] {
	case "+":
		zone = time.FixedZone("", offset)
	case "-":
		zone = time.FixedZone("", -offset)
	}
	match[7] += strings.Repeat("0", 9-len(match[7]))
	parsed = time.Date(year, time.Month(getField(2)), getField(3), getField(4), getField(5), getField(6), getField(7), zone)
	isValid = int(parsed.Month()) == getField(2) && parsed.Day() == getField(3) && parsed.Hour() == getField(4) && parsed.Minute() == getField(5) && getField(10) < 24
	return parsed, match[8] != "", isValid
}

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour == 0 && minute == 0 && second == 0 && t.Nanosecond() == 0
}

// GetOffset returns the offset of t from UTC.
func GetOffset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// replaceZone returns the time in zone that has the wall time of t.
func replaceZone(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return time.Date(year, month, day, hour, minute, second, t.Nanosecond(), zone)
}

// resolveWallTime is replaceZone, except for a wall time that a transition of zone skips.
// That keeps its digits, in a fixed zone with the name of zone and the offset before the transition.
func resolveWallTime(t time.Time, zone *time.Location) time.Time {
	resolved := replaceZone(t, zone)
	appliedOffset := time.Duration(t.Unix()-resolved.Unix())*time.Second + GetOffset(t)
	if appliedOffset == GetOffset(resolved) {
		return resolved
	}
	return replaceZone(t, time.FixedZone(zone.String(), int(min(appliedOffset, GetOffset(resolved)).Seconds())))
}

// convertToWallTime returns t in zone. It is the inverse of resolveWallTime.
func convertToWallTime(t time.Time, zone *time.Location) time.Time {
	if t.Location() != zone && t.Location().String() == zone.String() && resolveWallTime(t, zone).Equal(t) {
		return t
	}
	return t.In(zone)
}

// convertToZone returns t in zone, or in UTC if ISO 8601 cannot express the offset, as for local mean time.
func convertToZone(t time.Time, zone *time.Location) value.Time {
	converted := t.In(zone)
	if GetOffset(converted)%time.Minute != 0 {
		converted = t.UTC()
	}
	return value.Time{Time: converted}
}

// isRepeatedWallTime reports whether the wall time of t occurs twice in its zone.
func isRepeatedWallTime(t time.Time) bool {
	start, end := t.ZoneBounds()
	return (!start.IsZero() && t.Sub(start) < GetOffset(start.Add(-time.Second))-GetOffset(t)) ||
		(!end.IsZero() && end.After(t) && end.Sub(t) <= GetOffset(t)-GetOffset(end))
}

// IsRecoverableFromWallTime reports whether reading the wall time of t in zone gives t.
func IsRecoverableFromWallTime(t time.Time, zone *time.Location) bool {
	return resolveWallTime(t, zone).Equal(t)
}

// parseTime converts v to a time. Text without an offset, and a date, are in the connection's zone.
func (s *Session) parseTime(v value.Value, c *Column) (time.Time, error) {
	var wallTime time.Time
	switch typed := v.(type) {
	case value.Time:
		return typed.Time, nil
	case value.Date:
		wallTime = typed.Time
	case value.String:
		parsed, hasOffset, isValid := parseTimestamp(strings.TrimSpace(string(typed)))
		if !isValid {
			return parsed, fmt.Errorf("%s is not an ISO 8601 date or time, such as 2027-01-31 or 2027-01-31T09:30:00; convert it with to_date or to_time and a format", value.Describe(v))
		}
		if hasOffset {
			return parsed, nil
		}
		wallTime = parsed
	default:
		return wallTime, NewTypeError(v, "a date or a time")
	}
	resolved := resolveWallTime(wallTime, s.Zone)
	if c.HasClass(ClassInstant, ClassSessionTime) && resolved.Location() != s.Zone && !isMidnight(wallTime) {
		return resolved, fmt.Errorf("%s does not exist in %s, where clocks skip it; add its offset", value.Describe(v), s.Zone)
	}
	return resolved, nil
}

func (s *Session) encodeTime(v value.Value, c *Column) (value.Value, error) {
	t, err := s.parseTime(v, c)
	if err != nil {
		return nil, err
	}
	local := convertToWallTime(t, s.Zone)
	if c.Class == ClassDate {
		if !isMidnight(t) && !isMidnight(local) {
			return nil, fmt.Errorf("%s has a time of day, and the column is a date; convert it with to_date", value.Describe(v))
		}
		if isMidnight(t) {
			local = t
		}
		return value.DateOf(local), checkRange(value.DateOf(local), c)
	}
	if t.Nanosecond() != 0 {
		err = CheckSecondFraction(v, strconv.Itoa(1e9 + t.Nanosecond())[1:], c)
	}
	if err == nil && c.Minimum != nil {
		err = checkRange(value.Time{Time: replaceZone(local, time.UTC)}, c)
	}
	return value.Time{Time: local}, err
}

// CheckSecondFraction rejects v if fraction, the decimal places of its seconds, exceeds the scale of c.
func CheckSecondFraction(v value.Value, fraction string, c *Column) error {
	if c.HasScale && len(strings.TrimRight(fraction, "0")) > c.Scale {
		return fmt.Errorf("%s has more than the column's %d decimal places of a second; round it first, as with change(usec: 0)", value.Describe(v), c.Scale)
	}
	return nil
}

var clockPattern = regexp.MustCompile(`(?i)^(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?(?: ?([ap])m)?$`)

// encodeClock converts text such as 09:30:00, or a number of seconds, to the form HH:MM:SS.
// The range of c is in seconds.
func encodeClock(v value.Value, c *Column) (value.Value, error) {
	text, _ := v.(value.String)
	if v.Kind().IsNumber() {
		digits, isNegative := strings.CutPrefix(fmt.Sprint(v), "-")
		whole, fraction, _ := strings.Cut(digits, ".")
		seconds, _ := strconv.Atoi(whole) // an overflow gives the maximum, which clockPattern rejects
		text = value.String(fmt.Sprintf("%d:%02d:%02d.%s0", seconds/3600, seconds/60%60, seconds%60, fraction))
		if isNegative {
			text = "-" + text
		}
	}
	match := clockPattern.FindStringSubmatch(strings.TrimSpace(string(text)))
	if match == nil {
		return nil, NewTypeError(v, "a time such as 09:30:00, or a number of seconds")
	}
	sign, fraction := match[1], strings.TrimRight(match[5], "0")
	hours, _ := strconv.Atoi(match[2])
	minutes, _ := strconv.Atoi(match[3])
	seconds, _ := strconv.Atoi(cmp.Or(match[4], "0"))
	if match[6] != "" {
		if hours > 12 {
			return nil, NewTypeError(v, "a time on the 12-hour clock")
		}
		hours %= 12
		if strings.EqualFold(match[6], "p") {
			hours += 12
		}
	}
	suffix := strings.TrimSuffix("."+fraction, ".")
	if checkRange(DecodeNumber(fmt.Sprintf("%s%d%s", sign, hours*3600+minutes*60+seconds, suffix)), c) != nil {
		return nil, fmt.Errorf("%s is outside the range of the type %s", value.Describe(v), c.TypeName)
	}
	return value.String(fmt.Sprintf("%s%02d:%02d:%02d%s", sign, hours, minutes, seconds, suffix)), CheckSecondFraction(v, fraction, c)
}
