package collection

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/value"
)

// A decimal of up to 15 digits is held as the float that prints as it, so SQLite
// compares and sorts it rightly, while all arithmetic is done here on its digits.
// A query that meets a wider number runs again with its numbers as text that ends
// in a mark, and with the collation named decimal to compare them.
const (
	floatDigits = 15
	// mark is white space to SQLite, which so still reads the text as a number.
	mark = "\f"
)

// A quotient has at least this many decimal places, and at least floatDigits digits.
const quotientPlaces = 6

var exactly = apd.BaseContext.WithPrecision(value.MaxDigits)

// narrow returns the float that stands for d, if there is one.
func narrow(d *apd.Decimal) (float64, bool) {
	if d.NumDigits() > floatDigits {
		d, _ = new(apd.Decimal).Reduce(d)
	}
	f, err := d.Float64()
	// Past 1e15, a float is compared with an integer by its binary value.
	return f, err == nil && d.NumDigits() <= floatDigits && math.Abs(f) <= 1e15 && d.Exponent > -290
}

// stored is a number as SQLite holds it: an int64, a float64 or marked text.
func stored(n value.Value, wide bool) any {
	switch n := n.(type) {
	case value.Int:
		if !wide {
			return int64(n)
		}
	case value.Decimal:
		if f, ok := narrow(n.Dec); ok && !wide {
			return f
		}
		if n.Dec.Exponent >= 0 {
			return n.String() + ".0" + mark // so that it does not divide as an integer
		}
	}
	return fmt.Sprint(n, mark)
}

func fromFloat(f float64) (value.Value, error) {
	d, err := new(apd.Decimal).SetFloat64(f)
	if err != nil || d.Form != apd.Finite {
		return nil, fmt.Errorf("%v is not a number", f)
	}
	return value.Decimal{Dec: d}, nil
}

// numberOf is null for null. Text must be a number, where SQLite would take it as zero.
func numberOf(arg sqlite3.Value) (value.Value, error) {
	switch arg.Type() {
	case sqlite3.NULL:
		return nil, nil
	case sqlite3.INTEGER:
		return value.Int(arg.Int64()), nil
	case sqlite3.FLOAT:
		return fromFloat(arg.Float())
	}
	return value.ParseNumber(strings.TrimSpace(arg.Text()))
}

var errTooWide = errors.New("a number is too wide for a float")

func (d *database) result(ctx sqlite3.Context, n value.Value, err error) {
	if err != nil {
		ctx.ResultError(err)
		return
	}
	if n == nil {
		return
	}
	if exact, ok := n.(value.Decimal); ok { // a float has no trailing zeros either
		reduced, _ := new(apd.Decimal).Reduce(exact.Dec)
		n = value.Decimal{Dec: reduced}
	}
	switch n := stored(n, d.wide).(type) {
	case int64:
		ctx.ResultInt64(n)
	case float64:
		ctx.ResultFloat(n)
	case string:
		if ctx.ResultText(n); !d.wide {
			d.tooWide = true
			ctx.ResultError(errTooWide)
		}
	}
}

type operation func(z, x, y *apd.Decimal) (apd.Condition, error)

// compute gives an integer for two integers.
func compute(op operation, a, b value.Value) (value.Value, error) {
	x, _ := value.AsDecimal(a)
	y, _ := value.AsDecimal(b)
	z := value.Decimal{Dec: new(apd.Decimal)}
	if condition, err := op(z.Dec, x, y); err != nil {
		return nil, err
	} else if condition.Inexact() {
		return nil, fmt.Errorf("a number may have at most %d digits", value.MaxDigits)
	}
	if a.Kind() == value.KindInteger && b.Kind() == value.KindInteger {
		if n, err := z.Dec.Int64(); err == nil {
			return value.Int(n), nil
		}
		n, _ := z.Integer()
		return n, nil
	}
	return z, nil
}

func quotient(a, b value.Value) (value.Value, error) {
	x, _ := value.AsDecimal(a)
	y, _ := value.AsDecimal(b)
	whole := x.NumDigits() + int64(x.Exponent) - y.NumDigits() - int64(y.Exponent) + 1
	digits := max(floatDigits, whole+max(quotientPlaces, int64(-x.Exponent)))
	z := new(apd.Decimal)
	_, err := apd.BaseContext.WithPrecision(uint32(min(digits, value.MaxDigits))).Quo(z, x, y)
	z.Reduce(z)
	return value.Decimal{Dec: z}, err
}

func isZero(n value.Value) bool { d, _ := value.AsDecimal(n); return d.IsZero() }

// functions are given numbers, none of them null. They replace SQLite's own of the same name.
var functions = map[string]struct {
	counts []int
	run    func(n ...value.Value) (value.Value, error)
}{
	"decimal_add": {[]int{2}, func(n ...value.Value) (value.Value, error) { return compute(exactly.Add, n[0], n[1]) }},
	"decimal_sub": {[]int{2}, func(n ...value.Value) (value.Value, error) { return compute(exactly.Sub, n[0], n[1]) }},
	"decimal_mul": {[]int{2}, func(n ...value.Value) (value.Value, error) { return compute(exactly.Mul, n[0], n[1]) }},
	"decimal_mod": {[]int{2}, func(n ...value.Value) (value.Value, error) {
		if isZero(n[1]) {
			return nil, nil
		}
		return compute(exactly.Rem, n[0], n[1])
	}},
	"decimal_div": {[]int{2}, func(n ...value.Value) (value.Value, error) {
		switch {
		case isZero(n[1]):
			return nil, nil
		case n[0].Kind() == value.KindInteger && n[1].Kind() == value.KindInteger:
			return compute(exactly.QuoInteger, n[0], n[1])
		}
		return quotient(n[0], n[1])
	}},
	"decimal": {[]int{1}, func(n ...value.Value) (value.Value, error) {
		d, _ := value.AsDecimal(n[0])
		return value.Decimal{Dec: d}, nil
	}},
	"decimal_integer": {[]int{1}, func(n ...value.Value) (value.Value, error) {
		number, _ := value.AsDecimal(n[0])
		whole := value.Decimal{Dec: new(apd.Decimal)}
		number.Modf(whole.Dec, nil)
		integer, _ := whole.Integer()
		return integer, nil
	}},
	"abs": {[]int{1}, func(n ...value.Value) (value.Value, error) {
		return compute(func(z, x, _ *apd.Decimal) (apd.Condition, error) { return exactly.Abs(z, x) }, n[0], n[0])
	}},
	"round": {[]int{1, 2}, func(n ...value.Value) (value.Value, error) {
		places, ok := append(n, value.Int(0))[1].(value.Int)
		if !ok || max(places, -places) > 1000 {
			return nil, errors.New("round takes a whole number of places, up to 1000")
		}
		x, _ := value.AsDecimal(n[0])
		z := new(apd.Decimal)
		_, err := exactly.Quantize(z, x, int32(-places))
		return value.Decimal{Dec: z}, err
	}},
}

// total is sum, total and avg, also over a window.
type total struct {
	*database
	name  string
	sum   value.Value
	count int64
}

func (t *total) add(ctx sqlite3.Context, arg sqlite3.Value, op operation, count int64) {
	n, err := numberOf(arg)
	if n != nil {
		t.count += count
		n, err = compute(op, t.sum, n)
	}
	if err != nil {
		ctx.ResultError(fmt.Errorf("%s: %w", t.name, err))
	} else if n != nil {
		t.sum = n
	}
}

func (t *total) Step(ctx sqlite3.Context, arg ...sqlite3.Value) { t.add(ctx, arg[0], exactly.Add, 1) }

func (t *total) Inverse(ctx sqlite3.Context, arg ...sqlite3.Value) {
	t.add(ctx, arg[0], exactly.Sub, -1)
}

func (t *total) Value(ctx sqlite3.Context) {
	switch {
	case t.count == 0 && t.name != "total":
	case t.name == "avg":
		mean, err := quotient(t.sum, value.Int(t.count))
		t.result(ctx, mean, err)
	default:
		t.result(ctx, t.sum, nil)
	}
}

// collateDecimal compares as numbers when either side is marked as one.
func collateDecimal(a, b []byte) int {
	x, y := string(a), string(b)
	if strings.HasSuffix(x, mark) || strings.HasSuffix(y, mark) {
		m, _ := value.ParseNumber(strings.TrimSpace(x))
		n, _ := value.ParseNumber(strings.TrimSpace(y))
		if order, ok := value.Compare(m, n); ok {
			return order
		}
	}
	return strings.Compare(x, y)
}

// marked returns the number that text stands for, if it does.
func marked(text string) (value.Value, bool) {
	digits, ok := strings.CutSuffix(text, mark)
	if !ok {
		return nil, false
	}
	n, err := value.ParseNumber(digits)
	return n, err == nil
}

const functionFlags = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS

func (d *database) defineFunctions() error {
	errs := []error{
		d.defineComparisonFunctions(), d.defineDatetimeFunctions(), d.defineCaseFunctions(),
		d.conn.CreateCollation("decimal", collateDecimal),
		d.conn.CreateFunction("decimal_marked", 1, functionFlags, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			if t := arg[0].Type(); t != sqlite3.INTEGER && t != sqlite3.FLOAT {
				ctx.ResultValue(arg[0])
				return
			}
			n, err := numberOf(arg[0])
			d.result(ctx, n, err)
		}),
		d.conn.CreateFunction("decimal_plain", 1, functionFlags, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
			if arg[0].Type() != sqlite3.TEXT || !strings.HasSuffix(arg[0].Text(), mark) {
				ctx.ResultValue(arg[0])
			} else if n, err := strconv.ParseInt(strings.TrimSuffix(arg[0].Text(), mark), 10, 64); err == nil {
				ctx.ResultInt64(n)
			} else {
				ctx.ResultText(strings.TrimSuffix(arg[0].Text(), mark))
			}
		}),
	}
	for _, name := range []string{"sum", "total", "avg"} {
		errs = append(errs, d.conn.CreateWindowFunction(name, 1, functionFlags, func() sqlite3.AggregateFunction {
			return &total{database: d, name: name, sum: value.Int(0)}
		}))
	}
	for name, f := range functions {
		for _, count := range f.counts {
			errs = append(errs, d.conn.CreateFunction(name, count, functionFlags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
				numbers := make([]value.Value, len(args))
				for i, arg := range args {
					var err error
					if numbers[i], err = numberOf(arg); numbers[i] == nil {
						d.result(ctx, nil, err)
						return
					}
				}
				n, err := f.run(numbers...)
				d.result(ctx, n, err)
			}))
		}
	}
	return errors.Join(errs...)
}
