package salesforce

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/formula"
	"github.com/tadka/tadka/shared/value"
)

type queryInputs struct {
	SOQL           value.Template `input:"soql,required,query" help:"The query. Interpolated values are quoted for you."`
	IncludeDeleted bool           `input:"include_deleted" help:"Also find deleted and archived records."`
}

var query = action.Define(action.Spec{
	Name:         "salesforce.query",
	Help:         "Run SOQL and read every page. A subquery gives a list; count() gives only a total.",
	Example:      "id: won\nsalesforce.query:\n  connection: salesforce\n  soql: select Id, Name from Opportunity where CloseDate = ${today}\n",
	Connections:  []string{"salesforce"},
	Output:       value.RecordOf(value.Field{Name: "records", Type: value.ListOf(value.AnyRecord)}, value.Field{Name: "total", Type: value.IntegerType}),
	Idempotent:   action.Always,
	ReadOnly:     action.Always,
	DefersIntent: true,
}, func(ctx context.Context, call *action.Call, in queryInputs) (value.Value, error) {
	soql, err := web.RenderQuery("soql", in.SOQL, literal)
	if err != nil {
		return nil, err
	}
	o := call.Connection.(*org)
	first, err := o.query(ctx, selectQueryResource(in.IncludeDeleted), soql)
	if err != nil {
		return nil, err
	}
	records, err := o.records(ctx, call.Blobs, first)
	if err != nil {
		return nil, err
	}
	return value.NewRecord().Set("records", records).Set("total", web.At(first, "totalSize")), nil
})

func selectQueryResource(includesDeleted bool) string {
	if includesDeleted {
		return "queryAll"
	}
	return "query"
}

// maxURI is Salesforce's limit on a request's address and headers, less room for the headers.
const maxURI = 16_000

func (o *org) buildQueryURL(resource, soql string) string {
	return o.api + resource + "?q=" + strings.ReplaceAll(url.QueryEscape(soql), "%2C", ",")
}

func (o *org) query(ctx context.Context, resource, soql string) (value.Value, error) {
	address := o.buildQueryURL(resource, soql)
	if len(address) > maxURI {
		return nil, action.Errorf(action.TypeInput, "the query takes %d bytes in a URL, and Salesforce allows about %d; ask for fewer fields, or a long list in batches", len(address), maxURI)
	}
	return o.Call(ctx, web.Request{URL: address})
}

// records reads a query's result to its end, starting from its first page.
func (o *org) records(ctx context.Context, blobs value.Blobs, page value.Value) (value.Sequence, error) {
	return o.Pages(blobs, web.MaxPages, func(next string) (items value.List, _ string, err error) {
		if next != "" {
			if page, err = o.Call(ctx, web.Request{URL: next}); err != nil {
				return nil, "", err
			}
		}
		if next = web.TextAt(page, "nextRecordsUrl"); next == "" && !value.Truthy(web.At(page, "done")) {
			return nil, "", o.Errorf("Salesforce sent a page that is not the last, with no link to the next")
		}
		records, isList := web.At(page, "records").(value.List)
		if !isList {
			return nil, "", o.Errorf("Salesforce sent a page that has no list of records")
		}
		for _, record := range records {
			if record, err = o.plain(ctx, record); err != nil {
				return nil, "", err
			}
			items = append(items, record)
		}
		return items, next, nil
	})
}

// plain drops a record's attributes and turns each subquery, which has pages of
// its own, into a list.
func (o *org) plain(ctx context.Context, v value.Value) (value.Value, error) {
	record, ok := v.(*value.Record)
	if !ok {
		return v, nil
	}
	if record.Get("totalSize") != nil && record.Get("records") != nil {
		return o.records(ctx, nil, record)
	}
	out := value.NewRecord()
	for name, field := range record.All() {
		if name == "attributes" {
			continue
		}
		field, err := o.plain(ctx, field)
		if err != nil {
			return nil, err
		}
		out.Set(name, field)
	}
	return out, nil
}

var recordID = regexp.MustCompile(`^[A-Za-z0-9]{15}([A-Za-z0-9]{3})?$`)

func literal(v value.Value) (string, error) {
	if name, isIdentifier := v.(value.Identifier); isIdentifier {
		return string(name), checkNames("an identifier", string(name))
	}
	return formula.FormatSOQLLiteral(v)
}

type getInputs struct {
	Object string   `input:"object,required" help:"The object's API name, such as Account."`
	ID     string   `input:"id,required" help:"The record's id, or its value of key."`
	Key    string   `input:"key" help:"An external id field to look in instead of Id."`
	Fields []string `input:"fields" help:"The fields to return. Unless set, all of them."`
}

var get = action.Define(action.Spec{
	Name:         "salesforce.get",
	Help:         "Read one record. It fails with status 404 if there is none.",
	Example:      "id: account\nsalesforce.get:\n  connection: salesforce\n  object: Account\n  id: 001000000000001AAA\n",
	Connections:  []string{"salesforce"},
	Output:       value.RecordOf(value.Field{Name: "record", Type: value.AnyRecord}),
	Idempotent:   action.Always,
	ReadOnly:     action.Always,
	DefersIntent: true,
}, func(ctx context.Context, call *action.Call, in getInputs) (value.Value, error) {
	o, key := call.Connection.(*org), cmp.Or(in.Key, "Id")
	id, err := web.Segment("id", in.ID)
	if err := cmp.Or(err, checkNames("object", in.Object), checkNames("key", key), checkNames("fields", in.Fields...)); err != nil {
		return nil, err
	}
	if !strings.EqualFold(key, "Id") {
		id = key + "/" + id
	} else if !recordID.MatchString(id) { // or it could name a resource such as describe
		return nil, action.Errorf(action.TypeInput, "id must be a record id of 15 or 18 letters and digits, not %q", in.ID)
	}
	request := web.Request{URL: o.api + "sobjects/" + in.Object + "/" + id}
	if len(in.Fields) > 0 {
		request.Query = url.Values{"fields": {strings.Join(in.Fields, ",")}}
	}
	record, err := o.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	if matches, ok := record.(value.List); ok { // with status 300
		return nil, o.Errorf("%d %s records have that %s", len(matches), in.Object, key)
	}
	if value.KindOf(record) != value.KindRecord {
		return nil, o.Errorf("Salesforce returned %s instead of a %s record", value.Describe(record), in.Object)
	}
	if record, err = o.plain(ctx, record); err != nil {
		return nil, err
	}
	return value.NewRecord().Set("record", record), nil
})
