package simulation

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// outside is the systems that recipes act on. An effect's label says which
// work it is, whatever the job, the attempt or the idempotency key.
type outside struct {
	// done is how often each label's effect stands: done, less undone.
	done  map[string]int
	tries map[string]int
	// keys and inputs are what each label was last sent with, and succeeded the keys that have.
	keys, inputs map[string]string
	succeeded    map[string]bool
	// versions are the deploy that each job's effects came from.
	versions map[string]int
	// sinceCancel has, for each cancelled job, the branches that have started an effect since. The job's own is 0.
	sinceCancel map[string]map[int]bool
	// mended makes the effects that failed succeed, as before a restart.
	mended  bool
	lookups int
}

func newOutside() outside {
	return outside{map[string]int{}, map[string]int{}, map[string]string{}, map[string]string{}, map[string]bool{}, map[string]int{}, map[string]map[int]bool{}, false, 0}
}

// again is in the label of work that its recipe asks to do more than once.
const again = "~"

type effect struct {
	Label   string `input:"label"`
	Version int    `input:"version"`
	// Drawn holds what the step read outside its plan and its journal.
	Drawn string `input:"drawn"`
	Fails int    `input:"fails"` // how many tries fail
	Undo  bool   `input:"undo"`
	Polls int    `input:"polls"`
	Size  int    `input:"size"`
	// Needs starts the labels of a loop that has succeeded, whose own steps' effects must all stand.
	Needs string `input:"needs"`
	// URL is a callback's, which the outside answers unless Status reports what its wait saw.
	URL    string `input:"url"`
	Status string `input:"status"`
}

type worldKey struct{}

func (t *task) Value(key any) any {
	if key == (worldKey{}) {
		return t.world
	}
	return nil
}

var outputType = value.RecordOf(value.Field{Name: "n", Type: value.IntegerType}, value.Field{Name: "text", Type: value.StringType})

func newCatalog() *action.Catalog {
	return action.NewCatalog(action.Connector{
		Connections: []*action.ConnectionKind{action.DefineConnection(action.ConnectionKind{Name: "database", Transactions: true},
			func(context.Context, action.Host, struct{}) (action.Connection, error) { return &database{}, nil }),
			action.DefineConnection(action.ConnectionKind{Name: "service"},
				func(context.Context, action.Host, struct{}) (action.Connection, error) { return &limitedService{}, nil })},
		Polls: []*action.Poll{newItemPoll()},
		Actions: []*action.Spec{
			action.Define(action.Spec{Name: "outside.act", Output: outputType, Connections: []string{"service"}, ConnectionOptional: true, DefersIntent: true}, act),
			action.Define(action.Spec{Name: "oracle.act", Output: outputType, DefersIntent: true}, runOracleAction),
			action.Define(action.Spec{Name: "sql.oracle", Output: outputType, Connections: []string{"database"}}, runOracleAction),
			action.Define(action.Spec{Name: "sql.act", Output: outputType, Connections: []string{"database"}}, act),
		},
	})
}

func act(ctx context.Context, call *action.Call, in effect) (value.Value, error) {
	w := ctx.Value(worldKey{}).(*world)
	if err := w.alive(); err != nil {
		return nil, err
	}
	output := value.NewRecord().Set("n", value.Int(crc32.ChecksumIEEE([]byte(in.Label))%1000)).Set("text", value.String(strings.Repeat("x", in.Size)))
	if polls, _ := call.State.(value.Int); polls > 1 {
		return nil, &action.Pending{After: 3 * time.Second, State: polls - 1}
	} else if polls == 1 {
		return output, nil
	}
	w.trackEffect(call, in.Label)
	if err := w.beginEffect(ctx, call); err != nil {
		return nil, err
	}
	w.logf("effect %+v of %s", in, call.JobID)
	w.checkStart(call, in)
	if w.tries[in.Label]++; !w.mended && w.tries[in.Label] <= in.Fails {
		return nil, errors.Join(w.pause(w.upTo(time.Second)), errors.New("refused"))
	}
	if open, ok := call.Connection.(*database); ok && open.world != nil {
		open.uncommitted = append(open.uncommitted, func() { w.happen(call, in) })
	} else {
		w.happen(call, in)
	}
	if err := errors.Join(w.pause(w.upTo(4*time.Second)), w.mayDie(diesAtEffect), w.mayStall()); err != nil {
		return nil, err
	}
	if in.Polls > 0 {
		return nil, &action.Pending{After: 500 * time.Millisecond, State: value.Int(in.Polls)}
	}
	return output, nil
}

// beginEffect does what a connector does before it sends. A statement in a transaction needs no intent.
func (w *world) beginEffect(ctx context.Context, call *action.Call) error {
	if service, ok := call.Connection.(*limitedService); ok {
		return w.beginLimitedRequest(ctx, service)
	}
	if isInTransaction(call) {
		return cmp.Or(w.alive(), w.checkAvailability(ctx))
	}
	return errors.Join(action.BeginEffect(ctx), w.alive())
}

func isInTransaction(call *action.Call) bool {
	_, isDatabase := call.Connection.(*database)
	return isDatabase
}

// happen makes an effect stand. A service ignores a key that it has seen.
func (w *world) happen(call *action.Call, in effect) {
	if w.succeeded[call.Key] && call.Idempotent {
		return
	}
	w.succeeded[call.Key] = true
	w.handleCallbackEffect(in)
	if call.Idempotent && !in.Undo {
		w.trackIdempotentInput(in)
	}
	if in.Undo {
		w.done[strings.TrimSuffix(in.Label, " undo")]--
	} else {
		w.done[in.Label]++
	}
	w.checkEffect(call, in)
}

// database is a connection, or with a world a transaction.
type database struct {
	world       *world
	uncommitted []func()
}

func (*database) Test(context.Context) error { return nil }
func (*database) Close() error               { return nil }

func (*database) Begin(ctx context.Context) (action.Transaction, error) {
	w := ctx.Value(worldKey{}).(*world)
	if err := w.checkAvailability(ctx); err != nil {
		return nil, err
	}
	return &database{world: w}, nil
}

func (d *database) Commit(ctx context.Context) error {
	if err := d.world.latency(); err != nil {
		return err
	}
	isCommitted, err := true, error(nil)
	if canWaitForOutage(ctx) && d.world.strikes(commitLost) {
		isCommitted, err = d.world.loseCommit()
	}
	for i := 0; i < len(d.uncommitted) && isCommitted; i++ {
		d.uncommitted[i]()
	}
	return cmp.Or(d.world.mayDie(diesAtEffect), err)
}

// lookup never gives the same answer twice, so a replay that asked again would show.
func (w *world) lookup(context.Context, *plan.Plan, string, []value.Value) (value.Value, error) {
	w.lookups++
	return value.NewRecord().Set("v", value.Int(w.lookups)), w.latency()
}
