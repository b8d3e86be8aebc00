package sql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestPitfall12Pitfall13Pitfall14ValuesArriveExactly(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		const first = `{"id":9007199254740993,"n":123456789012345678.0123456789,"zip":"00731"}`
		const second = `{"id":9007199254740992,"n":123456789012345678.0123456788,"zip":"ü😀'\\"}`
		const want = `[[9007199254740992,123456789012345678.0123456788,"ü😀'\\"],[9007199254740993,123456789012345678.0123456789,"00731"]]`
		d.create("id $BIG primary key, n $EXACT, zip $TEXT", first)
		d.Run("sql.upsert", d.on(`"key": "id", "rows": [%s, %s]`, first, second))
		d.expect("select * from $T order by id", want)
		webtest.Equal(t, d.Run("sql.update", d.on(`"key": "n", "rows": [%s, {"id":1,"n":1,"zip":null}]`, first)).Get("count"), "1")
		d.expect("select * from $T order by id", want)
		d.expect("select zip from $T where n = ${} and id = ${}", `[["00731"]]`, number("123456789012345678.0123456789"), value.Int(9007199254740993))
	})
}

func TestWhatWouldBeRoundedOrCutIsRefused(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("n numeric(28,2), i integer, s varchar(3)", "")
		d.Fail("sql.insert", d.on(`"row": {"n": 123456789012345678.125}`), "input", "round it first")
		d.Fail("sql.insert", d.on(`"row": {"i": 1.5}`), "input", "round it first")
		if d.kind != "sqlite" { // whose lengths are only advice
			d.Fail("sql.insert", d.on(`"rows": [{"s": "abc"}, {"s": "abcd"}]`), "sql", "row 2 of 2")
		}
		d.Run("sql.insert", d.on(`"rows": [{"n": 1.2500, "i": 2.0}, {"n": "3.75", "i": "4"}]`))
		d.expect("select n, i from $T order by i", "[[1.25,2],[3.75,4]]")
	})
}

func TestPitfall15ZonelessTimesKeepTheirWallTime(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.in("America/New_York")
		d.create("id integer, d date, w $WALL, i $INSTANT", `{"id":1, "d":"2027-03-04", "w":"2027-03-04T00:00:00", "i":"2027-07-04T12:00:00Z"}`)
		at := value.Time{Time: time.Date(2027, 7, 5, 1, 2, 3, 456789000, time.UTC)}
		row := func(id int) value.Value {
			return value.NewRecord().Set("id", value.Int(id)).Set("d", value.DateOf(at.Time)).Set("w", at).Set("i", at)
		}
		d.Run("sql.upsert", d.on(`"key": "id"`).Set("rows", value.List{row(2), row(3)}))
		d.expect("select w, i from $T where id < 3 order by id", `[["2027-03-04T00:00:00-05:00","2027-07-04T08:00:00-04:00"],["2027-07-04T21:02:03.456789-04:00","2027-07-04T21:02:03.456789-04:00"]]`)
		d.expect("select count(*) from $T where w = ${} and d = ${}", "[[2]]", at, value.DateOf(at.Time))
		d.in("UTC")
		d.expect("select w from $T where id = 1", `[["2027-03-04T00:00:00Z"]]`)
		if d.kind != "oracle" { // whose DATE has a time
			d.expect("select d from $T where id = 1", `[["2027-03-04"]]`)
		}
	})
}

func TestPitfall16ValuesAreBoundWhole(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("a $TEXT, b $TEXT, c $TEXT", "")
		d.exec("insert into $T values (${}, ${}, ${})", value.String("bolts, zinc"), value.String(""), nil)
		if d.kind != "oracle" { // where empty text is null
			d.expect("select * from $T", `[["bolts, zinc","",null]]`)
		}
		names := value.List{value.String("x') or 1=1 --"), value.String("bolts, zinc")}
		d.expect("select count(*) from ${} where a in (${}) and a not in (${})", "[[1]]", value.Identifier(d.table), names, value.List{})
		d.expect("select count(*) from $T where a in ${} or a in (${})", "[[0]]", names[:1], value.List{})
		d.Fail("sql.delete", d.on("").Set("where", webtest.Template("${}", value.String("1=1"))), "input", "never becomes SQL")
	})
}

func TestBytesAndJSON(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer, b $BYTES, s $TEXT", `{"id": 1}`)
		rows := value.List{webtest.Record(`{"id":1,"s":{"a":[1.10]}}`).Set("b", value.Bytes{0, 255, '\\'}), webtest.Record(`{"id":2,"s":7,"b":null}`)}
		d.Run("sql.upsert", d.on(`"key": "id"`).Set("rows", rows))
		d.expect("select b, s from $T order by id", `[["AP9c","{\"a\":[1.10]}"],[null,"7"]]`)
	})
}

func TestTypesOfPostgreSQL(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		const row = `{"j":{"n":9007199254740993},"a":["x,\"y",null],"u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","f":0.1,"ok":true,"n":"NaN","w":"infinity"}`
		const want = `[{"n":9007199254740993},"{\"x,\\\"y\",NULL}","a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",0.1,true,"NaN","infinity"]`
		d.create("j jsonb, a text[], u uuid, f real, ok boolean, n numeric, w timestamp", row+","+row)
		d.Run("sql.insert", d.on(`"row": %s`, row))
		d.expect("select distinct * from $T", "["+want+"]")
		d.expect("select ${} a, ${} * 2 b, 2 = any(${}) c", "[[1,2.50,true]]", value.Int(1), number("1.25"), value.List{value.Int(2)})
	}, "postgres")
}

func TestTypesOfMySQL(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		const rows = `{"id":1,"u":18446744073709551615,"b":5,"f":0.1,"c":"10:11:12"}, {"id":2,"u":true,"b":null,"f":null,"c":null}`
		d.create("id int primary key, u bigint unsigned, b bit(3), f float, c time", `{"id":1}`)
		d.Run("sql.upsert", d.on(`"key": "id", "rows": [%s]`, rows))
		for _, values := range [][]value.Value{nil, {value.Int(0)}} { // the text protocol and the binary one
			d.expect("select * from $T where id > 0"+strings.Repeat(" + ${}", len(values)), `[[1,18446744073709551615,5,0.1,"10:11:12"],[2,1,null,null,null]]`, values...)
		}
	}, "mysql")
}

func TestPitfall24NamesAreQuotedPartByPart(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		schema := d.table
		if d.table += ".Order"; d.kind == "sqlite" {
			d.table = "main.Order"
		} else {
			d.exec("create schema " + schema)
		}
		d.exec("create table ${} (${} integer, ${} integer, ${} integer)", value.Identifier(d.table), value.Identifier("group"), value.Identifier("Unit Price"), value.Identifier("a\"`]?"))
		d.Run("sql.upsert", d.on(`"key": "group", "rows": [{"group":1,"Unit Price":2,"a\"`+"`"+`]?":0}, {"GROUP":2,"unit price":3,"a\"`+"`"+`]?":0}, {"group":3}]`))
		got := d.Run("sql.select", d.on(`"columns": ["group", "Unit Price"], "order_by": "group desc", "limit": 1, "offset": 1`))
		webtest.Equal(t, got, `{"rows":[{"group":2,"Unit Price":3}],"count":1}`)
	}, "postgres", "mysql", "sqlite", "sqlserver")
}

func TestPitfall25ANameThatWouldBeCutIsRefused(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.table = strings.Repeat("a", 63)
		d.create("id integer", "")
		d.table += "b"
		d.Fail("sql.insert", d.on(`"row": {"id": 1}`), "input", "longer than 63 bytes")
	}, "postgres")
}

func TestALongResultStreamsToBlobs(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("n integer", strings.Repeat(`{"n": 1},`, 199)+`{"n": 1}`)
		rows := d.Run("sql.query", d.sql("select a.n, '"+strings.Repeat("x", 60)+"' s from $T a, $T b")).Get("rows")
		if paged, ok := rows.(*value.Paged); !ok || paged.Len() != 40_000 {
			t.Errorf("got %d rows in a %T", rows.(value.Sequence).Len(), rows)
		}
		d.Fail("sql.query", d.sql("select * from $T a, $T b"), "sql", "two columns named")
	})
}

func TestAPasswordStaysOutOfTheProjectAndOfErrors(t *testing.T) {
	for _, kind := range []string{"postgres", "mysql", "sqlserver", "oracle"} {
		rig := webtest.New(t, connector).Secret("URL", kind+"://me:hunter/2%@127.0.0.1:1/db")
		for settings, want := range map[string]string{`{"url": "` + kind + `://me:hunter2@127.0.0.1:1/db"}`: "holds a password", `{"url": {"secret": "URL"}}`: "percent-encoded"} {
			if err := rig.TryOpen(kind, settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("%s: got %v, want %q", settings, err, want)
			}
		}
	}
}
