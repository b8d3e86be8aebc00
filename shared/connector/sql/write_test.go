package sql_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

const stock = "id integer primary key, qty integer, note $TEXT"

func TestPitfall17AMissingFieldLeavesItsColumnAlone(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, `{"id":1,"qty":1,"note":"a"},{"id":2,"qty":2,"note":"b"},{"id":3,"qty":3,"note":"c"},{"id":4,"qty":4,"note":"d"}`)
		rows := webtest.Record(`{"rows": [{"id":1,"qty":4},{"id":2,"note":null},{"id":5,"qty":5}]}`).Get("rows").(value.List)
		rows = append(rows, webtest.Record(`{"id":3}`).Set("qty", value.Skip).Set("note", value.Clear))
		webtest.Equal(t, d.Run("sql.upsert", d.on(`"key": "id"`).Set("rows", rows)), `{"count":4,"inserted_count":1,"updated_count":3,"failed_count":0,"failures":[]}`)
		d.expect("select * from $T order by id", `[[1,4,"a"],[2,2,null],[3,3,null],[4,4,"d"],[5,5,null]]`)
	})
}

func TestPitfall18RowsWithOneKeyApplyInOrder(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer, qty integer, note $TEXT", "")
		d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":2,"note":"x"},{"id":1,"qty":1,"note":"a"},{"id":1.0,"note":"b"},{"id":"1","qty":2,"note":"c"},{"id":1,"note":"d"}]`))
		d.expect("select * from $T order by id", `[[1,2,"d"],[2,null,"x"]]`)
	})
}

func TestPitfall19ANullKeyIsNamed(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("site integer, bin $TEXT, qty integer", "")
		d.Fail("sql.upsert", d.on(`"key": ["site", "bin"], "row": {"site":1,"bin":null}`), "input", "key column bin")
		d.Fail("sql.delete", d.on(`"key": ["site", "bin"], "row": {"bin":"a"}`), "input", "key column site")
		for range 2 {
			d.Run("sql.upsert", d.on(`"key": ["site", "bin"], "rows": [{"site":0,"bin":""}, {"site":false,"bin":"a"}]`))
		}
		d.expect("select count(*) from $T", "[[2]]")
	}, "postgres", "mysql", "sqlite", "sqlserver")
}

func TestPitfall20Pitfall21ABatchPastTheParameterLimitIsAtomic(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("a integer primary key, b integer not null, c integer, d integer, e integer, f integer, g integer, h integer, i integer, j integer", "")
		rows := make(value.List, 7000)
		for i := range rows {
			row := value.NewRecord()
			for _, name := range strings.Split("abcdefghij", "") {
				row.Set(name, value.Int(i))
			}
			rows[i] = row
		}
		bad := append(rows[:6999:6999], rows[6999].(*value.Record).Clone().Set("b", nil))
		failure := d.Fail("sql.upsert", d.on(`"key": "a"`).Set("rows", bad), "sql", "row 7000 of 7000 (a 6999) failed")
		webtest.Equal(t, failure.Body.(*value.Record).Get("index"), "6999")
		d.Fail("sql.insert", d.on("").Set("rows", bad), "sql", "row 7000 of 7000")
		d.expect("select count(*) from $T", "[[0]]")
		d.Run("sql.insert", d.on("").Set("rows", rows))
		d.expect("select count(*), max(j) from $T", "[[7000,6999]]")
		webtest.Equal(t, d.Run("sql.delete", d.on(`"key": "a"`).Set("rows", rows[1:])).Get("count"), "6999")
	})
}

func TestPitfall22UnusualUpserts(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, name $TEXT not null, qty integer", `{"id":1,"name":"a"},{"id":2,"name":"b"}`)
		d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":1,"qty":5},{"id":2,"qty":6}]`))
		d.Run("sql.upsert", d.on(`"key": ["id", "name"], "rows": [{"id":1,"name":"a"},{"id":3,"name":"c"}]`))
		d.Run("sql.upsert", d.on(`"key": "id", "row": {"id":1}`))
		d.expect("select * from $T order by id", `[[1,"a",5],[2,"b",6],[3,"c",null]]`)
		if failure := d.Fail("sql.upsert", d.on(`"key": "id", "row": {"id":4}`), "sql", "row 1"); !strings.Contains(strings.ToLower(failure.Message), "name") {
			t.Error(failure)
		}
	})
}

func TestPitfall23AnotherUniqueIndexIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, code $TEXT unique", `{"id":1,"code":"A"}`)
		d.Fail("sql.upsert", d.on(`"key": "id", "rows": [{"id":3,"code":"B"},{"id":2,"code":"A"}]`), "sql", "row 2 of 2 (")
		d.expect("select * from $T", `[[1,"A"]]`)
	})
}

func TestUpdateAndDelete(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, `{"id":1,"qty":1},{"id":2,"qty":2}`)
		const rows = `"key": "id", "rows": [{"id":1,"qty":1},{"id":9,"qty":9},{"id":2,"qty":7}]`
		d.Fail("sql.update", d.on(rows+`, "require_match": true`), "no_match", "row 2 of 3")
		d.expect("select qty from $T order by id", "[[1],[2]]")
		webtest.Equal(t, d.Run("sql.update", d.on(rows)).Get("count"), "2")
		where := webtest.Template("qty > ${} -- a note", value.Int(5))
		d.Run("sql.update", d.on(`"set": {"note": "many"}`).Set("where", where))
		d.expect("select * from $T order by id", `[[1,1,null],[2,7,"many"]]`)
		d.Run("sql.delete", d.on("").Set("where", where))
		d.Fail("sql.delete", d.on(`"require_match": true`).Set("where", where), "no_match", "no row")
		d.Fail("sql.delete", d.on(""), "input", "needs key and rows, or where")
		d.Fail("sql.update", d.on(`"set": {"qty": 0}`).Set("where", webtest.Template(" ")), "input", "where is empty")
		d.Fail("sql.insert", d.on(`"row": {"quantity": 1}`), "input", "has no column quantity")
		d.expect("select id from $T", "[[1]]")
	})
}

func TestABatchCanGoOnPastFailures(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, `{"id":2}`)
		out := d.Run("sql.insert", d.on(`"on_error": "continue", "rows": [{"id":1},{"id":2},7,{"id":3}]`))
		if got := cells(out.Get("failures")); out.Get("failed_count") != value.Int(2) || out.Get("count") != value.Int(2) || !strings.HasPrefix(got, "[[1,") || !strings.Contains(got, "[2,") {
			t.Error(webtest.JSON(out))
		}
		d.expect("select id from $T order by id", "[[1],[2],[3]]")
	})
}

func TestInsertReturnsGeneratedColumns(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id $SERIAL primary key, qty integer default 5", "")
		if got := cells(d.Run("sql.insert", d.on(`"rows": [{"qty":1},{}], "returning": ["id", "qty"]`)).Get("rows")); got != "[[1,1],[2,5]]" {
			t.Error(got)
		}
	})
}

func TestUpsertsOfTheSameKeysAtOnceAllSucceed(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, "")
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range 20 {
					if _, err := d.Try("sql.upsert", d.on(`"key": "id", "rows": [{"id":%d,"qty":%d},{"id":%d,"qty":1}]`, i, writer, i+100)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		d.expect("select count(*) from $T", "[[40]]")
	})
}

func TestAnUpsertAddsRowsInTheirOrder(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id $SERIAL primary key, code $TEXT, qty integer", "")
		d.Run("sql.upsert", d.on(`"key": "code", "rows": [{"code":"c","qty":1},{"code":"a","qty":1},{"code":"b","qty":1}]`))
		d.expect("select code from $T order by id", `[["c"],["a"],["b"]]`)
	}, "postgres", "mysql", "sqlite", "oracle")
}

func TestATransactionSurvivesAFailedStatement(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, "")
		pool := d.Call.Connection
		for i, want := range []string{"[]", "[[1],[3]]"} {
			tx, err := pool.(action.Transactor).Begin(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			d.Call.Connection = tx
			d.exec("insert into $T (id) values (1)")
			d.Fail("sql.insert", d.on(`"rows": [{"id":2},{"id":1}]`), "sql", "row 2 of 2")
			d.Fail("sql.query", d.sql("select nothing from $T"), "sql", "")
			d.Fail("sql.execute", d.sql("commit;"), "input", "use a transaction step")
			if d.kind == "mysql" || d.kind == "oracle" {
				d.Fail("sql.execute", d.sql("truncate table $T"), "input", "would commit")
			}
			d.Run("sql.insert", d.on(`"row": {"id":3}`))
			if i == 1 {
				err = tx.Commit(t.Context())
			}
			if closeErr := tx.Close(); err != nil || closeErr != nil {
				t.Fatal(err, closeErr)
			}
			d.Call.Connection = pool
			d.expect("select id from $T order by id", want)
		}
	})
}

func TestABatchKeepsEveryByte(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id $TEXT primary key, note $TEXT, story text, data $BYTES", "")
		rows := func(repeats int, texts ...string) (list value.List) {
			for i, text := range texts {
				list = append(list, value.NewRecord().Set("id", value.String(fmt.Sprint(i, " "))).Set("note", value.String(text)).
					Set("story", value.String(strings.Repeat(text, repeats))).Set("data", value.Bytes("\x00"+text+"\x00 ")))
			}
			return list
		}
		for _, want := range []value.List{rows(1, "a  ", " ", ""), rows(5000, " ", "🎵 \\ ", "\t\n ", "007 "), rows(1, "b ", "", "c ", "")} {
			d.Run("sql.upsert", d.on(`"key": ["id"]`).Set("rows", want))
			d.expect("select * from $T order by id", cells(want))
		}
		binary := rows(1, "a", "b", "c", "d")
		binary[1].(*value.Record).Set("data", value.Bytes("\xff\xfe "))
		d.Run("sql.upsert", d.on(`"key": ["id"]`).Set("rows", binary))
		d.expect("select * from $T order by id", cells(binary))
	}, "postgres", "mysql", "sqlite")
}

func TestABatchDoesNotWaitForAnotherWritersRows(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, "")
		pool := d.Call.Connection
		other, err := pool.(action.Transactor).Begin(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer other.Close()
		d.Call.Connection = other
		d.exec("insert into $T (id) values (9)")
		d.Call.Connection = pool
		const rows = `"key": ["id"], "on_error": "stop", "rows": [{"id":1,"qty":1},{"id":2,"qty":2}]`
		d.Run("sql.upsert", d.on(rows))
		d.expect("select sum(qty) from $T", "[[3]]")
		d.Run("sql.delete", d.on(rows))
		d.expect("select count(*) from $T", "[[0]]")
	}, "postgres", "mysql")
}

func TestALostConnectionIsAnUnknownOutcome(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.Fail("sql.execute", d.sql("select pg_terminate_backend(pg_backend_pid())"), action.TypeUnknown, "may or may not")
		d.expect("select 1", "[[1]]")
	}, "postgres")
}

func TestProcedures(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create(stock, `{"id":1},{"id":2}`)
		d.exec(map[string]string{
			"postgres": `create procedure $T_p(step integer, inout total numeric, out label text, out listed refcursor) language plpgsql as $$
				begin total := total + step; label := '007'; open listed for select id from $T order by id; end $$`,
			"mysql": `create procedure $T_p(step integer, inout total decimal(28,10), out label text)
				begin set total = total + step, label = '007'; select id from $T order by id; end`,
			"sqlserver": `create procedure $T_p @step integer, @total decimal(28,10) output, @label varchar(9) output as
				begin select @total = @total + @step, @label = '007'; select id from $T order by id; end`,
			"oracle": `create procedure $T_p(step integer, total in out number, label out varchar2, listed out sys_refcursor) as
				begin total := total + step; label := '007'; open listed for select id from $T order by id; end;`,
		}[d.kind])
		cursor := map[string]string{"postgres": `, "listed": ["any"]`, "oracle": `, "listed": ["any"]`}[d.kind]
		out := d.Run("sql.procedure", webtest.Record(`{"name": "%s_p", "parameters": {"total": 123456789012345678.0123456789, "step": 1},
			"out": {"total": "decimal", "label": "string"%s}}`, d.table, cursor))
		back := out.Get("out").(*value.Record)
		if got := fmt.Sprint(webtest.JSON(value.List{back.Get("total"), back.Get("label")}), cells(out.Get("rows"))); got != `[123456789012345679.0123456789,"007"][[1],[2]]` {
			t.Error(webtest.JSON(out))
		}
	}, "postgres", "mysql", "sqlserver", "oracle")
}
