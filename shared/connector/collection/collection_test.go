package collection

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

// job keeps a job's memory as the engine does: encoded.
type job struct {
	t    *testing.T
	call action.Call
}

func newJob(t *testing.T) *job {
	j := &job{t, *webtest.New(t).Call}
	j.call.JobID = t.Name()
	return j
}

func (j *job) try(spec *action.Spec, inputs *value.Record) (value.Value, error) {
	call := j.call
	out, err := spec.Run(j.t.Context(), &call, inputs)
	if err == nil && call.Remember != nil {
		data, _, _ := value.Encode(call.Remember)
		kept, err := value.Decode(data, call.Blobs)
		if err != nil {
			j.t.Fatal(err)
		}
		j.call.Memory = append(j.call.Memory, kept)
	}
	return out, err
}

func (j *job) run(spec *action.Spec, inputs *value.Record) *value.Record {
	j.t.Helper()
	out, err := j.try(spec, inputs)
	if err != nil {
		j.t.Fatalf("%.300s: %v", webtest.JSON(inputs), err)
	}
	return out.(*value.Record)
}

func sql(text string, values ...value.Value) *value.Record {
	return value.NewRecord().Set("sql", webtest.Template(text, values...))
}

func (j *job) expect(text, want string, values ...value.Value) {
	j.t.Helper()
	if got := webtest.JSON(j.run(query, sql(text, values...)).Get("rows")); got != want {
		j.t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
	}
}

func emptyCache() {
	for d := take(func(*database) bool { return true }); d != nil; d = take(func(*database) bool { return true }) {
		d.close()
	}
}

func TestArithmeticSumsAndOrderAreExact(t *testing.T) {
	for name, other := range map[string]string{"narrow": "1", "beside a wide number": "1.00000000000000000001"} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.run(load, webtest.Record(`{"name":"other","rows":[%s]}`, other))
			j.run(load, webtest.Record(`{"name":"lines","rows":[{"g":"a","price":0.1,"n":3},{"g":"a","price":0.2,"n":1},{"g":"b","price":9.5,"n":1},{"g":"c","price":10.25,"n":2},{"g":"d"}]}`))
			j.expect("select sum(price) s, sum(price * n) t, sum(-price + 1) u from lines where g = 'a'", `[{"s":0.3,"t":0.5,"u":1.7}]`)
			j.expect("select g from lines group by g having sum(price) > 1 order by sum(price) desc", `[{"g":"c"},{"g":"b"}]`)
			j.expect("select g from lines where price * n = 0.3", `[{"g":"a"}]`)
			j.expect("select g from lines where coalesce(price * n, 0) < 9 and case when n = 3 then 20 else price + 0 end is not 20 order by 1", `[{"g":"a"},{"g":"d"}]`)
			j.expect("select count(*) c from lines where (select sum(price) from lines) > 3", `[{"c":5}]`)
			j.expect("with t(x) as (select price * 2 from lines where g > 'a') select max(x) - min(x) as d from t where x > 3", `[{"d":1.5}]`)
			j.expect("select round(2.675, 2) r, 7 / 2 i, 7 / 2.0 d, 2 + 3 * 4 - 1 p, 1 / 0 z, 'n' || (1 + 1) t, 7 % 4 m", `[{"r":2.68,"i":3,"d":3.5,"p":13,"z":null,"t":"n2","m":3}]`)
			j.expect("select sum(price) over (order by price rows 1 preceding) s from lines where n limit 1 + 1 offset 1", `[{"s":0.3},{"s":9.7}]`)
			j.expect("select avg(n), count(*) * 2 /* * */ from lines -- + 1", `[{"avg(n)":1.75,"count(*) * 2 /* * */":10}]`)
			j.expect("select cast('0.1' as real) + '0.2' x, printf('%s', 1 + 1) y", `[{"x":0.3,"y":"2"}]`)
		})
	}
}

func TestWideNumbersKeepEveryDigit(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"n","rows":[9223372036854775807, 1]}`))
	j.expect("select sum(value) s from n", `[{"s":9223372036854775808}]`)
	j.run(load, webtest.Record(`{"name":"w","rows":[{"v":123456789012345678.02},{"v":9.5},{"v":123456789012345678.01}]}`))
	j.expect("select v + 0.01 x from w order by x desc", `[{"x":123456789012345678.03},{"x":123456789012345678.02},{"x":9.51}]`)
	j.expect("select max(v) a, sum(v) b from w", `[{"a":123456789012345678.02,"b":246913578024691365.53}]`)
	limit, _ := value.ParseNumber("123456789012345678.01")
	j.expect("select v from w where v > ${} and v > 123456789012345678.015 and v > 10", `[{"v":123456789012345678.02}]`, limit)
}

func TestSumsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int64{1e4, 1e14, 1e18} {
		j, want := newJob(t), new(big.Rat)
		var rows value.List
		for range 200 {
			text, n := fmt.Sprintf("%d.%03d", random.Int64N(size)-size/3, random.IntN(1000)), random.Int64N(1000)
			price, _ := value.ParseNumber(text)
			exact, _ := new(big.Rat).SetString(text)
			want.Add(want, exact.Mul(exact, big.NewRat(n, 1)))
			rows = append(rows, value.NewRecord().Set("price", price).Set("n", value.Int(n)))
		}
		j.run(load, webtest.Record(`{"name":"t"}`).Set("rows", rows))
		sum := j.run(query, sql("select sum(price * n) s from t")).Get("rows").(value.List)[0].(*value.Record).Get("s")
		if got, _ := new(big.Rat).SetString(fmt.Sprint(sum)); got.Cmp(want) != 0 {
			t.Errorf("got %s, want %s", sum, want.FloatString(3))
		}
	}
}

func TestValuesComeBackAsTheyWereLoaded(t *testing.T) {
	j := newJob(t)
	at := time.Date(2027, 3, 4, 5, 6, 7, 8, time.UTC)
	row := webtest.Record(`{"zip":"00731","price":1.50,"ok":true,"tags":["a"],"Unit Price":null}`).Set("day", value.DateOf(at)).Set("at", value.Time{Time: at})
	j.run(load, webtest.Record(`{"name":"t"}`).Set("rows", value.List{row}))
	j.expect("select t.* from t where at = ${} and zip in (${}) and zip not in (${})", "["+webtest.JSON(row)+"]",
		value.Time{Time: at}, value.List{value.String("00731"), value.String("') or 1 --")}, value.List{})
}

func TestCollectionsOutliveTheirCache(t *testing.T) {
	j := newJob(t)
	var rows value.List
	for i := range 30_000 {
		rows = append(rows, value.NewRecord().Set("id", value.Int(i)).Set("note", value.String(strings.Repeat("x", 40))))
	}
	j.run(load, webtest.Record(`{"name":"t","index":["id"]}`).Set("rows", rows))
	j.run(load, webtest.Record(`{"name":"t","append":true,"rows":[{"id":0.5,"more":1}]}`))
	picked := j.run(query, sql("select random() r from t limit 1").Set("into", value.String("picked"))).Get("rows")
	emptyCache()
	j.expect("select count(*) n, sum(more) m, sum(id) s from t", `[{"n":30001,"m":1,"s":449985000.5}]`)
	j.expect("select * from picked", webtest.JSON(picked))

	// A load that was not recorded, as after a crash, leaves no trace.
	j.run(load, webtest.Record(`{"name":"picked","rows":[1,2]}`))
	j.call.Memory = j.call.Memory[:3]
	j.expect("select * from picked", webtest.JSON(picked))
}

func TestAnEmptyListCanBeQueried(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"a","rows":[{"id":1}]}`))
	j.run(load, webtest.Record(`{"name":"b","rows":[]}`))
	j.expect(`select a.id, sum(b."Unit Price") s from a left join b using (id) where region is null`, `[{"id":1,"s":null}]`)
}

func TestMistakesAreNamed(t *testing.T) {
	j := newJob(t)
	j.run(load, webtest.Record(`{"name":"t","rows":[{"a":"12 kg"}]}`))
	for text, want := range map[string]string{
		"select sum(a) from t":               `"12 kg" is not a number`,
		"select * from u":                    "no such table: u; this job has loaded [t]",
		"select b from t":                    "no such column: b",
		"select a, a from t":                 "two columns",
		"attach 'x.db' as x":                 "one SELECT",
		"select 1; select 2":                 "one SELECT",
		"with x as (select 1) delete from t": "one SELECT",
	} {
		if _, err := j.try(query, sql(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// FuzzRewrite holds that what SQLite accepts, it accepts once rewritten.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{
		"select -a * (b + .5), t.*, x'00', 'it''s' collate nocase from t order by 1 desc",
		"select case a when 1 then -b else b % 2 end - 1, count(*) filter (where a) over w + 1 from t window w as (order by a)",
		"select a from t where a not in (1, 2) and exists (select 1) and b between -1 and (select 2) and a is not null",
		"with recursive total(n) as (values (1) union all select n + 1 from total) select group_concat(distinct n order by n) from total",
		"select cast(a as decimal(10, 2)) / 3, a ->> '$.b', a || b || 1e3 from t",
		"select (a, b) > (1, 2), a isnull = 1, a not null, a is not distinct from 2, a like b escape 'x' = 1, a & 1 > 0, not a = 1 from t x",
		"select sum(a) over (order by a rows between 1 preceding and current row), nullif(a, 1), max(a, 1), a in (1, 'x') from t",
		"select strftime(a, b, '+1 day'), date(), current_date, julianday() - julianday('now'), 1 in (select a from t), a = not b from t",
	} {
		f.Add(seed)
	}
	d, err := open("fuzz", time.UTC)
	if err != nil || d.conn.Exec("create table t (a, b)") != nil {
		f.Fatal(err)
	}
	f.Cleanup(d.close)
	prepare := func(text string) error {
		statement, _, err := d.conn.Prepare(text)
		if statement == nil && err == nil {
			return sqlite3.MISUSE
		}
		statement.Close()
		return err
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, wide := range []bool{false, true} {
			exact, _ := d.rewriteQuery(text, nil, wide)
			if selects.MatchString(text) && prepare(text) == nil && prepare(exact) != nil {
				t.Errorf("%s became %s: %v", text, exact, prepare(exact))
			}
		}
	})
}

func BenchmarkLoadAndSum(b *testing.B) {
	rows, shape := make(value.List, 500_000), value.NewShape("g", "price", "n")
	for i := range rows {
		price, _ := value.ParseNumber(fmt.Sprint(i, ".25"))
		rows[i] = shape.Record(value.Int(i%10), price, value.Int(3))
	}
	for b.Loop() {
		call := &action.Call{}
		if _, err := load.Run(b.Context(), call, webtest.Record(`{"name":"t"}`).Set("rows", rows)); err != nil {
			b.Fatal(err)
		}
		call.Memory = append(call.Memory, call.Remember)
		if _, err := query.Run(b.Context(), call, sql("select g, sum(price * n) from t group by g")); err != nil {
			b.Fatal(err)
		}
		emptyCache()
	}
	b.ReportMetric(float64(len(rows)*b.N)/b.Elapsed().Seconds(), "rows/s")
}
