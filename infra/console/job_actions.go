package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/interpreter"
	"github.com/tadka/tadka/shared/ops"
)

const (
	maxListedRefusals = 50
	// maxConfirmedJobs keeps a confirmation's form within the 6 MB of a Lambda request.
	maxConfirmedJobs = 100_000
)

// actionNotices has the format of each action's notice. Its argument is a number of jobs.
var actionNotices = map[ops.Action]string{
	ops.Cancel: "Cancelled %s.", ops.Repeat: "Repeated %s.", ops.Restart: "Restarted %s from the failed step.",
	ops.RestartOriginal: "Restarted %s on the original recipe.", ops.RestartBeginning: "Restarted %s from the beginning.",
}

func parseAction(text string) (ops.Action, error) {
	if actionNotices[ops.Action(text)] == "" {
		return "", badRequest("%q is not something to do to a job", text)
	}
	return ops.Action(text), nil
}

// formatTargets returns the value of a form's `id` field: each id and its attempt, as in "a.1 b.2".
func formatTargets(ids []string, attempts map[string]int) string {
	targets := make([]string, len(ids))
	for i, id := range ids {
		targets[i] = id + "." + strconv.Itoa(attempts[id])
	}
	return strings.Join(targets, " ")
}

// parseTargets reads the values of formatTargets, without repeats. An id with no attempt matches any attempt.
func parseTargets(values []string) (ids []string, attempts map[string]int, _ error) {
	attempts = map[string]int{}
	for target := range strings.FieldsSeq(strings.Join(values, " ")) {
		id, attemptText, hasAttempt := strings.Cut(target, ".")
		attempt, err := strconv.Atoi(attemptText)
		if hasAttempt && err != nil {
			return nil, nil, badRequest("invalid job %.80q: expected an id, or an id and an attempt", target)
		}
		if _, isRepeated := attempts[id]; !isRepeated {
			ids, attempts[id] = append(ids, id), attempt
		}
	}
	return ids, attempts, nil
}

// confirmation asks whether to apply an action to a fixed set of jobs.
type confirmation struct {
	Action ops.Action
	ops.Selection
	Targets string
	// Filter selected the jobs if PickedCount is zero and IsFiltered is set.
	Filter      jobFilter
	IsFiltered  bool
	PickedCount int
	// OmittedCount is the number of matching jobs beyond maxConfirmedJobs.
	OmittedCount int
}

// serveConfirmation selects the jobs for an action, and changes nothing. Its form holds their ids and attempts.
func (c *console) serveConfirmation(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	action, err := parseAction(query.Get("do"))
	if err != nil {
		return err
	}
	filter, problems := c.parseJobFilter(query)
	data, request := confirmation{Action: action, Filter: filter, IsFiltered: query.Get("all") != ""}, ops.Request{Action: action}
	switch {
	case !data.IsFiltered:
		picked, _, parseErr := parseTargets(query["id"])
		if parseErr != nil {
			return parseErr
		}
		slices.Reverse(picked) // the list has the newest first
		data.PickedCount = len(picked)
		data.Selection, err = c.Ops.Among(r.Context(), request, picked)
	case len(problems) > 0:
		return redirect(w, r, filter.GetAddress()) // which marks them
	case len(filter.Statuses) == 0 || slices.Contains(action.Statuses(), filter.Statuses[0]):
		data.Selection, err = c.Ops.Choose(r.Context(), request, filter.Filter)
	}
	if errors.Is(err, ops.ErrNoReportColumn) {
		return redirect(w, r, filter.GetAddress())
	}
	if err != nil {
		return err
	}
	data.OmittedCount = max(0, len(data.IDs)-maxConfirmedJobs)
	data.IDs = data.IDs[:len(data.IDs)-data.OmittedCount]
	data.Targets = formatTargets(data.IDs, data.Attempts)
	return c.render(w, r, page{Template: "confirmation", Title: sentence(action) + " jobs", Section: "jobs", Data: data})
}

// submitAction applies an action to the jobs that the form names, and to no others.
func (c *console) submitAction(w http.ResponseWriter, r *http.Request) (*ops.Receipt, error) {
	action, err := parseAction(r.PostFormValue("do"))
	if err != nil {
		return nil, err
	}
	ids, attempts, err := parseTargets(r.PostForm["id"])
	if err != nil {
		return nil, err
	}
	request := ops.Request{Action: action, Attempts: attempts}
	if policy := r.URL.Query().Get("on_conflict"); policy != "" {
		request.OnConflict, err = ops.ParseConflictPolicy(policy)
		if err != nil {
			return nil, refusal{http.StatusBadRequest, err}
		}
	}
	if action == ops.RestartBeginning && len(ids) > 1 { // a parent now runs again even the children that it does not wait for
		selection, err := c.Ops.Among(r.Context(), request, ids)
		if err != nil {
			return nil, err
		}
		ids = selection.IDs
	}
	refused := slices.DeleteFunc(c.Ops.ApplyRequest(lasting(r), request, ids...), func(o ops.Outcome) bool { return o.Err == nil })
	notice := fmt.Sprintf(actionNotices[action], plural(len(ids)-len(refused), "job"))
	if len(refused) == 0 {
		return newReceipt(back(r), notice), nil
	}
	data := struct {
		Back    address
		Notice  string
		Count   int
		Refused []ops.Outcome
		// Mismatched are the targets whose recorded steps do not match the current recipe.
		Mismatched string
	}{Back: back(r), Count: len(refused), Refused: refused[:min(len(refused), maxListedRefusals)]}
	var mismatchedIDs []string
	for _, outcome := range refused {
		if _, isMismatch := errors.AsType[*interpreter.MismatchError](outcome.Err); isMismatch {
			mismatchedIDs = append(mismatchedIDs, outcome.ID)
		}
	}
	data.Mismatched = formatTargets(mismatchedIDs, attempts)
	if len(refused) < len(ids) {
		data.Notice = notice
	}
	return nil, c.render(w, r, page{Template: "refused", Title: "Not done", Section: "jobs", Status: http.StatusConflict, Data: data})
}
