package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

// rowPage is the form that edits a row, or with no ID adds one.
type rowPage struct {
	Name, ID string
	Form     form
	// Original has the text of each cell when the form was opened, by column.
	Original map[string]string
	Back     address
}

func (c *console) newRowPage(r *http.Request) (*rowPage, error) {
	query := r.URL.Query()
	p := &rowPage{ID: query.Get("id"), Original: map[string]string{}, Back: tableAddress(r).With("q", query.Get("q"), "from", query.Get("from"))}
	found, err := c.Ops.TableRows(r.Context(), r.PathValue("name"), ops.TableQuery{IDs: []string{p.ID}}, 1)
	switch {
	case errors.Is(err, ops.ErrMasked):
		return nil, refusal{http.StatusForbidden, err}
	case err != nil:
		return nil, err
	case r.Method == http.MethodGet && p.ID != "" && len(found.Rows) == 0:
		return nil, refusal{http.StatusNotFound, fmt.Errorf("%w in %s", ops.ErrNoRow, found.Name)}
	}
	p.Name = found.Name
	for i, field := range p.Form.addFields("cell.", value.RecordOf(found.Columns...), r.PostForm) {
		if r.Method == http.MethodGet && p.ID != "" {
			field.Text, err = ops.FormatField(field.Field, found.Rows[0].Values.Get(field.Label), c.zone())
			if err != nil {
				return nil, err
			}
			p.Original[field.Label] = field.Text
		} else if r.PostForm.Has("was." + field.Label) {
			p.Original[field.Label] = r.PostForm.Get("was." + field.Label)
		}
		field.IsKey = slices.Contains(found.Key, found.Columns[i].Name)
		field.IsReadonly = p.ID != "" && (field.IsKey || field.Control == "file" || field.Control == "files")
		if !canShowCell(field) {
			field.Control = "line"
		}
	}
	return p, nil
}

// canShowCell reports whether the default control of field suits a cell. A picker would drop
// a stored value that it cannot show, such as a time with an offset, and a key has one line.
func canShowCell(field *formField) bool {
	switch field.Control {
	case "text", "json":
		return !field.IsKey
	case "choice":
		return !field.IsReadonly
	case "boolean":
		return !field.IsReadonly && slices.Contains([]string{"", "true", "false"}, field.Text)
	}
	return false
}

func (c *console) renderRowPage(w http.ResponseWriter, r *http.Request, p *rowPage) error {
	return c.render(w, r, page{Template: "row", Title: p.Name, Section: "tables", Status: getFormStatus(r), Data: p})
}

func (c *console) serveRowForm(w http.ResponseWriter, r *http.Request) error {
	p, err := c.newRowPage(r)
	if err != nil {
		return err
	}
	return c.renderRowPage(w, r, p)
}

func (c *console) submitRow(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	p, err := c.newRowPage(r)
	if err != nil {
		return nil, err
	}
	edit := ops.RowEdit{ID: p.ID, Cells: map[string]string{}, Original: p.Original}
	for _, field := range p.Form.Fields {
		if !field.IsReadonly && r.PostForm.Has(field.Name) {
			edit.Cells[field.Label] = field.Text
		}
	}
	id, err := c.Ops.SaveRow(lasting(r), p.Name, edit)
	if err == nil {
		return newReceipt(p.Back.With("saved", id), "Saved "+c.describeRow(r.Context(), p.Name, ops.TableQuery{IDs: []string{id}})+"."), nil
	}
	if conflict, isConflict := errors.AsType[*ops.RowConflictError](err); isConflict {
		problems := ops.FieldErrors{}
		for column, text := range conflict.Current {
			p.Original[column] = text
			problems[column] = fmt.Sprintf("was changed to “%s” after you opened the row. Save again to replace that", clip(1000, text))
		}
		err = problems
	}
	_, isRejected := errors.AsType[*action.Error](err)
	if _, isOfFields := errors.AsType[ops.FieldErrors](err); !isOfFields && !isRejected && !errors.Is(err, ops.ErrNoRow) {
		return nil, err
	}
	p.Form.setError(err)
	return nil, c.renderRowPage(w, r, p)
}
