package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/value"
)

const (
	polledRecipe    = "polled"
	polledItemCount = 5
	// polledItemInterval is the time between the insertions of two items.
	polledItemInterval = 50 * time.Second
)

var polledRecipeText = fmt.Sprintf("trigger: {outside.new_items: {every: 1m, since: beginning}}\nsteps:\n"+
	"- {outside.act: {label: \"%s${trigger.id}\", version: =props.version}, timeout: 5s}\n", polledLabelPrefix)

const polledLabelPrefix = "item "

// itemSource is a table to which a row is added every polledItemInterval.
type itemSource struct{ *world }

func newItemPoll() *action.Poll {
	spec := action.Poll{Name: "outside.new_items", Item: value.RecordOf(value.Field{Name: "id", Type: value.IntegerType})}
	return action.DefinePoll(spec, func(ctx context.Context, _ *action.Call, _ struct{}) (action.Source, error) {
		return itemSource{ctx.Value(worldKey{}).(*world)}, nil
	})
}

func (itemSource) Start(context.Context, time.Time, bool) (*action.Position, error) { return nil, nil }

func (s itemSource) Read(_ context.Context, after *action.Position, limit int) (items []action.Item, _ error) {
	if err := hostileStore(s).read(); err != nil {
		return nil, err
	}
	first := 0
	if after != nil {
		first = int(after.Sort.(value.Int))
	}
	if after != nil && after.Key != nil {
		first++
	}
	for id := first; id < polledItemCount && len(items) < limit && dawn.Add(time.Duration(id)*polledItemInterval).Before(s.now); id++ {
		items = append(items, action.Item{Position: action.Position{Sort: value.Int(id), Key: value.Int(id)}, Data: value.NewRecord().Set("id", value.Int(id))})
	}
	return items, nil
}
