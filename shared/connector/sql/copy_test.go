package sql_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/sql"
	"github.com/tadka/tadka/shared/value"
)

// generator returns a SQL literal.
type generator func(*rand.Rand) string

// copiedType is a column type with the literals to copy: edges, which are separated by |, and then generated ones.
type copiedType struct {
	declaration, edges string
	generate           generator
}

func generateDigits(random *rand.Rand, count int) string {
	return sql.JoinFunc(make([]int, count), "", func(int, int) string { return strconv.Itoa(random.IntN(10)) })
}

func newDecimalGenerator(wholeDigits, scale int) generator {
	return func(random *rand.Rand) string {
		text := []string{"", "-"}[random.IntN(2)] + generateDigits(random, 1+random.IntN(wholeDigits)) + "." + generateDigits(random, scale)
		return "'" + strings.TrimSuffix(text, ".") + "'"
	}
}

func newFloatGenerator(bitSize int) generator {
	return func(random *rand.Rand) string {
		number := math.Ldexp(random.Float64()-0.5, random.IntN(240)-120)
		if bitSize == 32 {
			number = float64(float32(number))
		}
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
}

func newTimeGenerator(firstYear, lastYear int, layout string) generator {
	return func(random *rand.Rand) string {
		start, end := time.Date(firstYear, 1, 2, 0, 0, 0, 0, time.UTC).Unix(), time.Date(lastYear, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
		return "'" + time.Unix(start+random.Int64N(end-start), random.Int64N(1e9)).UTC().Format(layout) + "'"
	}
}

func generateText(random *rand.Rand) string {
	pieces := []string{"a", "Z", " ", "''", `"`, ",", "{", "}", "é", "😀", "\n", "\t", "0", "%", "NULL", "?", "$1"}
	return "'" + sql.JoinFunc(make([]int, random.IntN(5)), "", func(int, int) string { return pieces[random.IntN(len(pieces))] }) + "'"
}

func newBytesGenerator(format string, length int) generator {
	return func(random *rand.Rand) string {
		return fmt.Sprintf(format, fmt.Sprintf("%016x", random.Uint64())[:2*length])
	}
}

const (
	microsecondLayout = "2006-01-02 15:04:05.000000"
	// transitionEdges are skipped and repeated in Europe, in New York and on Lord Howe Island, as wall times or in UTC.
	transitionEdges = "'2027-03-28 02:30:00'|'2027-10-31 02:30:00'|'2027-10-31 00:30:00'|'2027-10-31 01:30:00'|'2027-03-14 02:30:00'|" +
		"'2027-11-07 05:30:00'|'2027-11-07 06:30:00'|'2027-10-03 02:15:00'|'2027-07-04 12:00:00'"
	textEdges = "''|' '|'a  '|'007'|'1e3'|'null'|'2027-01-31'"
	jsonEdges = `'null'|'"null"'|'"123"'|'"true"'|'"[1]"'|'"[a"'|'""'|'true'|'12'|'1.5'|'{"a": [1, null, 9007199254740993, 0.1]}'|'[]'`
)

var postgresTypes = []copiedType{
	{"smallint", "-32768|32767", newDecimalGenerator(4, 0)},
	{"integer", "-2147483648|2147483647", newDecimalGenerator(9, 0)},
	{"bigint", "'-9223372036854775808'|9223372036854775807", newDecimalGenerator(18, 0)},
	{"numeric", "'NaN'|'Infinity'|'-Infinity'|1e300|1e-300|1.500", newDecimalGenerator(60, 40)},
	{"numeric(10,2)", "99999999.99|0|'NaN'", newDecimalGenerator(8, 2)},
	{"numeric(5,-2)", "9999900|0", nil},
	{"real", "'NaN'|'Infinity'|'-Infinity'|'3.4028235e38'|'1e-45'|16777216|0.1", newFloatGenerator(32)},
	{"double precision", "'NaN'|'-Infinity'|'1.7976931348623157e308'|'5e-324'|4611686018427387904", newFloatGenerator(64)},
	{"money", "'-92233720368547758.08'|'92233720368547758.07'|0", newDecimalGenerator(12, 2)},
	{"boolean", "true|false", nil},
	{"text", textEdges + `|'\'`, generateText},
	{"varchar(20)", textEdges, generateText},
	{"char(20)", textEdges, generateText},
	{`"char"`, `'a'|''|'\310'`, nil},
	{"name", "'a b'", generateText},
	{"bytea", `''|'\x00'`, newBytesGenerator(`'\x%s'`, 8)},
	{"date", "'infinity'|'-infinity'|'0001-01-01'|'0044-03-15 BC'|'0001-02-29 BC'|'4713-01-01 BC'|'5874897-12-31'|'2011-12-30'", newTimeGenerator(1, 9999, time.DateOnly)},
	{"timestamp", transitionEdges + "|'infinity'|'0001-01-01'|'0044-03-15 12:00 BC'|'294276-12-31 23:59:59.999999'", newTimeGenerator(1, 9999, microsecondLayout)},
	{"timestamp(0)", transitionEdges, newTimeGenerator(1800, 2100, time.DateTime)},
	{"timestamptz", transitionEdges + "|'-infinity'|'0001-01-01'|'0044-03-15 12:00 BC'|'20000-01-01'", newTimeGenerator(1, 9999, microsecondLayout)},
	{"time", "'00:00'|'24:00'", newTimeGenerator(1, 9999, "15:04:05.000000")},
	{"timetz", "'24:00-15:59'|'00:00:00.5+05:30:15'", nil},
	{"interval", "'-178000000 years'|'1 mon -1 day 00:00:00.000001'|'36:00'", nil},
	{"interval day", "'3 days'", nil},
	{"json", strings.ReplaceAll(jsonEdges, " ", ""), nil},
	{"jsonb", jsonEdges + `|'1e400'|'[0.10000000000000000000001]'|'"\"a\""'`, nil},
	{"uuid", "'00000000-0000-0000-0000-000000000000'", newBytesGenerator("'%s0000000000000000'", 8)},
	{"xml", "'<a b=''1''> é </a>'|''", nil},
	{"inet", "'::1'|'10.0.0.1/8'", nil}, {"cidr", "'10.0.0.0/8'", nil}, {"macaddr", "'08:00:2b:01:02:03'", nil}, {"macaddr8", "'08:00:2b:01:02:03:04:05'", nil},
	{"bit(5)", "'00101'", nil}, {"varbit", "''|'0010'", nil}, {"oid", "0|4294967295", nil}, {"pg_lsn", "'16/B374D848'", nil},
	{"point", "'(0.1,1e300)'", nil}, {"line", "'{1,2,3}'", nil}, {"lseg", "'((0,0),(1,1))'", nil}, {"box", "'((0,0),(1,1))'", nil},
	{"path", "'[(0,0),(1,1)]'", nil}, {"polygon", "'((0,0),(1,1),(1,0))'", nil}, {"circle", "'<(0,0),1>'", nil},
	{"tsvector", "'a:1 b'", nil}, {"tsquery", "'a & !b'", nil}, {"jsonpath", "'$.a[*]'", nil},
	{"int4range", "'empty'|'[1,5]'", nil}, {"numrange", "'(,1.50]'", nil}, {"daterange", "'[2027-01-01,infinity)'|'empty'", nil},
	{"tstzrange", "'[0001-01-01,2027-10-31 01:30)'", nil}, {"tsmultirange", "'{[2027-03-28 02:30,2028-01-01)}'|'{}'", nil},
	{"text[]", `'{}'|'{"a,\"b",NULL,"NULL",""}'|'{{a},{b}}'`, nil}, {"integer[]", "'[0:1]={1,2}'", nil}, {"numeric(5,2)[]", "'{1.25,NaN}'", nil},
	{"real[]", "'{0.1,Infinity}'", nil}, {"boolean[]", "'{t,f}'", nil}, {"bytea[]", `'{"\\x00"}'`, nil}, {"jsonb[]", `'{"null","{}"}'`, nil},
	{"timestamptz[]", "'{0001-01-01,2027-10-31 01:30}'", nil}, {"money[]", "'{1234.56}'", nil}, {"box[]", "'{(1,1),(0,0);(2,2),(0,0)}'", nil},
	{"$T_enum", "'b'", nil}, {"$T_domain", "1.25", nil}, {"$T_domain[]", "'{1.25}'", nil}, {"$T_composite", `'(1,"a b")'|'(,)'`, nil},
}

var mysqlTypes = []copiedType{
	{"tinyint", "-128|127", newDecimalGenerator(2, 0)}, {"boolean", "0|1|2", nil}, {"smallint unsigned", "0|65535", nil}, {"mediumint", "-8388608|8388607", nil},
	{"int(8) zerofill", "7|4294967295", nil},
	{"bigint", "-9223372036854775808|9223372036854775807", newDecimalGenerator(18, 0)},
	{"bigint unsigned", "0|18446744073709551615", nil},
	{"decimal(65,30)", "0", newDecimalGenerator(35, 30)},
	{"decimal(65,0)", "'" + strings.Repeat("9", 65) + "'", newDecimalGenerator(65, 0)},
	{"float", "1234567|51.50735|3.4028234663852886e38|1.401298464324817e-45", newFloatGenerator(32)},
	{"float(9,2)", "1234567.25|0.1", newDecimalGenerator(5, 2)},
	{"double", "1.7976931348623157e308|5e-324|0.1", newFloatGenerator(64)},
	{"bit(1)", "0|1", nil},
	{"bit(64)", "0|18446744073709551615|49", newBytesGenerator("x'%s'", 8)},
	{"year", "0|1901|2155", nil},
	{"date", "'0000-00-00'|'2027-00-00'|'0000-01-01'|'9999-12-31'|'2011-12-30'", newTimeGenerator(1, 9999, time.DateOnly)},
	{"datetime", transitionEdges + "|'0000-00-00 00:00:00'|'0001-01-01'", newTimeGenerator(1000, 9999, time.DateTime)},
	{"datetime(6)", transitionEdges + "|'0000-00-00 00:00:00'|'9999-12-31 23:59:59.999999'", newTimeGenerator(1, 9999, microsecondLayout)},
	{"timestamp(6) null", transitionEdges + "|'0000-00-00 00:00:00'|'1970-01-01 00:00:01'|'2038-01-19 03:14:07'", newTimeGenerator(1971, 2037, microsecondLayout)},
	{"time(6)", "'-838:59:59'|'838:59:59'|'-00:00:00.5'", newTimeGenerator(1, 9999, "15:04:05.000000")},
	{"char(20)", textEdges, generateText},
	{"varchar(20)", textEdges + `|'\\'|'\0'`, generateText},
	{"varchar(20) character set latin1", "'é€'", nil},
	{"text", textEdges, generateText},
	{"binary(8)", "''|'a'", newBytesGenerator("x'%s'", 8)},
	{"varbinary(8)", "''|'a '", newBytesGenerator("x'%s'", 5)},
	{"blob", "''", newBytesGenerator("x'%s'", 8)},
	{"enum('z','2','1','it''s','')", "'z'|'2'|'1'|'it''s'|''", nil},
	{"set('z','2','1')", "''|'1'|'z,1'", nil},
	{"json", jsonEdges + "|'[18446744073709551615, 1e22, 0.000001]'", nil},
	{"geometry", "st_geomfromtext('linestring(0 0, 0.1 1)')", nil},
	{"point", "point(1, 2)", nil},
}

var typesByServer = map[string][]copiedType{
	"postgres": postgresTypes,
	"mariadb":  slices.Concat(mysqlTypes, []copiedType{{"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", nil}, {"inet6", "'::1'", nil}}),
	"mysql":    slices.Concat(mysqlTypes, []copiedType{{"vector(2)", "string_to_vector('[0.1,2]')", nil}}),
	"sqlite": {
		{"integer", "-9223372036854775808|9223372036854775807", newDecimalGenerator(18, 0)},
		{"real", "9e999|-9e999|5e-324|4611686018427387904.0", newFloatGenerator(64)},
		{"numeric", "9007199254740993|1e300|9e999", newFloatGenerator(64)},
		{"decimal_text", "'1.50'|'123456789012345678901234567890.123456789'", nil},
		{"text", textEdges + "|x'ff00'", generateText},
		{"blob", "x''|'text'|1|1.5", newBytesGenerator("x'%s'", 8)},
		{"", textEdges + "|x'00'|1|4611686018427387904.0", newFloatGenerator(64)},
		{"boolean", "0|1", nil},
		{"date", "'0001-01-01'|2461436.5", newTimeGenerator(1, 9999, time.DateOnly)},
		{"datetime", transitionEdges + "|1800000000", newTimeGenerator(1, 9999, "2006-01-02 15:04:05.999999")},
		{"json", strings.ReplaceAll(jsonEdges, " ", ""), nil},
		{"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", nil},
	},
}

// differenceFormats take a column, and are true if it differs between the rows a and b.
var differenceFormats = map[string]string{
	"postgres": "a.%[1]s::text is distinct from b.%[1]s::text",
	"mysql":    "not (a.%[1]s <=> b.%[1]s and cast(a.%[1]s as binary) <=> cast(b.%[1]s as binary))",
	"sqlite":   "a.%[1]s is not b.%[1]s",
}

const (
	copiedRowCount = 30
	// loadedZone is the only zone in the time zone tables of the MySQL servers.
	loadedZone = "Europe/Paris"
)

var zoneLoaders = map[string]*sync.Once{"mariadb": {}, "mysql": {}}

// loadZoneTables adds the transitions of loadedZone to a MySQL server.
func (d *db) loadZoneTables() {
	zoneLoaders[d.server].Do(func() {
		zone, _ := value.Zone(loadedZone)
		var transitions []string
		for t := time.Date(1970, 1, 1, 0, 0, 0, 0, zone); t.Year() < 2038; {
			transitions = append(transitions, fmt.Sprintf("(1, %d, %d)", t.Unix(), int(sql.GetOffset(t).Hours())-1))
			_, t = t.ZoneBounds()
		}
		d.exec("insert into mysql.time_zone values (1, 'N'); insert into mysql.time_zone_transition_type values (1, 0, 3600, 0, 'CET'), (1, 1, 7200, 1, 'CEST');" +
			"insert into mysql.time_zone_transition values " + strings.Join(transitions, ", ") + "; insert into mysql.time_zone_name values ('" + loadedZone + "', 1)")
	})
}

// createCopyTables creates $T_source with generated rows, and $T with the same columns.
func (d *db) createCopyTables(types []copiedType) {
	if d.kind == "postgres" {
		d.exec("create type $T_enum as enum ('b', 'a'); create domain $T_inner as numeric(5,2); create domain $T_domain as $T_inner; create type $T_composite as (a int, b text)")
	}
	columns := "id integer primary key, " + sql.JoinFunc(types, ", ", func(i int, t copiedType) string { return fmt.Sprintf("c%d %s", i, t.declaration) })
	d.exec("create table $T (" + columns + ")")
	d.exec("create table $T_source (" + columns + ")")
	random := rand.New(rand.NewPCG(17, uint64(len(types))))
	insert := "insert into $T_source values " + sql.JoinFunc(make([]int, copiedRowCount), ", ", func(row, _ int) string {
		return fmt.Sprintf("(%d, %s)", row, sql.JoinFunc(types, ", ", func(_ int, t copiedType) string {
			edges := strings.Split(t.edges, "|")
			switch {
			case row < len(edges):
				return edges[row]
			case row == len(edges) || t.generate == nil:
				return "null"
			}
			return t.generate(random)
		}))
	})
	if d.kind == "mysql" {
		insert = "set @mode = @@sql_mode, sql_mode = 'STRICT_ALL_TABLES'; " + insert + "; set sql_mode = @mode"
	}
	d.exec(insert)
}

// assertCopied has the database compare $T with $T_source.
func (d *db) assertCopied(types []copiedType, description string) {
	d.t.Helper()
	counts := sql.JoinFunc(types, ", ", func(i int, _ copiedType) string {
		return fmt.Sprintf("min(case when "+differenceFormats[d.kind]+" then a.id end) as %[1]s", fmt.Sprint("c", i))
	})
	rows := d.Run("sql.query", d.sql("select "+counts+", count(*) as row_count from $T_source a join $T b on a.id = b.id")).Get("rows")
	result := rows.(value.List)[0].(*value.Record)
	if result.Get("row_count") != value.Int(copiedRowCount) {
		d.t.Errorf("%s copied %v rows, expected %d", description, result.Get("row_count"), copiedRowCount)
	}
	for i, t := range types {
		if result.Values()[i] != nil {
			d.t.Errorf("%s changed the %s in row %v", description, t.declaration, result.Values()[i])
		}
	}
}

// readSourceRows returns the rows of $T_source as a job's journal restores them.
func (d *db) readSourceRows() value.List {
	d.t.Helper()
	data, _, err := value.Encode(d.Run("sql.select", value.NewRecord().Set("table", value.String(d.table+"_source"))).Get("rows"))
	if err != nil {
		d.t.Fatal(err)
	}
	rows, err := value.Decode(data, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	return rows.(value.List)
}

func TestCopyIsExactForEveryType(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		types := typesByServer[d.server]
		if d.kind == "mysql" {
			d.loadZoneTables()
		}
		d.createCopyTables(types)
		for _, zone := range []string{"UTC", loadedZone, "America/New_York", "Australia/Lord_Howe", "Pacific/Apia"} {
			d.in(zone)
			rows := d.readSourceRows()
			d.exec("delete from $T")
			d.Run("sql.insert", d.on("").Set("rows", rows))
			d.assertCopied(types, "an insert in "+zone)

			d.exec("delete from $T")
			d.exec("insert into $T (id) select id from $T_source where id % 2 = 0")
			d.Run("sql.upsert", d.on(`"key": "id"`).Set("rows", rows))
			d.assertCopied(types, "an upsert in "+zone)
			if zone != loadedZone {
				continue
			}
			d.exec("delete from $T")
			d.exec("insert into $T (id) select id from $T_source")
			for _, row := range rows {
				d.Run("sql.update", d.on(`"key": "id"`).Set("row", row))
			}
			d.assertCopied(types, "single updates in "+zone)
		}
	}, "postgres", "mysql", "sqlite")
}

func TestKeyOfEveryTypeMatchesItsRow(t *testing.T) {
	// These types have no equality operator, or cannot be indexed.
	incomparableTypes := strings.Fields("json xml point polygon jsonpath box[] geometry vector(2)")
	each(t, func(t *testing.T, d *db) {
		types := typesByServer[d.server]
		d.createCopyTables(types)
		d.in("America/New_York")
		rows := d.readSourceRows()
		for i, columnType := range types {
			if slices.Contains(incomparableTypes, columnType.declaration) {
				continue
			}
			name := fmt.Sprint("c", i)
			var keys value.List
			for _, row := range rows {
				key := row.(*value.Record).Get(name)
				if key != nil && len(keys) < 12 {
					keys = append(keys, value.NewRecord().Set(name, key))
				}
			}
			_, err := d.Try("sql.update", d.on(`"key": %q, "require_match": true`, name).Set("rows", keys).Set("table", value.String(d.table+"_source")))
			if err != nil {
				t.Errorf("%s: %v", columnType.declaration, err)
			}
		}
	}, "postgres", "mysql", "sqlite")
}

func TestDoubleInJSONIsCopiedOrRejected(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		random, generate := rand.New(rand.NewPCG(17, 0)), newFloatGenerator(64)
		d.create("id integer, v json", "")
		d.exec("create table $T_source (id integer, v json)")
		d.exec("insert into $T_source values " + sql.JoinFunc(make([]int, 100), ", ", func(id, _ int) string {
			if id%2 == 0 {
				return fmt.Sprintf("(%d, json_array(%e))", id, random.Float64())
			}
			return fmt.Sprintf("(%d, json_array(%s))", id, generate(random))
		}))
		out := d.Run("sql.insert", d.on(`"on_error": "continue"`).Set("rows", d.readSourceRows()))
		for _, failure := range out.Get("failures").(value.List) {
			if !strings.Contains(fmt.Sprint(failure.(*value.Record).Get("error")), "v: MySQL would store the number") {
				t.Errorf("a row failed with %v", failure.(*value.Record).Values())
			}
		}
		t.Logf("%v of 100 rows were rejected", out.Get("failed_count"))
		d.expect("select count(*) >= 50, count(*) from $T a join $T_source b on a.id = b.id and a.v = b.v", fmt.Sprintf("[[1,%v]]", out.Get("count")))
	}, "mysql")
}
