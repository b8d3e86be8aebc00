package salesforce

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

const (
	// maxBulkBytes stays below Salesforce's 150 MB once it has encoded the upload in base64.
	maxBulkBytes = 100 << 20
	// bulkNull is the cell that clears a field.
	bulkNull = "#N/A"
)

type bulkLoadInputs struct {
	Object    string         `input:"object,required" help:"The object's API name, such as Lead."`
	Operation string         `input:"operation,required" choices:"insert,update,upsert,delete" help:"What to do with each record."`
	Records   value.Sequence `input:"records,required" help:"Flat records, of at most 100 MB as CSV. Null or empty text clears a field, and an absent field is left alone."`
	Key       string         `input:"key" help:"For upsert, the external id field that finds each record."`
	OnError   string         `input:"on_error" default:"stop" choices:"stop,continue" help:"Whether a failed record fails the step. The others are written either way."`
}

var bulkLoad = action.Define(action.Spec{
	Name:        "salesforce.bulk_load",
	Help:        "Write many records with Bulk API 2.0. Each of failures has the record's fields and sf__Error. The job holds no worker while Salesforce works.",
	Example:     "id: loaded\nsalesforce.bulk_load:\n  connection: salesforce\n  object: Account\n  operation: upsert\n  key: Code__c\n  records:\n    - Code__c: A-17\n      Name: Acme\n",
	Connections: []string{"salesforce"},
	Output: value.RecordOf(
		value.Field{Name: "job_id", Type: value.StringType, Optional: true},
		value.Field{Name: "succeeded_count", Type: value.IntegerType},
		value.Field{Name: "failed_count", Type: value.IntegerType},
		value.Field{Name: "failures", Type: value.ListOf(value.AnyRecord)},
	),
	Idempotent: func(inputs *value.Record) bool {
		return slices.Contains([]string{"update", "upsert"}, web.TextAt(inputs, "operation"))
	},
	DefersIntent: true,
	Timeout:      bulkTimeout,
}, func(ctx context.Context, call *action.Call, in bulkLoadInputs) (value.Value, error) {
	o := call.Connection.(*org)
	switch {
	case call.State != nil:
		return o.finishBulkLoad(ctx, call, in)
	case call.PartialOutput != nil:
		message := fmt.Sprintf("the bulk job %s has already written some of these records; load only its failures, in another step", web.TextAt(call.PartialOutput, "job_id"))
		return nil, &action.Error{Type: "salesforce", Message: message, Output: call.PartialOutput}
	case in.Records.Len() == 0:
		return buildBulkOutput(nil, 0, value.List{}), nil
	}
	return nil, o.startBulkLoad(ctx, in, call.Idempotent)
})

func buildBulkOutput(jobID value.Value, processedCount value.Int, failures value.Sequence) *value.Record {
	failedCount := value.Int(failures.Len())
	return value.NewRecord().Set("job_id", jobID).Set("succeeded_count", processedCount-failedCount).Set("failed_count", failedCount).Set("failures", failures)
}

// startBulkLoad returns an *action.Pending on success. Only its last request has an effect.
func (o *org) startBulkLoad(ctx context.Context, in bulkLoadInputs, isIdempotent bool) error {
	if (in.Key != "") != (in.Operation == "upsert") {
		return action.Errorf(action.TypeInput, "key is required for upsert, and for no other operation")
	}
	content, err := formatBulkCSV(in.Records)
	if err := cmp.Or(checkNames("object", in.Object), err); err != nil {
		return err
	}
	settings := value.NewRecord().Set("object", value.String(in.Object)).Set("operation", value.String(in.Operation))
	if in.Key != "" {
		settings.Set("externalIdFieldName", value.String(in.Key))
	}
	id, err := o.createBulkJob(ctx, "ingest", settings)
	if err != nil {
		return err
	}
	jobURL := o.api + "jobs/ingest/" + web.Escape(id)
	// A repeated upload could add the rows twice, so a failure abandons the job instead.
	if _, err := o.Do(ctx, web.Request{Method: http.MethodPut, URL: jobURL + "/batches", Body: web.BodyOf("text/csv", content), Attempts: 1}); err != nil {
		return err
	}
	state := value.NewRecord().Set("state", value.String("UploadComplete"))
	if _, err := o.Do(ctx, web.Request{Method: http.MethodPatch, URL: jobURL, JSON: state, Idempotent: isIdempotent}); err != nil {
		return err
	}
	return newBulkPending(id, 0)
}

func (o *org) finishBulkLoad(ctx context.Context, call *action.Call, in bulkLoadInputs) (value.Value, error) {
	id := web.TextAt(call.State, "id")
	jobURL := o.api + "jobs/ingest/" + web.Escape(id)
	job, err := o.checkBulkJob(ctx, jobURL, call.State)
	var failures value.Sequence = value.List{}
	if failedCount, _ := web.At(job, "numberRecordsFailed").(value.Int); failedCount > 0 {
		failures, _, err = o.readBulkResults(ctx, call.Blobs, jobURL+"/failedResults")
	}
	if failure, isTyped := errors.AsType[*action.Error](err); isTyped && !failure.IsUnavailable && in.Operation == "insert" {
		web.MarkOutcomeUnknown(failure, "the result of the bulk job "+id+" could not be read")
	}
	if err != nil {
		return nil, err
	}
	processedCount, _ := web.At(job, "numberRecordsProcessed").(value.Int)
	output := buildBulkOutput(value.String(id), processedCount, failures)
	var failure *action.Error
	if state := web.TextAt(job, "state"); state != "JobComplete" {
		failure = o.Errorf("the bulk job %s ended as %s after %d of %d records: %s", id, state, processedCount, in.Records.Len(), web.TextAt(job, "errorMessage"))
	} else if failures.Len() > 0 && in.OnError == "stop" {
		first, err := failures.Slice(0, 1)
		if err != nil {
			return nil, err
		}
		failure = o.Errorf("%d of %d records failed in the bulk job %s, the first with %s", failures.Len(), in.Records.Len(), id, web.TextAt(first, "0.sf__Error"))
	} else {
		return output, nil
	}
	failure.Output = output
	return nil, failure
}

// formatBulkCSV returns records with a column for every field that any of them has.
func formatBulkCSV(records value.Sequence) ([]byte, error) {
	columns, err := listBulkColumns(records)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	writer, row, index := csv.NewWriter(&content), make([]string, len(columns)), 0
	_ = writer.Write(columns) // a bytes.Buffer does not fail
	for record, err := range records.All() {
		for column := 0; err == nil && column < len(columns); column++ {
			row[column], err = formatBulkCell(record.(*value.Record), columns[column])
		}
		if err != nil {
			return nil, action.Errorf(action.TypeInput, "records[%d]: %w", index, err)
		}
		_ = writer.Write(row)
		if content.Len() > maxBulkBytes {
			return nil, action.Errorf(action.TypeInput, "the records exceed %d MB as CSV at records[%d]; load them in batches", maxBulkBytes>>20, index)
		}
		index++
	}
	writer.Flush()
	return content.Bytes(), nil
}

func listBulkColumns(records value.Sequence) ([]string, error) {
	columns, index := value.NewRecord(), 0
	for item, err := range records.All() {
		if err != nil {
			return nil, err
		}
		record, _ := item.(*value.Record)
		if record.Len() == 0 {
			return nil, action.Errorf(action.TypeInput, "records[%d] is %s; expected a record with at least one field", index, value.Describe(item))
		}
		for _, name := range record.Names() {
			columns.Set(name, nil)
		}
		index++
	}
	return columns.Names(), checkNames("a field of records", columns.Names()...)
}

func formatBulkCell(record *value.Record, name string) (string, error) {
	field, isPresent := record.Lookup(name)
	switch typed := field.(type) {
	case *value.Record, value.Sequence, *value.File, value.Bytes:
		return "", fmt.Errorf("%s is a %s; a bulk job takes only scalars, and a parent as Account.Code__c", name, field.Kind())
	case value.Time:
		return typed.Format("2006-01-02T15:04:05.000Z07:00"), nil
	}
	text, err := value.Text(field)
	switch {
	case text == bulkNull:
		return "", fmt.Errorf("%s is %s, which a bulk job would read as null", name, bulkNull)
	case text == "" && isPresent:
		return bulkNull, err
	}
	return text, err
}
