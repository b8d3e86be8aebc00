package ops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/table"
	"github.com/tadka/tadka/shared/value"
)

// Table is a table as it is declared.
type Table struct {
	Name    string        `json:"name"`
	Key     []string      `json:"key"`
	Columns []value.Field `json:"-"`
	// Schema is the columns as project.yaml has them.
	Schema value.JSON `json:"columns"`
}

// TableRow is a row, with an ID that is safe in a URL.
type TableRow struct {
	ID string
	// Values has every column, in order.
	Values    *value.Record
	DeletedAt time.Time
}

func newTableRow(row table.Row) TableRow {
	return TableRow{encodeRowID(row.ID), row.Values, row.DeletedAt}
}

func encodeRowID(id string) string { return base64.RawURLEncoding.EncodeToString([]byte(id)) }

// ErrInvalidRowID is wrapped by the error for text that is not the ID of a TableRow.
var ErrInvalidRowID = errors.New("is not the id of a row")

// TablePage is some rows in the order of their key.
type TablePage struct {
	Table
	Rows []TableRow
	// Next is the After of the next page, if there is one.
	Next string
}

// TableQuery chooses rows. Its IDs and After are those of a TableRow and a TablePage.
type TableQuery = table.Query

// declaredTables returns the local project, or on a stack the tables of the first plan that uses any, which has them all.
func (o *Ops) declaredTables(ctx context.Context) (*recipe.Project, error) {
	if project := o.getLocalProject().project; project != nil {
		return project, nil
	}
	plans := o.Client.ListPlans()
	last, _ := o.tableUser.Load().(string)
	if recipePlan := o.Client.GetPlan(last); recipePlan != nil {
		plans = append([]*plan.Plan{recipePlan}, plans...)
	}
	found := &recipe.Project{}
	for _, plan := range plans {
		found.Retention = max(found.Retention, plan.Retention)
	}
	for _, outline := range plans {
		plan, err := o.Plan(ctx, outline.Name)
		if err != nil {
			return nil, err
		} else if len(plan.Tables) > 0 {
			o.tableUser.Store(plan.Name)
			found.Tables, found.Zone = plan.Tables, plan.Zone
			break
		}
	}
	return found, nil
}

func tableOf(declared *action.Table) Table {
	return Table{declared.Name, append([]string{}, declared.Key...), declared.Columns, value.JSON{Value: action.SchemaValue(value.RecordOf(declared.Columns...))}}
}

// Tables lists the tables by name.
func (o *Ops) Tables(ctx context.Context) ([]Table, error) {
	project, err := o.declaredTables(ctx)
	if err != nil {
		return nil, err
	}
	tables := []Table{}
	for _, name := range slices.Sorted(maps.Keys(project.Tables)) {
		tables = append(tables, tableOf(project.Tables[name]))
	}
	return tables, nil
}

// ErrMasked is wrapped by the error for a query that would show masked rows.
var ErrMasked = table.ErrMasked

// ErrNoTable is wrapped by the error for a name that no table has.
var ErrNoTable = errors.New("no such table")

type noTable struct{ error }

func (noTable) Is(target error) bool { return target == ErrNoTable }

// openTable also turns the IDs of a query, if there is one, into the table's own.
func (o *Ops) openTable(ctx context.Context, name string, q *TableQuery) (*table.Table, error) {
	project, err := o.declaredTables(ctx)
	if err != nil {
		return nil, err
	}
	if err := project.TableErrors[name]; err != nil {
		return nil, fmt.Errorf("the table %s is invalid: %w", name, err)
	}
	if _, err := table.Find(project.Tables, name); err != nil {
		return nil, noTable{err}
	}
	if q != nil {
		q.Reader = max(q.Reader, table.Viewer)
		ids := append([]string{q.After}, q.IDs...)
		for i, id := range ids {
			raw, err := base64.RawURLEncoding.DecodeString(id)
			if ids[i] = string(raw); err != nil {
				return nil, fmt.Errorf("%.40q %w", id, ErrInvalidRowID)
			}
		}
		if q.After = ids[0]; q.IDs != nil {
			q.IDs = ids[1:]
		}
	}
	return o.TableStore.Open(ctx, listDeclarations(project), name, project.Zone, project.Retention)
}

// openTableForReading is openTable for a query whose rows are shown. It audits a query that includes masked rows.
func (o *Ops) openTableForReading(ctx context.Context, name string, q *TableQuery) (*table.Table, error) {
	if o.GetPrincipal(ctx).Role == RoleViewer { // a token would let a viewer answer its callback
		q.Redact = func(row *value.Record) *value.Record { return job.RedactTokensInValue(row).(*value.Record) }
	}
	t, err := o.openTable(ctx, name, q)
	if err != nil || q.Reader != table.Owner {
		return t, err
	}
	if err := o.Authorize(ctx, OperationUnmaskTable); err != nil {
		return nil, err
	}
	if err := o.appendAuditRow(ctx, AuditEntry{Action: OperationUnmaskTable, Target: name}); err != nil {
		return nil, fmt.Errorf("%s was not unmasked, because the audit log cannot be written: %w", name, err)
	}
	return t, nil
}

// listDeclarations returns the tables of project, with nil for each invalid one.
func listDeclarations(project *recipe.Project) map[string]*action.Table {
	declarations := map[string]*action.Table{}
	for name := range project.TableErrors {
		declarations[name] = nil
	}
	maps.Copy(declarations, project.Tables)
	return declarations
}

// ListTableProblems returns an error for each stranded table and each ambiguous table name.
func (o *Ops) ListTableProblems(ctx context.Context) ([]error, error) {
	project, err := o.declaredTables(ctx)
	if err != nil || project.Tables == nil { // the declarations are unknown
		return nil, err
	}
	return o.TableStore.ListNameProblems(ctx, listDeclarations(project))
}

// DiscardTable deletes the rows of a table that is no longer declared, or frees a former name of one that is.
func (o *Ops) DiscardTable(ctx context.Context, name string) (table.Discarded, error) {
	if err := o.Authorize(ctx, OperationDiscardTable); err != nil {
		return table.Discarded{}, err
	}
	project, err := o.declaredTables(ctx)
	if err != nil {
		return table.Discarded{}, err
	}
	if project.Tables == nil {
		return table.Discarded{}, fmt.Errorf("cannot discard %s: no deployed recipe uses a table, so the declared tables are unknown", name)
	}
	if len(project.TableErrors) > 0 {
		invalidName := slices.Min(slices.Collect(maps.Keys(project.TableErrors)))
		return table.Discarded{}, fmt.Errorf("cannot discard %s while the table %s is invalid: %w", name, invalidName, project.TableErrors[invalidName])
	}
	discarded, err := o.TableStore.Discard(ctx, listDeclarations(project), name, project.Retention)
	if err != nil {
		return discarded, err
	}
	return discarded, o.AppendAuditEntry(ctx, AuditEntry{Action: OperationDiscardTable, Target: name})
}

// TableRows returns up to limit of the rows that a query chooses. With ErrMasked, it returns a page with no rows.
func (o *Ops) TableRows(ctx context.Context, name string, q TableQuery, limit int) (TablePage, error) {
	t, err := o.openTableForReading(ctx, name, &q)
	if err != nil {
		return TablePage{}, err
	}
	page := TablePage{Table: tableOf(t.Table)}
	for row, err := range t.Search(ctx, q) {
		if err != nil {
			return TablePage{Table: page.Table}, err
		} else if len(page.Rows) == max(limit, 1) {
			page.Next = page.Rows[len(page.Rows)-1].ID
			break
		}
		page.Rows = append(page.Rows, newTableRow(row))
	}
	return page, nil
}

// DeleteRows deletes the rows that a query chooses, and counts them. An empty query chooses all.
func (o *Ops) DeleteRows(ctx context.Context, name string, q TableQuery) (int, error) {
	if err := o.Authorize(ctx, OperationDeleteRows); err != nil {
		return 0, err
	}
	t, err := o.openTable(ctx, name, &q)
	if err != nil {
		return 0, err
	}
	q.Deleted = false
	rowCount, err := t.Delete(ctx, q)
	return rowCount, errors.Join(err, o.auditRowCount(ctx, OperationDeleteRows, name, rowCount))
}

// RestoreRows brings back the deleted rows that a query chooses, unless their key is in use again.
func (o *Ops) RestoreRows(ctx context.Context, name string, q TableQuery) (table.Restored, error) {
	if err := o.Authorize(ctx, OperationRestoreRows); err != nil {
		return table.Restored{}, err
	}
	t, err := o.openTable(ctx, name, &q)
	if err != nil {
		return table.Restored{}, err
	}
	restored, err := t.Restore(ctx, q)
	return restored, errors.Join(err, o.auditRowCount(ctx, OperationRestoreRows, name, restored.Count))
}

// auditRowCount records an operation on the table name, unless it changed no row.
func (o *Ops) auditRowCount(ctx context.Context, operation Operation, name string, rowCount int) error {
	if rowCount == 0 {
		return nil
	}
	return o.AppendAuditEntry(ctx, AuditEntry{Action: operation, Target: name, Detail: fmt.Sprintf("rows: %d", rowCount)})
}

// ExportTable streams the rows that a query chooses, as CSV or as a JSON list.
func (o *Ops) ExportTable(ctx context.Context, name string, q TableQuery, w io.Writer, asJSON bool) error {
	t, err := o.openTableForReading(ctx, name, &q)
	if err != nil {
		return err
	} else if asJSON {
		return t.WriteJSON(ctx, w, q)
	}
	return t.WriteCSV(ctx, w, q)
}

// TableImport is a file of rows, and how to take it.
type TableImport struct {
	// Data is CSV, or a JSON list of records.
	Data []byte
	action.CSVOptions
	// Replace deletes the rows that the file lacks.
	Replace bool
}

// ImportTable upserts a file's rows, or adds them to a table with no key. A bad row leaves the table as it was.
func (o *Ops) ImportTable(ctx context.Context, name string, file TableImport) (table.Counts, error) {
	if err := o.Authorize(ctx, OperationImportTable); err != nil {
		return table.Counts{}, err
	}
	t, err := o.openTable(ctx, name, nil)
	if err != nil {
		return table.Counts{}, err
	}
	var counts table.Counts
	switch rows := t.ReadFile(file.Data, file.CSVOptions); {
	case file.Replace:
		counts, err = t.Replace(ctx, rows)
	case len(t.Key) == 0:
		counts, err = t.Add(ctx, rows, "")
	default:
		counts, err = t.Upsert(ctx, rows)
	}
	if err != nil {
		return counts, t.ExplainImportError(ctx, err)
	}
	entry := AuditEntry{Action: OperationImportTable, Target: name}
	if file.Replace {
		entry.Detail = "replace"
	}
	return counts, o.AppendAuditEntry(ctx, entry)
}
