package ops_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

func TestRowsStayMaskedUntilTheTableSaysOtherwise(t *testing.T) {
	o, ctx := ops.New(engine.New(engine.Config{Store: new(memory.Store)}), ""), t.Context()
	// readRow returns the errors of a viewer's and a job's read, with setting in the table's declaration.
	readRow := func(setting string) (viewerErr, jobErr error) {
		project, _ := recipe.Load(fstest.MapFS{recipe.ProjectFile: {Data: []byte("name: acme\ntables: {cards: {key: [n], columns: {n: integer}" + setting + "}}")}}, "", action.NewCatalog())
		o.SetLocalProject(project, nil)
		if _, err := o.ImportTable(ctx, "cards", ops.TableImport{Data: []byte(`[{"n":1}]`)}); err != nil {
			t.Fatal(err)
		}
		cards, err := o.TableStore.Open(ctx, project.Tables, "cards", project.Zone, project.Retention)
		if err != nil {
			t.Fatal(err)
		}
		for _, jobErr = range cards.Values(ctx, table.Query{Where: value.NewRecord().Set("n", value.Int(1))}) {
		}
		_, viewerErr = o.TableRows(ctx, "cards", ops.TableQuery{}, 1)
		return viewerErr, jobErr
	}
	if viewerErr, jobErr := readRow(", mask: true"); !errors.Is(viewerErr, ops.ErrMasked) || jobErr != nil {
		t.Errorf("with mask: true, got %v and %v", viewerErr, jobErr)
	}
	if viewerErr, jobErr := readRow(""); !errors.Is(viewerErr, ops.ErrMasked) || jobErr == nil || !strings.Contains(jobErr.Error(), "set mask: true") {
		t.Errorf("with no mask, got %v and %v", viewerErr, jobErr)
	}
	if viewerErr, jobErr := readRow(", mask: false"); viewerErr != nil || jobErr != nil {
		t.Errorf("with mask: false, got %v and %v", viewerErr, jobErr)
	}
}

func TestViewerReadsNoCallbackTokenFromATable(t *testing.T) {
	const secret = "d7gga2z2wtz953sjc3kc4h0123"
	o := ops.New(engine.New(engine.Config{Store: new(memory.Store)}), "")
	project, _ := recipe.Load(fstest.MapFS{recipe.ProjectFile: {Data: []byte("name: acme\ntables: {links: {columns: {url: string, counts: any}}}")}}, "", action.NewCatalog())
	o.SetLocalProject(project, nil)
	rows := strings.ReplaceAll(`[{"url": "URL", "counts": {"URL": 1}}]`, "URL", "/callbacks/tcb_hjggpafm8bhwas9844t0vahqqj_"+secret)
	if _, err := o.ImportTable(t.Context(), "links", ops.TableImport{Data: []byte(rows)}); err != nil {
		t.Fatal(err)
	}
	for role, expectedCount := range map[ops.Role]int{ops.RoleViewer: 0, ops.RoleAdmin: 2} {
		var exported strings.Builder
		err := o.ExportTable(ops.WithPrincipal(t.Context(), ops.Principal{Role: role}), "links", ops.TableQuery{Text: "tcb_"}, &exported, true)
		if err != nil || strings.Count(exported.String(), secret) != expectedCount || !strings.Contains(exported.String(), "tcb_") {
			t.Errorf("the %s exported %s with the error %v", role, &exported, err)
		}
	}
}
