package collection

import (
	"regexp"

	"github.com/tadka/tadka/shared/value"
)

var canonicalNumber = regexp.MustCompile(`\A-?(0|[1-9]\d*)(\.\d+)?\z`)

// convertNumericColumns returns rows with numbers in each column whose values are all null or numeric text.
func convertNumericColumns(rows value.Sequence, blobs value.Blobs) (value.Sequence, error) {
	hasOtherValue := map[string]bool{}
	for row, err := range rows.All() {
		if err != nil {
			return nil, err
		}
		record, _ := row.(*value.Record)
		for name, cell := range record.All() {
			if text, _ := cell.(value.String); cell != nil && !canonicalNumber.MatchString(string(text)) {
				hasOtherValue[name] = true
			}
		}
	}
	writer := value.NewListWriter(blobs)
	for row, err := range rows.All() {
		if record, isRecord := row.(*value.Record); isRecord {
			row, err = convertNumericCells(record, hasOtherValue)
		}
		if err == nil {
			err = writer.Append(row)
		}
		if err != nil {
			return nil, err
		}
	}
	return writer.Finish()
}

func convertNumericCells(row *value.Record, hasOtherValue map[string]bool) (*value.Record, error) {
	converted := row.Clone()
	for name, cell := range row.All() {
		if text, isText := cell.(value.String); isText && !hasOtherValue[name] {
			number, err := value.ParseNumber(string(text))
			if err != nil {
				return nil, err
			}
			converted.Set(name, number)
		}
	}
	return converted, nil
}
