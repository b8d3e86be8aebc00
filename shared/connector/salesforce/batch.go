package salesforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

// batchSize is the most records in one request to sObject Collections.
const batchSize = 200

var outcomes = value.RecordOf(
	value.Field{Name: "all_succeeded", Type: value.BooleanType},
	value.Field{Name: "succeeded_count", Type: value.IntegerType},
	value.Field{Name: "failed_count", Type: value.IntegerType},
	value.Field{Name: "results", Type: value.ListOf(value.RecordOf(
		value.Field{Name: "index", Type: value.IntegerType},
		value.Field{Name: "input"},
		value.Field{Name: "status", Type: value.StringType},
		value.Field{Name: "result", Optional: true, Type: value.RecordOf(
			value.Field{Name: "id", Type: value.StringType}, value.Field{Name: "created", Type: value.BooleanType})},
		value.Field{Name: "error", Optional: true, Type: value.RecordOf(
			value.Field{Name: "type", Type: value.StringType}, value.Field{Name: "message", Type: value.StringType})},
	))},
)

var (
	outcomeShape = value.NewShape("index", "input", "status", "result", "error")
	resultShape  = value.NewShape("id", "created")
	errorShape   = value.NewShape("type", "message")
)

// outcome is what became of one item. With neither field it was not sent.
type outcome struct {
	result  value.Value
	failure *action.Error
}

// batches is one kind of write.
type batches struct {
	onError string
	// prepare returns an item as it is sent, or why it cannot be.
	prepare func(value.Value) (value.Value, error)
	// request's URL follows that of sObject Collections.
	request func(items value.List, allOrNone bool) web.Request
	// harmless is a status code that means the work was done before.
	harmless string
}

// toSequence returns input if it is a list, and otherwise a list of it.
func toSequence(input value.Value) value.Sequence {
	if items, ok := input.(value.Sequence); ok {
		return items
	}
	return value.List{input}
}

func (b batches) run(ctx context.Context, call *action.Call, input value.Value) (value.Value, error) {
	items := toSequence(input)
	if b.onError == "rollback" && items.Len() > batchSize {
		return nil, action.Errorf(action.TypeInput, "Salesforce can roll back at most %d records together, not %d", batchSize, items.Len())
	}
	previousResults, err := indexSucceededItems(call.PartialOutput)
	if err != nil {
		return nil, err
	}
	results, counts := value.NewListWriter(call.Blobs), map[string]int{}
	var stop *action.Error
	for from := 0; from < items.Len(); from += batchSize {
		batch, err := items.Slice(from, min(from+batchSize, items.Len()))
		if err != nil {
			return nil, err
		}
		ends := make([]outcome, len(batch))
		for i, item := range batch {
			ends[i].result, err = previousResults.takeResult(item)
			if err != nil {
				return nil, err
			}
		}
		if stop == nil {
			// A request that fails whole would fail again, so nothing continues past it.
			if err := b.sendWithLockRetries(ctx, call, batch, ends); err != nil {
				stop, _ = errors.AsType[*action.Error](err)
				if stop == nil {
					return nil, err
				}
			}
		}
		if i := culprit(ends); stop == nil && i >= 0 && b.onError != "continue" {
			stop = &action.Error{Type: "salesforce", Message: fmt.Sprintf("the record at index %d failed: %s", from+i, ends[i].failure.Message)}
		}
		for i, end := range ends {
			status, failure := end.describe()
			counts[status]++
			if err := results.Append(outcomeShape.Record(value.Int(from+i), batch[i], value.String(status), end.result, failure)); err != nil {
				return nil, err
			}
		}
	}
	list, err := results.Finish()
	if err != nil {
		return nil, err
	}
	output := value.NewRecord().Set("all_succeeded", value.Bool(counts["succeeded"] == items.Len())).
		Set("succeeded_count", value.Int(counts["succeeded"])).Set("failed_count", value.Int(counts["failed"])).Set("results", list)
	if stop != nil {
		stop.Output = output
		stop.Message += fmt.Sprintf(" (%d of %d records succeeded)", counts["succeeded"], items.Len())
		return nil, stop
	}
	return output, nil
}

func (o outcome) describe() (status string, failure value.Value) {
	switch {
	case o.failure != nil:
		status = "failed"
		if o.failure.Type == action.TypeUnknown {
			status = "unknown" // a recipe that resends the failed records must not resend this one
		}
		return status, errorShape.Record(value.String(o.failure.Type), value.String(o.failure.Message))
	case o.result != nil:
		return "succeeded", nil
	}
	return "skipped", nil
}

// culprit finds the first record that failed, and not just for another's sake.
func culprit(ends []outcome) int {
	failed := func(o outcome) bool { return o.failure != nil }
	if i := slices.IndexFunc(ends, func(o outcome) bool { return failed(o) && o.failure.Type != codeRolledBack }); i >= 0 {
		return i
	}
	return slices.IndexFunc(ends, failed)
}

const (
	codeRowLocked   = "UNABLE_TO_LOCK_ROW"
	codeRolledBack  = "ALL_OR_NONE_OPERATION_ROLLED_BACK"
	maxLockAttempts = 4
	firstLockDelay  = 250 * time.Millisecond
)

// sendWithLockRetries is send, repeated for the records that failed because another transaction locked a row.
func (b batches) sendWithLockRetries(ctx context.Context, call *action.Call, batch value.List, outcomes []outcome) error {
	isLocked := func(o outcome) bool { return o.failure != nil && o.failure.Type == codeRowLocked }
	isRetryable := func(o outcome) bool { return isLocked(o) || o.failure != nil && o.failure.Type == codeRolledBack }
	isFinalFailure := func(o outcome) bool { return o.failure != nil && !isRetryable(o) }
	for attempt := 1; ; attempt++ {
		err := b.send(ctx, call, batch, outcomes)
		mayRetry := slices.ContainsFunc(outcomes, isLocked) && (b.onError != "rollback" || !slices.ContainsFunc(outcomes, isFinalFailure))
		if err != nil || !mayRetry || attempt == maxLockAttempts || !web.Sleep(ctx, firstLockDelay<<(attempt-1)+rand.N(firstLockDelay)) {
			return err
		}
		for index := range outcomes {
			if isRetryable(outcomes[index]) {
				outcomes[index].failure = nil
			}
		}
	}
}

// send writes the items of batch that have no outcome yet, and fills in their outcomes.
func (b batches) send(ctx context.Context, call *action.Call, batch value.List, ends []outcome) error {
	var prepared value.List
	var places []int
	hasInvalidItem := false
	for i, item := range batch {
		if ends[i].result != nil || ends[i].failure != nil {
			continue
		}
		v, err := b.prepare(item)
		if err == nil {
			prepared, places = append(prepared, v), append(places, i)
			continue
		}
		if _, storage := errors.AsType[*value.StorageError](err); storage {
			return err
		}
		ends[i].failure, hasInvalidItem = &action.Error{Type: action.TypeInput, Message: err.Error()}, true
	}
	atomic := b.onError == "rollback"
	if len(prepared) == 0 || atomic && hasInvalidItem {
		return nil
	}
	o, request := call.Connection.(*org), b.request(prepared, atomic)
	request.URL = o.api + "composite/sobjects" + request.URL
	request.SetIdempotent(call.Idempotent)
	body, err := o.Call(ctx, request)
	replies := web.ListAt(body, "")
	if err == nil && len(replies) != len(prepared) {
		err = action.Errorf(action.TypeUnknown, "Salesforce gave %d outcomes for %d records", len(replies), len(prepared))
	}
	for n, i := range places {
		if err != nil {
			ends[i].failure, _ = errors.AsType[*action.Error](err)
			continue
		}
		reply, code := replies[n], web.TextAt(replies[n], "errors.0.statusCode")
		if value.Truthy(web.At(reply, "success")) || code != "" && code == b.harmless && !atomic {
			id := cmp.Or(web.TextAt(reply, "id"), web.TextAt(batch[i], ""))
			ends[i].result = resultShape.Record(value.String(id), value.Bool(request.Method == http.MethodPost || value.Truthy(web.At(reply, "created"))))
		} else {
			ends[i].failure = &action.Error{Type: code, Message: describeErrors(web.ListAt(reply, "errors"))}
		}
	}
	return err
}
