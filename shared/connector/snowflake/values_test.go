package snowflake_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/snowflake"
	"github.com/tadka/tadka/shared/connector/web"
	. "github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestCellsAreDecodedOrRejected(t *testing.T) {
	for _, test := range []struct{ columnType, cell, expectedJSON string }{
		{"array", `[1, undefined, "undefined \" undefined"]`, `[1,null,"undefined \" undefined"]`},
		{"vector", `[1.5, 2]`, `[1.5,2]`},
		{"variant", `[NaN]`, ""},
		{"variant", `<a>1</a>`, ""},
		{"real", `NaN`, ""},
		{"real", `-inf`, ""},
		{"interval_day_time", `1000`, ""},
	} {
		t.Run(test.cell, func(t *testing.T) {
			harness := serve(t, Turn{Request: submit("select 1", ""), Reply: result("C:"+test.columnType, 1, 1, fmt.Sprintf(`[[%q]]`, test.cell))})
			if test.expectedJSON == "" {
				harness.Fail("snowflake.query", selectOne(), "snowflake", "column C of type "+strings.ToUpper(test.columnType))
				return
			}
			Equal(t, web.At(harness.Run("snowflake.query", selectOne()), "rows.0.C"), test.expectedJSON)
		})
	}
}

func TestStatementsUseTheProjectZone(t *testing.T) {
	server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := Body(r)
		Equal(t, value.List{web.At(body, "parameters.timezone"), web.At(body, "bindings.1.value"), web.At(body, "bindings.2.value")},
			`["Asia/Kolkata","2027-01-31T15:00:00.000000001+05:30","1900-01-01T05:21:00+05:21"]`)
		Reply(w, 200, result("N:fixed", 0, 1, `[]`))
	})
	harness := New(t, snowflake.Connector()).Secret("KEY", EncodeKey(t, key()))
	host := action.Host{Secrets: harness.Call.Secrets, Zone: must(value.Zone("Asia/Kolkata"))}
	harness.Call.Connection = must(harness.Catalog.Connections["snowflake"].Open(t.Context(), host, Record(settings, server)))
	harness.Run("snowflake.query", value.NewRecord().Set("sql", Template("select ${}, ${}",
		value.Time{Time: time.Date(2027, 1, 31, 9, 30, 0, 1, time.UTC)}, value.Time{Time: time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)})))
}

func TestLoadWithNamedFileFormat(t *testing.T) {
	describe := func(object, reply string) Turn {
		return Turn{Request: fmt.Sprintf(`POST /api/v2/statements {"statement":%q,"warehouse":"LOADING","parameters":{"timezone":"UTC"}}`, "DESCRIBE "+object), Reply: reply}
	}
	describeFormat := func(formatType, parseHeader string) Turn {
		return describe(`FILE FORMAT "F"`, result("property:text property_value:text", 2, 1, fmt.Sprintf(`[["TYPE", %q], ["PARSE_HEADER", %q]]`, formatType, parseHeader)))
	}
	describeTable := func(columnType string) Turn {
		return describe(`TABLE "T"`, result("name:text type:text", 1, 1, fmt.Sprintf(`[["C", %q]]`, columnType)))
	}
	for _, test := range []struct {
		name, matchByName string
		lookups           []Turn
		expectsMatch      bool
	}{
		{"Parquet", "null", []Turn{describeFormat("parquet", ""), describeTable("NUMBER(38,0)")}, true},
		{"JSON into one VARIANT column", "null", []Turn{describeFormat("JSON", ""), describeTable("VARIANT")}, false},
		{"CSV with a header", "null", []Turn{describeFormat("csv", "true")}, true},
		{"CSV by position", "null", []Turn{describeFormat("csv", "FALSE")}, false},
		{"explicit setting", "true", nil, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			option := map[bool]string{true: " MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"}[test.expectsMatch]
			sql := `COPY INTO "T" FROM '@s/' FILE_FORMAT = (FORMAT_NAME = '"F"')` + option + " ON_ERROR = ABORT_STATEMENT"
			serve(t, append(test.lookups, Turn{Request: addRetry(submit(sql, "")), Reply: result("status:text", 0, 1, `[]`)})...).
				Run("snowflake.load", Record(`{"table": "t", "from": "@s/", "file_format": "f", "match_by_name": %s}`, test.matchByName))
		})
	}
}
