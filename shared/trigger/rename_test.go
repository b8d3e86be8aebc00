package trigger_test

import (
	"context"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/store"
	"github.com/tadka/tadka/shared/store/memory"
	"github.com/tadka/tadka/shared/trigger"
	"github.com/tadka/tadka/shared/value"
)

// singleItemSource has one item.
type singleItemSource struct{}

func (singleItemSource) Start(context.Context, time.Time, bool) (*action.Position, error) {
	return nil, nil
}

func (singleItemSource) Read(_ context.Context, after *action.Position, _ int) ([]action.Item, error) {
	if after != nil && after.Key != nil {
		return nil, nil
	}
	return []action.Item{{Position: action.Position{Sort: value.Int(1), Key: value.Int(1)}, Data: value.NewRecord()}}, nil
}

// idleHost has a clock that stands still, and drops notifications.
type idleHost struct {
	engine.Transport
	store.SystemClock
	now time.Time
}

func (h *idleHost) Now() time.Time                                      { return h.now }
func (*idleHost) Publish(context.Context, ...engine.Notification) error { return nil }

func TestFunctionOfAFormerNameStartsNoNewCursor(t *testing.T) {
	openSource := func(context.Context, *action.Call, struct{}) (action.Source, error) { return singleItemSource{}, nil }
	catalog := action.NewCatalog(action.Connector{Polls: []*action.Poll{action.DefinePoll(action.Poll{Name: "test.items", Item: value.AnyRecord}, openSource)}})
	for _, delay := range []time.Duration{0, time.Hour} { // with no delay, its cached flags precede the rename
		rows, host := new(memory.Store), &idleHost{now: time.Now()}
		deploy := func(name, header string) *engine.Components {
			project, findings := recipe.Load(fstest.MapFS{
				recipe.ProjectFile: {Data: []byte("name: p")},
				recipe.File(name):  {Data: []byte(header + "trigger: {test.items: {since: beginning}}\nsteps: [{log: hi}]")},
			}, "", catalog)
			if findings.HasErrors() {
				t.Fatal(findings)
			}
			components := engine.New(engine.Config{Store: rows, Blobs: new(memory.Blobs), Transport: host, Clock: host})
			components.Client.Deploy(project.All()...)
			if _, err := components.Sweeper.Sweep(t.Context()); err != nil {
				t.Fatal(err)
			}
			return components
		}
		former := deploy("old", "")
		pollAndExpectOneJob := func() {
			if err := trigger.Tick(t.Context(), trigger.NewHost(former), "old"); err != nil {
				t.Fatal(err)
			}
			page, err := former.Client.ListJobs(t.Context(), engine.Filter{Recipes: []string{"old", "new"}})
			if len(page.Jobs) != 1 || err != nil {
				t.Errorf("with a delay of %s: got %d jobs and %v, expected 1 job", delay, len(page.Jobs), err)
			}
		}
		pollAndExpectOneJob()
		deploy("new", "renamed_from: old\n")
		host.now = host.now.Add(delay)
		pollAndExpectOneJob()
	}
}
