package formula

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// roundedDigits is the least number of significant digits that a division or a power keeps.
const roundedDigits = 34

// smallArithmetic is nil where it would overflow or has no answer.
func smallArithmetic(op string, x, y value.Int) value.Value {
	switch op {
	case "+":
		if sum := x + y; (sum > x) == (y > 0) {
			return sum
		}
	case "-":
		if difference := x - y; (difference < x) == (y > 0) {
			return difference
		}
	case "*":
		if product := x * y; x == 0 || product/x == y && (x != -1 || y != math.MinInt64) {
			return product
		}
	case "/", "%":
		if y == 0 || y == -1 {
			return nil
		}
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == "/" {
			return quotient
		}
		return remainder
	case "<":
		return value.Bool(x < y)
	case ">":
		return value.Bool(x > y)
	case "==":
		return value.Bool(x == y)
	}
	return nil
}

// small returns an integer that counts or places something.
func (e *evaluator) small(v value.Value) int {
	v = resolveRational(v)
	n, ok := v.(value.Int)
	if !ok || n > 1<<53 || n < -1<<53 {
		e.fail("expected an integer of at most 15 digits, not %s", value.Describe(v))
	}
	return int(n)
}

func bigOf(v value.Value) *big.Int {
	v = resolveRational(v)
	if n, ok := v.(value.Int); ok {
		return big.NewInt(int64(n))
	}
	return v.(value.BigInt).Int
}

// decimalOf returns a number as a decimal, which the caller must not change.
func decimalOf(v value.Value) *apd.Decimal {
	d, _ := value.AsDecimal(resolveRational(v))
	return d
}

func (e *evaluator) limitDigits(digits int) {
	if digits > value.MaxDigits {
		e.fail("a number may have at most %d digits", value.MaxDigits)
	}
	e.spend(digits/4 + digits*digits/20_000)
}

func (e *evaluator) integer(n *big.Int) value.Value {
	e.limitDigits(int(float64(n.BitLen()) * math.Ln2 / math.Ln10))
	return value.NewInteger(n)
}

func (e *evaluator) decimal(d *apd.Decimal) value.Value {
	if !d.Coeff.IsInt64() || d.Exponent > 18 || d.Exponent < -18 {
		e.limitDigits(max(int(d.NumDigits())+max(int(d.Exponent), 0), -int(d.Exponent)))
	}
	return value.Decimal{Dec: d}
}

func (e *evaluator) arithmetic(op string, a, b value.Value) value.Value {
	if isRational(a) || isRational(b) {
		result, ok := e.computeRational(op, a, b)
		if ok {
			return result
		}
	}
	if (op == "/" || op == "%") && decimalOf(b).IsZero() {
		e.fail("cannot divide by zero")
	}
	if op == "**" {
		return e.power(a, b)
	}
	if kindsOf(a)|kindsOf(b) == isInteger {
		return e.integer(bigArithmetic(op, bigOf(a), bigOf(b)))
	}
	x, y, out := decimalOf(a), decimalOf(b), new(apd.Decimal)
	var err error
	switch op {
	case "+":
		_, err = apd.BaseContext.Add(out, x, y)
	case "-":
		_, err = apd.BaseContext.Sub(out, x, y)
	case "*":
		_, err = apd.BaseContext.Mul(out, x, y)
	case "/":
		_, err = e.rounding(x).Quo(out, x, y)
		trim(out, min(x.Exponent-y.Exponent, -1))
	case "%":
		exponent := min(x.Exponent, y.Exponent)
		e.limitDigits(int(max(x.Exponent, y.Exponent) - exponent))
		out = scaled(bigArithmetic(op, unscaled(x, exponent), unscaled(y, exponent)), exponent)
	}
	e.check(err)
	return e.decimal(out)
}

// rounding is the context for dividing x or raising it to a power. It keeps
// more digits than x has, so that dividing by 1 or by 100 loses nothing.
func (e *evaluator) rounding(x *apd.Decimal) *apd.Context {
	digits := max(roundedDigits, int(x.NumDigits())+4)
	e.limitDigits(digits)
	return apd.BaseContext.WithPrecision(uint32(digits))
}

// trim drops the zeros at the end of d, but keeps the places down to exponent.
func trim(d *apd.Decimal, exponent int32) {
	if d.Reduce(d); d.Exponent > exponent {
		d.Set(scaled(unscaled(d, exponent), exponent))
	}
}

func tenTo(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// unscaled is d in units of 10**exponent, which must not exceed d's own exponent.
func unscaled(d *apd.Decimal, exponent int32) *big.Int {
	n := new(big.Int).Mul(d.Coeff.MathBigInt(), tenTo(int(d.Exponent-exponent)))
	if d.Negative {
		n.Neg(n)
	}
	return n
}

func scaled(n *big.Int, exponent int32) *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(n), exponent)
}

func bigArithmetic(op string, x, y *big.Int) *big.Int {
	out := new(big.Int)
	switch op {
	case "+":
		return out.Add(x, y)
	case "-":
		return out.Sub(x, y)
	case "*":
		return out.Mul(x, y)
	}
	_, remainder := out.QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && remainder.Sign() != y.Sign() {
		out.Sub(out, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if op == "/" {
		return out
	}
	return remainder
}

func (e *evaluator) power(a, b value.Value) value.Value {
	x, y := decimalOf(a), decimalOf(b)
	if x.IsZero() && y.Sign() < 0 {
		e.fail("cannot divide by zero")
	}
	if kindsOf(a)|kindsOf(b) == isInteger && y.Sign() >= 0 {
		if bits := bigOf(a).BitLen() - 1; bits > 0 {
			e.limitDigits(bits * min(e.small(b), 4*value.MaxDigits) * 3 / 10)
		}
		return e.integer(new(big.Int).Exp(bigOf(a), bigOf(b), nil))
	}
	if y.IsZero() {
		return value.Decimal{Dec: apd.New(10, -1)}
	}
	if _, whole := (value.Decimal{Dec: y}).Integer(); whole {
		e.spend(200)
	} else {
		e.spend(20_000)
	}
	if y.NumDigits()+int64(y.Exponent) > 9 || x.NumDigits() > 100 || y.NumDigits() > 100 {
		e.fail("a decimal power may have at most 100 digits in its base and its exponent, and 9 before the exponent's point")
	}
	out := new(apd.Decimal)
	if _, err := e.rounding(x).Pow(out, x, y); err != nil || out.Form != apd.Finite {
		e.fail("%s ** %s is too large, too small or not a real number", value.Describe(a), value.Describe(b))
	}
	e.decimal(out)
	trim(out, -1)
	return e.decimal(out)
}

// round keeps so many places of a number. With none, the result is an integer.
func (e *evaluator) round(v value.Value, places int, mode apd.Rounder) value.Value {
	v = resolveRational(v)
	if kindsOf(v) == isInteger && places >= 0 {
		return v
	}
	e.limitDigits(max(places, -places))
	d, exponent := decimalOf(v), int32(-places)
	if d.Exponent < exponent {
		unit := tenTo(int(exponent - d.Exponent))
		kept, dropped := new(big.Int).QuoRem(d.Coeff.MathBigInt(), unit, new(big.Int))
		negative := d.Negative
		d = scaled(kept, exponent)
		if dropped.Sign() != 0 && mode.ShouldAddOne(&d.Coeff, negative, dropped.Lsh(dropped, 1).Cmp(unit)) {
			d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
		}
		d.Negative = negative && !d.IsZero()
	}
	if e.spend(8); places <= 0 {
		return e.integer(unscaled(d, 0))
	}
	return e.decimal(d)
}

// fixed writes a number with exactly so many places.
func (e *evaluator) fixed(v value.Value, places int) string {
	d := decimalOf(e.round(v, places, apd.RoundHalfUp))
	e.limitDigits(places)
	return value.Decimal{Dec: scaled(unscaled(d, int32(-places)), int32(-places))}.String()
}

// asDecimal gives a number at least one place, as 45.0.
func asDecimal(v value.Value) value.Value {
	v = resolveRational(v)
	if d, ok := v.(value.Decimal); ok && d.Dec.Exponent < 0 {
		return v
	}
	return value.Decimal{Dec: scaled(unscaled(decimalOf(v), -1), -1)}
}
