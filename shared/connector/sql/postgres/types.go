package postgres

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

var (
	isNumberLiteral = sql.MatchLiterals("NaN", "Infinity", "-Infinity", "+Infinity", "inf", "-inf", "+inf")
	isTimeLiteral   = sql.MatchLiterals("infinity", "-infinity", "+infinity")
	clockType       = sql.ColumnType{Class: sql.ClassClock, Scale: 6, HasScale: true, Minimum: value.Int(0), Maximum: value.Int(24 * 3600)}
)

// types has the names of pg_type. An array has the name of its element, after an underscore.
var types = sql.TypeTable{
	"text varchar citext": {Class: sql.ClassText},
	"bpchar":              {Class: sql.ClassText, IsPadded: true},
	"name":                {Class: sql.ClassText, Length: 63, Encode: encodeBoundedBytes},
	"char":                {Class: sql.ClassText, Length: 1, Encode: encodeBoundedBytes, IsLiteral: regexp.MustCompile(`^\\[0-3][0-7]{2}$`).MatchString},
	"int2":                sql.NewIntegerType(math.MinInt16, math.MaxInt16),
	"int4":                sql.NewIntegerType(math.MinInt32, math.MaxInt32),
	"int8":                sql.NewIntegerType(math.MinInt64, math.MaxInt64),
	"oid":                 sql.NewIntegerType(0, math.MaxUint32),
	"numeric":             {Class: sql.ClassDecimal, IsLiteral: isNumberLiteral},
	"float4":              {Class: sql.ClassFloat, FloatBits: 32, IsLiteral: isNumberLiteral},
	"float8":              {Class: sql.ClassFloat, FloatBits: 64, IsLiteral: isNumberLiteral},
	"bool":                {Class: sql.ClassBoolean},
	"bytea":               {Class: sql.ClassBinary},
	"json jsonb":          {Class: sql.ClassJSON},
	"date":                {Class: sql.ClassDate, IsLiteral: isTimeLiteral},
	"timestamp":           {Class: sql.ClassWallTime, Scale: 6, HasScale: true, IsLiteral: isTimeLiteral},
	"timestamptz":         {Class: sql.ClassInstant, Scale: 6, HasScale: true, IsLiteral: isTimeLiteral},
	"time":                clockType,
	"timetz":              {Scale: 6, HasScale: true, Encode: encodeSecondsText},
	"interval":            {Scale: 6, HasScale: true, Encode: encodeSecondsText},
	"daterange tsrange tstzrange datemultirange tsmultirange tstzmultirange": {Encode: encodeRange},
}

var lookUpType = types.BuildLookup()

// getColumnType also accepts the name that initializeConnection gives to money.
func getColumnType(typeName string) sql.ColumnType {
	scale, isMoney := parseMoneyTypeName(typeName)
	if isMoney {
		return sql.ColumnType{Class: sql.ClassDecimal, Scale: scale, HasScale: true, Decode: decodeMoney}
	}
	return lookUpType(typeName)
}

// encodeBoundedBytes is for the types that cut text to c.Length bytes without an error.
func encodeBoundedBytes(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	if err == nil && len(encoded.(value.String)) > c.Length {
		return nil, fmt.Errorf("%s is longer than the column's %d bytes", value.Describe(v), c.Length)
	}
	return encoded, err
}

var secondFraction = regexp.MustCompile(`(?i)(?:^-?|:)\d+\.(\d+)(?:$|[-+ Z])|\.(\d+) ?s`)

// encodeSecondsText checks the fraction of a second in text that the server parses. A number is in seconds.
func encodeSecondsText(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	if err != nil {
		return nil, err
	}
	match := secondFraction.FindStringSubmatch(sql.FormatText(encoded))
	if match == nil {
		return encoded, nil
	}
	return encoded, sql.CheckSecondFraction(v, match[1]+match[2], c)
}

// newIntervalEncoder returns the Encode of declaredType, an interval that discards some fields, such as `interval day`.
func newIntervalEncoder(declaredType string) func(*sql.Session, value.Value, *sql.Column) (value.Value, error) {
	return func(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
		encoded, err := encodeSecondsText(s, v, c)
		if err != nil {
			return nil, err
		}
		var isExact bool
		err = s.RunWithSavepoint(func() error {
			st := s.NewStatement()
			return st.ScanRows(fmt.Sprintf("select %[1]s::text::%[2]s = %[1]s::text::interval", st.AddParameter(sql.FormatText(encoded)), declaredType), func() {}, &isExact)
		})
		if err == nil && !isExact {
			err = fmt.Errorf("%s does not fit the type %s exactly", value.Describe(v), declaredType)
		}
		return encoded, err
	}
}

var rangeBound = regexp.MustCompile(`[^\[\](){},"]+`)

// encodeRange checks the bounds of a range of dates or times.
func encodeRange(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	text, isText := v.(value.String)
	if !isText {
		return nil, sql.NewTypeError(v, "a range such as [2027-01-01,2027-02-01)")
	}
	boundColumn := s.NewColumn("", "timestamp")
	if strings.HasPrefix(c.TypeName, "date") {
		boundColumn = s.NewColumn("", "date")
	}
	for _, bound := range rangeBound.FindAllString(string(text), -1) {
		bound = strings.TrimSpace(bound)
		if bound == "" || strings.EqualFold(bound, "empty") {
			continue
		}
		_, err := s.EncodeValue(value.String(bound), boundColumn)
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// newArrayColumn returns an array of element, which is nil if its type is not known.
func newArrayColumn(element *sql.Column) *sql.Column {
	return &sql.Column{Class: sql.ClassArray, Element: element, Encode: encodeArray}
}

// encodeArray converts a list to an array literal, or checks the elements of a literal.
func encodeArray(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	switch typed := v.(type) {
	case value.Sequence:
		literal, err := appendArray(s, nil, typed, c.Element)
		return value.String(literal), err
	case value.String:
		return v, checkArrayLiteral(s, string(typed), c.Element)
	}
	return nil, sql.NewTypeError(v, "a list")
}

// needsLiteralCheck is false if the text of c inside a literal is not in the form of a recipe's values, or is stored unchanged.
func needsLiteralCheck(c *sql.Column) bool {
	return !isMoney(c) && !c.HasClass(sql.ClassBinary, sql.ClassJSON) && (c.Class != sql.ClassOther || c.Encode != nil)
}

func checkArrayLiteral(s *sql.Session, literal string, element *sql.Column) error {
	if element == nil || !needsLiteralCheck(element) {
		return nil
	}
	var items pgtype.Array[pgtype.Text]
	err := pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(literal), &items)
	if err != nil {
		return errors.Join(sql.NewTypeError(value.String(literal), "a list or an array literal"), err)
	}
	for _, item := range items.Elements {
		if item.Valid && err == nil {
			_, err = s.EncodeValue(value.String(item.String), element)
		}
	}
	return err
}

func appendArray(s *sql.Session, data []byte, list value.Sequence, element *sql.Column) ([]byte, error) {
	data = append(data, '{')
	separator := ""
	for item, err := range list.All() {
		if err != nil {
			return nil, err
		}
		data, separator = append(data, separator...), ","
		inner, isList := item.(value.Sequence)
		if isList && !element.HasClass(sql.ClassJSON) {
			data, err = appendArray(s, data, inner, element)
		} else {
			item, err = s.EncodeValue(item, element)
			data = appendArrayElement(data, item)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(data, '}'), nil
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendArrayElement appends v, an encoded value, to data as an element of an array literal.
func appendArrayElement(data []byte, v value.Value) []byte {
	switch v.(type) {
	case nil:
		return append(data, "NULL"...)
	case value.Int, value.Decimal:
		if extended, err := value.AppendJSON(data, v); err == nil {
			return extended
		}
	}
	return append(append(append(data, '"'), arrayEscapes.Replace(sql.FormatText(v))...), '"')
}
