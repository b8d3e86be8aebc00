package sql_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func (d *db) source(name string, inputs *value.Record) action.Source {
	d.t.Helper()
	source, err := d.Catalog.Polls[name].Open(d.t.Context(), d.Call, inputs)
	if err != nil {
		d.t.Fatal(err)
	}
	return source
}

// drain reads two at a time, with each position stored as a cursor would be. It returns each row's first column.
func (d *db) drain(source action.Source, after **action.Position) string {
	d.t.Helper()
	ids := value.List{}
	for len(ids) < 100 {
		items, err := source.Read(d.t.Context(), *after, 2)
		if err != nil {
			d.t.Fatal(err)
		}
		if len(items) == 0 {
			break
		}
		for _, item := range items {
			data, _, _ := value.Encode(value.List{item.Sort, item.Key})
			kept, _ := value.Decode(data, nil)
			ids, *after = append(ids, item.Data.(*value.Record).Values()[0]), &action.Position{Sort: kept.(value.List)[0], Key: kept.(value.List)[1]}
		}
	}
	return webtest.JSON(ids)
}

func TestPitfall2Pitfall6Pitfall7Pitfall8PositionsAreExactInAnyZone(t *testing.T) {
	for _, stamp := range []string{"$WALL", "$INSTANT"} {
		t.Run(stamp[1:], func(t *testing.T) {
			each(t, func(t *testing.T, d *db) {
				d.in("Asia/Kolkata")
				const at = `"at":"2027-03-04T08:00:00.000001"`
				d.create("id integer, part $TEXT, at "+stamp+", primary key (id, part)", `{"id":3,"part":"a",`+at+`},{"id":1,"part":"a",`+at+`},{"id":1,"part":"b",`+at+`},{"id":1,"part":"c",`+at+`},{"id":9,"part":"a"}`)
				source := d.source("sql.changed_rows", d.on(`"sort": "at"`))
				var after *action.Position
				got := d.drain(source, &after) + d.drain(source, &after)
				d.Run("sql.insert", d.on(`"row": {"id":0,"part":"a","at":"2027-03-04T08:00:00.000002"}`))
				got += d.drain(source, &after)
				after, _ = source.Start(t.Context(), time.Date(2027, 3, 4, 2, 30, 0, 2000, time.UTC), false)
				if got += d.drain(source, &after); got != "[1,1,1,3][][0][0]" {
					t.Error(got)
				}
				if items, err := source.(action.Unordered).ReadUnordered(t.Context(), nil, 9); len(items) != 1 {
					t.Errorf("rows with no time: %v, %v", items, err)
				}
				if earliest, err := source.(action.Stamped).Earliest(t.Context()); value.KindOf(earliest) != after.Sort.Kind() {
					t.Errorf("the clock: %v, %v", earliest, err)
				}
			})
		})
	}
}

func TestNewRowsOfAQuery(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer, kind integer, at $WALL", `{"id":1,"kind":1,"at":"2027-01-01"},{"id":2,"kind":2,"at":"2027-02-01"},{"id":3,"kind":1,"at":"2027-03-01"},{"id":4,"kind":1,"at":"2027-04-01"}`)
		source := d.source("sql.new_rows", d.sql("select * from $T where kind = ${};", value.Int(1)).Set("key", value.String("id")).Set("created", value.String("at")))
		got := ""
		for _, since := range []time.Time{{}, time.Date(2027, 1, 15, 0, 0, 0, 0, time.UTC), time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)} {
			after, err := source.Start(t.Context(), since, false)
			if err != nil {
				t.Fatal(err)
			}
			got += d.drain(source, &after)
		}
		if got != "[1,3,4][3,4][]" {
			t.Error(got)
		}
		d.exec("insert into $T (kind) values (1)")
		if _, err := source.(action.Unordered).ReadUnordered(t.Context(), nil, 2); err == nil || !strings.Contains(err.Error(), "null in its key column") {
			t.Errorf("a null key: %v", err)
		}
		d.exec("insert into $T (id, kind) values (3, 1)")
		if _, err := source.Read(t.Context(), nil, 2); err == nil || !strings.Contains(err.Error(), "must be unique") {
			t.Errorf("a repeated key: %v", err)
		}
	})
}

func TestTheStatementInAnErrorMakesATablePollable(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("n integer not null", `{"n":1},{"n":2}`)
		for _, c := range []struct{ poll, inputs, before, want string }{
			{"sql.new_rows", `"key": "row_id"`, "with: ", "[1,2][3]"},
			{"sql.changed_rows", `"key": "row_id", "sort": "updated_at"`, "with: ", "[1,2,3][4]"},
			{"sql.new_rows", `"key": "n"`, "run: ", "[1,2,3,4][5]"},
		} {
			_, err := d.Catalog.Polls[c.poll].Open(t.Context(), d.Call, d.on("%s", c.inputs))
			if err == nil {
				t.Fatalf("%s was accepted", c.inputs)
			}
			_, statements, _ := strings.Cut(err.Error(), c.before)
			if d.kind == "oracle" { // which takes one at a time
				for statement := range strings.SplitSeq(strings.ReplaceAll(statements, "; create", "\ncreate"), "\n") {
					d.exec(statement)
				}
			} else {
				d.exec(statements)
			}
			source := d.source(c.poll, d.on("%s", c.inputs))
			var after *action.Position
			got := d.drain(source, &after)
			d.Run("sql.insert", d.on(`"row": {"n": %d}`, strings.Count(got, ",")+2))
			if got += d.drain(source, &after); got != c.want {
				t.Errorf("%s: got %s, want %s", statements, got, c.want)
			}
		}
	})
}
