package recipetest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
)

// Details are a test's failures, each with its place and its diff.
func (r Result) Details() string {
	var out strings.Builder
	for _, f := range r.Failures {
		fmt.Fprintf(&out, "  %s:%d: %s\n", r.File, f.Line, f.Message)
		for line := range strings.Lines(f.Diff) {
			fmt.Fprintf(&out, "    %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	return out.String()
}

// Text is the report for people. With missed, it lists each step that no test ran.
func (r *Report) Text(missed bool) string {
	var out strings.Builder
	r.Findings.Write(&out)
	for _, t := range r.Tests {
		verdict := "ok  "
		if !t.Passed {
			verdict = "FAIL"
		}
		fmt.Fprintf(&out, "%s %s: %s\n%s", verdict, t.Recipe, t.Name, t.Details())
	}
	steps, unrun := 0, 0
	for _, c := range r.Coverage {
		steps, unrun = steps+c.Steps, unrun+len(c.Missed)
		for i := 0; missed && i < len(c.Missed); i++ {
			fmt.Fprintf(&out, "%s:%d: no test ran %s\n", recipe.File(c.Recipe), c.Missed[i].Line, c.Missed[i].Step)
		}
	}
	if len(r.Untested) > 0 {
		fmt.Fprintf(&out, "No tests: %s\n", strings.Join(r.Untested, ", "))
	}
	fmt.Fprintf(&out, "%d passed, %d failed; %d of %d steps ran\n", r.Passed, r.Failed, steps-unrun, steps)
	return out.String()
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a suite for each recipe. A mistake in a file is a case with an error.
func (r *Report) WriteJUnit(w io.Writer) error {
	var suites []*junitSuite
	add := func(c junitCase) *junitSuite {
		if len(suites) == 0 || suites[len(suites)-1].Name != c.Class {
			suites = append(suites, &junitSuite{Name: c.Class})
		}
		suite := suites[len(suites)-1]
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
		return suite
	}
	for _, f := range r.Findings {
		if f.Severity == source.SeverityError {
			add(junitCase{Name: fmt.Sprintf("%d:%d", f.Line, f.Column), Class: f.File, File: f.File, Line: f.Line, Time: "0", Error: &junitProblem{f.Message, f.String()}}).Errors++
		}
	}
	for _, t := range r.Tests {
		c := junitCase{Name: t.Name, Class: t.Recipe, File: t.File, Line: t.Line, Time: fmt.Sprintf("%.3f", t.Seconds)}
		if t.Passed {
			add(c)
		} else {
			c.Failure = &junitProblem{t.Failures[0].Message, t.Details()}
			add(c).Failures++
		}
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name      `xml:"testsuites"`
		Suites  []*junitSuite `xml:"testsuite"`
	}{Suites: suites}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}
