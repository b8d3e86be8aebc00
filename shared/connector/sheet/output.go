package sheet

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

// ambiguityError is a cell's error that concerns its whole column. Other rows may have been
// read under the wrong assumption, so on_error does not apply to it.
type ambiguityError struct{ error }

// RejectFunc receives the record of a row that cannot be read. An error from it stops the reading.
type RejectFunc func(failure *value.Record) error

var (
	failureType = value.RecordOf(
		value.Field{Name: "row", Type: value.IntegerType},
		value.Field{Name: "line", Type: value.IntegerType},
		value.Field{Name: "column", Type: value.StringType, Optional: true},
		value.Field{Name: "reason", Type: value.StringType},
		value.Field{Name: "error", Type: value.StringType},
		value.Field{Name: "cells", Type: value.ListOf(value.StringType)},
	)
	failureShape = value.NewShape(failureType.FieldNames()...)
)

// trailingAdvice is the part of a cell's error that follows its cause. The cell's text precedes it, in quotes.
var trailingAdvice = regexp.MustCompile(`; [^"]*$`)

// rejectRow passes row to Reject, or returns an error if the step must fail. If columnName
// is empty, the text of cause is a predicate of the row. advice ends the error's message.
func (t *table) rejectRow(row Row, columnName string, cause error, advice string) error {
	var column value.Value
	reason, err := "the row "+cause.Error(), fmt.Errorf("row %d %w%s", row.Number, cause, advice)
	if columnName != "" {
		column = value.String(columnName)
		reason, err = trailingAdvice.ReplaceAllString(cause.Error(), ""), fmt.Errorf("row %d, column %s: %w%s", row.Number, columnName, cause, advice)
	}
	if _, isAmbiguous := errors.AsType[ambiguityError](err); isAmbiguous || t.Reject == nil {
		return err
	}
	cells := make(value.List, len(row.Cells))
	for index, cell := range row.Cells {
		cells[index] = value.String(strings.Clone(cell.Text)) // the text would retain its whole chunk of the file
	}
	return t.Reject(failureShape.Record(value.Int(row.Number), value.Int(row.Number+row.ExtraLineCount), column, value.String(reason), value.String(err.Error()), cells))
}

func isContinue(onError string) bool { return strings.EqualFold(onError, "continue") }

// rowWindow applies offset and limit.
type rowWindow struct {
	offset, limit, rowCount int
	hasMore                 bool
}

// addRow appends record to writer if it is within the window, and returns errStopped if it is past it.
func (w *rowWindow) addRow(writer *value.ListWriter, record *value.Record) error {
	w.rowCount++
	w.hasMore = w.rowCount-w.offset > w.limit
	switch {
	case w.hasMore:
		return errStopped
	case w.rowCount <= w.offset:
		return nil
	}
	return writer.Append(record)
}

func checkRange(offset, limit int) error {
	switch {
	case offset < 0:
		return &value.Mismatch{Path: "offset", Problem: "must be 0 or more"}
	case limit < 0:
		return &value.Mismatch{Path: "limit", Problem: "must be 0 or more"}
	}
	return nil
}

// CollectOutput returns the fields of GetOutputFields. read receives the Reader's Reject.
func (s Settings) CollectOutput(blobs value.Blobs, read func(RejectFunc) iter.Seq2[*value.Record, error]) (*value.Record, error) {
	window := rowWindow{offset: s.Offset, limit: math.MaxInt}
	if s.Limit != nil {
		window.limit = *s.Limit
	}
	if err := checkRange(window.offset, window.limit); err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	var reject RejectFunc
	failureWriter := value.NewListWriter(blobs)
	if isContinue(s.OnError) {
		reject = func(failure *value.Record) error { return window.addRow(failureWriter, failure) }
	}
	rowWriter := value.NewListWriter(blobs)
	for record, err := range read(reject) {
		if err == nil {
			err = window.addRow(rowWriter, record)
		}
		if errors.Is(err, errStopped) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	rows, err := rowWriter.Finish()
	if err != nil {
		return nil, err
	}
	output := value.NewRecord().Set("rows", rows)
	if s.Limit != nil {
		output.Set("has_more", value.Bool(window.hasMore))
	}
	if reject == nil {
		return output, nil
	}
	failures, err := failureWriter.Finish()
	if err != nil {
		return nil, err
	}
	return output.Set("failed_count", value.Int(failures.Len())).Set("failures", failures), nil
}

// GetOutputFields returns the output of a parse action, typed by its literal Settings.
// With nil literals it returns every field that the output can have.
func GetOutputFields(literals *value.Record) []value.Field {
	row := &value.Type{Kind: value.KindRecord, Open: true}
	if columns := declared(literals); columns != nil {
		row.Fields = columns.Fields
	}
	fields := []value.Field{{Name: "rows", Type: value.ListOf(row)}, {Name: "has_more", Type: value.BooleanType, Optional: true}}
	onError, _ := literals.Get("on_error").(value.String)
	if literals != nil && !isContinue(string(onError)) {
		return fields
	}
	return append(fields,
		value.Field{Name: "failed_count", Type: value.IntegerType, Optional: literals == nil},
		value.Field{Name: "failures", Type: value.ListOf(failureType), Optional: literals == nil})
}
