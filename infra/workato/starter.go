package workato

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/recipetest"
	"github.com/tadka/tadka/shared/value"
)

// starterStyles are tried in order, until a recipe's job succeeds.
var starterStyles = []sampleStyle{{flag: true}, {meetsConditions: true}, {flag: true, meetsConditions: true}, {hasEmptyLists: true}, {runsOfflineActions: true}}

// maxTrialIterations bounds a loop while a starter test is tried, since constant mocks may never end it.
const maxTrialIterations = 20

// starter is the recipe_test.yaml of one recipe.
type starter struct {
	*translation
	plan *plan.Plan
	// document is the best test so far, and failure the error with which its job ended.
	document, expectations *node
	failure                string
	// singleRunSteps are the mocked steps that are in no loop and are not retried.
	singleRunSteps []*plan.Step
}

// addStarterTests adds a test for each recipe that passes `check`. It runs each test, with every effect and all code
// mocked, and writes the outcome as its expectation.
func (w *workspace) addStarterTests(result *Import, project *recipe.Project) error {
	if project == nil {
		return nil
	}
	pending := map[string]*starter{}
	for _, t := range w.recipes {
		if p := project.Plans[t.name]; p != nil {
			pending[t.name] = &starter{translation: t, plan: p}
		}
	}
	for _, name := range result.Report.Generated {
		if p := project.Plans[name]; p != nil {
			pending[name] = &starter{translation: &translation{workspace: w, root: &step{}}, plan: p}
		}
	}
	starters := maps.Clone(pending)
	for _, style := range starterStyles {
		if err := tryStarters(pending, style, project, result.Files); err != nil {
			return err
		}
	}
	for name, s := range starters {
		if s.failure != "" {
			s.expectations.Content = mapping("error", s.failure).Content
			s.expectations.HeadComment = comment("The job fails with these samples. Replace them with real values, and expect its result.")
		}
		var err error
		result.Files[recipetest.File(name)], err = encode(s.document)
		if err != nil {
			return fmt.Errorf("%s: %w", recipetest.File(name), err)
		}
	}
	return nil
}

// tryStarters runs a test in style for each pending recipe, and removes those whose job succeeds.
func tryStarters(pending map[string]*starter, style sampleStyle, project *recipe.Project, projectFiles map[string][]byte) error {
	files, candidates := fstest.MapFS{}, map[string]*starter{}
	for name, s := range pending {
		candidate := &starter{translation: s.translation, plan: s.plan}
		candidate.buildTest(style)
		encoded, err := encode(candidate.document)
		if err != nil {
			return fmt.Errorf("%s: %w", recipetest.File(name), err)
		}
		files[recipetest.File(name)], candidates[name] = &fstest.MapFile{Data: encoded}, candidate
		if s.document == nil {
			*s = *candidate
		}
	}
	report := recipetest.Run(context.Background(), files, project, slices.Sorted(maps.Keys(pending)), "", nil)
	missedSteps := map[string][]recipetest.MissedStep{}
	for _, coverage := range report.Coverage {
		missedSteps[coverage.Recipe] = coverage.Missed
	}
	for _, test := range report.Tests {
		s, candidate := pending[test.Recipe], candidates[test.Recipe]
		if test.Passed {
			*s = *candidate
			s.expectRuns(missedSteps[test.Recipe])
			delete(pending, test.Recipe)
			continue
		}
		candidate.failure = findJobError(test)
		if s.failure == "" && candidate.failure != "" {
			*s = *candidate
		} else if s.failure == "" && strings.HasPrefix(test.Failures[0].Message, "the status is filtered") {
			candidate.expectations.Content = mapping("status", "filtered").Content
			*s = *candidate
		}
	}
	return nil
}

// jobError finds the first line of the job's error in the message of a failed test, less the limit that only a trial has.
var jobError = regexp.MustCompile(`^the status is failed, not succeeded(?:, at \S+)?: (.+?)(?: of \d+ passes)?(?:\n|$)`)

func findJobError(test recipetest.Result) string {
	if match := jobError.FindStringSubmatch(test.Failures[0].Message); match != nil {
		return match[1]
	}
	return ""
}

func (s *starter) expectRuns(missed []recipetest.MissedStep) {
	runs := mapping()
	for _, mocked := range s.singleRunSteps {
		runCount := 1
		if slices.ContainsFunc(missed, func(m recipetest.MissedStep) bool { return m.Step == mocked.Key }) {
			runCount = 0
		}
		put(runs, mocked.ID, mapping("runs", runCount))
	}
	put(s.expectations, "steps", omitEmpty(runs))
}

func (s *starter) buildTest(style sampleStyle) {
	mocks, properties := mapping(), mapping()
	for planned := range s.plan.Live() {
		if loop, isLoop := planned.Do.(*plan.While); isLoop {
			loop.Limit = maxTrialIterations
		}
		name, output := s.buildMock(planned, style)
		if output == nil || child(mocks, name) != nil {
			continue
		}
		put(mocks, name, mapping("output", omitEmpty(output)))
		repeats := slices.ContainsFunc(s.plan.All, func(outer *plan.Step) bool { return outer.Contains(planned) && (outer.IsLoop() || outer.Retry != nil) })
		if planned.ID != "" && !repeats {
			s.singleRunSteps = append(s.singleRunSteps, planned)
		}
	}
	for _, need := range slices.Sorted(maps.Keys(s.needs)) {
		if name, isProperty := strings.CutPrefix(need, "property "); isProperty {
			put(properties, name, style.buildValue(name, nil, nil, false))
		}
	}
	s.expectations = mapping("status", "succeeded")
	test := mapping("name", "runs with sample data", "props", omitEmpty(properties), "event", omitEmpty(s.buildEvent(style)), "mocks", omitEmpty(mocks), "expect", s.expectations)
	s.document = mapping("tests", []*node{test})
	s.document.HeadComment = comment("Generated from the export's schemas. Replace the samples with real values.")
}

// buildMock returns the name and the output of a step's mock. output is nil for a step that runs for real.
func (s *starter) buildMock(planned *plan.Step, style sampleStyle) (name string, output *node) {
	var reads *sample
	var typ *value.Type
	for _, source := range s.all {
		if source != s.root && source.id == planned.ID && planned.ID != "" {
			reads = &source.sample
		} else if source.variables["step callback"] == planned.ID && planned.ID != "" {
			reads = source.sample.getField("results").getItem().getField("result")
		}
	}
	name, isComplete := cmp.Or(planned.ID, planned.Kind), true
	switch operation := planned.Do.(type) {
	case *plan.Action:
		if style.runsOfflineActions && operation.Spec.Offline || slices.Contains(strings.Fields("table.add table.upsert table.delete table.truncate csv.format collection.load"), planned.Kind) {
			return "", nil
		}
		typ = operation.Spec.Output
		if operation.Spec.OutputFor != nil {
			typ = cmp.Or(operation.Spec.OutputFor(operation.Literals, s.plan.Tables), typ)
		}
		isComplete = operation.Spec.Connector() == "table"
	case *plan.Call:
		name, typ = cmp.Or(planned.ID, "call "+operation.Callee.Name), operation.Callee.Result
		if operation.Async {
			reads = nil
		}
	case *plan.Callback:
		typ, isComplete = operation.Schema, false
		reads = cmp.Or(reads, &sample{})
		reads.addPath([]string{"parameters"})
	case *plan.Publish:
		return cmp.Or(planned.ID, "publish "+operation.Topic), mapping()
	case *plan.Todo:
		typ = operation.Output
	default:
		return "", nil
	}
	if typ == nil && (reads == nil || reads.fields == nil && reads.item == nil) {
		return name, mapping()
	}
	return name, style.buildValue(name, typ, reads, isComplete)
}

func (s *starter) buildEvent(style sampleStyle) *node {
	reads, trigger := &s.root.sample, s.plan.Trigger
	switch {
	case trigger.Endpoint != nil:
		request := mapping()
		for _, requestPart := range []struct {
			name string
			typ  *value.Type
		}{{"path", nil}, {"query", trigger.Endpoint.QuerySchema}, {"headers", nil}, {"claims", nil}, {"body", trigger.Endpoint.Schema}} {
			if partReads := reads.getField(requestPart.name); partReads != nil || requestPart.typ != nil {
				put(request, requestPart.name, omitEmpty(style.buildValue(requestPart.name, requestPart.typ, partReads, true)))
			}
		}
		return request
	case trigger.Poll != nil:
		name, typ := trigger.Poll.Spec.One, trigger.Poll.Spec.Item
		if trigger.Poll.Batch > 0 {
			name, typ = trigger.Poll.Spec.Many, value.ListOf(typ)
		}
		if name != "" {
			typ = &value.Type{Kind: value.KindRecord, Open: true, Fields: []value.Field{{Name: name, Type: typ}}}
		}
		return style.buildRecord(typ, reads, false)
	case trigger.Schedule != nil:
		return style.buildRecord(nil, &sample{names: reads.names, fields: reads.fields}, false)
	}
	return style.buildRecord(s.plan.Parameters, reads, true)
}
