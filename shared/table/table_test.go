package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

// rig is a store that counts the rows read and can fail a write, and a clock that can be set.
type rig struct {
	store.Store
	store.SystemClock
	tb     testing.TB
	tables *Store
	table  *action.Table
	now    time.Time
	read   atomic.Int64
	// failAfter, counted down to zero, fails that write once it has happened.
	failAfter atomic.Int64
	calls     atomic.Int64
}

func (r *rig) Now() time.Time { return r.now }

func (r *rig) Get(ctx context.Context, keys ...store.Key) ([]*store.Row, error) {
	r.read.Add(int64(len(keys)))
	return r.Store.Get(ctx, keys...)
}

func (r *rig) Query(ctx context.Context, q store.Query) ([]*store.Row, error) {
	rows, err := r.Store.Query(ctx, q)
	r.read.Add(int64(len(rows)))
	return rows, err
}

func (r *rig) Write(ctx context.Context, mode store.Mode, writes ...store.Write) ([]store.Outcome, error) {
	outcomes, err := r.Store.Write(ctx, mode, writes...)
	if r.failAfter.Add(-1) == 0 {
		return nil, errors.New("the connection was lost")
	}
	return outcomes, err
}

func parse(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func newRig(tb testing.TB, columns string, key ...string) *rig {
	r := &rig{Store: new(memory.Store), tb: tb, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	r.declare(columns, key...)
	return r
}

// declare starts a new process with this declaration.
func (r *rig) declare(columns string, key ...string) {
	schema, err := action.SchemaOf(parse(columns))
	if err != nil {
		r.tb.Fatal(err)
	}
	r.table, r.tables = &action.Table{Name: "t", Key: key, Columns: schema.Fields}, NewStore(r, r)
}

func (r *rig) open() *Table {
	t, err := r.tables.Open(r.tb.Context(), map[string]*action.Table{"t": r.table}, "t", time.UTC, time.Hour)
	if err != nil {
		r.tb.Fatal(err)
	}
	return t
}

func (r *rig) run(key, verb string, inputs *value.Record) (value.Value, error) {
	call := &action.Call{Key: key, Zone: time.UTC, Tables: map[string]*action.Table{"t": r.table}, Retention: time.Hour}
	return action.NewCatalog(Connector()).Actions["table."+verb].Run(WithStore(r.tb.Context(), r.tables), call, inputs.Set("table", value.String("t")))
}

// do gives an action's output as JSON, or its error.
func (r *rig) do(verb, inputs string) string {
	return shown(r.run(fmt.Sprint(r.calls.Add(1)), verb, parse(inputs).(*value.Record)))
}

func shown(v value.Value, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text, _ := value.AppendJSON(nil, v)
	return string(text)
}

func (r *rig) want(verb, inputs, want string) {
	r.tb.Helper()
	if got := r.do(verb, inputs); got != want && (!strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want)) {
		r.tb.Errorf("%s %.200s\n got %.500s\nwant %s", verb, inputs, got, want)
	}
}

func numbered(n int, format string) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(format, i, i%10)
	}
	return strings.Join(rows, ",")
}

const rates = `{"code":"string","rate":"decimal","note?":"string"}`

func TestActions(t *testing.T) {
	r := newRig(t, rates, "code")
	r.want("add", `{"rows":[{"code":"GBP","rate":1.30,"note":"n"},{"code":"EUR","rate":"1.08"}]}`, `{"count":2}`)
	r.want("get", `{"where":{"code":"EUR"}}`, `{"found":true,"row":{"code":"EUR","rate":1.08,"note":null}}`)
	r.want("get", `{"where":{"code":"eur"}}`, `{"found":false,"row":null}`)
	r.want("get", `{"where":{"code":null},"required":true}`, `error: t has no row with {"code":null}`)
	r.want("add", `{"rows":{"code":"EUR","rate":2}}`, `error: row 1: t already has a row with the key {"code":"EUR"}`)
	r.want("upsert", `{"rows":[{"code":"GBP","rate":1.31},{"code":7,"rate":1},{"code":"7","note":"x"}]}`, `{"count":3,"added_count":1,"updated_count":2}`)
	r.want("search", `{"where":{"rate":[1.310,1]}}`, `{"rows":[{"code":"7","rate":1,"note":"x"},{"code":"GBP","rate":1.31,"note":"n"}]}`)
	r.want("search", `{"where":{"code":[]}}`, `{"rows":[]}`)
	r.want("update", `{"where":{"note":["n","x"]},"set":{"note":null}}`, `{"count":2}`)
	r.want("search", `{"where":{"note":null},"limit":1}`, `{"rows":[{"code":"7","rate":1,"note":null}]}`)
	r.want("update", `{"where":{"code":"EUR"},"set":{"code":"USD"}}`, `error: the key column code cannot change`)
	r.want("update", `{"where":{"code":"USD"},"set":{"rate":1},"required":true}`, `error: t has no row`)
	r.want("upsert", `{"rows":{"code":"USD"}}`, `error: row 1: rate is missing`)
	r.want("upsert", `{"rows":{"code":"EUR","rate":null}}`, `error: row 1: rate is null`)
	r.want("upsert", `{"rows":{"code":"EUR","rat":1}}`, `error: row 1: t has no column rat; did you mean rate?`)
	r.want("upsert", `{"rows":{"code":"EUR","note":"`+strings.Repeat("x", 400<<10)+`"}}`, `error: row 1: the row takes 400 KB`)
	r.want("upsert", `{"rows":{"rate":1,"code":"`+strings.Repeat("x", 2000)+`"}}`, `error: row 1: a key must be`)
	r.want("delete", `{"where":{}}`, `error: where names no column`)
	r.want("truncate", `{}`, `{"count":3}`)
	r.want("search", `{}`, `{"rows":[]}`)
}

func TestAnyColumnsSeparateNumbersBooleansAndText(t *testing.T) {
	r := newRig(t, `{"id":"any","cell":"any"}`, "id")
	r.want("add", `{"rows":[{"id":0,"cell":0},{"id":"a","cell":"1"},{"id":"b","cell":true},{"id":"c","cell":"true"}]}`, `{"count":4}`)
	r.want("search", `{"where":{"cell":"1"}}`, `{"rows":[{"id":"a","cell":"1"}]}`)
	r.want("search", `{"where":{"cell":[0.0,"true"]}}`, `{"rows":[{"id":0,"cell":0},{"id":"c","cell":"true"}]}`)
	r.want("get", `{"where":{"id":"1"}}`, `{"found":false,"row":null}`)
	r.want("upsert", `{"rows":{"id":"1","cell":2}}`, `error: row 1: t cannot hold both the keys {"id":0} and {"id":"1"}`)
	r.want("delete", `{"where":{"cell":true}}`, `{"count":1}`)
}

func TestABadRowLateInAListWritesNothing(t *testing.T) {
	r := newRig(t, rates, "code")
	good := numbered(1200, `{"code":"c%d","rate":%d}`)
	r.want("upsert", `{"rows":[`+good+`,{"code":"z","rate":"x"}]}`, `error: row 1201: rate must be`)
	r.want("add", `{"rows":[`+good+`,{"code":"c0","rate":1}]}`, `error: row 1201: row 1 has the same key`)
	r.want("search", `{}`, `{"rows":[]}`)
	r.want("upsert", `{"rows":[`+good+`,{"code":"c0","note":"late"}]}`, `{"count":1201,"added_count":1200,"updated_count":1}`)
}

func TestASearchByKeyReadsOnlyWhatItFinds(t *testing.T) {
	r := newRig(t, `{"shop":"integer","sku":"string"}`, "shop", "sku")
	r.do("add", `{"rows":[`+numbered(2000, `{"sku":"s%d","shop":%d}`)+`,{"shop":10,"sku":"s"}]}`)
	for where, want := range map[string]int{`{"shop":1,"sku":"s11"}`: 1, `{"shop":1}`: 200, `{"shop":[10,2]}`: 201} {
		r.read.Store(0)
		if found := strings.Count(r.do("search", `{"where":`+where+`}`), "sku"); found != want || r.read.Load() != int64(want) {
			t.Errorf("%s found %d rows and read %d, want %d", where, found, r.read.Load(), want)
		}
	}
}

func TestKeysSortAsTheirValuesDo(t *testing.T) {
	number := rapid.Map(rapid.StringMatching(`-?[0-9]{1,3}(\.[019]{1,3})?(e-?[0-9]{1,2})?`), func(s string) value.Value {
		n, _ := value.ParseNumber(s)
		return n
	})
	text := rapid.Map(rapid.StringMatching(`[\x00-\x03aé]{0,3}`), func(s string) value.Value { return value.String(s) })
	rapid.Check(t, func(t *rapid.T) {
		a, b, x, y := number.Draw(t, "a"), number.Draw(t, "b"), text.Draw(t, "x"), text.Draw(t, "y")
		numbers, _ := value.Compare(a, b)
		texts, _ := value.Compare(x, y)
		if got := strings.Compare(keyPart(a)+keyPart(x), keyPart(b)+keyPart(y)); got != cmp.Or(numbers, texts) {
			t.Fatalf("number first: %d", got)
		}
		if got := strings.Compare(keyPart(x)+keyPart(a), keyPart(y)+keyPart(b)); got != cmp.Or(texts, numbers) {
			t.Fatalf("text first: %d", got)
		}
	})
}

func TestDeletedRowsComeBackUntilRetentionEnds(t *testing.T) {
	r := newRig(t, rates, "code")
	for _, rate := range []string{"1", "2"} {
		r.do("add", `{"rows":[{"code":"A","rate":`+rate+`},{"code":"B","rate":5},{"code":"C","rate":6}]}`)
		r.now = r.now.Add(time.Minute)
		r.want("truncate", `{}`, `{"count":3}`)
	}
	r.do("add", `{"rows":{"code":"B","rate":9}}`)
	r.want("restore", `{"where":{"code":["A","B"]}}`, `{"count":1,"skipped_count":1}`)
	r.now = r.now.Add(time.Hour)
	r.want("restore", `{"where":{"code":"C"}}`, `{"count":0,"skipped_count":0}`)
	r.want("search", `{}`, `{"rows":[{"code":"A","rate":2,"note":null},{"code":"B","rate":9,"note":null}]}`)
}

func TestAWriteThatIsCutOffAndRepeatedHappensOnce(t *testing.T) {
	rows := numbered(700, `{"code":"c%d","rate":%d}`)
	for _, key := range [][]string{nil, {"code"}} {
		for cut := range int64(3) {
			r := newRig(t, rates, key...)
			for _, step := range [][3]string{
				{"add", `{"rows":[` + rows + `]}`, `{"count":700}`},
				{"update", `{"where":{"note":null},"set":{"note":"mine"}}`, `{"count":700}`},
				{"truncate", `{}`, ""},
				{"restore", `{"where":{"note":"mine"}}`, ""},
			} {
				r.open()
				r.failAfter.Store(cut + 1)
				_, err := r.run(step[0], step[0], parse(step[1]).(*value.Record))
				if _, retried := errors.AsType[*value.StorageError](err); err != nil && !retried {
					t.Fatalf("%s failed for good: %v", step[0], err)
				}
				r.failAfter.Store(0)
				r.now = r.now.Add(time.Second)
				if got := shown(r.run(step[0], step[0], parse(step[1]).(*value.Record))); step[2] != "" && got != step[2] {
					t.Errorf("key %v, cut %d: %s gave %s", key, cut, step[0], got)
				}
			}
			if n := strings.Count(r.do("search", `{}`), "mine"); n != 700 {
				t.Errorf("key %v, cut %d: %d rows are left", key, cut, n)
			}
		}
	}
}

func TestOfJobsThatRaceForRowsOnlyOneGetsEach(t *testing.T) {
	r := newRig(t, rates, "code")
	r.do("add", `{"rows":[`+numbered(1500, `{"code":"c%d","rate":%d}`)+`]}`)
	var claimed atomic.Int64
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			out := parse(r.do("update", fmt.Sprintf(`{"where":{"note":null},"set":{"note":"w%d"}}`, i)))
			claimed.Add(int64(out.(*value.Record).Get("count").(value.Int)))
		})
	}
	if group.Wait(); claimed.Load() != 1500 {
		t.Errorf("1500 rows were claimed %d times", claimed.Load())
	}
}

func TestASeedFillsATableOnce(t *testing.T) {
	for _, key := range [][]string{nil, {"code"}} {
		r := newRig(t, rates, key...)
		const seed = "\ufeffcode;rate\r\n007;1,5\r\nEUR;2\r\n"
		r.table.Seed = seed
		r.do("add", `{"rows":{"code":"X","rate":3}}`)
		r.want("delete", `{"where":{"code":"EUR"}}`, `{"count":1}`)
		r.declare(rates, key...)
		r.table.Seed = seed
		r.want("search", `{}`, `{"rows":[{"code":"007","rate":1.5,"note":null},{"code":"X","rate":3,"note":null}]}`)
	}
}

func TestChangingTheDeclarationLosesNothing(t *testing.T) {
	r := newRig(t, `{"a":"integer","b":"string","c":"string"}`, "a")
	r.do("add", `{"rows":{"a":1,"b":"2","c":"kept"}}`)
	r.declare(`{"a":"integer","b":"integer","d?":"string"}`, "a")
	r.want("update", `{"where":{"b":2},"set":{"d":"new"}}`, `{"count":1}`)
	r.declare(`{"a":"integer","b":"string","c":"string"}`, "b")
	const row = `{"found":true,"row":{"a":1,"b":"2","c":"kept"}}`
	r.want("get", `{"where":{"b":"2"}}`, row)
	r.want("upsert", `{"rows":{"a":1,"b":"2"}}`, `error: the key of t has changed`)
	if _, err := r.open().Replace(t.Context(), oneOrMany(parse(`{"a":1,"b":"2","c":"kept"}`))); err != nil {
		t.Fatal(err)
	}
	r.want("upsert", `{"rows":{"a":1,"b":"2"}}`, `{"count":1,"added_count":0,"updated_count":1}`)
	r.want("truncate", `{}`, `{"count":1}`)
}

func TestAnExportImportsAsItWas(t *testing.T) {
	const columns = `{"s":"string","n?":"decimal","at?":"datetime","day?":"date","on?":"boolean","tags?":["string"]}`
	r := newRig(t, columns, "s")
	r.want("add", `{"rows":[{"s":"=1+1","n":1.234,"at":"2030-01-02T03:04:05.678+05:30","day":"2030-02-01","on":false,"tags":["a,b"]},
		{"s":" a\n\"b\" "},{"s":"007","n":-12345678901234567890.10},{"s":"\u00e9"},{"s":"Total","n":1}]}`, `{"count":5}`)
	r.want("add", `{"rows":{"s":"e\u0301"}}`, `error: row 1: t already has a row`)
	for name, write := range map[string]func(*bytes.Buffer) error{
		"csv":  func(w *bytes.Buffer) error { return r.open().WriteCSV(t.Context(), w, Query{}) },
		"json": func(w *bytes.Buffer) error { return r.open().WriteJSON(t.Context(), w, Query{}) },
	} {
		var file bytes.Buffer
		other := newRig(t, columns, "s")
		err := write(&file)
		if err == nil {
			_, err = other.open().Upsert(t.Context(), other.open().ReadFile(file.Bytes(), action.CSVOptions{}))
		}
		if got, want := other.do("search", `{}`), r.do("search", `{}`); err != nil || got != want {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, want)
		}
	}
}

func TestFormulas(t *testing.T) {
	r := newRig(t, rates, "code")
	r.do("add", `{"rows":[{"code":"A","rate":1},{"code":"B","rate":1},{"code":"D","rate":3,"note":"x"},{"code":"DE","rate":4}]}`)
	plan := &plan.Plan{Zone: time.UTC, Tables: map[string]*action.Table{"t": r.table}}
	for _, c := range [][3]string{
		{"lookup", `["t",{"rate":1}]`, `{"code":"A","rate":1,"note":null}`},
		{"lookup", `["t",{"code":"C"}]`, `null`},
		{"lookup", `["t"]`, `error: give a table and the values`},
		{"lookup", `["u",{"code":"A"}]`, `error: there is no table u`},
		{"data_table_lookup", `["Sales","t",{"code":"B"}]`, `{"code":"B"`},
		{"data_table_query", `["Sales","t",{"where":{"code":{"$in":["B","Z"]}},"mode":"all"}]`, `{"records":[{"fields":{"code":"B","rate":1,"note":null}}]}`},
		{"data_table_query", `["t",{"where":{"rate":{"$gt":1,"$lte":"3"}},"select":["code"],"mode":"one_unique"}]`, `{"fields":{"code":"D"}}`},
		{"data_table_query", `["t",{"where":{"$and":[{"code":{"$ne":"A"}},{"rate":1},{"rate":[1,3]}]},"mode":"one_unique"}]`, `{"fields":{"code":"B"`},
		{"data_table_query", `["t",{"where":{"code":{"$starts_with":"D"}},"select":["code"],"mode":"some"}]`, `{"records":[{"fields":{"code":"D"}},{"fields":{"code":"DE"}}]}`},
		{"data_table_query", `["t",{"order":{"by":"rate","direction":"desc"},"mode":"one_first"}]`, `{"fields":{"code":"DE"`},
		{"data_table_query", `["t",{"order":{"by":"note"},"select":["code"],"limit":2,"mode":"some"}]`, `{"records":[{"fields":{"code":"D"}},{"fields":{"code":"A"}}]}`},
		{"data_table_query", `["t",{"where":{"code":"C"},"mode":"one_first_optional"}]`, `null`},
		{"data_table_query", `["t",{"where":{"code":"C"},"mode":"one_first"}]`, `error: no row of t matches`},
		{"data_table_query", `["t",{"where":{"rate":1},"mode":"one_unique_optional"}]`, `error: more rows of t match than the 1`},
		{"data_table_query", `["t",{"limit":3,"mode":"all"}]`, `error: more rows of t match than the 3`},
		{"data_table_query", `["t",{"where":{"rate":{"$over":1}},"mode":"some"}]`, `error: $over is not an operator`},
		{"data_table_query", `["t",{"code":"A"}]`, `error: the option`},
	} {
		if got := shown(r.tables.Lookup(t.Context(), plan, c[0], parse(c[1]).(value.List))); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s%s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
