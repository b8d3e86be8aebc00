package salesforce

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

type onError struct {
	OnError string `input:"on_error" default:"stop" choices:"stop,continue,rollback" help:"After a record fails: stop sends no further batch of 200 and fails the step, continue goes on, and rollback, for up to 200 records, writes none."`
}

type writeInputs struct {
	Object  string      `input:"object,required" help:"The object's API name, such as Lead."`
	Records value.Value `input:"records,required" help:"A record or a list of them. Null clears a field, and an absent field is left alone."`
	onError
	rules
}

type upsertInputs struct {
	writeInputs
	Key string `input:"key,required" help:"The external id field that finds each record."`
}

type deleteInputs struct {
	IDs value.Value `input:"ids,required" help:"A record id or a list of them."`
	onError
}

func writeSpec(verb, help, example string, idempotent func(*value.Record) bool) action.Spec {
	return action.Spec{
		Name: "salesforce." + verb, Help: help, Example: "salesforce." + verb + ":\n  connection: salesforce\n" + example,
		Connections: []string{"salesforce"}, Output: outcomes, Idempotent: idempotent, DefersIntent: true,
	}
}

var create = action.Define(writeSpec("create", "Create records, with an outcome for each.",
	"  object: Lead\n  records:\n    LastName: Unknown\n    Company: Acme\n", nil,
), func(ctx context.Context, call *action.Call, in writeInputs) (value.Value, error) {
	return in.write(ctx, call, http.MethodPost, "", "")
})

var update = action.Define(writeSpec("update", "Change records by their Id, with an outcome for each.",
	"  object: Lead\n  records:\n    Id: 00Q000000000001EAA\n    Status: Working\n", action.Always,
), func(ctx context.Context, call *action.Call, in writeInputs) (value.Value, error) {
	return in.write(ctx, call, http.MethodPatch, "", "Id")
})

var upsert = action.Define(writeSpec("upsert", "Create or change records by an external id, with an outcome for each.",
	"  object: Account\n  key: Code__c\n  records:\n    Code__c: A-17\n    Name: Acme\n", action.Always,
), func(ctx context.Context, call *action.Call, in upsertInputs) (value.Value, error) {
	if err := checkNames("key", in.Key); err != nil {
		return nil, err
	}
	return in.write(ctx, call, http.MethodPatch, "/"+in.Object+"/"+in.Key, in.Key)
})

var remove = action.Define(writeSpec("delete", "Delete records, with an outcome for each. One that is deleted already counts as done.",
	"  ids: 00Q000000000001EAA\n", action.Always,
), func(ctx context.Context, call *action.Call, in deleteInputs) (value.Value, error) {
	return batches{
		onError: in.OnError,
		prepare: func(id value.Value) (value.Value, error) {
			if !recordID.MatchString(web.TextAt(id, "")) {
				return nil, fmt.Errorf("%s is not a record id", value.Describe(id))
			}
			return id, nil
		},
		request: func(ids value.List, allOrNone bool) web.Request {
			var texts []string
			for _, id := range ids {
				texts = append(texts, web.TextAt(id, ""))
			}
			return web.Request{Method: http.MethodDelete, Query: url.Values{"ids": {strings.Join(texts, ",")}, "allOrNone": {strconv.FormatBool(allOrNone)}}}
		},
		harmless: "ENTITY_IS_DELETED",
	}.run(ctx, call, in.IDs)
})

// write sends records, each of which must have key if there is one.
func (in writeInputs) write(ctx context.Context, call *action.Call, method, path, key string) (value.Value, error) {
	if err := checkNames("object", in.Object); err != nil {
		return nil, err
	}
	header, err := in.buildHeader(method, in.Records)
	if err != nil {
		return nil, err
	}
	attributes := value.NewRecord().Set("type", value.String(in.Object))
	return batches{
		onError: in.OnError,
		prepare: func(v value.Value) (value.Value, error) { return prepare(v, attributes, key) },
		request: func(records value.List, allOrNone bool) web.Request {
			return web.Request{Method: method, URL: path, Header: header, JSON: value.NewRecord().Set("allOrNone", value.Bool(allOrNone)).Set("records", records)}
		},
	}.run(ctx, call, in.Records)
}

// maxFile is the most that Salesforce takes as base64 in JSON.
const maxFile = 37_500_000

func prepare(v value.Value, attributes *value.Record, key string) (value.Value, error) {
	record, ok := v.(*value.Record)
	if !ok {
		return nil, fmt.Errorf("%s is not a record", value.Describe(v))
	}
	out, keyed := value.NewRecord().Set("attributes", attributes), key == ""
	for name, field := range record.All() {
		keyed = keyed || strings.EqualFold(name, key) && web.TextAt(field, "") != ""
		switch f := field.(type) {
		case value.Time:
			field = value.String(formula.FormatSOQLTime(f.Time))
		case *value.File:
			var err error
			if field, err = fileBytes(f); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if name != "attributes" {
			out.Set(name, field)
		}
	}
	if !keyed { // an upsert would add such a record again on every run
		return nil, fmt.Errorf("%s is missing or empty", key)
	}
	return out, nil
}

func fileBytes(file *value.File) (value.Bytes, error) {
	if file.Size > maxFile {
		return nil, fmt.Errorf("the file has %d bytes, and the limit is %d", file.Size, maxFile)
	}
	return file.ReadAll()
}
