package journal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/job"
	"github.com/tadka/tadka/shared/journal"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/value"
)

// newLoopPlan returns a loop around one action for each "connection url" in steps.
func newLoopPlan(steps ...string) *plan.Plan {
	loop := &plan.Step{Key: "loop", Kind: "foreach", Inner: [2]int{1, 1 + len(steps)}, Do: &plan.Foreach{}}
	recipePlan := &plan.Plan{Hash: fmt.Sprint(steps), All: []*plan.Step{loop}}
	for i, step := range steps {
		connection, url, _ := strings.Cut(step, " ")
		operation := &plan.Action{Connection: connection, Inputs: plan.NewConstant(value.String(url))}
		recipePlan.All = append(recipePlan.All, &plan.Step{Index: i + 1, Key: fmt.Sprint("step#", i+1), Kind: "http.request", Do: operation})
	}
	return recipePlan
}

// iteration is "item=input", with the suffix ! if it failed, ? if its outcome is
// unknown, or ~ if the recipe handled its failure. With no input it has no effect.
type iteration struct {
	path          journal.Path
	input, suffix string
}

func parseIterations(kind journal.ScopeKind, text string) (iterations []iteration, list journal.LoopList) {
	list = journal.LoopList{Indexes: map[uint64]int{}, Items: map[uint64]bool{}}
	for index, field := range strings.Fields(text) {
		trimmed := strings.TrimRight(field, "!?~")
		item, input, _ := strings.Cut(trimmed, "=")
		scope := journal.Scope{Kind: kind, Index: index, Key: xxhash.Sum64String(item)}
		if strings.HasPrefix(text, "0") {
			scope.RangeLength = len(strings.Fields(text))
		}
		if kind == journal.ScopeWhile {
			scope.Key = uint64(index)
		}
		if kind == journal.ScopeBatch { // each letter is an item
			for _, letter := range item {
				scope.Items, list.Items[uint64(letter)] = append(scope.Items, uint64(letter)), true
			}
		}
		list.Indexes[scope.Key] = index
		if input != "" {
			iterations = append(iterations, iteration{journal.Path{scope}, input, field[len(trimmed):]})
		}
	}
	return iterations, list
}

type matcherCase struct {
	kind          journal.ScopeKind
	before, after string
	// editedSteps, if set, replace the step "api /pay". The last of them is the one that runs.
	editedSteps  []string
	isIdempotent bool
	policy       job.ConflictPolicy
	options      journal.LedgerOptions
	// expected has, for each effect up to a conflict, run, key:N, reuse:N or conflict:N, where N counts the earlier effects from 0.
	expected string
}

func (c matcherCase) buildLedger(current *plan.Plan) *journal.Ledger {
	observations := journal.Observations{Plan: newLoopPlan("api /pay")}
	iterations, _ := parseIterations(c.kind, c.before)
	for position, it := range iterations {
		entry := &journal.Entry{Failure: map[string]*job.Failure{"!": {}, "~": {}, "?": {Type: action.TypeUnknown}}[it.suffix]}
		observations.Records = append(observations.Records, &journal.Record{
			ID: position, Position: position, Step: observations.Plan.All[1], Path: it.path, InputHash: xxhash.Sum64String(it.input), Entry: entry,
			IsIdempotent: c.isIdempotent, IsFinal: it.suffix == "" || it.suffix == "~", IsUnrepeatable: it.suffix == "" && !c.isIdempotent,
		})
	}
	c.options.Plan, c.options.IsSkipped = current, func(int) bool { return true }
	return journal.NewLedger([]journal.Observations{observations}, c.options)
}

func (c matcherCase) matchAll() string {
	current, consumed := newLoopPlan("api /pay"), map[int]uint64{}
	if c.editedSteps != nil {
		current = newLoopPlan(c.editedSteps...)
	}
	matcher := journal.NewMatcher(c.buildLedger(current), c.policy, consumed)
	iterations, list := parseIterations(c.kind, c.after)
	var verdicts []string
	for _, it := range iterations {
		query := &journal.Query{
			Step: current.All[len(current.All)-1], Path: it.path, Lists: []journal.LoopList{list},
			InputHash: xxhash.Sum64String(it.input), IsIdempotent: c.isIdempotent,
		}
		decision := matcher.Match(query)
		if decision.Verdict == journal.Conflict {
			decision = matcher.ApplyPolicy(query, decision)
		}
		verdict := []string{journal.Run: "run", journal.RunWithKey: "key", journal.Reuse: "reuse", journal.Conflict: "conflict"}[decision.Verdict]
		if decision.Record != nil {
			consumed[decision.Record.ID] = query.InputHash
			if decision.Verdict != journal.Run {
				verdict += fmt.Sprint(":", decision.Record.ID)
			}
		}
		verdicts = append(verdicts, verdict)
		if decision.Verdict == journal.Conflict {
			break
		}
	}
	return strings.Join(verdicts, " ")
}

func TestMatcher(t *testing.T) {
	const while, batch, rerun, reuse = journal.ScopeWhile, journal.ScopeBatch, job.RerunOnConflict, job.ReuseOnConflict
	for name, c := range map[string]matcherCase{
		"a failed item keeps its key":          {before: "a=1! b=2", after: "a=1 b=2", expected: "key:0 reuse:1"},
		"a failed item with a new input":       {before: "a=1! b=2", after: "a=9 b=2", expected: "run reuse:1"},
		"items that moved":                     {before: "b=2 c=3", after: "a=1 c=3 b=2", expected: "run reuse:1 reuse:0"},
		"identical requests stay with an item": {before: "a b=x c=x", after: "a=x b=x c=x", expected: "run reuse:0 reuse:1"},
		"a handled failure is final":           {before: "a=1~", after: "a=1", expected: "reuse:0"},
		"a handled failure with a new input":   {before: "a=1~", after: "a=2", expected: "conflict:0"},

		"another input":         {before: "a=1", after: "a=2", expected: "conflict:0"},
		"another input, rerun":  {before: "a=1 b=2", after: "a=9 b=2 c=3", policy: rerun, expected: "run reuse:1 run"},
		"another input, reuse":  {before: "a=1 b=2", after: "a=9 b=2 c=3", policy: reuse, expected: "reuse:0 reuse:1 run"},
		"a changed item":        {before: "b0=2", after: "a0=1 b1=2", expected: "conflict:0"},
		"a changed item, rerun": {before: "b0=2", after: "a0=1 b1=2", policy: rerun, expected: "run reuse:0"},
		"a removed item":        {before: "a=1! b=2", after: "a=1", expected: "key:0"},

		"an effect that another item needs": {before: "a=alert b", after: "a b=other", expected: "run"},
		"items that are indexes":            {before: "0=3", after: "0 1=3new", expected: "conflict:0"},

		"an overlapping batch":         {kind: batch, before: "bc=bc", after: "abc=abc", expected: "conflict:0"},
		"overlapping batches, reuse":   {kind: batch, before: "bc=bc", after: "ab=ab cd=cd", policy: reuse, expected: "reuse:0 reuse:0"},
		"batches that overlap nothing": {kind: batch, before: "c=c", after: "ab=ab cd=cd e=e", policy: reuse, expected: "run reuse:0 run"},
		"a batch of changed items":     {kind: batch, before: "bc=bc", after: "AB=ab C=c", expected: "conflict:0"},
		"an added batch":               {kind: batch, before: "cd=cd", after: "ab=ab cd=cd", expected: "run reuse:0"},

		"while, more iterations":            {kind: while, before: "=x =x", after: "=x =x =x", expected: "reuse:0 reuse:1 run"},
		"while, shifted":                    {kind: while, before: "=1 =3", after: "=1 =2 =3", expected: "reuse:0 conflict:1"},
		"while, shifted, rerun":             {kind: while, before: "=1 =3 =4", after: "=1 =2 =3 =4", policy: rerun, expected: "reuse:0 run reuse:1 reuse:2"},
		"while, shifted, reuse":             {kind: while, before: "=1 =3", after: "=1 =2 =3", policy: reuse, expected: "reuse:0 reuse:1 reuse:1"},
		"while, input of a later index":     {kind: while, before: "- =3", after: "=3", expected: "conflict:0"},
		"while, an earlier index is unused": {kind: while, before: "=3", after: "- =3new", expected: "conflict:0"},

		"idempotent, same input":    {isIdempotent: true, before: "a=1", after: "a=1", expected: "reuse:0"},
		"idempotent, another input": {isIdempotent: true, before: "a=1", after: "a=2", expected: "run"},
		"idempotent, moved":         {isIdempotent: true, kind: while, before: "=3", after: "- =3", expected: "key:0"},

		"a step inserted before it":          {editedSteps: []string{"api /customers", "api /pay"}, before: "a=1! b=2", after: "a=1 b=2", expected: "key:0 reuse:1"},
		"a step added after it":              {editedSteps: []string{"api /pay", "api /audit"}, before: "a=1", after: "a=1", expected: "run"},
		"a corrected step":                   {editedSteps: []string{"api /v2/pay"}, before: "a=1! b=2", after: "a=8 b=9", expected: "run conflict:1"},
		"a duplicated step that was handled": {editedSteps: []string{"api /pay", "api /pay"}, before: "a=1~", after: "a=1", expected: "conflict:0"},
		"a duplicated step":                  {editedSteps: []string{"api /pay", "api /pay"}, before: "a=1", after: "a=1", expected: "conflict:0"},
		"another connection":                 {editedSteps: []string{"other /pay"}, before: "a=1! b=2", after: "a=1 b=2", expected: "run conflict:1"},
		"another connection, reuse":          {editedSteps: []string{"other /pay"}, before: "a=1", after: "a=1", policy: reuse, expected: "conflict:0"},
		"an attempt is not replayed":         {options: journal.LedgerOptions{IsIncomplete: true}, after: "a=1", expected: "conflict"},

		"unknown outcomes run again": {before: "a=1? b=2?", after: "a=1 b=2", expected: "key:0 key:1"},
		"a resolve sends none of them": {
			options: journal.LedgerOptions{KeepsUnknown: true, Resolutions: []job.Resolution{{Position: 0}}},
			before:  "a=1? b=2? c=3!", after: "a=1 b=2 c=3", expected: "reuse:0 reuse:1 key:2",
		},
	} {
		if actual := c.matchAll(); actual != c.expected {
			t.Errorf("%s: the verdicts are %q, expected %q", name, actual, c.expected)
		}
	}
}
