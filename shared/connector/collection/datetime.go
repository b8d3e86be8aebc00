package collection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/value"
)

// Inside a query a datetime is its wall-clock text in the project's zone. A wall-clock time that occurs twice,
// when daylight saving ends, also has its UTC offset. The collation named datetime orders such text by instant.
const (
	wallLayout  = "2006-01-02 15:04:05.999999999"
	zonedLayout = wallLayout + "-07:00"
)

func formatDatetime(instant time.Time, zone *time.Location) string {
	local := instant.In(zone)
	_, offset := local.Zone()
	for _, distance := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, otherOffset := local.Add(distance).Zone()
		if otherOffset == offset {
			continue
		}
		_, actualOffset := local.Add(time.Duration(offset-otherOffset) * time.Second).Zone()
		if actualOffset == otherOffset {
			return local.Format(zonedLayout)
		}
	}
	return local.Format(wallLayout)
}

// hasDateSyntax reports whether text starts like YYYY-MM-DD.
func hasDateSyntax[T string | []byte](text T) bool {
	return len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-'
}

// isWallText reports whether text is in wallLayout, in which byte order is chronological order.
func isWallText(text []byte) bool {
	return len(text) >= len(time.DateTime) && text[10] == ' ' && (len(text) == len(time.DateTime) ||
		text[len(text)-1] != '0' && !bytes.ContainsAny(text[len(time.DateTime):], "+-Zz"))
}

func parseDatetime(text string, zone *time.Location) (time.Time, bool) {
	if !hasDateSyntax(text) {
		return time.Time{}, false
	}
	wall, err := time.Parse(time.DateTime, text)
	if err == nil {
		return value.ResolveWallClock(wall, zone), true
	}
	return value.ParseISOTime(text, zone)
}

// collateDatetime compares a and b as instants if both are ISO 8601, and as bytes otherwise.
func (d *database) collateDatetime(a, b []byte) int {
	if hasDateSyntax(a) && hasDateSyntax(b) && (!isWallText(a) || !isWallText(b)) {
		x, isTimeA := parseDatetime(string(a), d.zone)
		y, isTimeB := parseDatetime(string(b), d.zone)
		if isTimeA && isTimeB {
			return x.Compare(y)
		}
	}
	return bytes.Compare(a, b)
}

var dateFunctions = []string{"date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"}

// buildDateCall rewrites a call of one of dateFunctions. The function wall_time or zoned_time evaluates the time
// value and its modifiers in the project's zone, and the built-in function only formats the result.
func buildDateCall(name string, args []operand) operand {
	call := operand{types: functionTypes[name]}
	if name == "timediff" {
		call.sql = "timediff(" + joinOperands(args, ", ", func(arg operand) string { return "wall_time(" + arg.sql + ")" }) + ")"
		return call
	}
	format := ""
	if name == "strftime" && len(args) > 0 {
		format, args = args[0].sql, args[1:]
	}
	timeValue, suffix := "('now')", ")"
	if len(args) > 0 {
		timeValue = "(" + joinOperands(args, ", ", func(arg operand) string { return arg.sql }) + ")"
	}
	if slices.ContainsFunc(args, func(arg operand) bool { return strings.Contains(strings.ToLower(arg.sql), "'subsec") }) {
		suffix = ", 'subsec')"
	}
	epoch := "unixepoch(zoned_time" + timeValue + suffix
	switch {
	case name == "unixepoch":
		call.sql = epoch
	case format == "":
		call.sql = name + "(wall_time" + timeValue + suffix
	case strings.HasPrefix(format, "'") && !strings.Contains(format, "%s"):
		call.sql = "strftime(" + format + ", wall_time" + timeValue + suffix
	default:
		call.sql = "strftime(replace(replace(" + format + ", '%%', '%%' || char(1)), '%s', " + epoch + "), wall_time" + timeValue + suffix
		call.sql = "replace(" + call.sql + ", char(1), '')"
	}
	if name == "julianday" && (len(args) == 0 || args[0].types == typeTime || strings.EqualFold(args[0].sql, "'now'")) {
		call.instantSQL = "julianday(zoned_time" + timeValue + ")"
	}
	return call
}

var elapsedModifier = regexp.MustCompile(`^([+-]?[\d.]+ +(hour|minute|second)s?|[+-]?\d\d:[\d:.]+)$`)

// evaluateTime applies SQLite's modifiers args[1:] to the time value args[0]. isValid is false for a null
// argument or a blank time value. Any other argument that SQLite cannot interpret is an error.
func (d *database) evaluateTime(args []sqlite3.Value) (instant time.Time, isValid bool, err error) {
	if len(args) == 0 || slices.ContainsFunc(args, func(arg sqlite3.Value) bool { return arg.Type() == sqlite3.NULL }) {
		return instant, false, nil
	}
	text, modifiers := strings.TrimSpace(args[0].Text()), make([]string, len(args)-1)
	for index := range modifiers {
		modifiers[index] = strings.ToLower(args[index+1].Text())
	}
	instant, isValid = parseDatetime(text, d.zone)
	switch {
	case isValid:
	case text == "":
		return instant, false, nil
	case hasDateSyntax(text) && !isCalendarDate(text[:len(time.DateOnly)]): // SQLite would read 30 February as a day in March
	case strings.EqualFold(text, "now") || strings.HasPrefix(strings.ToLower(text), "subsec"):
		instant, isValid = d.queryTime, true
	case len(modifiers) > 0 && (modifiers[0] == "unixepoch" || modifiers[0] == "auto"):
		instant, isValid, err = d.applyModifiers(text, modifiers[:1], time.UTC)
		modifiers = modifiers[1:]
	default:
		instant, isValid, err = d.applyModifiers(text, nil, d.zone)
	}
	if !isValid {
		return instant, false, cmp.Or(err, fmt.Errorf("%.60q is not a valid ISO 8601 date or time; convert it before collection.load", text))
	}
	instant = instant.In(d.zone)
	for len(modifiers) > 0 {
		count := 1
		if len(modifiers) > 1 && (modifiers[1] == "floor" || modifiers[1] == "ceiling") {
			count = 2
		}
		switch zone := instant.Location(); {
		case modifiers[0] == "utc":
			instant = instant.UTC()
		case modifiers[0] == "localtime":
			instant = instant.In(d.zone)
		case modifiers[0] == "julianday" || modifiers[0] == "auto" || strings.HasPrefix(modifiers[0], "subsec"):
		case elapsedModifier.MatchString(modifiers[0]):
			instant, isValid, err = d.applyModifiers(instant.UTC().Format(wallLayout), modifiers[:count], time.UTC)
			instant = instant.In(zone)
		default:
			instant, isValid, err = d.applyModifiers(instant.Format(wallLayout), modifiers[:count], zone)
		}
		if !isValid {
			return instant, false, cmp.Or(err, fmt.Errorf("the date modifier %.60q is invalid, or its result for %.60q is out of range", modifiers[0], text))
		}
		modifiers = modifiers[count:]
	}
	return instant, true, err
}

func isCalendarDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// applyModifiers runs the built-in datetime function with at most two modifiers, and reads its result in zone.
func (d *database) applyModifiers(timeValue string, modifiers []string, zone *time.Location) (instant time.Time, isValid bool, err error) {
	if d.modifierStatement == nil {
		d.modifierStatement, _, err = d.conn.Prepare("select datetime(?, ?, ?, 'subsec')")
		if err != nil {
			return instant, false, err
		}
	}
	statement := d.modifierStatement
	for index, argument := range slices.Concat([]string{timeValue}, modifiers, []string{"subsec", "subsec"})[:3] {
		err = errors.Join(err, statement.BindText(index+1, argument))
	}
	if statement.Step() {
		instant, isValid = parseDatetime(statement.ColumnText(0), zone)
	}
	return instant, isValid, errors.Join(err, statement.Reset())
}

func (d *database) defineDatetimeFunctions() error {
	errs := []error{d.conn.CreateCollation("datetime", d.collateDatetime)}
	for name, format := range map[string]func(time.Time) string{
		"wall_time":  func(instant time.Time) string { return instant.Format(wallLayout) },
		"zoned_time": func(instant time.Time) string { return instant.UTC().Format(wallLayout) },
	} {
		errs = append(errs, d.conn.CreateFunction(name, -1, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			instant, isValid, err := d.evaluateTime(args)
			if err != nil {
				ctx.ResultError(err)
			} else if isValid {
				ctx.ResultText(format(instant))
			}
		}))
	}
	return errors.Join(errs...)
}
