package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

const (
	rowsPerPage  = 50
	maxCellBytes = 120
)

func tableAddress(r *http.Request) address { return address{path: "/tables/" + r.PathValue("name")} }

// serveTables redirects to the first table, whose page lists the rest.
func (c *console) serveTables(w http.ResponseWriter, r *http.Request) error {
	tables, err := c.Ops.Tables(r.Context())
	if err != nil {
		return err
	} else if len(tables) > 0 {
		return redirect(w, r, address{path: "/tables/" + tables[0].Name})
	}
	return c.render(w, r, page{Template: "no-tables", Title: "Tables", Section: "tables"})
}

type tablePage struct {
	ops.TablePage
	Query    ops.TableQuery
	Tables   []ops.Table
	Pager    pager
	IsMasked bool
	// SavedID is the row that was just saved. It is added to Rows if it belongs on another page.
	SavedID string
}

func (c *console) serveTable(w http.ResponseWriter, r *http.Request) error {
	var from int
	if err := numbers(r.URL.Query(), map[string]*int{"from": &from}); err != nil {
		return err
	}
	ctx, name, p := r.Context(), r.PathValue("name"), tablePage{SavedID: r.FormValue("saved")}
	p.Query = ops.TableQuery{Text: strings.TrimSpace(r.FormValue("q")), After: r.FormValue("after"), Deleted: r.FormValue("deleted") != ""}
	rows, total, err := c.Ops.BrowseTable(ctx, name, p.Query, from, rowsPerPage)
	if err == nil && len(rows.Rows) == 0 && total.Value > 0 { // the last page's rows were deleted
		from = (total.Value - 1) / rowsPerPage * rowsPerPage
		rows, total, err = c.Ops.BrowseTable(ctx, name, p.Query, from, rowsPerPage)
	}
	p.TablePage, p.IsMasked = rows, errors.Is(err, ops.ErrMasked)
	if err != nil && !p.IsMasked {
		return err
	}
	p.Pager, _, _ = paged(here(r).With("saved", ""), "from", from, rowsPerPage, total.Value)
	p.Pager.IsLowerBound = total.IsLowerBound
	if p.SavedID != "" && !p.IsMasked && !slices.ContainsFunc(p.Rows, func(row ops.TableRow) bool { return row.ID == p.SavedID }) {
		saved, err := c.Ops.TableRows(ctx, name, ops.TableQuery{IDs: []string{p.SavedID}}, 1)
		if err != nil {
			return err
		}
		p.Rows = append(saved.Rows, p.Rows...)
	}
	p.Tables, err = c.Ops.Tables(ctx)
	if err != nil {
		return err
	}
	return c.render(w, r, page{Template: "table", Title: rows.Name, Section: "tables", Data: p})
}

// formatCell returns the start of a cell's text.
func (c *console) formatCell(column value.Field, content value.Value) (string, error) {
	text, err := ops.FormatField(column, content, c.zone())
	return clip(maxCellBytes, text), err
}

// describeRow names a row by its key, or else by its first column. It returns "the row" if the row cannot be read.
func (c *console) describeRow(ctx context.Context, name string, q ops.TableQuery) string {
	found, err := c.Ops.TableRows(ctx, name, q, 1)
	if err != nil || len(found.Rows) == 0 {
		return "the row"
	}
	var parts []string
	for i, column := range found.Columns {
		if slices.Contains(found.Key, column.Name) || (len(found.Key) == 0 && i == 0) {
			text, _ := c.formatCell(column, found.Rows[0].Values.Get(column.Name)) // only a streamed list can fail
			parts = append(parts, column.Name+" "+text)
		}
	}
	return "the row with " + strings.Join(parts, ", ")
}

// submitRowAction deletes or restores a row.
func (c *console) submitRowAction(_ http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	do, name := r.PostFormValue("do"), r.PathValue("name")
	q := ops.TableQuery{IDs: []string{r.PostFormValue("id")}, Deleted: do == "restore"}
	row := c.describeRow(r.Context(), name, q)
	switch do {
	case "delete":
		rowCount, err := c.Ops.DeleteRows(lasting(r), name, q)
		if err != nil {
			return nil, err
		}
		if rowCount == 0 {
			return nil, refusal{http.StatusNotFound, fmt.Errorf("%w in %s", ops.ErrNoRow, name)}
		}
		return newReceipt(back(r), "Deleted "+row+". It can be restored from Deleted."), nil
	case "restore":
		restored, err := c.Ops.RestoreRows(lasting(r), name, q)
		if err != nil {
			return nil, err
		}
		if restored.Count == 0 {
			return nil, refusal{http.StatusConflict, fmt.Errorf("%s was not restored: its key is in use again, or it has expired", row)}
		}
		return newReceipt(back(r), "Restored "+row+"."), nil
	}
	return nil, badRequest("%q is not delete or restore", do)
}
