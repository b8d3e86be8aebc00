package workato

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/recipe"
	"github.com/tadka/tadka/shared/source"
)

// Report says what an import made, and what is left to do.
type Report struct {
	Recipes []Recipe `json:"recipes"`
	// MissingConnectors start with the one that blocks the most recipes.
	MissingConnectors []MissingConnector `json:"missing_connectors"`
	// Differences apply to every recipe that uses a feature, and need no review of each.
	Differences []Difference `json:"differences"`
	// Generated are the recipes that the import added, such as a bot's endpoint.
	Generated []string `json:"generated"`
	// These are entries to fill in.
	Connections []string `json:"connections"`
	Secrets     []string `json:"secrets"`
	Properties  []string `json:"properties"`
	EmptyTables []string `json:"empty_tables"`
	// Skipped are the files of the export that were not imported.
	Skipped []Problem `json:"skipped"`
	// Kept are the project's files and entries that differ from the import's, and were left alone.
	Kept []Problem `json:"kept"`
}

// The statuses of a Recipe.
const (
	StatusReady  = "ready"
	StatusReview = "review"
	StatusTodo   = "todo"
	StatusError  = "error"
)

// Recipe is what came of one recipe.
type Recipe struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Status string `json:"status"`
	// Needs are the connections, secrets, properties and tables to fill in before it runs.
	Needs  []string `json:"needs"`
	Todos  []Todo   `json:"todos"`
	Notes  []Note   `json:"notes"`
	Errors []string `json:"errors"`
}

// Todo is a step or a formula that was not translated. Steps have Workato's numbers, and the trigger is 0.
type Todo struct {
	Step      int    `json:"step"`
	Connector string `json:"connector,omitempty"`
	Reason    string `json:"reason"`
}

// Note is a way in which a step differs from Workato's.
type Note struct {
	Step int    `json:"step"`
	Text string `json:"text"`
}

// Difference is a way in which Tadka differs from Workato, and the number of recipes that it applies to.
type Difference struct {
	Text    string `json:"text"`
	Recipes int    `json:"recipes"`
}

// MissingConnector is an application that recipes use and Tadka lacks.
type MissingConnector struct {
	Name    string `json:"name"`
	Recipes int    `json:"recipes"`
	Steps   int    `json:"steps"`
}

// Problem is a file and what is the matter with it.
type Problem struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func newReport() Report {
	return Report{[]Recipe{}, []MissingConnector{}, []Difference{}, []string{}, []string{}, []string{}, []string{}, []string{}, []Problem{}, []Problem{}}
}

func (w *workspace) finish(report *Report, faults map[string]source.Diagnostics) {
	missing, recipeCounts := map[string]MissingConnector{}, map[string]int{}
	for _, t := range w.recipes {
		for difference := range t.differences {
			recipeCounts[difference]++
		}
		r, blocked := t.report(), map[string]bool{}
		for _, fault := range slices.Concat(faults[recipe.ProjectFile], faults[recipe.File(t.name)]) {
			r.Errors = append(r.Errors, fault.String())
		}
		switch {
		case len(r.Errors) > 0:
			r.Status = StatusError
		case len(r.Todos) > 0:
			r.Status = StatusTodo
		case len(r.Notes) > 0:
			r.Status = StatusReview
		default:
			r.Status = StatusReady
		}
		for _, todo := range r.Todos {
			if m := missing[todo.Connector]; todo.Connector != "" {
				if m.Name, m.Steps = todo.Connector, m.Steps+1; !blocked[m.Name] {
					m.Recipes++
				}
				missing[m.Name], blocked[m.Name] = m, true
			}
		}
		for _, need := range r.Needs {
			if secret, ok := strings.CutPrefix(need, "secret "); ok {
				report.Secrets = append(report.Secrets, secret)
			}
		}
		report.Recipes = append(report.Recipes, r)
	}
	report.MissingConnectors = append(report.MissingConnectors, slices.SortedFunc(maps.Values(missing), func(a, b MissingConnector) int {
		return cmp.Or(cmp.Compare(b.Recipes, a.Recipes), cmp.Compare(a.Name, b.Name))
	})...)
	for _, difference := range slices.Sorted(maps.Keys(recipeCounts)) {
		report.Differences = append(report.Differences, Difference{difference, recipeCounts[difference]})
	}
	report.Secrets = slices.AppendSeq(report.Secrets, maps.Keys(w.secretNames))
	slices.Sort(report.Secrets)
	report.Secrets, report.Skipped = slices.Compact(report.Secrets), append(report.Skipped, w.skipped...)
}

// Count is how many recipes have a status.
func (r *Report) Count(status string) (n int) {
	for _, each := range r.Recipes {
		if each.Status == status {
			n++
		}
	}
	return n
}

// Write prints the report for people.
func (r *Report) Write(w io.Writer) {
	for _, each := range r.Recipes {
		fmt.Fprintf(w, "%-6s  %s\n", each.Status, each.Name)
		for _, fault := range each.Errors {
			fmt.Fprintf(w, "        %s\n", fault)
		}
		for _, todo := range each.Todos {
			fmt.Fprintf(w, "        step %d, to do: %s\n", todo.Step, todo.Reason)
		}
		for _, note := range each.Notes {
			fmt.Fprintf(w, "        step %d: %s\n", note.Step, note.Text)
		}
		if len(each.Needs) > 0 {
			fmt.Fprintf(w, "        needs %s\n", strings.Join(each.Needs, ", "))
		}
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s:\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	problems := func(list []Problem) (lines []string) {
		for _, p := range list {
			lines = append(lines, p.File+": "+p.Reason)
		}
		return lines
	}
	var missing []string
	for _, m := range r.MissingConnectors {
		missing = append(missing, fmt.Sprintf("%s (recipes: %d, steps: %d)", m.Name, m.Recipes, m.Steps))
	}
	var differences []string
	for _, difference := range r.Differences {
		differences = append(differences, fmt.Sprintf("%s (recipes: %d)", difference.Text, difference.Recipes))
	}
	section("Missing connectors", missing)
	section("Differences across the workspace", differences)
	section("Recipes that the import added", r.Generated)
	section("Connections to fill in, in "+recipe.ProjectFile, r.Connections)
	section("Properties to fill in", r.Properties)
	section("Secrets to give to `tadka secrets set`", r.Secrets)
	section("Tables to fill with `tadka tables import`", r.EmptyTables)
	section("Not imported", problems(r.Skipped))
	section("Left as they were", problems(r.Kept))
	fmt.Fprintf(w, "\nRecipes: %d ready, %d to review, %d with steps to do, %d with errors\n",
		r.Count(StatusReady), r.Count(StatusReview), r.Count(StatusTodo), r.Count(StatusError))
}
