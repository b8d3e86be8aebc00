package value

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// MaxDigits bounds a number's length when written out, so that 1e999999999
// is refused instead of printed.
const MaxDigits = 10_000

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// NewInteger returns n as an Int if it fits, and otherwise as a BigInt that keeps n.
func NewInteger(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return BigInt{n}
}

// ParseNumber reads a number in base ten. It is a decimal if it has a point or
// an exponent, and an integer otherwise.
func ParseNumber(s string) (Value, error) {
	if v, ok := parseShort(s); ok {
		return v, nil
	}
	if len(s) > MaxDigits {
		return nil, errTooManyDigits
	}
	if !numberSyntax.MatchString(s) {
		return nil, fmt.Errorf("%s is not a number", Describe(String(s)))
	}
	if !strings.ContainsAny(s, ".eE") {
		n, _ := new(big.Int).SetString(s, 10)
		return NewInteger(n), nil
	}
	d, _, err := apd.NewFromString(s)
	if err != nil || max(d.Exponent, -d.Exponent) > MaxDigits {
		return nil, errTooManyDigits
	}
	return Decimal{d}, nil
}

var errTooManyDigits = fmt.Errorf("a number may have at most %d digits", MaxDigits)

// parseShort reads the common case, up to 18 characters with no exponent.
func parseShort(s string) (Value, bool) {
	digits, negative := strings.CutPrefix(s, "-")
	if digits == "" || len(digits) > 18 {
		return nil, false
	}
	var n int64
	point := -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case '0' <= c && c <= '9':
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return nil, false
		}
	}
	if negative {
		n = -n
	}
	if point < 0 {
		return Int(n), true
	}
	return Decimal{apd.New(n, int32(point+1-len(digits)))}, true
}

// AsDecimal returns any number as a decimal, which the caller must not change.
func AsDecimal(v Value) (*apd.Decimal, bool) {
	switch v := v.(type) {
	case Int:
		return apd.New(int64(v), 0), true
	case BigInt:
		return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(v.Int), 0), true
	case Decimal:
		return v.Dec, true
	}
	return nil, false
}

// Integer returns d as an integer, if it has no fraction.
func (d Decimal) Integer() (Value, bool) {
	whole, fraction, _ := strings.Cut(d.String(), ".")
	if strings.Trim(fraction, "0") != "" {
		return nil, false
	}
	n, _ := new(big.Int).SetString(whole, 10)
	return NewInteger(n), true
}

func (n Int) String() string    { return strconv.FormatInt(int64(n), 10) }
func (n BigInt) String() string { return n.Int.String() }

// String never uses an exponent or a negative zero.
func (d Decimal) String() string { return string(d.appendText(make([]byte, 0, 24))) }

func (d Decimal) appendText(out []byte) []byte {
	if d.Dec.IsZero() {
		return apd.New(0, min(d.Dec.Exponent, 0)).Append(out, 'f')
	}
	return d.Dec.Append(out, 'f')
}

// FormatCanonical is String without trailing zeros after the point, so equal decimals give equal text.
func (d Decimal) FormatCanonical() string {
	text := d.String()
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
