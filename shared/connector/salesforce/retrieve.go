package salesforce

import (
	"context"
	"net/http"
	"slices"

	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// retrieve returns fields of the records that have the Ids of keyRecords, in the same order.
// The field names are in the request body, which has no URL length limit. An entry is nil if its record is inaccessible.
func (o *org) retrieve(ctx context.Context, object string, fields []string, keyRecords value.List) (value.List, error) {
	var fieldNames, records value.List
	for _, name := range fields {
		fieldNames = append(fieldNames, value.String(name))
	}
	for batch := range slices.Chunk(keyRecords, batchSize) {
		var ids value.List
		for _, keyRecord := range batch {
			ids = append(ids, web.At(keyRecord, "Id"))
		}
		body, err := o.Call(ctx, web.Request{
			Method: http.MethodPost, URL: o.api + "composite/sobjects/" + object, Idempotent: true,
			JSON: value.NewRecord().Set("ids", ids).Set("fields", fieldNames),
		})
		if err != nil {
			return nil, err
		}
		results := web.ListAt(body, "")
		if len(results) != len(ids) {
			return nil, o.Errorf("Salesforce returned %d %s records for %d ids", len(results), object, len(ids))
		}
		for _, result := range results {
			record, err := o.plain(ctx, result)
			if err != nil {
				return nil, err
			}
			records = append(records, record)
		}
	}
	return records, nil
}
