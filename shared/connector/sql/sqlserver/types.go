package sqlserver

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	mssql "github.com/microsoft/go-mssqldb"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// getStartOfDay and getEndOfDay return the bounds of a day, as wall times.
func getStartOfDay(year int, month time.Month, day int) value.Time {
	return value.Time{Time: time.Date(year, month, day, 0, 0, 0, 0, time.UTC)}
}

func getEndOfDay(year int, month time.Month, day int) value.Time {
	return value.Time{Time: getStartOfDay(year, month, day+1).Add(-time.Nanosecond)}
}

func newMoneyType(minimum, maximum string) sql.ColumnType {
	return sql.ColumnType{Class: sql.ClassDecimal, Scale: 4, HasScale: true, Minimum: sql.DecodeNumber(minimum), Maximum: sql.DecodeNumber(maximum)}
}

var firstTime, lastTime = getStartOfDay(1, 1, 1), getEndOfDay(9999, 12, 31)

// types checks every range, since a conversion error on the server ends the transaction.
var types = sql.TypeTable{
	"varchar text":       {Class: sql.ClassText, Encode: encodeCodePageText},
	"char":               {Class: sql.ClassText, Encode: encodeCodePageText, IsPadded: true},
	"nvarchar ntext xml": {Class: sql.ClassText},
	"nchar":              {Class: sql.ClassText, IsPadded: true},
	"tinyint":            sql.NewIntegerType(0, math.MaxUint8),
	"smallint":           sql.NewIntegerType(math.MinInt16, math.MaxInt16),
	"int":                sql.NewIntegerType(math.MinInt32, math.MaxInt32),
	"bigint":             sql.NewIntegerType(math.MinInt64, math.MaxInt64),
	"decimal numeric":    {Class: sql.ClassDecimal},
	"money":              newMoneyType("-922337203685477.5808", "922337203685477.5807"),
	"smallmoney":         newMoneyType("-214748.3648", "214748.3647"),
	"real":               {Class: sql.ClassFloat, FloatBits: 32},
	"float":              {Class: sql.ClassFloat, FloatBits: 64},
	"bit":                {Class: sql.ClassBoolean},
	"uniqueidentifier":   {Encode: encodeGUID, Decode: decodeGUID},
	"binary":             {Class: sql.ClassBinary, IsPadded: true},
	"varbinary image timestamp geography geometry hierarchyid": {Class: sql.ClassBinary},
	"date":           {Class: sql.ClassDate, Minimum: value.DateOf(firstTime.Time), Maximum: value.DateOf(lastTime.Time)},
	"datetime2":      {Class: sql.ClassWallTime, Scale: 7, HasScale: true, Minimum: firstTime, Maximum: lastTime},
	"datetimeoffset": {Class: sql.ClassInstant, Scale: 7, HasScale: true, Minimum: firstTime, Maximum: lastTime},
	"datetime":       {Class: sql.ClassWallTime, Scale: 3, HasScale: true, Minimum: getStartOfDay(1753, 1, 1), Maximum: lastTime, Encode: encodeCoarseTime},
	"smalldatetime":  {Class: sql.ClassWallTime, HasScale: true, Minimum: getStartOfDay(1900, 1, 1), Maximum: getEndOfDay(2079, 6, 6), Encode: encodeCoarseTime},
	"time":           {Class: sql.ClassClock, Scale: 7, HasScale: true, Minimum: value.Int(0), Maximum: sql.DecodeNumber("86399.9999999")},
}

// encodeCoarseTime checks the resolution of datetime, which is 1/300 s, and of smalldatetime, which is a minute.
func encodeCoarseTime(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	if err != nil {
		return nil, err
	}
	t := encoded.(value.Time)
	lastDigit := t.Nanosecond() / int(time.Millisecond) % 10
	switch {
	case c.Scale == 0 && t.Second() != 0:
		return nil, fmt.Errorf("%s has seconds, and a smalldatetime holds whole minutes; round it first", value.Describe(v))
	case lastDigit != 0 && lastDigit != 3 && lastDigit != 7:
		return nil, fmt.Errorf("%s is not a multiple of 1/300 second, as a datetime is; round it first", value.Describe(v))
	}
	return t, nil
}

var guidPattern = regexp.MustCompile(`^\{?([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})\}?$`)

// encodeGUID rejects longer text, which the server would cut to 36 characters.
func encodeGUID(_ *sql.Session, v value.Value, _ *sql.Column) (value.Value, error) {
	text, _ := v.(value.String)
	match := guidPattern.FindStringSubmatch(string(text))
	if match == nil {
		return nil, sql.NewTypeError(v, "a GUID")
	}
	return value.String(match[1]), nil
}

func decodeGUID(_ *sql.Session, raw any, _ *sql.Column) (value.Value, error) {
	var id mssql.UniqueIdentifier
	err := id.Scan(raw)
	return value.String(id.String()), err
}

// encodingsByCodePage has the code page of every collation, except UTF-8.
var encodingsByCodePage = map[int]encoding.Encoding{
	437: charmap.CodePage437, 850: charmap.CodePage850, 874: charmap.Windows874,
	932: japanese.ShiftJIS, 936: simplifiedchinese.GBK, 949: korean.EUCKR, 950: traditionalchinese.Big5,
	1250: charmap.Windows1250, 1251: charmap.Windows1251, 1252: charmap.Windows1252, 1253: charmap.Windows1253, 1254: charmap.Windows1254,
	1255: charmap.Windows1255, 1256: charmap.Windows1256, 1257: charmap.Windows1257, 1258: charmap.Windows1258,
}

// encodeCodePageText rejects a character that the server would replace with a question mark or a similar character.
func encodeCodePageText(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	codePage := encodingsByCodePage[c.CodePage]
	if err != nil || codePage == nil {
		return encoded, err
	}
	_, err = codePage.NewEncoder().String(string(encoded.(value.String)))
	if err != nil {
		return nil, fmt.Errorf("%s has a character that is not in the column's code page %d; declare the column as nvarchar", value.Describe(v), c.CodePage)
	}
	return encoded, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// bindParameter sends all of a column's values as one type, since a table of
// values converts each to the type of the highest precedence among them.
func bindParameter(st *sql.Statement, v value.Value, c *sql.Column) (string, error) {
	switch v := v.(type) {
	case nil:
		if c.HasClass(sql.ClassBinary) {
			return "cast(null as varbinary(1))", nil
		}
	case value.String:
		// A comparison with nvarchar converts the column, which prevents an index seek.
		if c != nil && (strings.EqualFold(c.TypeName, "varchar") || strings.EqualFold(c.TypeName, "char")) && isASCII(string(v)) {
			return st.AddParameter(mssql.VarChar(v)), nil
		}
	case value.Int, value.BigInt, value.Decimal:
		if c.HasClass(sql.ClassDecimal) {
			return st.AddParameter(fmt.Sprint(v)), nil
		}
		_, isInt := v.(value.Int)
		if !isInt {
			return sql.CastDecimal(st, v), nil
		}
	case value.Date:
		return "cast(" + st.AddParameter(sql.ConvertToDriverValue(v)) + " as date)", nil
	case value.Time:
		if c.HasClass(sql.ClassInstant) {
			if sql.GetOffset(v.Time)%time.Minute != 0 { // the protocol has no seconds in an offset
				return st.AddParameter(v.UTC()), nil
			}
			return st.AddParameter(v.Time), nil
		}
		text := "cast(" + st.AddParameter(v.Format("2006-01-02T15:04:05.9999999")) + " as datetime2)"
		if c != nil && strings.HasSuffix(strings.ToLower(c.TypeName), "datetime") { // its 1/300 s equals no datetime2
			text = "cast(" + text + " as " + c.TypeName + ")"
		}
		return text, nil
	}
	return st.AddParameter(sql.ConvertToDriverValue(v)), nil
}

// comparisonPrefix matches the end of SQL before the operand of a comparison, and not of `@name =`.
var comparisonPrefix = regexp.MustCompile(`(?i)(?:(?:^|[^@\w])\w+|\])\s*(?:[<>=!]+|\s(?:not\s+)?(?:like|in\s*\(?))\s*$`)

// inferColumn makes compared text a varchar if it is ASCII, and determines whether a time is for a datetimeoffset.
func inferColumn(s *sql.Session, v value.Value, site sql.ParameterSite) (*sql.Column, error) {
	switch v := v.(type) {
	case value.String:
		if comparisonPrefix.MatchString(site.GetPrefixEnd()) {
			return s.NewColumn("", "varchar"), nil
		}
	case value.Time:
		if sql.GetOffset(v.In(s.Zone)) != 0 { // the server takes a time without an offset as UTC
			return s.InferTimeColumn(v, site, buildNamedColumnsQuery)
		}
	}
	return nil, nil
}
