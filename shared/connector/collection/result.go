package collection

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/value"
)

// encodingSet is a set of the types that SQLite lacks, and that are stored as an integer or as text.
type encodingSet uint8

const (
	encodingBoolean encodingSet = 1 << iota
	encodingDate
	encodingTime
	encodingJSON
)

// classifyText returns the encoding whose syntax text has, or 0.
func classifyText(text string) encodingSet {
	switch {
	case strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{"):
		return encodingJSON
	case !hasDateSyntax(text):
		return 0
	case len(text) == len(time.DateOnly):
		return encodingDate
	case text[len(time.DateOnly)] == ' ':
		return encodingTime
	}
	return 0
}

// mixedDeclaration is the declared type of a column with values of several types. BLOB gives it no affinity.
const mixedDeclaration = "BLOB_%d_%d"

// columnDecoder restores the types of one result column from its declared type.
type columnDecoder struct {
	// encodings are those of the loaded values, and collisions those whose syntax a loaded integer or string also has.
	encodings, collisions encodingSet
	// requiredKind is the kind of every loaded value, if they are all encoded alike.
	requiredKind value.Kind
	// scale is the number of decimal places of every loaded number, or -1.
	scale  int
	isText bool
	zone   *time.Location
}

func newColumnDecoder(declaration string, zone *time.Location) columnDecoder {
	decoder := columnDecoder{scale: -1, isText: declaration == declared[value.KindString], zone: zone}
	for kind, encoding := range map[value.Kind]encodingSet{
		value.KindBoolean: encodingBoolean, value.KindDate: encodingDate, value.KindTime: encodingTime, value.KindList: encodingJSON,
	} {
		if declaration == declared[kind] {
			decoder.encodings, decoder.requiredKind = encoding, kind
		}
	}
	_, _ = fmt.Sscanf(declaration, mixedDeclaration, &decoder.encodings, &decoder.collisions) // other declarations set neither
	scale, err := strconv.Atoi(strings.TrimPrefix(declaration, "REAL_"))
	if err == nil {
		decoder.scale = scale
	}
	return decoder
}

// decodeColumn returns the value at index in the current row of statement.
func (c columnDecoder) decodeColumn(statement *sqlite3.Stmt, index int) (value.Value, error) {
	var stored value.Value
	var encoding encodingSet
	switch statement.ColumnType(index) {
	case sqlite3.NULL:
		return nil, nil
	case sqlite3.BLOB:
		return value.Bytes(statement.ColumnBlob(index, []byte{})), nil
	case sqlite3.FLOAT:
		return c.decodeFloat(statement.ColumnFloat(index))
	case sqlite3.INTEGER:
		integer := statement.ColumnInt64(index)
		stored = value.Int(integer)
		if integer == 0 || integer == 1 {
			encoding = encodingBoolean
		}
	default:
		text := statement.ColumnText(index)
		number, isMarked := marked(text)
		if isMarked && !c.isText {
			return number, nil
		}
		stored, encoding = value.String(text), classifyText(text)
	}
	switch encoding &= c.encodings; {
	case encoding&c.collisions != 0:
		return nil, fmt.Errorf("the type of %s is ambiguous, because the column has values of several types that are stored alike; load one type, or select a cast", value.Describe(stored))
	case encoding == 0 && c.requiredKind == "":
		return stored, nil
	}
	decoded, isValid := c.decodeValue(stored, encoding)
	if !isValid {
		return nil, fmt.Errorf("%s is not a %s like the column's other values; cast the column to text in each select of the union", value.Describe(stored), c.requiredKind)
	}
	return decoded, nil
}

func (c columnDecoder) decodeValue(stored value.Value, encoding encodingSet) (decoded value.Value, isValid bool) {
	text, _ := stored.(value.String)
	switch encoding {
	case encodingBoolean:
		return value.Bool(stored == value.Int(1)), true
	case encodingDate:
		day, err := time.Parse(time.DateOnly, string(text))
		return value.DateOf(day), err == nil
	case encodingTime:
		instant, isTime := parseDatetime(string(text), c.zone)
		return value.Time{Time: instant.In(c.zone)}, isTime
	case encodingJSON:
		parsed, err := value.ParseJSON([]byte(text))
		return parsed, err == nil
	}
	return nil, false
}

func (c columnDecoder) decodeFloat(float float64) (value.Value, error) {
	number, err := fromFloat(float)
	if err != nil || c.scale < 0 {
		return number, err
	}
	padded := new(apd.Decimal)
	condition, err := exactly.Quantize(padded, number.(value.Decimal).Dec, int32(-c.scale))
	if err != nil || condition.Inexact() { // another select of a union has more decimal places
		return number, nil
	}
	return value.Decimal{Dec: padded}, nil
}
