package engine_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// compileSendingRecipe returns a recipe named orders whose one step sends to a target that is unavailable while isDown returns true.
func compileSendingRecipe(t *testing.T, isDown func() bool) *plan.Plan {
	t.Helper()
	spec := action.Spec{Name: "service.send", GetTarget: func(*value.Record) string { return "service" }}
	send := action.Define(spec, func(context.Context, *action.Call, struct{}) (value.Value, error) {
		if isDown() {
			return nil, &action.Error{Type: "service", Message: "unavailable", Status: 503, IsUnavailable: true}
		}
		return value.NewRecord(), nil
	})
	return compileSteps(t, "- service.send: {}\n", action.Connector{Actions: []*action.Spec{send}})
}

// deliverAll delivers the notifications in order, and fires the earliest watch whenever none is left.
func (h *inMemoryHost) deliverAll(t *testing.T, process *engine.Components) {
	t.Helper()
	for len(h.notifications)+len(h.watches) > 0 {
		if len(h.notifications) == 0 {
			slices.SortStableFunc(h.watches, func(a, b engine.Watch) int { return a.Deadline.Compare(b.Deadline) })
			time.Sleep(time.Until(h.watches[0].Deadline))
			h.notifications, h.watches = []engine.Notification{h.watches[0].Notification}, h.watches[1:]
		}
		notification := h.notifications[0]
		h.notifications = h.notifications[1:]
		time.Sleep(time.Millisecond) // so that jobs wait in the order of their delivery
		requireNoError(t, process.Worker.HandleNotification(t.Context(), notification))
	}
}

// Jobs take turns to probe, so the count of failures decides which job finds the target available.
func TestOutageEndsWithoutTheSweeper(t *testing.T) {
	const jobCount = 7
	for failureCount := 1; failureCount <= 3*jobCount; failureCount++ {
		t.Run(fmt.Sprint(failureCount, " failures"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host, requestCount := new(inMemoryHost), 0
				process := host.startProcess(compileSendingRecipe(t, func() bool {
					requestCount++
					return requestCount <= failureCount
				}))
				var ids []string
				for range jobCount {
					ids = append(ids, queueJob(t, process))
				}
				host.deliverAll(t, process)
				for index, id := range ids {
					ended, err := process.Client.GetJob(t.Context(), id)
					requireNoError(t, err)
					if ended.Status != job.Succeeded {
						t.Errorf("job %d is %s, expected succeeded", index, ended.Status)
					}
				}
			})
		})
	}
}
