package code

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// resultDecoder converts a returned record to values of its declared type.
type resultDecoder struct {
	reader *value.JSONReader
	call   *action.Call
	// isJavaScript allows text for a decimal and a Date for a date, since the language has neither type.
	isJavaScript bool
}

func (l Language) decodeResult(data []byte, outputType *value.Type, call *action.Call) (value.Value, error) {
	decoder := resultDecoder{value.NewJSONReader(bytes.NewBuffer(data)), call, l.Name == "javascript"}
	result, err := decoder.readResult(outputType)
	if err == nil {
		result, err = omitItemTypes(outputType).Conform(result, call.Zone)
	}
	mismatch, isMismatch := errors.AsType[*value.Mismatch](err)
	if isMismatch {
		location := call.CodeLocation
		return nil, action.Errorf("schema", "the result of the code at %s:%d does not fit output: %w", location.File, location.Line, mismatch)
	}
	if err != nil {
		return nil, action.Errorf(l.Name, "cannot read the result of the code: %w", err)
	}
	return result, nil
}

// omitItemTypes returns outputType with any item allowed in its list fields, whose items readList has conformed.
func omitItemTypes(outputType *value.Type) *value.Type {
	if outputType == nil {
		return nil
	}
	relaxed := *outputType
	relaxed.Fields = slices.Clone(outputType.Fields)
	for index, field := range relaxed.Fields {
		if field.Type.GetItem() != nil {
			relaxed.Fields[index].Type = value.ListOf(nil)
		}
	}
	return &relaxed
}

// readResult reads the lists among the record's fields one item at a time, so that long ones are paged.
func (d resultDecoder) readResult(outputType *value.Type) (value.Value, error) {
	tokens, result := d.reader.Tokens, value.NewRecord()
	switch tokens.PeekKind() {
	case 'n':
		return result, nil
	case '{':
		_, _ = tokens.ReadToken() // PeekKind has seen it
	default:
		return d.readValue(nil)
	}
	for tokens.PeekKind() != '}' {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil, err
		}
		name, read := token.String(), d.readValue
		if tokens.PeekKind() == '[' {
			read = d.readList
		}
		field, _ := outputType.Field(name)
		v, err := read(field.Type)
		if err != nil {
			return nil, value.PrependPath("."+name, err)
		}
		result.Set(name, v)
	}
	return result, nil
}

func (d resultDecoder) readList(listType *value.Type) (value.Value, error) {
	tokens, writer, usedMemory := d.reader.Tokens, value.NewListWriter(d.call.Blobs), d.reader.UsedMemory
	_, _ = tokens.ReadToken() // PeekKind has seen it
	for index := 0; tokens.PeekKind() != ']'; index++ {
		item, err := d.readValue(listType.GetItem())
		if err == nil {
			item, err = listType.GetItem().Conform(item, d.call.Zone)
		}
		if err == nil {
			err = writer.Append(item)
		}
		if err != nil {
			return nil, value.PrependPath("["+strconv.Itoa(index)+"]", err)
		}
		d.reader.UsedMemory = usedMemory
	}
	_, _ = tokens.ReadToken()
	return writer.Finish()
}

func (d resultDecoder) readValue(expectedType *value.Type) (value.Value, error) {
	v, err := d.reader.Next()
	if err != nil {
		return nil, err
	}
	return d.resolveTags(v, expectedType)
}

// resolveTags replaces the tagged strings in v, which it changes in place.
func (d resultDecoder) resolveTags(v value.Value, expectedType *value.Type) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.String:
		return d.decodeString(string(v), cmp.Or(expectedType, &anyType).Kind)
	case value.List:
		for index, item := range v {
			v[index], err = d.resolveTags(item, expectedType.GetItem())
			if err != nil {
				return nil, value.PrependPath("["+strconv.Itoa(index)+"]", err)
			}
		}
	case *value.Record:
		values := v.Values()
		for index, name := range v.Names() {
			field, _ := expectedType.Field(name)
			values[index], err = d.resolveTags(values[index], field.Type)
			if err != nil {
				return nil, value.PrependPath("."+name, err)
			}
		}
	}
	return v, nil
}

var anyType value.Type

func (d resultDecoder) decodeString(encoded string, expectedKind value.Kind) (value.Value, error) {
	tag, text := tagString, encoded
	if strings.HasPrefix(encoded, tagPrefix) {
		tag, text, _ = strings.Cut(encoded[len(tagPrefix):], ":")
	}
	v, err := d.decodeTagged(tag, text, expectedKind)
	_, isStorageError := errors.AsType[*value.StorageError](err)
	if err != nil && !isStorageError {
		return nil, &value.Mismatch{Problem: "is invalid: " + err.Error()}
	}
	return v, err
}

func (d resultDecoder) decodeTagged(tag, text string, expectedKind value.Kind) (value.Value, error) {
	switch tag {
	case tagString:
		if expectedKind == value.KindFile {
			return value.NewFile(d.call.Blobs, "", "", strings.NewReader(text))
		}
		if expectedKind == value.KindDecimal && d.isJavaScript {
			return value.ParseNumber(text)
		}
		return value.String(text), nil
	case tagInteger:
		return value.ParseNumber(text)
	case tagDecimal:
		number, err := value.ParseNumber(text)
		decimal, _ := value.AsDecimal(number)
		return value.Decimal{Dec: decimal}, err
	case tagDate:
		return value.DateType.Conform(value.String(text), d.call.Zone)
	case tagDatetime:
		return d.decodeDatetime(text, expectedKind)
	case tagBinary:
		content, err := base64.StdEncoding.DecodeString(text)
		if expectedKind == value.KindString && utf8.Valid(content) {
			return value.String(content), err
		}
		if expectedKind != value.KindFile {
			return value.Bytes(content), err
		}
		return d.decodeFile("::" + text)
	case tagFile:
		return d.decodeFile(text)
	case tagInvalid:
		return nil, errors.New(text)
	}
	return nil, fmt.Errorf("unknown tag %q", tag)
}

func (d resultDecoder) decodeDatetime(text string, expectedKind value.Kind) (value.Value, error) {
	instant, isValid := value.ParseISOTime(text, d.call.Zone)
	if !isValid {
		return nil, fmt.Errorf("%q is not an ISO 8601 datetime", text)
	}
	if d.isJavaScript && expectedKind == value.KindDate && value.DateOf(instant).Equal(instant) {
		return value.DateOf(instant), nil
	}
	// An offset that is the project's stands for its zone, which later date arithmetic needs.
	_, offset := instant.Zone()
	_, projectOffset := instant.In(d.call.Zone).Zone()
	if offset == projectOffset {
		instant = instant.In(d.call.Zone)
	}
	return value.Time{Time: instant}, nil
}

func (d resultDecoder) decodeFile(text string) (value.Value, error) {
	encodedName, rest, _ := strings.Cut(text, ":")
	encodedType, content, _ := strings.Cut(rest, ":")
	name, nameError := base64.StdEncoding.DecodeString(encodedName)
	contentType, typeError := base64.StdEncoding.DecodeString(encodedType)
	file, err := value.NewFile(d.call.Blobs, string(name), string(contentType), base64.NewDecoder(base64.StdEncoding, strings.NewReader(content)))
	return file, cmp.Or(err, nameError, typeError)
}
