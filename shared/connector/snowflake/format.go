package snowflake

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// buildFileFormat returns the FILE_FORMAT clause of COPY INTO.
func (in loadInputs) buildFileFormat() string {
	switch {
	case in.FileFormat != "":
		return "FILE_FORMAT = (FORMAT_NAME = " + quote(quoteName(in.FileFormat)) + ")"
	case in.Format == "json":
		return "FILE_FORMAT = (TYPE = JSON STRIP_OUTER_ARRAY = TRUE)"
	case in.Format == "parquet":
		return "FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE)"
	}
	// By default Snowflake keeps quotes as data, and takes a backslash as an escape.
	options := "FILE_FORMAT = (TYPE = CSV FIELD_DELIMITER = " + quote(in.Delimiter) + ` FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE_UNENCLOSED_FIELD = NONE`
	switch {
	case in.Header && in.MatchByName != nil && !*in.MatchByName:
		options += " SKIP_HEADER = 1"
	case in.Header:
		options += " PARSE_HEADER = TRUE"
	}
	return options + ")"
}

// shouldMatchByName reports whether COPY INTO needs MATCH_BY_COLUMN_NAME. For a named
// file format it reads that format's definition, and for a semi-structured one the table's.
func (in loadInputs) shouldMatchByName(ctx context.Context, a *account) (bool, error) {
	switch {
	case in.MatchByName != nil:
		return *in.MatchByName, nil
	case in.FileFormat == "":
		return in.Format != "csv" || in.Header, nil
	}
	rows, err := a.describeObject(ctx, "FILE FORMAT", in.FileFormat)
	if err != nil {
		return false, err
	}
	properties := map[string]string{}
	for _, row := range rows {
		properties[web.TextAt(row, "property")] = strings.ToUpper(web.TextAt(row, "property_value"))
	}
	switch properties["TYPE"] {
	case "":
		return false, a.Errorf("the description of file format %s has no TYPE; set match_by_name", in.FileFormat)
	case "CSV", "XML":
		return properties["PARSE_HEADER"] == "TRUE", nil
	}
	columns, err := a.describeObject(ctx, "TABLE", in.Table)
	// A table of one semi-structured column stores each document whole.
	storesDocuments := len(columns) == 1 && slices.Contains([]string{"VARIANT", "OBJECT", "ARRAY"}, web.TextAt(columns[0], "type"))
	return !storesDocuments, err
}

// describeObject returns the rows of DESCRIBE, which needs no warehouse and so runs synchronously.
func (a *account) describeObject(ctx context.Context, objectType, name string) (value.List, error) {
	ctx = action.WithEffectGate(ctx, nil) // this is not the step's effect
	sql := "DESCRIBE " + objectType + " " + quoteName(name)
	result, err := a.Call(ctx, web.Request{Method: http.MethodPost, URL: statements, JSON: a.body(statement{sql: sql}), Idempotent: true})
	if err != nil {
		return nil, err
	}
	rows, err := a.rows(ctx, nil, web.TextAt(result, "statementHandle"), result)
	if err != nil {
		return nil, err
	}
	return value.Collect(rows)
}
