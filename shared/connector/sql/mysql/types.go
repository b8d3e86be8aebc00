package mysql

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// zeroDatePattern matches a date with a zero month or day, which a lenient sql_mode stores.
var zeroDatePattern = regexp.MustCompile(`^\d{4}-(00-\d\d|\d\d-00)( \d\d:\d\d:\d\d(\.0+)?)?$`)

const maxClockSeconds = 838*3600 + 59*60 + 59

var (
	firstDay = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
)

// types has the names of SHOW COLUMNS and of the driver. parseDeclaration adds what a declaration's arguments say.
var types = sql.TypeTable{
	"varchar mediumtext longtext": {Class: sql.ClassText},
	"tinytext":                    {Class: sql.ClassText, Length: math.MaxUint8, Encode: encodeBoundedText},
	"text":                        {Class: sql.ClassText, Length: math.MaxUint16, Encode: encodeBoundedText},
	"char":                        {Class: sql.ClassText, IsPadded: true},
	"set":                         {Class: sql.ClassText, Encode: encodeSet},
	"enum":                        {Class: sql.ClassText, Encode: encodeLabels},
	"tinyint":                     sql.NewIntegerType(math.MinInt8, math.MaxInt8),
	"unsigned_tinyint":            sql.NewIntegerType(0, math.MaxUint8),
	"smallint":                    sql.NewIntegerType(math.MinInt16, math.MaxInt16),
	"unsigned_smallint":           sql.NewIntegerType(0, math.MaxUint16),
	"mediumint":                   sql.NewIntegerType(-1<<23, 1<<23-1),
	"unsigned_mediumint":          sql.NewIntegerType(0, 1<<24-1),
	"int":                         sql.NewIntegerType(math.MinInt32, math.MaxInt32),
	"unsigned_int":                sql.NewIntegerType(0, math.MaxUint32),
	"bigint":                      sql.NewIntegerType(math.MinInt64, math.MaxInt64),
	"unsigned_bigint":             {Class: sql.ClassInteger, Minimum: value.Int(0), Maximum: computeMaxUnsigned(64)},
	"year":                        {Class: sql.ClassInteger, Encode: encodeYear},
	"bit":                         {Class: sql.ClassBits},
	"decimal unsigned_decimal":    {Class: sql.ClassDecimal},
	"float unsigned_float":        {Class: sql.ClassFloat, FloatBits: 32},
	"double unsigned_double":      {Class: sql.ClassFloat, FloatBits: 64},
	"json":                        {Class: sql.ClassJSON, Encode: encodeJSON},
	"binary":                      {Class: sql.ClassBinary, IsPadded: true},
	"varbinary blob tinyblob mediumblob longblob vector":                                                          {Class: sql.ClassBinary},
	"geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection": {Class: sql.ClassBinary},
	"date":      {Class: sql.ClassDate, IsLiteral: zeroDatePattern.MatchString, Minimum: value.DateOf(firstDay), Maximum: value.DateOf(lastTime)},
	"datetime":  {Class: sql.ClassWallTime, HasScale: true, IsLiteral: zeroDatePattern.MatchString, Minimum: value.Time{Time: firstDay}, Maximum: value.Time{Time: lastTime}},
	"timestamp": {Class: sql.ClassSessionTime, HasScale: true, IsLiteral: zeroDatePattern.MatchString},
	// MariaDB allows a fraction after the last second, and MySQL rejects it.
	"time": {Class: sql.ClassClock, HasScale: true, Minimum: value.Int(-maxClockSeconds - 1), Maximum: value.Int(maxClockSeconds + 1)},
}

func computeMaxUnsigned(bitCount int) value.Value {
	return value.NewInteger(new(big.Int).SetUint64(math.MaxUint64 >> (64 - bitCount)))
}

var (
	declarationPattern = regexp.MustCompile(`(?s)^(\w+)(?:\((.*)\))?(.*)$`)
	labelPattern       = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelEscapes       = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// parseDeclaration returns a column of the type declaration, such as `decimal(10,2) unsigned`.
func parseDeclaration(s *sql.Session, name, declaration string) *sql.Column {
	match := declarationPattern.FindStringSubmatch(declaration)
	if match == nil {
		return s.NewColumn(name, declaration)
	}
	typeName, arguments := match[1], match[2]
	if strings.Contains(match[3], "unsigned") {
		typeName = "unsigned " + typeName
	}
	c := s.NewColumn(name, typeName)
	sizeText, scaleText, hasScale := strings.Cut(arguments, ",")
	size, _ := strconv.Atoi(sizeText) // an absent argument is 0
	switch {
	case typeName == "enum" || typeName == "set":
		for _, label := range labelPattern.FindAllStringSubmatch(arguments, -1) {
			c.Labels = append(c.Labels, labelEscapes.Replace(label[1]))
		}
	case c.HasClass(sql.ClassDecimal, sql.ClassFloat):
		c.Scale, _ = strconv.Atoi(scaleText)
		c.Precision, c.HasScale = size, hasScale
	case c.Class == sql.ClassBits:
		c.Minimum, c.Maximum = value.Int(0), computeMaxUnsigned(size)
	case c.HasScale:
		c.Scale = size
	case c.HasClass(sql.ClassText, sql.ClassBinary) && size > 0:
		c.Length = size
	}
	return c
}

// encodeYear rejects the numbers from 1 to 99, to which the server would add a century.
func encodeYear(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	year, isSmall := encoded.(value.Int)
	if err == nil && (!isSmall || (year != 0 && (year < 1901 || year > 2155))) {
		return nil, sql.NewTypeError(v, "0 or a year from 1901 to 2155")
	}
	return encoded, err
}

// encodeBoundedText rejects text that exceeds the length of c, which is in bytes for a UTF-8 column.
func encodeBoundedText(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	text, _ := encoded.(value.String)
	if utf8.RuneCountInString(string(text)) > c.Length || (c.IsLengthInBytes && len(text) > c.Length) {
		return nil, fmt.Errorf("%s is longer than the column's %d bytes", value.Describe(v), c.Length)
	}
	return encoded, err
}

// encodeSet is encodeLabels, and also accepts a list of labels.
func encodeSet(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	list, isList := v.(value.Sequence)
	if !isList {
		return encodeLabels(s, v, c)
	}
	var labels []string
	for item, err := range list.All() {
		if err != nil {
			return nil, err
		}
		label, err := value.Text(item)
		if err != nil || !slices.Contains(c.Labels, label) {
			return nil, sql.NewTypeError(item, fmt.Sprintf("one of the column's values %q", c.Labels))
		}
		labels = append(labels, label)
	}
	return value.String(strings.Join(labels, ",")), nil
}

// encodeLabels rejects a number that is not a label, which the server would take as an index or a bit mask.
func encodeLabels(s *sql.Session, v value.Value, c *sql.Column) (value.Value, error) {
	encoded, err := s.EncodeByClass(v, c)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(encoded.(value.String)))
	if sql.DecodeNumber(text).Kind().IsNumber() && !slices.Contains(c.Labels, text) {
		return nil, sql.NewTypeError(v, fmt.Sprintf("one of the column's values %q", c.Labels))
	}
	return encoded, nil
}

// inferColumn determines whether a time in a step's own SQL is for a TIMESTAMP or a DATETIME. That matters only
// if the wall time is repeated, or if the session has a fixed offset that is not the zone's at that time.
// It passes any other value to inferComparedColumn.
func inferColumn(s *sql.Session, v value.Value, site sql.ParameterSite) (*sql.Column, error) {
	t, isTime := v.(value.Time)
	if !isTime {
		return inferComparedColumn(s, v, site)
	}
	converted, err := s.ConvertToSessionZone(t)
	if err == nil && sql.GetOffset(converted.Time) == sql.GetOffset(t.In(s.Zone)) {
		return nil, nil
	}
	return s.InferTimeColumn(t, site, buildNamedColumnsQuery)
}

var equalityOperator = regexp.MustCompile(`(?i)^(=|<=>|<>|!=|(not\s+)?in\b)`)

// inferComparedColumn handles the comparisons that the server converts without a warning:
// the number 7 equals the text 007, and blank text equals the number 0.
func inferComparedColumn(s *sql.Session, v value.Value, site sql.ParameterSite) (*sql.Column, error) {
	text, isText := v.(value.String)
	isBlank := isText && strings.TrimSpace(string(text)) == ""
	if !isBlank && !value.KindOf(v).IsNumber() {
		return nil, nil
	}
	columns, operator, err := s.FindComparedColumns(site, buildNamedColumnsQuery)
	hasOnlyClasses := func(classes ...sql.Class) bool {
		return !slices.ContainsFunc(columns, func(c *sql.Column) bool { return !c.HasClass(classes...) })
	}
	switch {
	case err != nil || len(columns) == 0:
		return nil, err
	case isBlank && hasOnlyClasses(sql.ClassInteger, sql.ClassDecimal, sql.ClassFloat):
		return nil, sql.NewTypeError(v, "a number, which the column "+columns[0].Name+" requires")
	case hasOnlyClasses(sql.ClassText) && equalityOperator.MatchString(operator):
		return &sql.Column{Class: sql.ClassText}, nil
	}
	return nil, nil
}
