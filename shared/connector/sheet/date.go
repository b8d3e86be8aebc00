package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

var (
	numericDate = regexp.MustCompile(`^(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\b`)
	serial      = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
	yearThenDay = regexp.MustCompile(`(?i)^(yyyy-d|%Y-%d)`)
	// shortYear is a month's name and a year of two digits, as in Excel's 31-Jan-27.
	shortYear = regexp.MustCompile(`^(?:(\d\d?)[-/ ]\pL{3,}|\pL{3,} \d\d?,)[-/ ]\d\d\b`)
)

// dateOrder says whether a date starts with its day and month as numbers, and
// in which order if only one fits.
func dateOrder(text string) (shows habit, parts []string) {
	m := numericDate.FindStringSubmatch(text)
	if m == nil {
		return 0, nil
	}
	first, _ := strconv.Atoi(m[1])
	second, _ := strconv.Atoi(m[2])
	switch {
	case first > 12 && second <= 12:
		shows = dayFirst
	case second > 12 && first <= 12:
		shows = monthFirst
	}
	return shows, m[1:]
}

// moment reads a date or a time. ISO 8601 is read beside any date_format that it cannot be taken for.
func (c *column) moment(text string) (value.Value, error) {
	isISO := len(text) >= len(time.DateOnly) && text[4] == '-' && (c.DateFormat == "" || !yearThenDay.MatchString(c.DateFormat))
	if day, isDay := isoDay(text); isISO && isDay {
		return day, nil
	}
	text = strings.Map(normalizeSpace, text)
	if isISO {
		if at, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
			return value.Time{Time: at}, nil
		}
		if at, ok := value.ParseISOTime(text, c.Zone); ok {
			return value.Time{Time: at}, nil
		}
	}
	format, err := c.format(text)
	if err != nil {
		return nil, err
	}
	zone := c.Zone
	if c.Type.Kind == value.KindDate {
		zone = time.UTC // where every day has a midnight
	}
	at, err := formula.ParseTime(text, strings.Map(normalizeSpace, format), zone)
	switch {
	case err == nil:
		return value.Time{Time: at}, nil
	case serial.MatchString(text):
		return nil, errors.New("is not a date but a spreadsheet's serial number; format the cells as dates, and save the file again")
	case c.DateFormat != "":
		return nil, fmt.Errorf("is not a %s in the date_format %s", c.Type.Kind, c.DateFormat)
	}
	return nil, fmt.Errorf("is not %s; for another spelling, set date_format", c.Type.Phrase())
}

// normalizeSpace maps each Unicode space to U+0020. ICU writes U+202F before AM and PM.
func normalizeSpace(r rune) rune {
	if r > unicode.MaxASCII && unicode.IsSpace(r) {
		return ' '
	}
	return r
}

// isoDay reads the commonest spelling more cheaply than time.Parse.
func isoDay(text string) (value.Date, bool) {
	if len(text) != len(time.DateOnly) || text[7] != '-' {
		return value.Date{}, false
	}
	n := 0
	for _, i := range [...]int{0, 1, 2, 3, 5, 6, 8, 9} {
		digit := text[i] - '0'
		if digit > 9 {
			return value.Date{}, false
		}
		n = n*10 + int(digit)
	}
	month, day := n/100%100, n%100
	at := time.Date(n/10000, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return value.Date{Time: at}, 1 <= month && month <= 12 && day >= 1 && (day <= 28 || at.Day() == day)
}

func (c *column) format(text string) (string, error) {
	if c.DateFormat != "" {
		return c.DateFormat, nil
	}
	order, parts := dateOrder(text)
	switch c.habit |= order; {
	case parts == nil:
		m := shortYear.FindStringSubmatch(text)
		if m == nil {
			return "", nil
		}
		if m[1] == "" {
			order = monthFirst
		}
	case c.habit == dayFirst|monthFirst:
		return "", ambiguityError{errors.New("is in a column that has both the day and the month first; correct the file, or set date_format")}
	case len(parts[2]) == 2 && len(parts[0]) == 2 && strings.HasPrefix(text[2:], "-"):
		return "", ambiguityError{errors.New("could start or end with its year; set date_format, such as DD-MM-YY or YY-MM-DD")}
	case c.habit == 0 && strings.TrimLeft(parts[0], "0") != strings.TrimLeft(parts[1], "0"):
		year := strings.Repeat("Y", len(parts[2]))
		return "", ambiguityError{fmt.Errorf("could have the day or the month first; set date_format to DD/MM/%s or MM/DD/%[1]s", year)}
	default:
		order = c.habit
	}
	if order == monthFirst {
		return "mm/dd/yy", nil
	}
	return "dd/mm/yy", nil
}
