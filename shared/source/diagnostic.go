package source

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The severities of a Diagnostic. Only an error keeps a recipe from running.
const (
	SeverityError   = "error"
	SeverityWarning = "warning"
)

// Diagnostic is one problem in one place. Lines and columns count from 1, columns
// in characters.
type Diagnostic struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	// Before, Marked and After are the line, or the near part of a long one,
	// split around what is at fault.
	Before string `json:"-"`
	Marked string `json:"-"`
	After  string `json:"-"`
}

// String is the diagnostic on one line, as editors read it.
func (f Diagnostic) String() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s", f.File, f.Line, f.Column, f.Severity, f.Message)
}

// Diagnostics are problems in the order of their places.
type Diagnostics []Diagnostic

// HasErrors is false if there are only warnings.
func (fs Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(fs, func(f Diagnostic) bool { return f.Severity == SeverityError })
}

// Write prints each diagnostic above its line, with the fault underlined.
func (fs Diagnostics) Write(w io.Writer) {
	for _, f := range fs {
		fmt.Fprintln(w, f)
		line := f.Before + f.Marked + f.After
		if strings.TrimSpace(line) == "" {
			continue
		}
		underline := cover(f.Before, " ") + cmp.Or(cover(strings.ReplaceAll(f.Marked, "\t", " "), "^"), "^")
		fmt.Fprintf(w, "%5d | %s\n      | %s\n", f.Line, strings.TrimRight(line, " "), underline)
	}
}

// cover is fill, repeated to take as much room in a terminal as text does.
func cover(text, fill string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Repeat(fill, cells(r)))
		}
	}
	return out.String()
}

// SortUnique orders diagnostics and drops the repeats that an alias gives rise to.
func (fs Diagnostics) SortUnique() Diagnostics {
	slices.SortStableFunc(fs, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(fs)
}

// NewFileDiagnostic is a problem with a file as a whole.
func NewFileDiagnostic(file, severity, format string, args ...any) Diagnostic {
	return Diagnostic{File: file, Line: 1, Column: 1, Severity: severity, Message: fmt.Sprintf(format, args...)}
}
