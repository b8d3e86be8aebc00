package ops_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/value"
)

func TestBrowsingAndEditingATable(t *testing.T) {
	project, _ := recipe.Load(fstest.MapFS{recipe.ProjectFile: {Data: []byte(
		"name: acme\ntables:\n  stock:\n    key: [shop, n]\n    columns: {shop: string, n: integer, price?: decimal, extra?: any}\n")}}, "", action.NewCatalog())
	config := engine.Config{Store: new(memory.Store)}
	o, ctx := ops.New(engine.New(config), ""), t.Context()
	o.SetLocalProject(project, nil)
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// browse reads a row a page, so that each page starts after another.
	browse := func(q ops.TableQuery, want string) (ids []string) {
		t.Helper()
		got := ""
		for more := true; more; more = q.After != "" {
			page, err := o.TableRows(ctx, "stock", q, 1)
			must(nil, err)
			for _, row := range page.Rows {
				text, _ := value.Text(value.List(row.Values.Values()))
				got, ids = got+text, append(ids, row.ID)
			}
			q.After = page.Next
		}
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		return ids
	}
	where := func(text string) ops.TableQuery {
		v, _ := value.ParseJSON([]byte(text))
		return ops.TableQuery{Where: v.(*value.Record)}
	}

	must(o.ImportTable(ctx, "stock", ops.TableImport{Data: []byte(`[{"shop":"a","n":10,"extra":{"k":1}},{"shop":"a","n":9},{"shop":"ab","n":1}]`)}))
	must(o.SaveRow(ctx, "stock", ops.RowEdit{Cells: map[string]string{"shop": "b", "n": "9", "price": ""}}))
	ids := browse(where(`{"shop":["b","a"]}`), `["a",9,null,null]["a",10,null,{"k":1}]["b",9,null,null]`)
	browse(where(`{"shop":["b","a"],"n":9}`), `["a",9,null,null]["b",9,null,null]`)
	must(o.SaveRow(ctx, "stock", ops.RowEdit{ID: ids[1], Cells: map[string]string{"shop": "a", "n": "10", "price": "1.50", "extra": `{"k":1}`}}))
	browse(ops.TableQuery{Text: "1.5"}, `["a",10,1.50,{"k":1}]`)

	must(o.DeleteRows(ctx, "stock", ops.TableQuery{IDs: []string{}}))
	must(o.DeleteRows(ctx, "stock", ops.TableQuery{IDs: ids[:2]}))
	if _, err := o.SaveRow(ctx, "stock", ops.RowEdit{ID: ids[0], Cells: map[string]string{"price": "1"}}); fmt.Sprint(err) != "the row is no longer in stock" {
		t.Errorf("editing a deleted row: %v", err)
	}
	deleted := browse(ops.TableQuery{Deleted: true}, `["a",9,null,null]["a",10,1.50,{"k":1}]`)
	must(o.RestoreRows(ctx, "stock", ops.TableQuery{IDs: deleted[:1]}))
	browse(ops.TableQuery{}, `["a",9,null,null]["ab",1,null,null]["b",9,null,null]`)
	if _, err := o.TableRows(ctx, "stok", ops.TableQuery{}, 1); !errors.Is(err, ops.ErrNoTable) {
		t.Errorf("an unknown table: %v", err)
	}
}
