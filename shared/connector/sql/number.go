package sql

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tadka/tadka/shared/value"
)

// Float is a number encoded for a floating-point column. It never reaches a recipe.
type Float struct {
	Number  float64
	BitSize int
}

func (Float) Kind() value.Kind { return "float" }

func (f Float) String() string {
	switch {
	case math.IsInf(f.Number, 1):
		return "Infinity"
	case math.IsInf(f.Number, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f.Number, 'g', -1, f.BitSize)
}

// ConvertToNumber accepts a number, a boolean, or text that is a number.
func ConvertToNumber(v value.Value) (value.Value, error) {
	switch typed := v.(type) {
	case value.Int, value.BigInt, value.Decimal:
		return v, nil
	case value.Bool:
		return value.Int(ConvertToBit(typed)), nil
	case value.String:
		return value.ParseNumber(strings.TrimSpace(string(typed)))
	}
	return nil, NewTypeError(v, "a number")
}

func ConvertToBit(b value.Bool) int64 {
	if b {
		return 1
	}
	return 0
}

func encodeExactNumber(v value.Value, c *Column) (value.Value, error) {
	data, isBytes := v.(value.Bytes)
	if isBytes && c.Class == ClassBits {
		v = value.NewInteger(new(big.Int).SetBytes(data))
	}
	number, err := ConvertToNumber(v)
	if err != nil {
		return nil, err
	}
	decimal, isDecimal := number.(value.Decimal)
	if isDecimal && c.Class != ClassDecimal {
		integer, isInteger := decimal.Integer()
		if !isInteger {
			return nil, fmt.Errorf("%s is not a whole number; round it first", value.Describe(number))
		}
		number = integer
	}
	err = checkRange(number, c)
	if err != nil {
		return nil, err
	}
	return number, checkDigits(number, c)
}

// checkDigits rejects a number that exceeds the scale or the precision of c.
func checkDigits(number value.Value, c *Column) error {
	if !c.HasScale {
		return nil
	}
	decimal, _ := value.AsDecimal(number)
	if decimal.IsZero() {
		return nil
	}
	if int(-decimal.Exponent) > c.Scale {
		var reduced apd.Decimal
		reduced.Reduce(decimal)
		if int(-reduced.Exponent) > c.Scale {
			return fmt.Errorf("%s has more than the column's %d decimal places; round it first", value.Describe(number), c.Scale)
		}
	}
	if c.Precision > 0 && int(decimal.NumDigits())+int(decimal.Exponent) > c.Precision-c.Scale {
		return fmt.Errorf("%s has more than the column's %d digits before the decimal point", value.Describe(number), c.Precision-c.Scale)
	}
	return nil
}

func encodeFloat(v value.Value, c *Column) (value.Value, error) {
	number, err := ConvertToNumber(v)
	if err != nil {
		return nil, err
	}
	float, isExact := ConvertToFloat(number, c.FloatBits)
	if !isExact {
		return nil, fmt.Errorf("%s would be stored as %s in a %d-bit float; round it first", value.Describe(number), float, c.FloatBits)
	}
	return float, checkDigits(number, c)
}

// ConvertToFloat returns the float of bitSize bits that is nearest to number. isExact
// reports that number is the shortest decimal of that float, or its exact value.
func ConvertToFloat(number value.Value, bitSize int) (_ Float, isExact bool) {
	text := fmt.Sprint(number)
	nearest, err := strconv.ParseFloat(text, bitSize)
	float := Float{nearest, bitSize}
	if err != nil {
		return float, false
	}
	for _, shortestBitSize := range []int{bitSize, 64} {
		isEqual, _ := value.Equal(number, decodeFloat(nearest, shortestBitSize))
		if isEqual {
			return float, true
		}
	}
	exact, _ := new(big.Rat).SetString(text)
	return float, exact.Cmp(new(big.Rat).SetFloat64(nearest)) == 0
}

// CastDecimal types a number that is sent as text, which would otherwise be compared as a float.
func CastDecimal(st *Statement, v value.Value) string {
	text := fmt.Sprint(v)
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
	return fmt.Sprintf("cast(%s as decimal(%d, %d))", st.AddParameter(text), max(1, len(whole)+len(fraction)), len(fraction))
}
