//go:build unix

package localstack

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/tadka/tadka/infra/aws"
	runtimehost "github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/localstack/rig"
	"github.com/tadka/tadka/shared/job"
)

// These tests count calls, so none runs beside a sweep or another scenario.

// during gives the calls made while a function runs.
func (c *cloud) during(do func()) []rig.Call {
	before := len(c.Calls())
	do()
	return c.Calls()[before:]
}

// writeUnits adds up the writes that counts chooses, indexes included.
func writeUnits(calls []rig.Call, counts func(rig.Call, rig.ItemWrite) bool) (units int) {
	for _, call := range calls {
		for _, w := range call.Writes {
			if counts(call, w) {
				units += w.Units
			}
		}
	}
	return units
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	if t.Logf("%s: %d", what, got); got < 1 || got > limit {
		t.Errorf("%s: %d, want from 1 to %d", what, got, limit)
	}
}

func TestCostOfAJobWithThreeEffects(t *testing.T) {
	const recipe = "costs/three-effects"
	h := onRig(t)
	function := h.aws.names.Function(recipe)
	direct := func(passes int) (units int) {
		before := len(h.aws.invocations(recipe))
		calls := h.aws.during(func() {
			equal(t, "the status", h.send(post, "/api/"+recipe, h.event(fields{"passes": passes})).status, http.StatusOK)
		})
		equal(t, "the invocations", len(h.aws.invocations(recipe))-before, 1)
		return writeUnits(calls, func(call rig.Call, _ rig.ItemWrite) bool {
			return call.Caller == function || call.Caller == h.aws.names.Gateway()
		})
	}
	direct(0) // the first job stores the plan
	units := direct(0)
	atMost(t, "write units of a direct job", units, 12)
	equal(t, "write units with 1,000 more pure steps", direct(1000), units)

	var child string
	calls := h.aws.during(func() {
		child = h.ended(h.hook("costs/awaits", nil), job.Succeeded).text("result.job_id")
		h.aws.settle(t, recipe)
	})
	atMost(t, "write units of an awaited async job", writeUnits(calls, func(call rig.Call, w rig.ItemWrite) bool {
		return call.Caller == function || w.Partition == "j/"+child
	}), 16)
	h.counts(map[string]int{"a": 4, "b": 4, "c": 4})
}

// measureTrimmedSize returns the size that the executable at path would have if it
// were built with -trimpath, as a release is. The suite omits that flag to share the build cache.
func measureTrimmedSize(t *testing.T, path string) int {
	executable, err := os.ReadFile(path)
	must(t, err)
	directories, err := exec.Command("go", "env", "GOMODCACHE", "GOROOT", "GOMOD").Output()
	must(t, err)
	lines := strings.Split(string(directories), "\n")
	trimmer := strings.NewReplacer(lines[0]+"/", "", lines[1]+"/src/", "", filepath.Dir(lines[2])+"/", "github.com/tadka/tadka/")
	return len(trimmer.Replace(string(executable)))
}

func TestBootstrapIsSmallAndCallsNothingAtStart(t *testing.T) {
	h := onRig(t)
	atMost(t, "bytes of the core runtime", measureTrimmedSize(t, getBootstrapPath(runtimehost.VariantCore)), 25_000_000)

	_, err := aws.Ask[[][]byte](t.Context(), aws.NewTransport(h.aws.Config(), h.aws.names, ""), h.aws.names.Function("costs/cold"), aws.Message{Plans: true})
	must(t, err)
	equal(t, "calls at start", len(h.aws.callsBy("costs/cold", "")), 0)
	h.has(h.run("costs/cold", nil), fields{"status": "succeeded"})
	for _, call := range h.aws.callsBy("costs/cold", "") {
		contains(t, call.Operation, "dynamodb:")
	}
}

// invoices makes n of them, and adds them up in whole cents.
func invoices(n int) (list []fields, revenue string) {
	cents := 0
	for id := range n {
		price, quantity := 99+100*(id%3), 1+id%4
		line := fields{"price": json.Number(fmt.Sprintf("%d.99", price/100)), "quantity": quantity}
		list, cents = append(list, fields{"id": id, "lines": []fields{line, line}}), cents+2*price*quantity
	}
	return list, fmt.Sprintf("%d.%02d", cents/100, cents%100)
}

func TestCloseBooksIsExact(t *testing.T) {
	onBothHosts(t, func(_ *testing.T, h *host) {
		list, revenue := invoices(20)
		h.has(h.ended(h.hook("close-books", fields{"invoices": list}), job.Succeeded), fields{"result.children": 20, "result.revenue": revenue})
	})
}

// history gives the types of the events of the execution that a job's wait started, once it has ended.
func (c *cloud) history(t *testing.T, id string) (kinds []types.HistoryEventType) {
	machines := sfn.NewFromConfig(c.Config())
	eventually(t, "the execution has succeeded", func() bool {
		listed, err := machines.ListExecutions(t.Context(), &sfn.ListExecutionsInput{StateMachineArn: &c.stack.Waits, MaxResults: 1000})
		must(t, err)
		at := slices.IndexFunc(listed.Executions, func(e types.ExecutionListItem) bool { return strings.HasPrefix(*e.Name, id) })
		if at < 0 || listed.Executions[at].Status != types.ExecutionStatusSucceeded {
			return false
		}
		history, err := machines.GetExecutionHistory(t.Context(), &sfn.GetExecutionHistoryInput{ExecutionArn: listed.Executions[at].ExecutionArn, MaxResults: 1000})
		must(t, err)
		for _, event := range history.Events {
			kinds = append(kinds, event.Type)
		}
		return true
	})
	return kinds
}

// waitCost is what one fan-out and its wait took.
type waitCost struct {
	chunks, events int
	calls          []rig.Call
}

// fanOut keeps the children's events back until the parent waits, which is the costliest order.
func (h *host) fanOut(children int) (cost waitCost) {
	t, c := h.t, h.aws
	var kept sync.Map
	c.Tamper(c.names.Function("total-invoice"), func(payload []byte) int {
		kept.Store(parse(string(payload)).text("hint.job"), nil)
		return 0
	})
	list, revenue := invoices(children)
	var id string
	cost.calls = c.during(func() {
		id = h.hook("close-books", fields{"invoices": list})
		h.await(id, job.Waiting)
		c.Tamper(c.names.Function("total-invoice"), nil)
		for child := range kept.Range {
			c.nudge(t, "total-invoice", child.(string))
		}
		h.await(id, job.Succeeded)
	})
	h.has(h.tadka("jobs", "show", id), fields{"result.children": children, "result.revenue": revenue})

	history := c.history(t, id)
	contains(t, history, "MapStateEntered", "MapStateSucceeded")
	cost.events, cost.chunks = len(history), strings.Count(fmt.Sprint(history), "MapIterationSucceeded")
	return cost
}

// inSequence counts a parent's rounds from its first child to its last, and
// those that read children. Single reads, of its flags and its head, go by the
// clock, which lockstep slows. So they count as the one that each flush needs.
func inSequence(calls []rig.Call) (sending, reading int) {
	var creating []int
	operations, reads := map[int]string{}, map[int]bool{}
	for _, call := range calls {
		if call.Round == 0 || call.Operation == "dynamodb:GetItem" {
			continue
		}
		operations[call.Round] = call.Operation
		switch ofChild := childRow.Match(call.Body); {
		case ofChild && call.Operation == "dynamodb:PutItem":
			creating = append(creating, call.Round)
		case ofChild:
			reads[call.Round] = true
		}
	}
	for round := slices.Min(creating); round < slices.Max(creating); round++ {
		if operations[round] != "" {
			sending++
		}
		if operations[round] == "events:PutEvents" {
			sending++
		}
	}
	return sending, len(reads)
}

var childRow = regexp.MustCompile(`"j/\w+-\w+"`)

// moto would take an hour over 100,000 children. So this measures what 500
// more of them add to a wait, and multiplies that by 200.
func TestCostOfAWait(t *testing.T) {
	const more, times = 500, 200
	h := onRig(t)
	h.ended(h.hook("close-books", fields{"invoices": []fields{}}), job.Succeeded) // the first job stores the plan
	small := h.fanOut(1)
	defer h.aws.Lockstep(h.aws.names.Function("close-books"))()
	large := h.fanOut(1 + more)
	equal(t, "more iterations of the Map", large.chunks-small.chunks, 2)
	atMost(t, "history events for 100,000 children", small.events+times*(large.events-small.events), 5000)
	sending, reading := inSequence(large.calls)
	atMost(t, "requests in sequence to start 500 children", sending, more/50+2)
	atMost(t, "requests in sequence to read their results", reading, 2)

	published, delivered, units := 0, 0, map[string]int{}
	for _, call := range large.calls {
		if call.Operation == "events:PutEvents" {
			published += strings.Count(string(call.Body), "total-invoice")
		}
		if call.Function == h.aws.names.Function("total-invoice") && strings.Contains(call.Caller, ":rule/") {
			delivered++
		}
		for _, w := range call.Writes {
			units[w.Partition] += w.Units
		}
	}
	equal(t, "the events published", published, 1+more)
	equal(t, "the invocations by the rule", delivered, 1+more)
	// DynamoDB allows a partition 1,000 a second. The busiest is a chunk's, which is full here.
	atMost(t, "all write units of the busiest partition key", slices.Max(slices.Collect(maps.Values(units))), 1000)
}
