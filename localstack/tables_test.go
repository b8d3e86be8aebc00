//go:build unix

package localstack

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tadka/tadka/shared/job"
)

func TestTablesAndACollectionThatSurvivesAWait(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		url, err := localEffects()
		must(t, err)
		h := open("tables", ownProject(t, "tables", "$EFFECTS", url), nil)
		counting := effectAt("/" + h.key + "/counting")
		release := counting.hold(t)
		id := h.hook("stock-take", nil)
		counting.await(t, 1)
		h.await(id, job.Waiting)

		// A price changes during the wait, and the job goes on in another process.
		path := filepath.Join(t.TempDir(), "stock.csv")
		must(t, os.WriteFile(path, []byte("SKU;Price\r\n007;0,30\r\n"), 0o644))
		h.has(h.tadka("tables", "import", "stock", path), fields{"updated": 1})
		if h.local != nil {
			h.restart("", "")
		} else {
			h.edit("stock-take", "steps:", "description: Deployed again\nsteps:")
		}
		release()
		h.has(h.ended(id, job.Succeeded), fields{"result.total": "12345678901234568789.9", "result.price": "0.30"})

		equal(t, "after the delete", h.tadka("tables", "export", "stock").each("sku"), "[007]")
		h.tadka("tables", "restore", "stock", "sku=B")
		equal(t, "after a restore", h.try("", "tables", "export", "stock").out, "sku,price\n007,0.30\nB,12345678901234567890.2\n")
	})
}

func TestRenamedTableKeepsItsRowsForJobsInFlight(t *testing.T) {
	withOwnProject(t, func(t *testing.T, open opener) {
		url, err := localEffects()
		must(t, err)
		h := open("table-rename", ownProject(t, "tables", "$EFFECTS", url), nil)
		counting := effectAt("/" + h.key + "/counting")
		release := counting.hold(t)
		id := h.hook("stock-take", nil)
		counting.await(t, 1)
		h.await(id, job.Waiting)

		h.editProjectFile("  stock:\n", "  items:\n    renamed_from: stock\n")
		h.edit("stock-take", "stock", "items")
		equal(t, "the rows of items", h.tadka("tables", "export", "items").each("sku"), "[007 B]")
		h.editProjectFile("  items:\n    renamed_from: stock\n", "  goods:\n    renamed_from: items\n")
		h.edit("stock-take", "items", "goods")
		if h.local != nil {
			h.restart("", "")
		}

		// The job reads, and deletes a row, by the first name.
		release()
		h.has(h.ended(id, job.Succeeded), fields{"result.price": "0.1"})
		equal(t, "the rows of goods", h.tadka("tables", "export", "goods").each("sku"), "[007]")
		h.has(h.ended(h.hook("stock-take", nil), job.Succeeded), fields{"result.price": "0.1"})
	})
}

func TestTablePollsDeliverNewAndChangedRows(t *testing.T) {
	t.Parallel()
	buildRecipe := func(poll, since string) string {
		return "trigger: {" + poll + ": {table: stock, since: " + since + ", every: 1s}}\nreport: {row: '${trigger.row.sku} ${trigger.row.price}'}\nsteps: [{log: seen}]\n"
	}
	h := laptopWith(t, files{
		"functions/project.yaml": "name: polls\ntables: {stock: {key: sku, columns: {sku: string, price: decimal}, seed: ./stock.csv}}\n",
		"functions/stock.csv":    "sku,price\nA,1.50\nB,2.50\n",
		recipeFile("added"):      buildRecipe("table.new_rows", "beginning"),
		recipeFile("changed"):    buildRecipe("table.changed_rows", "beginning"),
		recipeFile("later"):      buildRecipe("table.changed_rows", "now"),
	}, nil)
	expectRows := func(recipe string, expected ...string) {
		t.Helper()
		var rows []string
		eventually(t, recipe+" has its jobs", func() bool {
			rows = h.tadka("jobs", "list", "--recipe", recipe, "--status", "succeeded").each("report.row")
			return len(rows) >= len(expected)
		})
		equal(t, "the rows of "+recipe, slices.Sorted(slices.Values(rows)), expected)
	}
	expectRows("added", "A 1.50", "B 2.50")
	expectRows("changed", "A 1.50", "B 2.50")
	eventually(t, "later has polled", func() bool { return h.tadka("cursor", "show", "later").at("polled_at").value != nil })

	h.piped("sku,price\nA,1.50\nB,2.75\nC,3.25\n", "tables", "import", "stock", "-")
	expectRows("added", "A 1.50", "B 2.50", "C 3.25")
	expectRows("changed", "A 1.50", "B 2.50", "B 2.75", "C 3.25")
	expectRows("later", "B 2.75", "C 3.25")
}
