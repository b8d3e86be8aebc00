package sqlite

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// types is tried in order, since a declared type may be any words.
var types = []struct {
	namePattern *regexp.Regexp
	columnType  sql.ColumnType
}{
	{regexp.MustCompile(`(?i)POINT|INTERVAL`), untyped},
	{regexp.MustCompile(`(?i)INT`), sql.NewIntegerType(math.MinInt64, math.MaxInt64)},
	{regexp.MustCompile(`(?i)DEC|NUMERIC`), sql.ColumnType{Class: sql.ClassDecimal, Encode: encodeValue, IsLiteral: isInfinity}},
	{regexp.MustCompile(`(?i)CHAR|CLOB|TEXT`), sql.ColumnType{Class: sql.ClassText, Encode: encodeValue}},
	{regexp.MustCompile(`(?i)BLOB`), sql.ColumnType{Class: sql.ClassBinary, Encode: encodeValue}},
	{regexp.MustCompile(`(?i)REAL|FLOAT|DOUBLE`), sql.ColumnType{Class: sql.ClassFloat, FloatBits: 64, IsLiteral: isInfinity}},
	{regexp.MustCompile(`(?i)BOOL`), sql.ColumnType{Class: sql.ClassBoolean}},
	{regexp.MustCompile(`(?i)DATETIME|TIMESTAMP`), sql.ColumnType{Class: sql.ClassWallTime, Encode: encodeValue}},
	{regexp.MustCompile(`(?i)DATE`), sql.ColumnType{Class: sql.ClassDate, Encode: encodeValue}},
	{regexp.MustCompile(`(?i)JSON`), sql.ColumnType{Class: sql.ClassJSON, Encode: encodeValue}},
}

var (
	untyped    = sql.ColumnType{Encode: encodeValue}
	isInfinity = sql.MatchLiterals("Infinity", "-Infinity")
	// keepsText matches the declared types whose affinity does not convert text to a number.
	keepsText = regexp.MustCompile(`(?i)^(ANY)?$|CHAR|CLOB|TEXT|BLOB`)
	isText    = regexp.MustCompile(`(?i)CHAR|CLOB|TEXT`)
)

func getColumnType(typeName string) sql.ColumnType {
	for _, entry := range types {
		if entry.namePattern.MatchString(typeName) {
			return entry.columnType
		}
	}
	return untyped
}

// encodeValue keeps the storage class of v where c allows several, and rejects a value that the affinity of c would change.
func encodeValue(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	kind := v.Kind()
	encoded := v
	switch {
	case kind == value.KindBytes && c.HasClass(sql.ClassText, sql.ClassJSON):
	case kind == value.KindString && c.Class == sql.ClassBinary:
	case kind.IsNumber() && (c.Class.IsTime() || c.HasClass(sql.ClassBinary, sql.ClassJSON)): // a time can be a Unix time or a Julian day
	default:
		var err error
		encoded, err = s.EncodeByClass(v, c)
		if err != nil {
			return nil, err
		}
	}
	switch typed := encoded.(type) {
	case value.Decimal, value.BigInt:
		if isText.MatchString(c.TypeName) {
			return value.String(fmt.Sprint(encoded)), nil
		}
		return encodeNumber(encoded, c)
	case value.String:
		if sql.DecodeNumber(strings.TrimSpace(string(typed))).Kind().IsNumber() && !keepsText.MatchString(c.TypeName) {
			return nil, fmt.Errorf("SQLite would convert the text %s to a number in a column of type %s; declare the column as text", value.Describe(v), c.TypeName)
		}
	}
	return encoded, nil
}

// encodeNumber returns number, which is not a value.Int, as the float or the integer that equals it.
func encodeNumber(number value.Value, c *sql.Column) (value.Value, error) {
	float, isExact := sql.ConvertToFloat(number, 64)
	if isExact {
		return float, nil
	}
	decimal, isDecimal := number.(value.Decimal)
	if isDecimal {
		integer, _ := decimal.Integer()
		small, isSmall := integer.(value.Int)
		if isSmall {
			return small, nil
		}
	}
	return nil, fmt.Errorf("SQLite would round %s in a column of type %q; declare the column as decimal_text, or round it first", value.Describe(number), c.TypeName)
}

func bindParameter(st *sql.Statement, v value.Value, c *sql.Column) (string, error) {
	switch typed := v.(type) {
	case value.Decimal, value.BigInt:
		float, isExact := sql.ConvertToFloat(v, 64)
		if isExact {
			v = float
		}
	case value.String:
		if c.HasClass(sql.ClassFloat, sql.ClassDecimal) && isInfinity(string(typed)) && !isText.MatchString(c.TypeName) {
			v = sql.Float{Number: math.Inf(1 - 2*strings.Count(string(typed), "-")), BitSize: 64}
		}
	case value.Time:
		if !sql.IsRecoverableFromWallTime(typed.Time, st.Zone) { // one of a repeated hour needs its offset
			v = value.String(typed.Format(sql.WallTimeLayout + "-07:00"))
		}
	}
	return st.AddParameter(sql.ConvertToDriverValue(v)), nil
}
