package formula

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// toText is to_s: lists and records read as Ruby shows them.
func (e *evaluator) toText(v value.Value) string {
	switch x := v.(type) {
	case value.String:
		return string(x)
	case duration:
		return raw(x.seconds())
	case rational:
		return raw(x)
	case *regex:
		return x.String()
	case *span:
		if x.exclusive {
			return e.toText(x.from) + "..." + e.toText(x.to)
		}
		return e.toText(x.from) + ".." + e.toText(x.to)
	case value.Sequence, *value.Record, *hash:
		if match := getMatchData(v); match != nil {
			return raw(captured(match.text, match.offsets, 0))
		}
		var out strings.Builder
		e.inspect(&out, v, 0)
		return out.String()
	}
	s, err := value.Text(v)
	e.check(err)
	e.spend(len(s) / bytesPerStep)
	return s
}

func (e *evaluator) inspect(out *strings.Builder, v value.Value, depth int) {
	separator := ""
	switch kindsOf(v) {
	case isNull:
		e.write(out, "nil")
	case isString, isHTML, isBinary:
		e.write(out, quote(raw(v)))
	case isList:
		e.write(out, "[")
		for item := range e.each(v) {
			e.write(out, separator)
			e.inspect(out, item, e.deeper(depth))
			separator = ", "
		}
		e.write(out, "]")
	case isRecord:
		e.write(out, "{")
		record, _ := v.(*value.Record)
		names := record.Names()
		for key, field := range e.entries(v) {
			if e.write(out, separator); len(names) > 0 && e.formula.symbols[&names[0]] {
				e.write(out, symbolText(names[0]))
			} else {
				e.inspect(out, key, e.deeper(depth))
			}
			e.write(out, "=>")
			e.inspect(out, field, e.deeper(depth))
			separator, names = ", ", names[min(1, len(names)):]
		}
		e.write(out, "}")
	default:
		e.write(out, e.toText(v))
	}
}

// quote returns s as a double-quoted literal, as Ruby's inspect does.
func quote(s string) string {
	out := []byte{'"'}
	for len(s) > 0 {
		character, size := utf8.DecodeRuneInString(s)
		switch index := strings.IndexRune("\n\t\r\x1b\a\b\f\v\"\\", character); {
		case index >= 0:
			out = append(out, '\\', `ntreabfv"\`[index])
		case character == '#' && strings.IndexAny(s[1:min(len(s), 2)], "{$@") == 0:
			out = append(out, `\#`...)
		case character == utf8.RuneError && size == 1, character == 0x7f:
			out = fmt.Appendf(out, `\x%02X`, s[0])
		case unicode.IsGraphic(character) || unicode.In(character, unicode.Cf, unicode.Co):
			out = append(out, s[:size]...)
		case character <= 0xffff:
			out = fmt.Appendf(out, `\u%04X`, character)
		default:
			out = fmt.Appendf(out, `\u{%X}`, character)
		}
		s = s[size:]
	}
	return string(append(out, '"'))
}

func symbolText(name string) string {
	if name != "" && newParser(name).word() == name {
		return ":" + name
	}
	return ":" + strconv.Quote(name)
}

var formatDirective = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^%(?:\{([^}]*)\}|(?:<([^>]*)>)?([-+ 0]*)(\d{0,7})(?:\.(\d{1,4}))?([sdiufeEgGxXob%]))`)
})

// format is Ruby's format: %s, %05d, %.2f, %x, and %{name} or %<name>d from a record.
func (e *evaluator) format(layout string, args []value.Value) string {
	var out strings.Builder
	for next := 0; ; {
		before, _, found := strings.Cut(layout, "%")
		if e.write(&out, before); !found {
			return out.String()
		}
		e.spend(10)
		m := formatDirective().FindStringSubmatch(layout[len(before):])
		if m == nil {
			e.fail("the format has a %% that starts none of %%s, %%d, %%f, %%e, %%g, %%x or %%{name}; write %%%% for the sign itself")
		}
		layout = layout[len(before)+len(m[0]):]
		var v value.Value
		switch name := m[1] + m[2]; {
		case m[6] == "%":
			v = value.String("%")
		case name != "" && len(args) == 1 && kindsOf(args[0]) == isRecord:
			if v, found = e.fieldOf(args[0], name); !found {
				e.fail("the format names %s, which the record lacks", name)
			}
		case name != "":
			e.fail("the format names %s, so it needs one record", name)
		case next == len(args):
			e.fail("the format needs more than the %d values given", len(args))
		default:
			v = args[next]
			next++
		}
		e.write(&out, e.directive(v, m[3], m[4], m[5], m[6]))
	}
}

func (e *evaluator) directive(v value.Value, flags, widthText, precision, verb string) string {
	width, _ := strconv.Atoi(widthText)
	places, err := strconv.Atoi(precision)
	var s, sign string
	if verb == "" || verb == "s" || verb == "%" {
		if s, flags = e.toText(v), strings.ReplaceAll(flags, "0", ""); err == nil {
			s = s[:runeOffset(s, places)]
		}
	} else {
		switch n := e.strictNumber(v); {
		case strings.Contains("eEgG", verb):
			if err != nil {
				places = 6
			}
			s = e.formatScientific(n, places, verb)
		case verb != "f":
			s = fmt.Sprintf("%.*"+strings.NewReplacer("i", "d", "u", "d").Replace(verb), max(places, 1), bigOf(e.round(n, 0, apd.RoundDown)))
		case err == nil:
			s = e.fixed(n, places)
		default:
			s = e.fixed(n, 6)
		}
		switch {
		case s[0] == '-':
			sign, s = "-", s[1:]
		case strings.Contains(flags, "+"):
			sign = "+"
		case strings.Contains(flags, " "):
			sign = " "
		}
		if precision != "" && !strings.Contains("feEgG", verb) {
			flags = strings.ReplaceAll(flags, "0", "") // an integer's precision replaces zero padding
		}
	}
	switch gap := max(width-len(sign)-utf8.RuneCountInString(s), 0); {
	case strings.Contains(flags, "-"):
		return sign + s + strings.Repeat(" ", gap)
	case strings.Contains(flags, "0"):
		return sign + strings.Repeat("0", gap) + s
	default:
		return strings.Repeat(" ", gap) + sign + s
	}
}

// formatScientific implements the verbs e, E, g and G.
func (e *evaluator) formatScientific(number value.Value, precision int, verb string) string {
	isShortest := strings.EqualFold(verb, "g")
	if isShortest {
		precision = max(precision, 1) - 1
	}
	rounded := new(apd.Decimal)
	_, err := apd.BaseContext.WithPrecision(uint32(precision+1)).Round(rounded, decimalOf(number))
	e.check(err)
	exponent := 0
	if !rounded.IsZero() {
		exponent = int(rounded.NumDigits()) + int(rounded.Exponent) - 1
	}
	suffix := ""
	if isShortest && exponent >= -4 && exponent <= precision {
		precision -= exponent
	} else {
		rounded.Exponent -= int32(exponent)
		suffix = fmt.Sprintf("e%+03d", exponent)
	}
	digits := e.fixed(value.Decimal{Dec: rounded}, precision)
	if isShortest && strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if verb == "E" || verb == "G" {
		suffix = strings.ToUpper(suffix)
	}
	return digits + suffix
}

// strictNumber is a number, or text that is wholly one.
func (e *evaluator) strictNumber(v value.Value) value.Value {
	if kindsOf(v)&isNumber != 0 {
		return v
	}
	if kindsOf(v)&isText == 0 {
		e.fail("%s is not a number", phraseOf(v))
	}
	n, err := value.ParseNumber(strings.TrimSpace(raw(v)))
	e.check(err)
	return n
}

var (
	leadingInteger = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[+-]?\d+(_\d+)*`) })
	leadingNumber  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[+-]?(\d+(_\d+)*(\.\d+(_\d+)*)?|\.\d+)([eE][+-]?\d+)?`)
	})
)

// leading reads the number that text starts with, or 0.
func (e *evaluator) leading(s string, syntax *regexp.Regexp) value.Value {
	s = strings.TrimSpace(s)
	s = syntax.FindString(s[:min(len(s), 2*value.MaxDigits+2)])
	if s == "" {
		return value.Int(0)
	}
	e.spend(4 + len(s))
	n, err := value.ParseNumber(strings.ReplaceAll(s, "_", ""))
	e.check(err)
	return n
}

// toNumber is the number behind to_f.
func (e *evaluator) toNumber(v value.Value) value.Value {
	switch x := v.(type) {
	case nil:
		return value.Int(0)
	case value.String, value.HTML:
		return e.leading(raw(v), leadingNumber())
	case duration:
		return x.seconds()
	case value.Time, value.Date:
		t := e.instant(v)
		return secondsOf(t.Unix(), int64(t.Nanosecond()))
	}
	return resolveRational(v)
}
