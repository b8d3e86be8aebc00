package snowflake

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web"
	"github.com/tadka/tadka/shared/value"
)

const (
	statements = "/api/v2/statements"
	// quickLooks are made before the worker is freed, about 1.5 seconds in all.
	quickLooks   = 4
	longestPause = 30 * time.Second
	maxPartition = 256 << 20
)

type limits struct {
	CancelAfter time.Duration `input:"cancel_after" help:"How long Snowflake lets the statement run. Unless set, its STATEMENT_TIMEOUT_IN_SECONDS."`
}

type statement struct {
	sql        string
	bindings   *value.Record
	isReadOnly bool
	limits
}

func (a *account) body(s statement) *value.Record {
	body := value.NewRecord().Set("statement", value.String(s.sql))
	if s.bindings.Len() > 0 {
		body.Set("bindings", s.bindings)
	}
	if s.CancelAfter > 0 {
		body.Set("timeout", value.Int((s.CancelAfter+time.Second-1)/time.Second))
	}
	names := []string{a.settings.Warehouse, a.settings.Database, a.settings.Schema, a.settings.Role}
	for i, key := range []string{"warehouse", "database", "schema", "role"} {
		if names[i] != "" {
			body.Set(key, value.String(storedName(names[i])))
		}
	}
	return body.Set("parameters", value.NewRecord().Set("timezone", value.String(a.zone.String())))
}

var (
	unquotedName = regexp.MustCompile(`^[A-Za-z_][\w$]*$`)
	namePart     = regexp.MustCompile(`"(?:[^"]|"")+"|[^.]+`)
)

// storedName is a name as Snowflake keeps it: in capitals, unless it is or
// would have to be quoted.
func storedName(name string) string {
	if unquotedName.MatchString(name) {
		return strings.ToUpper(name)
	}
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

// quoteName quotes each part of a dotted name.
func quoteName(name string) string {
	return namePart.ReplaceAllStringFunc(name, func(part string) string {
		return `"` + strings.ReplaceAll(storedName(part), `"`, `""`) + `"`
	})
}

// execute submits a statement, or asks after the one in call.State, and returns
// its rows and first reply, or an *action.Pending. The request's id comes from
// the step's key, so Snowflake does not run again what it has already run.
func execute(ctx context.Context, call *action.Call, s statement) (_ value.Sequence, _ value.Value, err error) {
	a := call.Connection.(*account)
	handle := web.TextAt(call.State, "handle")
	looks, _ := web.At(call.State, "looks").(value.Int)
	// call.Idempotent is always true after an *action.Pending, so the state keeps the step's own value.
	idempotent := call.Idempotent && !value.Truthy(web.At(call.State, "non_idempotent"))
	defer func() {
		if !idempotent && handle != "" {
			markResultLost(err, handle)
		}
	}()
	for ; ; looks++ {
		// 408 is a statement that timed out, and 429 for a handle one that is still running.
		request := web.Request{URL: statements + "/" + web.Escape(handle), Allow: []int{http.StatusTooManyRequests}}
		if handle == "" {
			request = a.buildSubmission(s, call.Key, idempotent)
		}
		request.Final, request.Limit = []int{http.StatusRequestTimeout}, maxPartition
		response, err := a.Do(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		if response.Status != http.StatusTooManyRequests {
			reply, err := response.JSON()
			if err != nil {
				return nil, nil, err
			}
			handle = web.TextAt(reply, "statementHandle")
			if handle == "" {
				failure := a.Errorf("Snowflake answered %d with no statement handle", response.Status)
				if !idempotent {
					web.MarkOutcomeUnknown(failure, "the statement's status could not be read")
				}
				return nil, nil, failure
			}
			if response.Status == http.StatusOK {
				rows, err := a.rows(ctx, call.Blobs, handle, reply)
				return rows, reply, err
			}
		}
		pause := min(100*time.Millisecond<<min(looks, 10), longestPause)
		if looks >= quickLooks || !web.Sleep(ctx, pause) {
			state := value.NewRecord().Set("handle", value.String(handle)).Set("looks", looks+1)
			if !idempotent {
				state.Set("non_idempotent", value.Bool(true))
			}
			return nil, nil, &action.Pending{After: pause, State: state}
		}
	}
}

// buildSubmission returns the request that starts s. With retry=true, Snowflake searches its history for
// requestId, which is slower. An idempotent write always has it, since a crash leaves no record of an earlier submission.
func (a *account) buildSubmission(s statement, stepKey string, isIdempotent bool) web.Request {
	requestID := uuid.NewSHA1(uuid.NameSpaceOID, []byte(stepKey)).String()
	request := web.Request{
		Method: http.MethodPost, URL: statements, JSON: a.body(s), Idempotent: isIdempotent,
		Query: url.Values{"async": {"true"}, "requestId": {requestID}}, ResendQuery: url.Values{"retry": {"true"}},
	}
	if isIdempotent && !s.isReadOnly {
		request.Query.Set("retry", "true")
	}
	return request
}

// markResultLost makes err an unknown outcome, unless it reports that the submitted
// statement failed (422) or was cancelled by its timeout (408).
func markResultLost(err error, handle string) {
	failure, isTyped := errors.AsType[*action.Error](err)
	if isTyped && failure.Status != http.StatusUnprocessableEntity && failure.Status != http.StatusRequestTimeout {
		web.MarkOutcomeUnknown(failure, "the result of statement "+handle+" could not be read")
	}
}

// rows reads every partition of a result, one at a time.
func (a *account) rows(ctx context.Context, blobs value.Blobs, handle string, first value.Value) (value.Sequence, error) {
	rowType, hasRowType := web.At(first, "resultSetMetaData.rowType").(value.List)
	if !hasRowType {
		return nil, a.Errorf("the result of statement %s has no rowType: %s", handle, web.TextAt(first, "message"))
	}
	columns, err := columnsOf(rowType)
	if err != nil {
		return nil, a.Errorf("%v", err)
	}
	rows, page := value.NewListWriter(blobs), first
	for partition := range max(1, len(web.ListAt(first, "resultSetMetaData.partitionInfo"))) {
		if partition > 0 {
			query := url.Values{"partition": {strconv.Itoa(partition)}}
			if page, err = a.Call(ctx, web.Request{URL: statements + "/" + web.Escape(handle), Query: query, Limit: maxPartition}); err != nil {
				return nil, err
			}
		}
		for _, cells := range web.ListAt(page, "data") {
			row, err := columns.row(web.ListAt(cells, ""))
			if err != nil {
				return nil, a.Errorf("%v", err)
			}
			if err := rows.Append(row); err != nil {
				return nil, err
			}
		}
	}
	list, err := rows.Finish()
	if want, ok := web.At(first, "resultSetMetaData.numRows").(value.Int); err == nil && ok && int(want) != list.Len() {
		return nil, a.Errorf("Snowflake sent %d of the result's %d rows", list.Len(), want)
	}
	return list, err
}
