package oracle

import (
	"fmt"
	"strings"
	"time"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// types has the driver's names for the wire types, in which nchar is VARCHAR2. DATE has a time of day.
var types = sql.TypeTable{
	"nchar varchar long longvarchar ocicloblocator": {Class: sql.ClassText},
	"char":                                  {Class: sql.ClassText, IsPadded: true},
	"number":                                {Class: sql.ClassDecimal, Encode: encodeNumber},
	"ibfloat bfloat":                        {Class: sql.ClassFloat, FloatBits: 32},
	"ibdouble bdouble":                      {Class: sql.ClassFloat, FloatBits: 64},
	"raw longraw longvarraw ocibloblocator": {Class: sql.ClassBinary},
	"date":                                  {Class: sql.ClassWallTime, HasScale: true},
	"timestamp timestampdty":                {Class: sql.ClassWallTime},
	"timestamptz timestamptz_dty timestampeltz timestampltz_dty": {Class: sql.ClassInstant},
}

// maxSignificantDigits is the most that a NUMBER holds, as 20 digits of base 100.
const maxSignificantDigits = 40

// encodeNumber rejects the digits that a NUMBER without a precision would round.
func encodeNumber(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	number, err := s.EncodeByClass(v, c)
	if err != nil {
		return nil, err
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(fmt.Sprint(number), "-"), ".")
	pairs := strings.Repeat("0", len(whole)%2) + whole + fraction + strings.Repeat("0", len(fraction)%2)
	for strings.HasPrefix(pairs, "00") || strings.HasSuffix(pairs, "00") {
		pairs = strings.TrimSuffix(strings.TrimPrefix(pairs, "00"), "00")
	}
	if len(pairs) > maxSignificantDigits {
		return nil, fmt.Errorf("%s has more digits than a NUMBER holds; round it first", value.Describe(number))
	}
	return number, nil
}

// maxVarchar is the most bytes that every Oracle takes as a VARCHAR2 or RAW in SQL.
const maxVarchar = 2000

// bindParameter spells out formats, since the session's own depend on its territory.
func bindParameter(st *sql.Statement, v value.Value, c *sql.Column) (string, error) {
	switch v := v.(type) {
	case value.Bool:
		return st.AddParameter(sql.ConvertToBit(v)), nil
	case value.BigInt, value.Decimal:
		return "to_number(" + st.AddParameter(formatWithoutDecimalMark(fmt.Sprint(v))) + ")", nil
	case sql.Float: // the driver would send a NUMBER, which has a smaller range
		function := map[int]string{32: "to_binary_float(", 64: "to_binary_double("}[v.BitSize]
		return function + st.AddParameter(formatWithoutDecimalMark(fmt.Sprint(sql.DecodeNumber(v.String())))) + ")", nil
	case value.Date:
		return "to_date(" + st.AddParameter(sql.ConvertToDriverValue(v)) + ", 'YYYY-MM-DD')", nil
	case value.Time:
		const layout = "2006-01-02 15:04:05.000000000"
		switch {
		case c.HasClass(sql.ClassInstant):
			if sql.GetOffset(v.Time)%time.Minute != 0 {
				v.Time = v.UTC()
			}
			return "to_timestamp_tz(" + st.AddParameter(v.Format(layout+" -07:00")) + ", 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')", nil
		case c != nil && strings.EqualFold(c.TypeName, "date"): // a comparison with a TIMESTAMP converts the column, which prevents an index scan
			return "to_date(" + st.AddParameter(v.Format(time.DateTime)) + ", 'YYYY-MM-DD HH24:MI:SS')", nil
		}
		return "to_timestamp(" + st.AddParameter(v.Format(layout)) + ", 'YYYY-MM-DD HH24:MI:SS.FF9')", nil
	case value.String:
		if len(v) > 2*maxVarchar {
			return st.AddParameter(ora.Clob{String: string(v), Valid: true}), nil
		}
		if c.HasClass(sql.ClassText) && c.IsPadded && c.Length > 0 {
			// A parameter is a VARCHAR2, which equals a CHAR only with its padding. Unlike a cast, this never truncates.
			length := "length"
			if c.IsLengthInBytes {
				length = "lengthb"
			}
			return fmt.Sprintf("(%s || rpad(' ', %d - %s(%s)))", st.AddParameter(string(v)), c.Length, length, st.AddParameter(string(v))), nil
		}
	case value.Bytes:
		if len(v) > maxVarchar {
			return st.AddParameter(ora.Blob{Data: v, Valid: true}), nil
		}
	}
	return st.AddParameter(sql.ConvertToDriverValue(v)), nil
}

// formatWithoutDecimalMark returns number as digits and an exponent, which every territory parses alike.
func formatWithoutDecimalMark(number string) string {
	whole, fraction, _ := strings.Cut(number, ".")
	return fmt.Sprintf("%s%sE-%d", whole, fraction, len(fraction))
}
