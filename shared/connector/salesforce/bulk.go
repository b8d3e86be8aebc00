package salesforce

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

const (
	// bulkTimeout bounds one upload or download, and not the wait for the job.
	bulkTimeout          = 5 * time.Minute
	maxBulkCheckInterval = 30 * time.Second
)

type bulkQueryInputs struct {
	SOQL           value.Template `input:"soql,query" help:"The query. Interpolated values are quoted for you."`
	Statement      string         `input:"statement" help:"Instead of soql, a whole query that the recipe has built. It is sent as it is, so escape its values with escape_soql or to_soql."`
	IncludeDeleted bool           `input:"include_deleted" help:"Also find deleted and archived records."`
	IncludeColumns bool           `input:"include_columns" help:"Also give columns, the names of the selected fields, even if no record matches."`
}

func checkBulkQuery(_ *value.Record, inputNames []string, _ map[string]*action.Table) error {
	if slices.Contains(inputNames, "soql") == slices.Contains(inputNames, "statement") {
		return errors.New("give exactly one of soql and statement")
	}
	return nil
}

var bulkQuery = action.Define(action.Spec{
	Name:         "salesforce.bulk_query",
	Help:         "Run SOQL with Bulk API 2.0, for large results. Every field is text or null. The job holds no worker while Salesforce works.",
	Example:      "id: accounts\nsalesforce.bulk_query:\n  connection: salesforce\n  soql: select Id, Name from Account\n",
	Connections:  []string{"salesforce"},
	Output:       value.RecordOf(append(slices.Clone(query.Output.Fields), value.Field{Name: "columns", Type: value.ListOf(value.StringType), Optional: true})...),
	Check:        checkBulkQuery,
	Idempotent:   action.Always,
	ReadOnly:     action.Always,
	DefersIntent: true,
	Timeout:      bulkTimeout,
}, func(ctx context.Context, call *action.Call, in bulkQueryInputs) (value.Value, error) {
	o := call.Connection.(*org)
	if call.State == nil {
		return nil, o.startBulkQuery(ctx, in)
	}
	jobURL := o.api + "jobs/query/" + web.Escape(web.TextAt(call.State, "id"))
	job, err := o.checkBulkJob(ctx, jobURL, call.State)
	if err != nil {
		return nil, err
	}
	if state := web.TextAt(job, "state"); state != "JobComplete" {
		return nil, o.Errorf("the bulk query %s ended as %s: %s", web.TextAt(job, "id"), state, web.TextAt(job, "errorMessage"))
	}
	records, columns, err := o.readBulkResults(ctx, call.Blobs, jobURL+"/results")
	if err != nil {
		return nil, err
	}
	output := value.NewRecord().Set("records", records).Set("total", value.Int(records.Len()))
	if in.IncludeColumns {
		output.Set("columns", columns)
	}
	return output, nil
})

// startBulkQuery returns an *action.Pending on success.
func (o *org) startBulkQuery(ctx context.Context, in bulkQueryInputs) error {
	soql, err := web.RenderQuery("soql", in.SOQL, literal)
	if err != nil {
		return err
	}
	operation := selectQueryResource(in.IncludeDeleted)
	id, err := o.createBulkJob(ctx, "query", value.NewRecord().Set("operation", value.String(operation)).Set("query", value.String(cmp.Or(in.Statement, soql))))
	if err != nil {
		return err
	}
	return newBulkPending(id, 0)
}

// createBulkJob may be repeated, since a job that is abandoned changes no record.
func (o *org) createBulkJob(ctx context.Context, jobType string, settings *value.Record) (id string, _ error) {
	job, err := o.Call(ctx, web.Request{Method: http.MethodPost, URL: o.api + "jobs/" + jobType, JSON: settings, Idempotent: true})
	if err == nil && web.TextAt(job, "id") == "" {
		return "", o.Errorf("Salesforce created a bulk job but returned no id")
	}
	return web.TextAt(job, "id"), err
}

func newBulkPending(id string, checkCount value.Int) *action.Pending {
	state := value.NewRecord().Set("id", value.String(id)).Set("check_count", checkCount)
	return &action.Pending{After: min(time.Second<<min(checkCount, 5), maxBulkCheckInterval), State: state}
}

// checkBulkJob returns the job once it has ended, and otherwise an *action.Pending that follows state.
func (o *org) checkBulkJob(ctx context.Context, jobURL string, state value.Value) (value.Value, error) {
	job, err := o.Call(ctx, web.Request{URL: jobURL})
	if err != nil {
		return nil, err
	}
	switch web.TextAt(job, "state") {
	case "JobComplete", "Failed", "Aborted":
		return job, nil
	}
	checkCount, _ := web.At(state, "check_count").(value.Int)
	return nil, newBulkPending(web.TextAt(state, "id"), checkCount+1)
}

// readBulkResults returns the rows of every page of CSV at address, and the names in its header.
func (o *org) readBulkResults(ctx context.Context, blobs value.Blobs, address string) (rows value.Sequence, columns value.List, _ error) {
	writer := value.NewListWriter(blobs)
	request := web.Request{URL: address, Header: http.Header{"Accept": {"text/csv"}}, Files: web.Always, Blobs: blobs}
	for {
		response, err := o.Do(ctx, request)
		if err == nil && response.File != nil {
			columns, err = appendCSVRows(writer, response.File)
		}
		if err != nil {
			return nil, nil, err
		}
		switch locator := cmp.Or(response.Header.Get("Sforce-Locator"), "null"); locator {
		case "null":
			rows, err = writer.Finish()
			return rows, columns, err
		case request.Query.Get("locator"):
			return nil, nil, o.Errorf("Salesforce repeated the locator %s, so the results would never end", locator)
		default:
			request.Query = url.Values{"locator": {locator}}
		}
	}
}

// appendCSVRows appends a record for each row after the header. An empty cell is null.
func appendCSVRows(writer *value.ListWriter, file *value.File) (columns value.List, _ error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	reader := csv.NewReader(content)
	header, err := reader.Read()
	shape := value.NewShape(header...)
	for _, name := range header {
		columns = append(columns, value.String(name))
	}
	for err == nil {
		var row []string
		row, err = reader.Read()
		if err != nil {
			break
		}
		cells := make([]value.Value, len(row))
		for index, cell := range row {
			if cell != "" {
				cells[index] = value.String(cell)
			}
		}
		err = writer.Append(shape.Record(cells...))
	}
	if errors.Is(err, io.EOF) {
		return columns, nil
	}
	return nil, err
}
