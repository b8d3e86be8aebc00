package sql_test

import (
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func (d *db) buildWhereInputs(condition string, values ...value.Value) *value.Record {
	return d.on("").Set("where", webtest.Template(condition, values...))
}

func TestTextDoesNotMatchIntegerByPrefix(t *testing.T) {
	for _, engine := range []string{"innodb", "myisam"} {
		each(t, func(_ *testing.T, d *db) {
			d.exec("create table $T (k integer primary key, v integer) engine = " + engine)
			d.exec("insert into $T values (0, 0), (5, 5), (12, 12)")
			for condition, operand := range map[string]value.Value{
				"k in ${}": value.List{value.String("N/A"), value.String("12-B")}, "k = ${}": value.String("12-B"), "v = ${}": value.String("N/A"),
				"k >= ${}": value.String("5x"), "k <=> ${}": value.String(""), "abs(k) = ${}": value.String("N/A"),
			} {
				d.Fail("sql.select", d.buildWhereInputs(condition, operand), "input", "")
				writes := map[string]*value.Record{"sql.delete": d.buildWhereInputs(condition, operand)}
				if engine == "innodb" {
					writes["sql.execute"] = d.sql("delete from $T where "+condition, operand)
				}
				for name, inputs := range writes {
					_, err := d.Try(name, inputs) // MySQL rejects some of these itself
					if err == nil {
						d.t.Errorf("%s with %s succeeded, expected an error", name, condition)
					}
				}
			}
			d.expect("select ${} n", "[[1]]", value.Int(1))
			d.expect("select count(*) from $T where k in ${}", "[[3]]", value.List{value.String("0"), value.String("5"), value.Int(12)})
		}, "mysql")
	}
}

func TestNumberMatchesTextExactly(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("k varchar(9) primary key", `{"k": "abc"}, {"k": "N/A"}, {"k": "0"}, {"k": "7"}, {"k": "007"}`)
		webtest.Equal(t, d.Run("sql.select", d.buildWhereInputs("k = ${}", value.Int(7))).Get("rows"), `[{"k":"7"}]`)
		d.Fail("sql.select", d.buildWhereInputs("lower(k) = ${}", value.Int(0)), "input", "different types")
		d.expect("select k from $T where k <> ${} order by k + 0 desc limit 1", `[["7"]]`, value.String("007"))
		d.Run("sql.delete", d.buildWhereInputs("k = ${}", value.Int(0)))
		d.exec("delete from $T where k in ${}", value.List{value.Int(0), value.Int(7)})
		d.expect("select k from $T order by k", `[["007"],["abc"],["N/A"]]`)
	}, "mysql")
}

func TestAggregateIsCompleteOrRejected(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("id integer", `{"id": 1}, {"id": 2}`)
		d.expect("select length(group_concat(repeat('x', 1000000))) n from $T", "[[2000001]]")
		d.Secret("URL", d.url+"?group_concat_max_len=10")
		d.in("UTC")
		d.Fail("sql.query", d.sql("select group_concat(repeat('x', 10)) n from $T"), "sql", "truncated an aggregate")
	}, "mysql")
}

func TestRepeatedWallTimeKeyIsRejected(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.in("America/New_York")
		d.create("k $WALL primary key, stamped $WALL", "")
		d.Run("sql.upsert", d.on(`"key": "k", "row": {"k": "2027-11-07T05:30:00Z", "stamped": "2027-11-07T06:30:00Z"}`))
		for _, name := range []string{"sql.upsert", "sql.update", "sql.delete"} {
			d.Fail(name, d.on(`"key": "k", "row": {"k": "2027-11-07T06:30:00Z", "stamped": null}`), "input", "occurs twice")
		}
		d.expect("select k from $T where stamped is not null", `[["2027-11-07T01:30:00-04:00"]]`)
	}, "postgres", "mysql")
}

func TestRegionalDateParameterIsRejected(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		date := value.String("01/02/2027")
		d.create("due date, note text", `{"due": "2027-01-02", "note": "01/02/2027"}`)
		d.Fail("sql.delete", d.buildWhereInputs("due = ${}", date), "input", "ISO 8601")
		d.Fail("sql.select", d.buildWhereInputs("due = any(${})", value.List{date}), "input", "ISO 8601")
		d.exec("create procedure $T(due date, note text) language sql as $$ select 1 $$")
		d.Fail("sql.procedure", webtest.Record(`{"name": %q, "parameters": {"due": "01/02/2027", "note": ""}}`, d.table), "input", "ISO 8601")
		d.Run("sql.procedure", webtest.Record(`{"name": %q, "parameters": {"due": "2027-01-02", "note": "01/02/2027"}}`, d.table))
		d.expect("select count(*) from $T where note = ${} and due = to_date(${}, 'MM/DD/YYYY')", "[[1]]", date, date)
	}, "postgres")
}

func TestPollChecksConditionAndReadsInvisibleColumns(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, v integer invisible", `{"id": 12, "v": 2}`)
		items, err := d.source("sql.new_rows", d.buildWhereInputs("id = ${}", value.String("12"))).Read(t.Context(), nil, 1)
		if err != nil || len(items) != 1 {
			t.Fatalf("Read returned %v and %v, expected one item", items, err)
		}
		webtest.Equal(t, items[0].Data, `{"id":12,"v":2}`)
		source, err := d.Catalog.Polls["sql.new_rows"].Open(t.Context(), d.Call, d.buildWhereInputs("id = ${}", value.String("12-B")))
		if err == nil {
			_, err = source.Read(t.Context(), nil, 1)
		}
		if err == nil || !strings.Contains(err.Error(), "different types") {
			t.Errorf("the poll returned %v, expected an error about different types", err)
		}
	}, "mysql")
}
