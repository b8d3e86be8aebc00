package formula

import (
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// formatNumber implements to_s with no argument, with a base, or with a style.
func formatNumber(c call) value.Value {
	switch style := c.arg(0); {
	case style == nil:
		return value.String(c.toText(c.self))
	case kindsOf(style) == isInteger:
		base := c.small(style)
		if base < 2 || base > 36 || kindsOf(c.self) != isInteger {
			c.fail("%s takes a base only for an integer, and from 2 to 36", c.node.name)
		}
		digits := bigOf(c.self).Text(base)
		c.spend(len(digits))
		return value.String(digits)
	case raw(style) == "delimited":
		return value.String(c.delimitDigits(c.toText(c.self), ","))
	case raw(style) == "rounded":
		return value.String(c.delimitDigits(c.roundToPrecision(3), ""))
	case raw(style) == "percentage":
		return value.String(c.fillNumberFormat(c.option("format", "%n%"), c.delimitDigits(c.roundToPrecision(3), ""), ""))
	case raw(style) == "currency":
		return toCurrency(c)
	case raw(style) == "phone":
		return toPhone(c)
	}
	c.fail("%s has no style %s; it has :delimited, :rounded, :percentage, :currency and :phone", c.node.name, value.Describe(c.args[0]))
	return nil
}

func (c call) roundToPrecision(defaultPrecision int) string {
	digits := c.fixed(c.strictNumber(c.self), max(c.getIntegerOption("precision", defaultPrecision), 0))
	if value.Truthy(c.options.Get("strip_insignificant_zeros")) && strings.Contains(digits, ".") {
		return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	return digits
}

// delimitDigits applies the delimiter and separator options to a number's text.
func (c call) delimitDigits(number, defaultDelimiter string) string {
	var out strings.Builder
	digits, isNegative := strings.CutPrefix(number, "-")
	if isNegative {
		out.WriteByte('-')
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	for index := range whole {
		if index > 0 && (len(whole)-index)%3 == 0 {
			c.write(&out, c.option("delimiter", defaultDelimiter))
		}
		out.WriteByte(whole[index])
	}
	if fraction != "" {
		c.write(&out, c.option("separator", ".")+fraction)
	}
	return out.String()
}

func (c call) fillNumberFormat(format, number, unit string) string {
	c.limitText(strings.Count(format, "%") * (len(number) + len(unit)))
	return strings.NewReplacer("%n", number, "%u", unit).Replace(format)
}

func toCurrency(c call) value.Value {
	digits, isNegative := strings.CutPrefix(c.roundToPrecision(2), "-")
	format := c.option("format", "%u%n")
	if isNegative {
		format = c.option("negative_format", "-"+format)
	}
	return value.String(c.fillNumberFormat(format, c.delimitDigits(digits, ","), c.option("unit", "$")))
}

func toPhone(c call) value.Value {
	s, delimiter := strings.TrimSpace(c.text()), c.option("delimiter", "-")
	digits := len(s) - len(strings.TrimRight(s, "0123456789"))
	if n := len(s); digits >= 7 {
		start := n - min(digits, 10)
		area, local := s[start:n-7], s[n-7:n-4]+delimiter+s[n-4:]
		switch {
		case area != "" && value.Truthy(c.options.Get("area_code")):
			area = "(" + area + ") "
		case area != "":
			area += delimiter
		}
		s = s[:start] + area + local
	}
	if code := c.option("country_code", ""); code != "" {
		s = "+" + code + delimiter + s
	}
	if extension := c.option("extension", ""); extension != "" {
		s += " x " + extension
	}
	return value.String(s)
}
