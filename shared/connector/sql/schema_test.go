package sql_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestInvalidKeyDeletesNothing(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.create("k integer primary key", `{"k":0},{"k":1},{"k":12}`)
		d.Fail("sql.delete", d.on(`"key": "k", "rows": [{"k":1},{"k":"N/A"},{"k":"12-B"}]`), "input", "row 2 of 3")
		d.expect("select count(*) from $T", "[[3]]")
	})
}

func TestGeneratedColumnsAreOmittedAndIdentitiesKept(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		id := map[string]string{"postgres": "integer generated always as identity", "mysql": "integer auto_increment", "sqlite": "integer"}[d.kind]
		d.create("id "+id+" primary key, n integer, doubled integer generated always as (n * 2) stored", `{"id":5,"n":1,"doubled":2}`)
		for range 2 {
			d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":0,"n":3,"doubled":6},{"id":5,"n":2,"doubled":4}]`))
			d.Run("sql.upsert", d.on(`"key": "doubled", "rows": [{"id":7,"n":4,"doubled":8},{"id":5,"n":2,"doubled":4}]`))
		}
		d.expect("select * from $T order by id", "[[0,3,6],[5,2,4],[7,4,8]]")
		switch d.kind {
		case "postgres":
			d.Fail("sql.update", d.on(`"key": "n", "rows": [{"id":7,"n":4},{"id":6,"n":2}]`), "input", "cannot change an identity")
		case "mysql":
			d.exec("insert into $T (id, n) values (0, 9)") // the session's mode is restored
			d.expect("select count(*) from $T where id > 7", "[[1]]")
		}
	}, "postgres", "mysql", "sqlite")
}

func TestCountsAndReturningWithTriggers(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, qty integer, note $TEXT", "")
		d.exec(map[string]string{
			"postgres": `create function $T_f() returns trigger language plpgsql as $$ begin
					if new.qty < 0 then return null; end if;
					if tg_when = 'AFTER' then update $T set note = 'set' where id = new.id; end if;
					return new; end $$;
				create trigger a before insert on $T for each row execute function $T_f();
				create trigger b after insert on $T for each row execute function $T_f();
				create trigger c before update on $T for each row execute function suppress_redundant_updates_trigger()`,
			"sqlite": `create trigger a before insert on $T when new.qty < 0 begin select raise(ignore); end;
				create trigger b after insert on $T begin update $T set note = 'set' where id = new.id; end;
				create trigger c before update of qty on $T when new.qty = old.qty begin select raise(ignore); end`,
		}[d.kind])
		out := d.Run("sql.insert", d.on(`"rows": [{"id":1,"qty":1},{"id":9,"qty":-1}], "returning": ["id", "note"]`))
		webtest.Equal(t, value.List{out.Get("count"), out.Get("rows")}, `[1,[{"id":1,"note":"set"}]]`)
		webtest.Equal(t, d.Run("sql.insert", d.on(`"rows": [{"id":2,"qty":2},{"id":9,"qty":-1}]`)).Get("count"), "1")
		webtest.Equal(t, d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":1,"qty":1},{"id":2,"qty":2},{"id":3,"qty":3}]`)),
			`{"count":3,"inserted_count":1,"updated_count":2,"failed_count":0,"failures":[]}`)
		d.Run("sql.update", d.on(`"set": {"qty": 1}, "require_match": true`).Set("where", webtest.Template("id = 1")))
	}, "postgres", "sqlite")
}

func TestUpsertThroughSQLiteViewAddsKeyOnce(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.exec(`create table stored (id integer, qty integer); create view $T as select * from stored;
			create trigger a instead of insert on $T begin insert into stored values (new.id, new.qty); end;
			create trigger b instead of update on $T begin update stored set qty = new.qty where id = old.id; end`)
		out := d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":1,"qty":1},{"id":1,"qty":2}]`))
		webtest.Equal(t, out, `{"count":2,"inserted_count":1,"updated_count":1,"failed_count":0,"failures":[]}`)
		d.expect("select * from stored", "[[1,2]]")
	}, "sqlite")
}

func TestReturningFindsTheInsertedRowOnMySQL(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("tenant int primary key, seq int auto_increment unique", `{"tenant":2}`)
		webtest.Equal(t, d.Run("sql.insert", d.on(`"row": {"tenant":7}, "returning": ["tenant", "seq"]`)).Get("rows"), `[{"tenant":7,"seq":2}]`)
		d.table += "_text"
		d.create("code varchar(9) primary key default 'x', qty int default 5", `{"code":"a","qty":1}`)
		webtest.Equal(t, d.Run("sql.insert", d.on(`"row": {"code":"b"}, "returning": "qty"`)).Get("rows"), `[{"qty":5}]`)
		d.Fail("sql.insert", d.on(`"row": {"qty":1}, "returning": "code"`), "input", "returning needs")
	}, "mysql")
}

func TestNonTransactionalTableReportsWrittenRows(t *testing.T) {
	each(t, func(_ *testing.T, d *db) {
		d.exec("create table $T (id int primary key) engine = MyISAM")
		d.Fail("sql.insert", d.on(`"rows": [{"id":1},{"id":2},{"id":2}]`), "sql", "row 3 of 3 failed, and 2 earlier rows were written")
		d.expect("select count(*) from $T", "[[2]]")
	}, "mysql")
}

func TestUpsertWithoutUniqueIndexAddsKeyOnce(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer, code $TEXT", "")
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for i := range 15 {
					_, err := d.Try("sql.upsert", d.on(`"key": "id", "rows": [{"id":%d},{"id":%d}]`, i, i+100))
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		d.expect("select count(*) from $T", "[[30]]")

		// The lock of a transaction step ends with it, although its connection stays open.
		transaction := d.beginTransaction()
		d.Run("sql.upsert", d.on(`"key": "id", "row": {"id":1}`))
		err := transaction.Commit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		d.in("UTC")
		d.Run("sql.upsert", d.on(`"key": "code", "rows": [{"code":"e","id":200},{"code":"é","id":200}]`))
		d.expect("select count(*) = count(distinct code) is_unique from $T where id = 200", map[bool]string{true: "[[true]]", false: "[[1]]"}[d.kind == "postgres"])
	}, "postgres", "mysql", "sqlite")
}

func TestPollOfEnumKeyAndInvisibleKey(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("k enum('z','m','a') not null, at datetime default '2027-01-01', primary key (k)", `{"k":"z"},{"k":"m"},{"k":"a"}`)
		var after *action.Position
		if keys := d.drain(d.source("sql.changed_rows", d.on(`"sort": "at"`)), &after); keys != `["a","m","z"]` {
			t.Errorf("the poll read %s", keys)
		}
		d.table, after = d.table+"_invisible", nil
		d.create("row_id bigint auto_increment invisible primary key, n int", `{"n":5},{"n":5},{"n":5}`)
		if keys := d.drain(d.source("sql.new_rows", d.on("")), &after); keys != "[1,2,3]" {
			t.Errorf("the poll read %s", keys)
		}
	}, "mysql")
}

// PostgreSQL stands in for Redshift, and the proxy breaks the connection at each feature that Redshift lacks.
func TestRedshiftWritesAvoidPostgreSQLFeatures(t *testing.T) {
	each(t, func(t *testing.T, d *db) {
		d.create("id integer primary key, price numeric(10,2), note varchar(9)", "")
		d.kind = "redshift"
		for feature := range strings.FieldsSeq("savepoint unnest returning regclass") {
			d.connectThroughProxy(feature)
			d.Run("sql.insert", d.on(`"rows": [{"id":1},{"id":2}]`))
			d.Run("sql.upsert", d.on(`"key": "id", "rows": [{"id":2,"price":1.25,"note":"a"},{"id":3,"price":null,"note":"b"}]`))
			d.Fail("sql.insert", d.on(`"rows": [{"id":4},{"id":1}]`), "sql", "one of rows 1 to 2 of 2")
			d.expect("select * from $T order by id", `[[1,null,null],[2,1.25,"a"],[3,null,"b"]]`)
			webtest.Equal(t, d.Run("sql.delete", d.on(`"key": "id", "rows": [{"id":1},{"id":2},{"id":3}]`)).Get("count"), "3")
		}
	}, "postgres")
}
