package rest

import (
	"cmp"
	"context"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/http"
	"github.com/tadka/tadka/shared/value"
)

// Poll is a poll of a connector file.
type Poll struct {
	Inputs []Input
	// Program reads NameSince, and its output is the list of items.
	Program *Program
	// Key, Sort and Version read NameItem. With a nil Version it is the whole item.
	Key, Sort, Version Expr
	// SortFormat is one of SortFormats, or empty.
	SortFormat string
}

// DefinePoll completes spec with the inputs of poll and an Open.
func DefinePoll(spec action.Poll, poll Poll) *action.Poll {
	spec.Inputs, spec.One, spec.Many = listDeclarations(poll.Inputs), "item", "items"
	spec.Open = func(_ context.Context, call *action.Call, provided *value.Record) (action.Source, error) {
		bound, err := bindInputs(poll.Inputs, provided, call.Zone)
		if err != nil {
			return nil, err
		}
		order, err := poll.describeOrder(bound)
		names := newScope(call, bound)
		return http.NewChangeSource(http.Listing{
			Order: order, SortFormat: poll.SortFormat, Zone: call.Zone,
			ListItems: func(ctx context.Context, since value.Value, pageBlobs value.Blobs) (value.Value, int, error) {
				run := &execution{program: poll.Program, call: call, pageBlobs: pageBlobs}
				items, err := run.runProgram(ctx, names.bind(NameSince, since))
				return items, run.maxPageCount, err
			},
			DescribeItem: func(item value.Value) (action.Item, error) {
				return poll.describeItem(names.bind(NameItem, item), item)
			},
		}), err
	}
	return &spec
}

// describeOrder returns the required inputs, which identify the resource that a cursor belongs to.
func (p Poll) describeOrder(bound *value.Record) (string, error) {
	required := value.NewRecord()
	for _, input := range p.Inputs {
		if input.Required {
			required.Set(input.Name, bound.Get(input.Name))
		}
	}
	return value.Text(required)
}

func (p Poll) describeItem(names scope, data value.Value) (action.Item, error) {
	key, keyErr := names.evaluate(p.Key)
	sort, sortErr := names.evaluate(p.Sort)
	version, versionErr := names.evaluate(p.Version)
	if p.Version == nil {
		version = data
	}
	return action.Item{Sort: sort, Key: key, Data: data, Version: version}, cmp.Or(keyErr, sortErr, versionErr)
}
