// Package recipetest runs recipe_test.yaml files: on the real engine, in memory,
// under a clock that skips waits, and with every outside effect mocked.
package recipetest

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
)

// Report is what came of some recipes' tests.
type Report struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Findings are the mistakes in files of tests. A file with an error is not run.
	Findings source.Diagnostics `json:"findings"`
	Tests    []Result           `json:"tests"`
	Coverage []Coverage         `json:"coverage"`
	// Untested are the recipes that have no file of tests.
	Untested []string `json:"untested"`
}

// Result is what came of one test.
type Result struct {
	Recipe   string    `json:"recipe"`
	Name     string    `json:"name"`
	File     string    `json:"file"`
	Line     int       `json:"line"`
	Passed   bool      `json:"passed"`
	Seconds  float64   `json:"seconds"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is one way in which a test failed, at a line of its file.
type Failure struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
	Diff    string `json:"diff,omitempty"`
}

// Coverage says which of a recipe's steps no test ran.
type Coverage struct {
	Recipe string       `json:"recipe"`
	Steps  int          `json:"steps"`
	Missed []MissedStep `json:"missed"`
}

// MissedStep is a step that no test ran.
type MissedStep struct {
	Step string `json:"step"`
	Line int    `json:"line"`
}

// OK says that nothing failed.
func (r *Report) OK() bool { return r.Failed == 0 && !r.Findings.HasErrors() }

// load reads the named recipes' tests.
func (r *Report) load(fsys fs.FS, project *recipe.Project, names []string) (tests []*test) {
	for _, name := range names {
		switch data, err := fs.ReadFile(fsys, File(name)); {
		case errors.Is(err, fs.ErrNotExist):
			r.Untested = append(r.Untested, name)
		case err != nil:
			r.Findings = append(r.Findings, source.Diagnostic{File: File(name), Line: 1, Column: 1, Severity: source.SeverityError, Message: err.Error()})
		default:
			read, findings := readTests(fsys, project, project.Plans[name], data)
			if r.Findings = append(r.Findings, findings...); !findings.HasErrors() {
				tests = append(tests, read...)
			}
		}
	}
	return tests
}

// Run runs the tests of the named recipes, which must be among the project's
// Plans, whose own names hold the text only. fsys is the project's root.
// codeRunner runs the code steps that have `pure: true`; if it is nil, they fail.
func Run(ctx context.Context, fsys fs.FS, project *recipe.Project, names []string, only string, codeRunner action.CodeRunner) *Report {
	report := &Report{Findings: source.Diagnostics{}, Tests: []Result{}, Coverage: []Coverage{}, Untested: []string{}}
	var tests []*test
	for _, t := range report.load(fsys, project, names) {
		if strings.Contains(t.name, only) {
			tests, report.Tests = append(tests, t), append(report.Tests, Result{})
		}
	}
	var group errgroup.Group
	var mu sync.Mutex
	ran := map[*plan.Step]bool{}
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range tests {
		group.Go(func() error {
			began := time.Now()
			r := t.run(ctx, project, codeRunner)
			report.Tests[i] = Result{t.plan.Name, t.name, File(t.plan.Name), t.line, len(r.failures) == 0, time.Since(began).Seconds(), r.failures}
			mu.Lock()
			defer mu.Unlock()
			for s := range r.ran {
				ran[s] = true
			}
			if len(r.failures) == 0 {
				report.Passed++
			} else {
				report.Failed++
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is in its result
	for _, name := range names {
		coverage := Coverage{Recipe: name, Missed: []MissedStep{}}
		for s := range project.Plans[name].Live() {
			if coverage.Steps++; !ran[s] {
				coverage.Missed = append(coverage.Missed, MissedStep{s.Key, s.Line})
			}
		}
		report.Coverage = append(report.Coverage, coverage)
	}
	return report
}
