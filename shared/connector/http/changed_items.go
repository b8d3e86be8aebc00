package http

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

type changedItemsInputs struct {
	URL            value.Template `input:"url,required" help:"The listing, added to the connection's URL."`
	Method         string         `input:"method" default:"GET" choices:"GET,POST" help:"The verb. A POST must change nothing."`
	Query          *value.Record  `input:"query" help:"Query parameters."`
	Headers        *value.Record  `input:"headers" help:"Request headers."`
	JSON           value.Value    `input:"json" help:"A value to send as JSON."`
	Key            string         `input:"key,required" help:"The dotted path of an item's id."`
	Sort           string         `input:"sort,required" help:"The dotted path of the time, or rising number, of an item's last change."`
	SortFormat     string         `input:"sort_format" choices:"iso8601,seconds,milliseconds,number" help:"How sort is written: as text, as a Unix time or as a sequence number. Unless set, text is ISO 8601 and a number is a sequence number."`
	Version        string         `input:"version" help:"The dotted path of a version field. An item with the same key and sort is delivered again only if it differs. Unless set, the whole item."`
	SinceParameter string         `input:"since_parameter" help:"The parameter that limits the listing to later changes. Unless set, each poll reads every item."`
	SinceIn        string         `input:"since_in" default:"query" choices:"query,json" help:"The part of the request that has since_parameter. In json it is a dotted path."`
	SinceFormat    string         `input:"since_format" help:"A strftime pattern for since_parameter, which is then in the project's zone. Unless set, it is written as sort is, in UTC."`
	Items          string         `input:"items" help:"The dotted path of the list in a response that has no paging. Unless set, the body is the list."`
	Paging         *paging        `input:"paging" help:"How to read every page."`
}

var changedItems = action.DefinePoll(action.Poll{
	Name: "http.changed_items",
	Help: "Items of an HTTP listing that are new or have changed. The API may return them in any order.",
	Example: `http.changed_items:
  connection: crm
  url: /contacts
  since_parameter: updated_since
  key: id
  sort: updated_at
  paging: {by: cursor, items: data, next: meta.next_cursor}
  since: beginning
  every: 5m
`,
	Connections: []string{"http"},
	One:         "item",
	Many:        "items",
	Check:       checkChangedItems,
}, func(_ context.Context, call *action.Call, in changedItemsInputs) (action.Source, error) {
	address, err := web.RenderURL(in.URL)
	return NewChangeSource(Listing{
		Order: fmt.Sprintf("%s by %s and %s", address, in.Sort, in.Key), SortFormat: in.SortFormat, Zone: call.Zone,
		ListItems: func(ctx context.Context, since value.Value, pageBlobs value.Blobs) (value.Value, int, error) {
			pagedCall := *call
			pagedCall.Blobs = pageBlobs
			return in.listItems(ctx, &pagedCall, since)
		},
		DescribeItem: func(item value.Value) (action.Item, error) {
			return action.Item{Sort: web.At(item, in.Sort), Key: web.At(item, in.Key), Data: item, Version: web.At(item, in.Version)}, nil
		},
	}), err
})

func checkChangedItems(settings *value.Record) error {
	has := func(name string) bool { return settings.Get(name) != nil }
	switch {
	case has("items") && has("paging"):
		return &value.Mismatch{Path: "items", Problem: "cannot be used with paging; put it under paging"}
	case web.At(settings, "paging.max_items") != nil:
		return &value.Mismatch{Path: "paging.max_items", Problem: "cannot be used in a poll, which must read every item"}
	case has("json") && web.TextAt(settings, "method") != "POST":
		return &value.Mismatch{Path: "json", Problem: "needs method: POST"}
	case web.TextAt(settings, "since_in") == "json" && !has("json"):
		return &value.Mismatch{Path: "since_in", Problem: "is json, so the poll needs a json setting"}
	case web.TextAt(settings, "paging.by") == "cursor" && web.At(settings, "paging.next") == nil:
		return &value.Mismatch{Path: "paging", Problem: "by cursor needs next, the path or header of the cursor"}
	}
	return nil
}

func (in changedItemsInputs) listItems(ctx context.Context, call *action.Call, since value.Value) (_ value.Value, pageCount int, _ error) {
	request, err := action.Decode[inputs](value.NewRecord().Set("url", in.URL).Set("response", value.String("json")), call.Zone)
	if err != nil {
		return nil, 0, err
	}
	request.Method, request.Query, request.Headers, request.JSON, request.Paging = in.Method, in.Query, in.Headers, in.JSON, in.Paging
	switch {
	case since == nil || in.SinceParameter == "":
	case in.SinceIn == "query":
		request.Query = in.Query.Clone().Set(in.SinceParameter, in.formatSince(since, call.Zone))
	default:
		var isReplaced bool
		request.JSON, isReplaced = replaceAtPath(in.JSON, in.SinceParameter, in.formatSince(since, call.Zone))
		if !isReplaced {
			return nil, 0, action.Errorf(action.TypeInput, "json has no record to hold %s; check since_parameter", in.SinceParameter)
		}
	}
	result, err := request.send(ctx, call, nil)
	if err != nil {
		return nil, 0, err
	}
	if in.Paging != nil {
		return result.Output.Get("items"), result.PageCount, nil
	}
	items, isList := web.At(result.Output.Get("body"), in.Items).(value.List)
	if !isList {
		return nil, 0, fmt.Errorf("the response has no list at %s; check items", cmp.Or(in.Items, "the top of its body"))
	}
	return items, result.PageCount, checkSinglePage(result.Output)
}

// checkSinglePage fails if output, which was read without paging, indicates another page.
func checkSinglePage(output *value.Record) error {
	continuationPath := ""
	if findNextLink([]string{web.TextAt(output, "headers.link")}) != "" {
		continuationPath = "the Link header"
	}
	walkFields(output.Get("body"), "", func(path string, field value.Value) bool {
		name, content := normalizeName(path), web.TextAt(field, "")
		if hasMoreName.MatchString(name) && content == "true" || continuationName.MatchString(name) && value.KindOf(field) == value.KindString && content != "" {
			continuationPath = path
		}
		return continuationPath == ""
	})
	if continuationPath != "" {
		return fmt.Errorf("%s indicates another page; set paging", continuationPath)
	}
	return nil
}

func (in changedItemsInputs) formatSince(since value.Value, zone *time.Location) value.Value {
	instant, isTime := since.(value.Time)
	switch {
	case !isTime:
		return since
	case in.SinceFormat != "":
		return value.String(strftime.Format(in.SinceFormat, instant.In(zone)))
	case in.SortFormat == SortSeconds:
		return value.Int(instant.Unix())
	case in.SortFormat == SortMilliseconds:
		return value.Int(instant.UnixMilli())
	}
	return instant
}
