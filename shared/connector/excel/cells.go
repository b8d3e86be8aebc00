package excel

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/value"
)

// rows yields the rows that hold anything, reusing their Cells.
func (b *book) rows(s tab) iter.Seq2[sheet.Row, error] {
	return func(yield func(sheet.Row, error) bool) {
		if err := b.eachRow(s, func(row sheet.Row) bool { return yield(row, nil) }); err != nil {
			yield(sheet.Row{}, err)
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (b *book) eachRow(s tab, use func(sheet.Row) bool) error {
	p, err := b.open(s.part, maxSheetBytes)
	if err != nil {
		return err
	}
	defer p.Close()
	var row sheet.Row
	column, last, expanded := 0, 0, 0
	for {
		token, err := p.next()
		if token == nil || err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" && len(row.Cells) > 0 {
			if row.Number <= last {
				return damaged(fmt.Errorf("row %d is repeated or out of place", row.Number))
			}
			if last = row.Number; !use(row) {
				return nil
			}
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "row":
			number, _ := strconv.Atoi(attribute(start, "r"))
			row.Number, row.Cells, column = cmp.Or(number, row.Number+1), row.Cells[:0], 0
		case "c":
			if column = columnOf(attribute(start, "r"), column+1); column > maxColumns || column <= len(row.Cells) {
				return damaged(fmt.Errorf("row %d has a cell out of place", row.Number))
			}
			body, err := p.readBody(attribute(start, "t") == "inlineStr")
			if err != nil {
				return err
			}
			cell, err := b.cell(start, body)
			if err != nil {
				return fmt.Errorf("cell %s%d %w", columnName(column), row.Number, err)
			}
			if cell.Text == "" {
				continue
			}
			// One shared text, or one far cell, can stand for much more than its XML.
			if expanded += len(cell.Text) + column - len(row.Cells); expanded > maxSheetBytes {
				return fmt.Errorf("the cells expand past the limit of %d MB", maxSheetBytes>>20)
			}
			row.Cells = append(append(row.Cells, make([]sheet.Cell, column-1-len(row.Cells))...), cell)
		}
	}
}

// columnOf is 2 for B7.
func columnOf(reference string, otherwise int) int {
	n := 0
	for i := 0; i < len(reference) && 'A' <= reference[i] && reference[i] <= 'Z' && n <= maxColumns; i++ {
		n = n*26 + int(reference[i]-'A') + 1
	}
	if n == 0 {
		return otherwise
	}
	return n
}

func columnName(n int) string {
	if n == 0 {
		return ""
	}
	return columnName((n-1)/26) + string(rune('A'+(n-1)%26))
}

func cellOf(v value.Value) (sheet.Cell, error) {
	text, err := value.Text(v)
	return sheet.Cell{Text: text, Value: v}, err
}

func (b *book) cell(start xml.StartElement, body body) (sheet.Cell, error) {
	kind := attribute(start, "t")
	switch {
	case body.formula && (!body.stored || body.text == "" && kind != "str"):
		return sheet.Cell{}, errors.New("is a formula with no saved result; open the workbook in a spreadsheet program and save it")
	case body.text == "":
		return sheet.Cell{}, nil
	}
	switch kind {
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(body.text))
		if err != nil || i < 0 || i >= len(b.texts) {
			return sheet.Cell{}, errors.New("refers to a text that the workbook lacks")
		}
		return decodeText(b.texts[i])
	case "b":
		isTrue, err := strconv.ParseBool(strings.TrimSpace(body.text))
		if err != nil {
			return sheet.Cell{}, fmt.Errorf("is a boolean with the invalid value %.40q", body.text)
		}
		return cellOf(value.Bool(isTrue))
	case "e":
		return sheet.Cell{Text: strings.TrimSpace(body.text), IsError: true}, nil
	case "", "n", "d":
	default:
		return decodeText(body.text)
	}
	var format numberFormat
	if style, _ := strconv.Atoi(attribute(start, "s")); 0 <= style && style < len(b.formats) {
		format = b.formats[style]
	}
	if kind != "d" {
		return b.number(strings.TrimSpace(body.text), format)
	}
	at, ok := value.ParseISOTime(body.text, b.zone)
	if !ok {
		return sheet.Cell{Text: body.text}, nil
	}
	return moment(at, format)
}

func moment(at time.Time, format numberFormat) (sheet.Cell, error) {
	if h, m, s := at.Clock(); !format.clock && h+m+s+at.Nanosecond() == 0 {
		return cellOf(value.DateOf(at))
	}
	return cellOf(value.Time{Time: at})
}

// Serial numbers count days from these. In the 1900 system that holds from
// 1 March 1900, since Excel has a 29 February before it.
var (
	epoch1900 = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	epoch1904 = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
)

const (
	dayMillis  = 24 * 60 * 60 * 1000
	lastSerial = 2_958_465 // 31 December 9999
	// digits is how many significant digits Excel keeps and shows.
	digits = 15
)

func (b *book) number(text string, format numberFormat) (sheet.Cell, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return sheet.Cell{Text: text}, nil
	}
	if (format.date || format.clock) && 0 <= f && f < lastSerial+1 {
		return b.serial(int64(math.Round(f*dayMillis)), format)
	}
	if strings.ContainsAny(text, ".eE") {
		if f != math.Trunc(f) { // 19.989999999999998 is how 19.99 is stored
			f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', digits-1, 64), 64)
		}
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	n, err := value.ParseNumber(text)
	if format.mask != nil && strings.Trim(text, "0123456789") == "" {
		return sheet.Cell{Text: format.mask.formatDigits(text), Value: n, IsCode: true}, err
	}
	return sheet.Cell{Text: text, Value: n}, err
}

func (b *book) serial(millis int64, format numberFormat) (sheet.Cell, error) {
	days, epoch := int(millis/dayMillis), epoch1900
	switch {
	case format.elapsed || days == 0 && (!format.date || !b.is1904):
		s := millis / 1000
		text := fmt.Sprintf("%02d:%02d:%02d.%03d", s/3600, s/60%60, s%60, millis%1000)
		return sheet.Cell{Text: strings.TrimSuffix(text, ".000")}, nil
	case b.is1904:
		epoch = epoch1904
	case days == 60:
		return sheet.Cell{Text: "1900-02-29"}, nil
	case days < 60:
		days++
	}
	year, month, day := epoch.AddDate(0, 0, days).Date()
	rest := int(millis % dayMillis)
	if rest == 0 && !format.clock {
		return cellOf(value.DateOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
	}
	return moment(time.Date(year, month, day, 0, 0, rest/1000, rest%1000*1e6, b.zone), format)
}

// numberFormat is what a cell's format says of its meaning.
type numberFormat struct {
	date, clock, elapsed bool
	// mask is nil unless the format displays an identifier.
	mask digitMask
}

// builtIn knows the formats that ECMA-376 numbers, those for East Asia and Thailand included.
func builtIn(id int) numberFormat {
	within := func(from, to int) bool { return from <= id && id <= to }
	return numberFormat{
		date:    within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 22) || within(32, 35) || within(45, 47) || within(75, 80),
		elapsed: id == 46 || id == 79,
	}
}

var (
	literal = regexp.MustCompile(`"[^"]*"|[\\_*].|general|e[+-]`)
	elapsed = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	bracket = regexp.MustCompile(`\[[^\]]*\]`)
	escaped = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)
)

func formatOf(code string) numberFormat {
	if mask := parseDigitMask(code); mask != nil {
		return numberFormat{mask: mask}
	}
	code, _, _ = strings.Cut(literal.ReplaceAllString(strings.ToLower(code), ""), ";")
	f := numberFormat{elapsed: elapsed.MatchString(code)}
	if code = bracket.ReplaceAllString(code, ""); !f.elapsed && !strings.Contains(code, "s.0") && strings.ContainsAny(code, "#0") {
		return f
	}
	f.clock = f.elapsed || strings.ContainsAny(code, "hs")
	f.date = strings.ContainsAny(code, "yd") || !f.clock && strings.Contains(code, "m")
	return f
}

// decodeText replaces escapes such as _x000D_, each of which is one UTF-16 code unit.
func decodeText(text string) (cell sheet.Cell, err error) {
	if !strings.Contains(text, "_x") {
		return sheet.Cell{Text: text}, nil
	}
	cell.Text = escaped.ReplaceAllStringFunc(text, func(escapes string) string {
		var units []uint16
		for escape := range slices.Chunk([]byte(escapes), len("_x0000_")) {
			unit, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // the pattern matches only hexadecimal digits
			units = append(units, uint16(unit))
		}
		runes := utf16.Decode(units)
		if !slices.Equal(utf16.Encode(runes), units) {
			err = fmt.Errorf("has an unpaired UTF-16 surrogate in %.40s", escapes)
		}
		return string(runes)
	})
	return cell, err
}
