package formula

import (
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// rational is a difference in days, or a number computed from one. Unlike an integer it divides without flooring.
// It is exported as an integer if it is whole, and as a decimal otherwise.
type rational struct{ ratio *big.Rat }

func (r rational) Kind() value.Kind {
	if r.ratio.IsInt() {
		return value.KindInteger
	}
	return value.KindDecimal
}

func isRational(v value.Value) bool {
	_, ok := v.(rational)
	return ok
}

// resolveRational converts a rational to an integer or a decimal, and returns any other value unchanged.
func resolveRational(v value.Value) value.Value {
	r, ok := v.(rational)
	if !ok {
		return v
	}
	if r.ratio.IsInt() {
		return value.NewInteger(r.ratio.Num())
	}
	numerator, quotient := scaled(r.ratio.Num(), 0), new(apd.Decimal)
	precision := uint32(max(roundedDigits, numerator.NumDigits()+4))
	_, _ = apd.BaseContext.WithPrecision(precision).Quo(quotient, numerator, scaled(r.ratio.Denom(), 0)) // the denominator is positive
	trim(quotient, -1)
	return value.Decimal{Dec: quotient}
}

func convertToRatio(number value.Value) *big.Rat {
	if r, ok := number.(rational); ok {
		return r.ratio
	}
	decimal := decimalOf(number)
	exponent := min(decimal.Exponent, 0)
	return new(big.Rat).SetFrac(unscaled(decimal, exponent), tenTo(int(-exponent)))
}

// computeRational applies op to the numbers a and b, at least one of which is a rational.
// ok is false if op should be applied to their resolved values instead.
func (e *evaluator) computeRational(op string, a, b value.Value) (result value.Value, ok bool) {
	x, y, ratio := convertToRatio(a), convertToRatio(b), new(big.Rat)
	isDecimalOperand := func(v value.Value) bool { return !isRational(v) && kindsOf(v) == isDecimal }
	hasDecimal := isDecimalOperand(a) || isDecimalOperand(b)
	switch {
	case hasDecimal && (kindsOf(a) == isInteger || kindsOf(b) == isInteger): // the decimal keeps its scale
		return nil, false
	case op == "+":
		ratio.Add(x, y)
	case op == "-":
		ratio.Sub(x, y)
	case op == "*":
		ratio.Mul(x, y)
	case op == "/" && y.Sign() != 0:
		ratio.Quo(x, y)
	case op == "%" && y.Sign() != 0:
		ratio.Quo(x, y)
		ratio.SetInt(new(big.Int).Div(ratio.Num(), ratio.Denom()))
		ratio.Sub(x, ratio.Mul(ratio, y))
	case op == "**" && x.IsInt() && !hasDecimal && y.IsInt() && y.Sign() >= 0:
		ratio = convertToRatio(e.power(a, b))
	default:
		return nil, false
	}
	e.integer(ratio.Num()) // both calls enforce the digit limit
	e.integer(ratio.Denom())
	if hasDecimal {
		return asDecimal(resolveRational(rational{ratio})), true
	}
	return rational{ratio}, true
}
