package code

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// A value that JSON cannot carry exactly is the string "~TAG:TEXT". The text of
// a file is its name, content type and content, each in base64, joined by colons.
const (
	tagPrefix = "~"

	tagString   = "string" // text that starts with tagPrefix
	tagInteger  = "integer"
	tagDecimal  = "decimal"
	tagDate     = "date"
	tagDatetime = "datetime"
	tagBinary   = "binary"
	tagFile     = "file"
	// tagInvalid describes a returned value that has no equivalent.
	tagInvalid = "invalid"
)

const (
	// MaxPayloadBytes bounds the encoded input, and the encoded result.
	MaxPayloadBytes = 128 << 20
	// maxSafeInteger is the greatest integer that JavaScript's JSON.parse reads exactly.
	maxSafeInteger = 1<<53 - 1
)

var errInputTooLarge = fmt.Errorf("it exceeds %d MB as JSON; pass it to the code in batches", MaxPayloadBytes>>20)

func appendValue(output []byte, v value.Value) ([]byte, error) {
	if len(output) > MaxPayloadBytes {
		return nil, errInputTooLarge
	}
	switch v := v.(type) {
	case value.Int:
		if -maxSafeInteger <= v && v <= maxSafeInteger {
			return strconv.AppendInt(output, int64(v), 10), nil
		}
		return appendTagged(output, tagInteger, v.String()), nil
	case value.BigInt:
		return appendTagged(output, tagInteger, v.String()), nil
	case value.Decimal:
		return appendTagged(output, tagDecimal, v.String()), nil
	case value.Date:
		return appendTagged(output, tagDate, v.Format(time.DateOnly)), nil
	case value.Time:
		return appendTagged(output, tagDatetime, v.Format(time.RFC3339Nano)), nil
	case value.Bytes:
		return appendTagged(output, tagBinary, base64.StdEncoding.EncodeToString(v)), nil
	case value.String, value.HTML, value.Identifier:
		text, _ := value.Text(v)
		if strings.HasPrefix(text, tagPrefix) {
			text = tagPrefix + tagString + ":" + text
		}
		return value.AppendJSON(output, value.String(text))
	case *value.File:
		return appendFile(output, v)
	case *value.Record:
		return appendRecord(output, v)
	case value.Sequence:
		return appendList(output, v)
	}
	return value.AppendJSON(output, v)
}

// appendTagged requires text that JSON does not escape.
func appendTagged(output []byte, tag, text string) []byte {
	output = append(append(output, `"`+tagPrefix...), tag...)
	return append(append(append(output, ':'), text...), '"')
}

func appendFile(output []byte, file *value.File) ([]byte, error) {
	if int64(len(output))+file.Size*4/3 > MaxPayloadBytes {
		return nil, errInputTooLarge
	}
	content, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	return appendTagged(output, tagFile, encode([]byte(file.Name))+":"+encode([]byte(file.ContentType))+":"+encode(content)), nil
}

func appendRecord(output []byte, record *value.Record) (_ []byte, err error) {
	output = append(output, '{')
	start := len(output)
	for name, field := range record.All() {
		if field == value.Value(value.Skip) {
			continue
		}
		if len(output) > start {
			output = append(output, ',')
		}
		output, err = value.AppendJSON(output, value.String(name))
		if err == nil {
			output, err = appendValue(append(output, ':'), field)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(output, '}'), nil
}

func appendList(output []byte, list value.Sequence) ([]byte, error) {
	output = append(output, '[')
	start := len(output)
	for item, err := range list.All() {
		if len(output) > start {
			output = append(output, ',')
		}
		if err == nil {
			output, err = appendValue(output, item)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(output, ']'), nil
}
