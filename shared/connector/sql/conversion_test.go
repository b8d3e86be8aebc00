package sql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

// conversion writes input to a column, and expects either the stored value or, after "!", an input error. Values are JSON.
type conversion struct{ declaration, input, expected string }

var commonConversions = []conversion{
	{"integer", `"N/A"`, "!not a number"}, {"integer", `""`, "!not a number"}, {"integer", `[1]`, "!not a number"}, {"integer", `" 12 "`, "12"},
	{"bigint", `9223372036854775808`, "!outside the column's range"},
	{"double precision", `0.12345678901234567891`, "!64-bit float"}, {"double precision", `"1,5"`, "!not a number"}, {"double precision", `"1e-3"`, "0.001"},
	{"date", `"01/02/2027"`, "!ISO 8601"}, {"date", `"2027-02-30"`, "!ISO 8601"}, {"date", `"2027-01-31T09:30:00"`, "!time of day"},
	{"date", `"2027-01-31T00:00:00"`, `"2027-01-31"`},
	{"$WALL", `"2027-03-28 02:30"`, `"2027-03-28T02:30:00+01:00"`}, {"$WALL", `"tomorrow"`, "!ISO 8601"},
}

var serverConversions = []conversion{
	{"numeric(4,2)", `100`, "!2 digits before"},
	{"float(24)", `16777217.25`, "!32-bit float"}, {"float(24)", `51.50735`, "51.50735"}, {"float(24)", `1234567`, "1234567"},
	{"timestamp(0) null", `"2027-12-31 23:59:59.7"`, "!0 decimal places of a second"},
	{"$INSTANT", `"2027-03-28 02:30"`, "!does not exist in Europe/Berlin"},
	{"time(0)", `5400`, `"01:30:00"`}, {"time(0)", `"1:05 PM"`, `"13:05:00"`}, {"time(0)", `"10:00:00.5"`, "!decimal places"},
	{"time(0)", `"10:00+02"`, "!not a time"}, {"time(0)", `"900:00"`, "!outside the range"},
	{"varchar(3)", `"abc "`, "!longer than"}, {"date", `20270131`, "!not a date"}, {"$BYTES", `5`, "!not binary data"},
	{"json", `"{\"a\": "`, "!not valid JSON"},
}

var conversionsByServer = map[string][]conversion{
	"postgres": {
		{"money", `1234.56`, "1234.56"}, {"money", `-0.05`, "-0.05"}, {"money", `1.005`, "!2 decimal places"}, {"boolean", `2`, "!not a boolean"}, {"boolean", `"Yes"`, "true"},
		{"numeric(5,-2)", `150`, "!decimal places"}, {"numeric(5,2)[]", `[1.239]`, "!2 decimal places"}, {"numeric(5,2)[]", `"{1.239}"`, "!2 decimal places"},
		{"date[]", `["01/02/2027"]`, "!ISO 8601"}, {"daterange", `"[01/02/2027,)"`, "!ISO 8601"}, {"name", `"` + strings.Repeat("é", 32) + `"`, "!63 bytes"},
		{"interval", `5400`, `"01:30:00"`}, {"interval(0)", `1.5`, "!decimal places"}, {"interval day", `"1 day 2 hours"`, "!does not fit"},
		{"timestamptz", `"0001-01-01T00:00:00Z"`, `"0001-01-01T00:00:00Z"`}, {"jsonb", `"123"`, `"123"`}, {"jsonb", `"{\"a\": 1}"`, `{"a":1}`},
	},
	"mariadb": {
		{"year", `27`, "!1901 to 2155"}, {"enum('a','b')", `2`, "!one of the column's values"}, {"bit(8)", `"5"`, "5"}, {"bit(3)", `8`, "!range"},
		{"timestamp not null default '2020-01-01'", `null`, "!NOT NULL"}, {"set('a','b')", `["b", "a"]`, `"a,b"`}, {"set('a','b')", `["c"]`, "!one of the column's values"},
		{"tinytext charset utf8mb4", `"` + strings.Repeat("é", 128) + `"`, "!255 bytes"},
		{"tinytext charset latin1", `"` + strings.Repeat("é", 128) + `"`, `"` + strings.Repeat("é", 128) + `"`},
	},
	"mysql": {
		{"json", `[0.10000000000000000000001]`, "!MySQL would store"}, {"json", `{"n": 18446744073709551617}`, "!MySQL would store"},
		{"float(5,2)", `1.005`, "!2 decimal places"}, {"int unsigned", `-1`, "!range"},
	},
	"sqlite": {{"string", `"00731"`, "!would convert the text"}, {"", `0.12345678901234567891`, "!would round"}, {"boolean", `"maybe"`, "!not a boolean"}},
}

func TestValueIsStoredExactlyOrRejected(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		conversions := append(conversionsByServer[d.server], commonConversions...)
		if d.kind != "sqlite" {
			conversions = append(conversions, serverConversions...)
		}
		d.in("Europe/Berlin")
		d.create("id integer, "+sql.JoinFunc(conversions, ", ", func(i int, c conversion) string { return fmt.Sprintf("c%d %s", i, c.declaration) }), "")
		for i, c := range conversions {
			if d.server == "mariadb" && c.declaration == "json" { // an alias of longtext
				continue
			}
			inputs := d.on(`"row": {"id": %d, "c%[1]d": %s}`, i, c.input)
			message, isRejected := strings.CutPrefix(c.expected, "!")
			if !isRejected {
				d.Run("sql.insert", inputs)
				d.expect(fmt.Sprintf("select c%d from $T where id = %[1]d", i), "[["+c.expected+"]]")
				continue
			}
			_, err := d.Try("sql.insert", inputs)
			if err == nil || !strings.Contains(err.Error(), message) || !strings.Contains(err.Error(), fmt.Sprintf("c%d: ", i)) {
				t.Errorf("%s into %s returned %v, expected an error with the column and %q", c.input, c.declaration, err, message)
			}
		}
	}, "postgres", "mysql", "sqlite")
}

func TestTimeParameterSuitsItsColumn(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.loadZoneTables()
		d.create("id integer, instant timestamp null, wall datetime", "")
		// One time in each pair has an offset that is not today's, and the last pair shares a wall time.
		for _, zoneAndTexts := range [][]string{
			{"America/New_York", "2027-01-04T12:00:00Z", "2027-07-04T12:00:00Z"}, {loadedZone, "2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z"},
		} {
			zone, texts := zoneAndTexts[0], zoneAndTexts[1:]
			d.in(zone)
			for _, text := range texts {
				instant, _ := time.Parse(time.RFC3339, text)
				location, _ := value.Zone(zone)
				t := value.Time{Time: instant.In(location)}
				d.exec("delete from $T")
				d.exec("insert into $T (wall, instant) values (${}, ${})", t, t)
				d.exec("insert into $T values (1, ${}, ${})", t, t)
				d.expect("select distinct instant, concat(wall) w from $T where instant = ${} and wall in ${} and instant between ${} and ${}",
					fmt.Sprintf("[[%s,%q]]", webtest.JSON(t), t.Format(time.DateTime)), t, value.List{t, t}, t, t)
			}
		}
		d.Fail("sql.query", d.sql("select instant, date(instant) d from $T"), "sql", "occurs twice")
	}, "mysql")
}

func TestFloatInScriptResultIsRejected(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("f float", `{"f": 1234567}`)
		d.Fail("sql.query", d.sql("set @a = 1; select f from $T"), "sql", "rounds the FLOAT column f")
		d.expect("set @a = 1; select cast(f as double) f from $T", "[[1234567]]")
	}, "mysql")
}

func TestParameterOfNullTestNeedsNoCast(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("name $TEXT", `{"name": "a"}, {"name": "b"}`)
		for expected, filter := range map[string]value.Value{"[[2]]": nil, "[[1]]": value.String("a")} {
			d.expect("select count(*) from $T where ${} is null or name = ${}", expected, filter, filter)
		}
		if d.kind == "postgres" {
			d.Fail("sql.query", d.sql("select concat(${})", value.String("a")), "sql", "${…}::text")
			d.expect(`select '{"a": null, "b": "[x"}'::jsonb -> 'a' a, '{"b": "[x"}'::jsonb -> 'b' b`, `[[null,"[x"]]`)
		}
	})
}

func TestProcedureOutputsHaveTheirDeclaredTypes(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.in("Asia/Kolkata")
		d.exec(map[string]string{
			"postgres": `create procedure $T(out ok int, out at timestamp, out f real, out n text) language sql as $$ select 0, timestamp '2027-01-31 09:30', 0.1::real, '12.50' $$`,
			"mysql":    `create procedure $T(out ok boolean, out at datetime, out f float, out n text) set ok = false, at = '2027-01-31 09:30', f = 0.1, n = '12.50'`,
		}[d.kind])
		out := d.Run("sql.procedure", webtest.Record(`{"name": %q, "out": {"ok": "boolean", "at": "datetime", "f": "decimal", "n": "decimal"}}`, d.table))
		webtest.Equal(t, out.Get("out"), `{"ok":false,"at":"2027-01-31T09:30:00+05:30","f":0.1,"n":12.50}`)
		d.Fail("sql.procedure", webtest.Record(`{"name": %q, "out": {"ok": "boolean", "at": "datetime", "f": "decimal", "n": "integer"}}`, d.table), "sql", "parameter n")
	}, "postgres", "mysql")
}

func TestCompositeFieldsAreExactOrRejected(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.exec("create type pair_$T as (note text, amount numeric(5,2), due date)")
		d.create("v pair_$T, items pair_$T[]", `{"v": "(\"a,\"\"(b)\",\"1.25\",)"}`)
		d.expect("select (v).* from $T", `[["a,\"(b)",1.25,null]]`)
		d.Fail("sql.insert", d.on(`"row": {"v": "(\"a,b\",1.239,)"}`), "input", "the field amount")
		d.Fail("sql.insert", d.on(`"row": {"items": ["(,1,01/02/2027)"]}`), "input", "the field due")
	}, "postgres")
}

func TestSelectIncludesInvisibleColumns(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, v integer invisible", `{"id": 1, "v": 2}`)
		webtest.Equal(t, d.Run("sql.select", d.on("")).Get("rows"), `[{"id":1,"v":2}]`)
	}, "mysql")
}
