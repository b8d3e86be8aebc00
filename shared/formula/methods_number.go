package formula

import (
	"math/big"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

func rounder(mode apd.Rounder) func(call) value.Value {
	return func(c call) value.Value { return c.round(c.self, c.intArg(0, 0), mode) }
}

func hasSign(sign int) func(call) value.Value {
	return func(c call) value.Value { return value.Bool(decimalOf(c.self).Sign() == sign) }
}

func lasting(unit duration) func(call) value.Value {
	return func(c call) value.Value { return c.scale(unit, "*", c.self) }
}

// applyOperator returns a method that applies op to the receiver and its argument.
func applyOperator(op string) func(call) value.Value {
	return func(c call) value.Value { return c.binary(op, c.self, c.args[0]) }
}

// divideFloored returns the floored quotient of the receiver and its argument, and the remainder.
func (c call) divideFloored() (quotient, remainder value.Value) {
	remainder = c.binary("%", c.self, c.args[0])
	return c.round(c.binary("/", c.binary("-", c.self, remainder), c.args[0]), 0, apd.RoundHalfUp), remainder
}

// shiftByReceiver returns a method of a duration that adds it to, or subtracts it from, its argument or now.
func shiftByReceiver(op string) func(call) value.Value {
	return func(c call) value.Value {
		if len(c.args) == 0 {
			return c.binary(op, c.now(), c.self)
		}
		return c.binary(op, c.args[0], c.self)
	}
}

func measured(seconds value.Int) func(call) value.Value {
	return func(c call) value.Value { return c.binary("/", asDecimal(c.toNumber(c.self)), seconds) }
}

func numberMethods() []decl {
	return []decl{
		{"number.abs,magnitude() self", "Without its sign.", `-4.50.abs → 4.50`, func(c call) value.Value {
			if decimalOf(c.self).Sign() < 0 {
				return c.negate(c.self)
			}
			return c.self
		}},
		{"number.round(integer?, half: string) rounded", "To the nearest integer, or to so many places. A half goes away from zero, unless `half` is `:even` or `:down`.", `2.675.round(2) → 2.68`, func(c call) value.Value {
			half := c.option("half", "up")
			if half != "up" && half != "even" && half != "down" {
				c.fail("half: must be :up, :even or :down")
			}
			return rounder(apd.Rounder("half_" + half))(c)
		}},
		{"number.ceil(integer?) rounded", "Rounded up.", `1234.5.ceil(-2) → 1300`, rounder(apd.RoundCeiling)},
		{"number.floor(integer?) rounded", "Rounded down.", `-1.5.floor → -2`, rounder(apd.RoundFloor)},
		{"number.truncate(integer?) rounded", "Rounded towards zero.", `-1.59.truncate(1) → -1.5`, rounder(apd.RoundDown)},
		{"integer.even?() boolean", "Whether 2 divides it.", `4.even? → true`, func(c call) value.Value { return value.Bool(bigOf(c.self).Bit(0) == 0) }},
		{"integer.odd?() boolean", "Whether it is not even.", `-3.odd? → true`, func(c call) value.Value { return value.Bool(bigOf(c.self).Bit(0) == 1) }},
		{"number.zero?() boolean", "Whether it is 0.", `0.00.zero? → true`, hasSign(0)},
		{"number.positive?() boolean", "Whether it is above 0.", `0.positive? → false`, hasSign(1)},
		{"number.negative?() boolean", "Whether it is below 0.", `-1.negative? → true`, hasSign(-1)},
		{"number.clamp(number, number) widest", "The nearest value within the two.", `12.clamp(0, 10) → 10`, func(c call) value.Value {
			switch low, high := c.args[0], c.args[1]; {
			case c.compare(low, high) > 0:
				c.fail("clamp takes the lower bound first")
			case c.compare(c.self, low) < 0:
				return low
			case c.compare(c.self, high) > 0:
				return high
			}
			return c.self
		}},
		{"number.fdiv(number) decimal", "Divided, without flooring.", `7.fdiv(4) → 1.75`, func(c call) value.Value { return c.binary("/", asDecimal(c.self), c.args[0]) }},
		{"number.divmod(number) [number]", "The floored quotient and the remainder.", `-7.divmod(2) → [-4,1]`, func(c call) value.Value {
			quotient, remainder := c.divideFloored()
			return value.List{quotient, remainder}
		}},
		{"integer.times() {integer}? [block]", "The integers from 0 up to it, mapped with the block if there is one.", `3.times.map { |i| i * 2 } → [0,2,4]`, func(c call) value.Value {
			c.self = c.newSpan(value.Int(0), c.self, true)
			return c.mapped()
		}},
		{"integer.upto(integer) [integer]", "The integers from it up to another.", `1.upto(3).to_a → [1,2,3]`, func(c call) value.Value { return c.items(c.newSpan(c.self, c.args[0], false)) }},
		{"integer.downto(integer) [integer]", "The integers from it down to another.", `3.downto(1).to_a → [3,2,1]`, func(c call) value.Value {
			integers := c.items(c.newSpan(c.args[0], c.self, false))
			slices.Reverse(integers)
			return integers
		}},
		{"number.div(number) integer", "The floored quotient.", `7.5.div(2) → 3`, func(c call) value.Value { quotient, _ := c.divideFloored(); return quotient }},
		{"number.modulo(number) widest", "The same as `%`: the remainder, with the sign of the divisor.", `-7.modulo(3) → 2`, applyOperator("%")},
		{"number.remainder(number) widest", "The remainder, with the sign of the receiver.", `-7.remainder(3) → -1`, func(c call) value.Value {
			remainder := c.binary("%", c.self, c.args[0])
			if decimalOf(remainder).Sign()*decimalOf(c.self).Sign() < 0 {
				return c.binary("-", remainder, c.args[0])
			}
			return remainder
		}},
		{"number.pow(number) number", "The same as `**`.", `2.pow(3) → 8`, applyOperator("**")},
		{"integer.gcd(integer) integer", "The greatest common divisor.", `12.gcd(18) → 6`, func(c call) value.Value {
			return c.integer(new(big.Int).GCD(nil, nil, bigOf(c.self), bigOf(c.args[0])))
		}},
		{"integer.succ,next() self", "One more.", `1.succ → 2`, func(c call) value.Value { return c.binary("+", c.self, value.Int(1)) }},
		{"integer.pred() self", "One less.", `1.pred → 0`, func(c call) value.Value { return c.binary("-", c.self, value.Int(1)) }},
		{"integer.digits() [integer]", "Its decimal digits, the least significant first.", `120.digits → [0,2,1]`, func(c call) value.Value {
			digits := c.text()
			if digits[0] == '-' {
				c.fail("digits needs an integer of at least 0, not %s", digits)
			}
			return c.items(&counted{len(digits), func(index int) value.Value { return value.Int(digits[len(digits)-1-index] - '0') }})
		}},
		{"integer.chr() string", "The character with that code point.", `65.chr → "A"`, func(c call) value.Value {
			codePoint := c.small(c.self)
			if codePoint != int(rune(codePoint)) || !utf8.ValidRune(rune(codePoint)) {
				c.fail("%d is not a Unicode code point", codePoint)
			}
			return value.String(rune(codePoint))
		}},
		{"number.integer?() boolean", "Whether it is an integer and not a decimal.", `1.0.integer? → false`, func(c call) value.Value { return value.Bool(kindsOf(c.self) == isInteger) }},
		{"number.nonzero?() self", "The number, or nil if it is 0.", `0.nonzero? || 1 → 1`, func(c call) value.Value {
			if decimalOf(c.self).IsZero() {
				return nil
			}
			return c.self
		}},
		{"number.to_s,to_fs,to_formatted_s(integer|string?, precision: integer, delimiter: string, separator: string, strip_insignificant_zeros: boolean, unit: string, format: string, negative_format: string, area_code: boolean, extension: integer|string, country_code: integer|string) string", "As text: an integer in a base, or any number in the style `:delimited`, `:rounded`, `:percentage`, `:currency` or `:phone`.", `[255.to_s(16), 1234567.to_s(:delimited)] → ["ff","1,234,567"]`, formatNumber},
		{"integer.ordinalize() string", "With st, nd, rd or th.", `112.ordinalize → "112th"`, func(c call) value.Value {
			n := new(big.Int).Rem(bigOf(c.self), big.NewInt(100))
			if last := n.Abs(n).Int64(); last/10 != 1 && last%10 < 4 {
				return value.String(c.text() + []string{"th", "st", "nd", "rd"}[last%10])
			}
			return value.String(c.text() + "th")
		}},
		{"number|string.to_currency(unit: string, precision: integer, separator: string, delimiter: string, format: string, negative_format: string) string", "As money. In a format, `%u` is the unit and `%n` the number.", `-1234.5.to_currency(unit: "€") → "-€1,234.50"`, toCurrency},
		{"integer|string.to_phone(area_code: boolean, delimiter: string, extension: integer|string, country_code: integer|string) string", "As a North American phone number.", `1235551234.to_phone(area_code: true) → "(123) 555-1234"`, toPhone},
		{"number.seconds,second() duration", "That many seconds.", `now + 30.seconds → "2027-01-31T09:30:30Z"`, lasting(duration{clock: time.Second})},
		{"number.minutes,minute() duration", "That many minutes.", `2.minutes → 120`, lasting(duration{clock: time.Minute})},
		{"number.hours,hour() duration", "That many hours of elapsed time.", `1.5.hours → 5400`, lasting(duration{clock: time.Hour})},
		{"number.days,day() days", "That many calendar days, which keep the time of day across a clock change.", `today + 1.day → "2027-02-01"`, lasting(duration{days: 1})},
		{"number.weeks,week() days", "That many weeks.", `today - 1.week → "2027-01-24"`, lasting(duration{days: 7})},
		{"number.months,month() days", "That many months. A day that the month lacks becomes its last.", `today + 1.month → "2027-02-28"`, lasting(duration{months: 1})},
		{"number.years,year() days", "That many years.", `today + 1.year → "2028-01-31"`, lasting(duration{months: 12})},
		{"duration.ago() datetime", "That long before now.", `2.days.ago → "2027-01-29T09:30:00Z"`, shiftByReceiver("-")},
		{"duration.from_now() datetime", "That long after now.", `1.hour.from_now → "2027-01-31T10:30:00Z"`, shiftByReceiver("+")},
		{"duration.before,until(date|datetime?) any", "That long before a date or time, or before now.", `1.day.before(today) → "2027-01-30"`, shiftByReceiver("-")},
		{"duration.after,since(date|datetime?) any", "That long after a date or time, or after now.", `1.day.since(now) → "2027-02-01T09:30:00Z"`, shiftByReceiver("+")},
		{"duration.in_seconds() integer", "Its length in whole seconds.", `2.minutes.in_seconds → 120`, toInteger},
		{"duration.in_minutes() decimal", "Its length in minutes.", `90.seconds.in_minutes → 1.5`, measured(60)},
		{"duration.in_hours() decimal", "Its length in hours.", `90.minutes.in_hours → 1.5`, measured(60 * 60)},
		{"duration.in_days() decimal", "Its length in days.", `36.hours.in_days → 1.5`, measured(secondsInDay)},
		{"duration.in_weeks() decimal", "Its length in weeks.", `14.days.in_weeks → 2.0`, measured(7 * secondsInDay)},
	}
}
