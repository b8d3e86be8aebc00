package snowflake

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type loadInputs struct {
	Table       string    `input:"table,required" help:"The table to load, which must exist."`
	From        string    `input:"from,required" help:"The start of the files' path: s3://bucket/prefix/, or @stage/prefix/."`
	Integration string    `input:"integration" help:"The storage integration that lets Snowflake read an s3:// path."`
	Files       *[]string `input:"files" help:"Up to 1,000 names under that path. Unless set, every file there."`
	Pattern     string    `input:"pattern" help:"A regular expression that the files' paths must match."`
	Format      string    `input:"format" default:"csv" choices:"csv,json,parquet" help:"The files' type. Their columns or fields are matched to the table's by name."`
	Header      bool      `input:"header" default:"true" help:"Whether CSV files start with their column names. If not, columns go by position."`
	Delimiter   string    `input:"delimiter" default:"," help:"What separates CSV fields."`
	FileFormat  string    `input:"file_format" help:"A file format defined in Snowflake, used instead of format, header and delimiter."`
	MatchByName *bool     `input:"match_by_name" help:"Whether fields are matched to columns by name. Unless set, they are if the files name their fields, except with a file_format and a table of one VARIANT column."`
	OnError     string    `input:"on_error" default:"stop" choices:"stop,continue,rollback" help:"stop and rollback load nothing if a row is bad; continue loads the other rows."`
	Force       bool      `input:"force" help:"Also load files that this table has loaded before, which repeats their rows."`
	limits
}

const maxFiles = 1000

var fileShape = value.NewShape("file", "status", "rows_loaded", "errors_seen", "first_error")

var load = action.Define(action.Spec{
	Name:        "snowflake.load",
	Help:        "Load files from S3 with COPY INTO. Files that the table has already loaded are skipped.",
	Example:     "id: loaded\nsnowflake.load:\n  connection: warehouse\n  table: orders\n  from: s3://acme-exports/orders/${today}/\n  integration: acme_exports\n",
	Connections: []string{"snowflake"},
	Output: value.RecordOf(
		value.Field{Name: "rows_loaded", Type: value.IntegerType},
		value.Field{Name: "failed_count", Type: value.IntegerType},
		value.Field{Name: "files", Type: value.ListOf(value.RecordOf(
			value.Field{Name: "file", Type: value.StringType}, value.Field{Name: "status", Type: value.StringType},
			value.Field{Name: "rows_loaded", Type: value.IntegerType}, value.Field{Name: "errors_seen", Type: value.IntegerType},
			value.Field{Name: "first_error", Type: value.StringType, Optional: true},
		))},
	),
	Idempotent:   action.Always,
	DefersIntent: true,
}, func(ctx context.Context, call *action.Call, in loadInputs) (value.Value, error) {
	sql, err := in.buildCopy()
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "%w", err)
	}
	var rows value.Sequence = value.List{}
	if in.Files == nil || len(*in.Files) > 0 { // an empty list means no files, not all of them
		rows, err = in.runCopy(ctx, call, sql)
		if err != nil {
			return nil, err
		}
	}
	files := value.List{}
	var loaded, failed value.Int
	for row, err := range rows.All() {
		if err != nil {
			return nil, err
		}
		if web.At(row, "file") == nil {
			continue // the one row that says that there was nothing to load
		}
		good, _ := web.At(row, "rows_loaded").(value.Int)
		bad, _ := web.At(row, "errors_seen").(value.Int)
		if web.TextAt(row, "status") != "LOAD_SKIPPED" { // loaded before, which is reported as an error
			failed += bad
		}
		loaded += good
		files = append(files, fileShape.Record(web.At(row, "file"), web.At(row, "status"), good, bad, web.At(row, "first_error")))
	}
	return value.NewRecord().Set("rows_loaded", loaded).Set("failed_count", failed).Set("files", files), nil
})

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

func quote(text string) string { return "'" + escaper.Replace(text) + "'" }

// runCopy appends the copy options to sql, and executes it.
func (in loadInputs) runCopy(ctx context.Context, call *action.Call, sql string) (value.Sequence, error) {
	if call.State == nil { // otherwise the statement was submitted already
		matchesByName, err := in.shouldMatchByName(ctx, call.Connection.(*account))
		if err != nil {
			return nil, err
		}
		if matchesByName {
			sql += " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"
		}
	}
	sql += " ON_ERROR = " + map[bool]string{false: "ABORT_STATEMENT", true: "CONTINUE"}[in.OnError == "continue"]
	if in.Force {
		sql += " FORCE = TRUE"
	}
	rows, _, err := execute(ctx, call, statement{sql: sql, limits: in.limits})
	return rows, err
}

// buildCopy returns the statement up to its copy options. COPY takes no bound values for these parts.
func (in loadInputs) buildCopy() (string, error) {
	parts := []string{"COPY INTO", quoteName(in.Table), "FROM", quote(in.From)}
	switch staged := strings.HasPrefix(in.From, "@"); {
	case staged && in.Integration != "":
		return "", errors.New("integration is for an s3:// path; a stage has its own")
	case !staged && !strings.HasPrefix(in.From, "s3"):
		return "", fmt.Errorf("from must start with s3:// or @, not %q", in.From)
	case in.Integration != "":
		parts = append(parts, "STORAGE_INTEGRATION =", quoteName(in.Integration))
	}
	if in.Files != nil {
		if len(*in.Files) > maxFiles {
			return "", fmt.Errorf("files has %d names, and Snowflake takes at most %d", len(*in.Files), maxFiles)
		}
		var names []string
		for _, name := range *in.Files {
			names = append(names, quote(name))
		}
		parts = append(parts, "FILES = ("+strings.Join(names, ", ")+")")
	}
	if in.Pattern != "" {
		parts = append(parts, "PATTERN =", quote(in.Pattern))
	}
	return strings.Join(append(parts, in.buildFileFormat()), " "), nil
}
