package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tadka/tadka/shared/engine"
	"github.com/tadka/tadka/shared/job"
)

func TestCostlyJobKeepsItsWorkerForShortChildren(t *testing.T) {
	for _, test := range []struct {
		name, formula  string
		childDelay     time.Duration
		expectedStatus job.Status
	}{
		{"a costly job", "(1..300_000).sum { |n| n }", 900 * time.Millisecond, job.Succeeded},
		{"a slow child", "(1..300_000).sum { |n| n }", 1100 * time.Millisecond, job.Waiting},
		{"a cheap job", "1", time.Millisecond, job.Waiting},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := new(inMemoryHost)
				process := host.startProcess(compileSteps(t, `
- {if: =trigger.is_child, then: [{return: {}}]}
- set: {total: "=`+test.formula+`"}
- {id: started, call_async: orders, with: {is_child: true}}
- wait: [started]
`))
				id := queueJob(t, process)
				go func() {
					requireNoError(t, process.Worker.HandleNotification(t.Context(), engine.Notification{Recipe: "orders", Job: id}))
				}()
				time.Sleep(test.childDelay)
				synctest.Wait()
				requireNoError(t, process.Worker.HandleNotification(t.Context(), host.notifications[1]))
				synctest.Wait()
				parent, err := process.Client.GetJob(t.Context(), id)
				requireNoError(t, err)
				if parent.Status != test.expectedStatus {
					t.Errorf("the parent is %s, expected %s", parent.Status, test.expectedStatus)
				}
			})
		})
	}
}
