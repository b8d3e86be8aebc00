package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tadka/tadka/infra/sqlite"
	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

const customerColumns = `{"id":"integer","part?":"integer","email?":"string"}`

// openSQLiteHarness returns a harness with its own connections to the store at
// path, as a separate process has. It counts reads, and builds indexes if isIndexed.
func openSQLiteHarness(tb testing.TB, path string, isIndexed bool, key ...string) (*rig, *sqlite.Store) {
	database, err := sqlite.OpenStore(path)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { database.Close() })
	harness := newRig(tb, customerColumns, key...)
	harness.Store = database
	if isIndexed {
		EnableIndexes(harness.tables, database)
	}
	return harness, database
}

func addCustomers(harness *rig, rowCount int) {
	harness.want("add", `{"rows":[`+numbered(rowCount, `{"id":%[1]d,"part":%[2]d,"email":"%[1]d@example.com"}`)+`]}`, fmt.Sprintf(`{"count":%d}`, rowCount))
}

func lookUpEmail(ctx context.Context, harness *rig, email string) (value.Value, error) {
	recipePlan := &plan.Plan{Tables: map[string]*action.Table{"t": harness.table}, Zone: time.UTC}
	return harness.tables.Lookup(ctx, recipePlan, "lookup", []value.Value{value.String("t"), value.NewRecord().Set("email", value.String(email))})
}

func TestSearchesOutsideTheKeyReadLinearly(t *testing.T) {
	const rowCount, iterationCount = 2000, 80
	for name, runIteration := range map[string]func(harness *rig, i int){
		"lookup": func(harness *rig, i int) {
			id := rowCount - 1 - i
			actual := shown(lookUpEmail(t.Context(), harness, fmt.Sprint(id, "@example.com")))
			if expected := fmt.Sprintf(`{"id":%d,"part":%d,"email":"%[1]d@example.com"}`, id, id%10); actual != expected {
				t.Errorf("got %s, expected %s", actual, expected)
			}
		},
		"add if absent": func(harness *rig, i int) {
			harness.want("get", fmt.Sprintf(`{"where":{"email":"new%d"}}`, i), `{"found":false,"row":null}`)
			harness.want("add", fmt.Sprintf(`{"rows":{"id":%d,"email":"new%d"}}`, rowCount+i, i), `{"count":1}`)
		},
		"update": func(harness *rig, i int) {
			harness.want("update", fmt.Sprintf(`{"where":{"email":"%d@example.com"},"set":{"part":0}}`, i), `{"count":1}`)
		},
		"delete by a list": func(harness *rig, i int) {
			harness.want("delete", fmt.Sprintf(`{"where":{"email":["%d@example.com","absent"]}}`, i), `{"count":1}`)
		},
		"consume a queue": func(harness *rig, i int) {
			harness.want("get", `{"where":{"part":3}}`, fmt.Sprintf(`{"found":true,"row":{"id":%d,"part":3,"email":"%[1]d@example.com"}}`, 10*i+3))
			harness.want("upsert", fmt.Sprintf(`{"rows":{"id":%d,"part":4}}`, 10*i+3), `{"count":1,"added_count":0,"updated_count":1}`)
		},
	} {
		harness, _ := openSQLiteHarness(t, filepath.Join(t.TempDir(), "jobs.db"), true, "id")
		addCustomers(harness, rowCount)
		harness.read.Store(0)
		for i := range iterationCount {
			runIteration(harness, i)
		}
		if readCount, limit := harness.read.Load(), int64(3*rowCount+25*iterationCount); readCount > limit {
			t.Errorf("%s read %d rows, expected at most %d", name, readCount, limit)
		}
	}
}

func TestSingleSearchBuildsNoIndex(t *testing.T) {
	const rowCount = 2000
	harness, _ := openSQLiteHarness(t, filepath.Join(t.TempDir(), "jobs.db"), true, "id")
	addCustomers(harness, rowCount)
	harness.read.Store(0)
	harness.want("search", `{"where":{"email":"absent"}}`, `{"rows":[]}`)
	if readCount := harness.read.Load(); readCount != rowCount {
		t.Errorf("read %d rows, expected %d", readCount, rowCount)
	}
}

func TestIndexedSearchEqualsScan(t *testing.T) {
	const rowCount = 700
	for _, key := range [][]string{{"id"}, nil} {
		path := filepath.Join(t.TempDir(), "jobs.db")
		indexed, _ := openSQLiteHarness(t, path, true, key...)
		scanning, database := openSQLiteHarness(t, path, false, key...)
		scanning.calls.Store(1 << 32) // the two harnesses need distinct idempotency keys
		addCustomers(scanning, rowCount)
		random := rand.New(rand.NewPCG(1, 2))
		for step := range 120 {
			writer, id, part := []*rig{indexed, scanning}[random.IntN(2)], random.IntN(rowCount), random.IntN(12)
			switch operation := random.IntN(50); {
			case operation == 0:
				if err := database.Expire(t.Context(), time.Time{}); err != nil {
					t.Fatal(err)
				}
			case operation < 10:
				writer.do("add", fmt.Sprintf(`{"rows":{"id":%d,"part":%d}}`, -step, part))
			case operation < 20:
				writer.do("delete", fmt.Sprintf(`{"where":{"id":%d}}`, id))
			case operation < 25:
				writer.do("restore", fmt.Sprintf(`{"where":{"part":%d}}`, part))
			default:
				writer.do("update", fmt.Sprintf(`{"where":{"id":%d},"set":{"part":%d,"email":null}}`, id, part))
			}
			inputs := fmt.Sprintf([]string{
				`{"where":{"part":%d}}`, `{"where":{"part":"%d.0"},"limit":3}`, `{"where":{"part":[%d,2,3,4,5,6,7]}}`, `{"where":{"part":%d,"email":null}}`,
			}[random.IntN(4)], part)
			indexed.want("search", inputs, scanning.do("search", inputs))
		}
		if indexedCount, scannedCount := indexed.read.Load(), scanning.read.Load(); indexedCount > scannedCount*3/4 {
			t.Errorf("read %d rows with indexes and %d without, so few searches used one", indexedCount, scannedCount)
		}
	}
}

func TestIndexSeesMoreWritesThanTheLogRetains(t *testing.T) {
	const writeCount = 1100
	path := filepath.Join(t.TempDir(), "jobs.db")
	reader, _ := openSQLiteHarness(t, path, true, "id")
	writer, _ := openSQLiteHarness(t, path, false, "id")
	addCustomers(writer, 600)
	for range 3 {
		reader.want("get", `{"where":{"email":"new0"}}`, `{"found":false,"row":null}`)
	}
	for i := range writeCount {
		writer.do("add", fmt.Sprintf(`{"rows":{"id":%d,"email":"new%d"}}`, 1000+i, i))
	}
	for range 5 {
		reader.want("get", `{"where":{"email":"new0"}}`, `{"found":true,"row":{"id":1000,"part":null,"email":"new0"}}`)
	}
}

func TestRepeatedUpdateCountsTheRowsThatItChanged(t *testing.T) {
	harness, _ := openSQLiteHarness(t, filepath.Join(t.TempDir(), "jobs.db"), true, "id")
	addCustomers(harness, 1000)
	for range 5 {
		harness.do("search", `{"where":{"part":3}}`)
		actual := shown(harness.run("same key", "update", parse(`{"where":{"part":3},"set":{"part":77}}`).(*value.Record)))
		if actual != `{"count":100}` {
			t.Fatalf("got %s, expected a count of 100", actual)
		}
	}
}

func TestConcurrentLookupsSeeCompletedWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.db")
	reader, _ := openSQLiteHarness(t, path, true, "id")
	writer, _ := openSQLiteHarness(t, path, false, "id")
	addCustomers(writer, 2000)
	var workers sync.WaitGroup
	for id := range 8 {
		workers.Go(func() {
			for step := range 40 {
				email := fmt.Sprintf("%d-%d", id, step%2)
				writer.do("upsert", fmt.Sprintf(`{"rows":{"id":%d,"email":%q}}`, id, email))
				if row, err := lookUpEmail(t.Context(), reader, email); row == nil {
					t.Errorf("the row with email %s was not found: %v", email, err)
				}
				if row, _ := lookUpEmail(t.Context(), reader, fmt.Sprintf("%d-%d", id, 1-step%2)); row != nil {
					t.Errorf("found the replaced row %s", shown(row, nil))
				}
			}
		})
	}
	workers.Wait()
}

// BenchmarkLookupOutsideKey looks up every row of a table by a non-key column, starting with no index.
func BenchmarkLookupOutsideKey(b *testing.B) {
	for _, rowCount := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(rowCount), func(b *testing.B) {
			harness, database := openSQLiteHarness(b, filepath.Join(b.TempDir(), "jobs.db"), true, "id")
			addCustomers(harness, rowCount)
			for b.Loop() {
				harness.tables = NewStore(database, harness)
				EnableIndexes(harness.tables, database)
				for id := range rowCount {
					if row, err := lookUpEmail(b.Context(), harness, fmt.Sprint(id, "@example.com")); row == nil {
						b.Fatal(id, err)
					}
				}
			}
		})
	}
}
