package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// stateBacklog selects the recipes that have queued or held jobs.
const stateBacklog = "backlog"

// recipeStates are the choices of the state filter.
var recipeStates = []string{"started", "paused", "stopped", "disabled", conditionFailing, conditionInvalid, stateBacklog}

// recipeFilter selects recipes. Its zero value selects all.
type recipeFilter struct {
	Directory, State, Trigger, Text string
	// Caller, Callee and Connection select the recipes that it calls, that call it, and that use it.
	Caller, Callee, Connection string
}

func parseRecipeFilter(query url.Values) recipeFilter {
	return recipeFilter{
		Directory: strings.Trim(query.Get("dir"), "/"), State: query.Get("state"), Trigger: query.Get("trigger"), Text: strings.TrimSpace(query.Get("q")),
		Caller: query.Get("called_by"), Callee: query.Get("calls"), Connection: query.Get("connection"),
	}
}

func isInDirectory(name, directory string) bool {
	return directory == "" || strings.HasPrefix(name, directory+"/")
}

// matchesRow applies every criterion except Directory. Each word of Text must be in the name or the description.
func (f recipeFilter) matchesRow(row *recipeRow) bool {
	searchedText := strings.ToLower(row.Name + " " + row.Description)
	for word := range strings.FieldsSeq(strings.ToLower(f.Text)) {
		if !strings.Contains(searchedText, word) {
			return false
		}
	}
	hasState := f.State == "" || f.State == row.State || f.State == row.GetCondition() ||
		(f.State == stateBacklog && row.Backlog.QueuedCount+row.Backlog.HeldCount > 0)
	usesConnection := f.Connection == ""
	for _, connection := range row.Plan.Connections {
		usesConnection = usesConnection || connection.Name == f.Connection
	}
	return hasState && usesConnection && (f.Trigger == "" || f.Trigger == row.Trigger) &&
		(f.Caller == "" || slices.Contains(row.Callers, f.Caller)) && (f.Callee == "" || slices.Contains(row.Callees, f.Callee))
}

// directory is an entry of the directory tree.
type directory struct {
	Path, Name string
	Depth      int
	// RecipeCount includes the subdirectories.
	RecipeCount int
}

// listDirectories returns the top-level directories of rows, and the subdirectories of current and of its ancestors.
func listDirectories(rows []*recipeRow, current string) []directory {
	const maxIndentation = 4
	directories := map[string]directory{}
	for _, row := range rows {
		segments := strings.Split(row.Name, "/")
		for depth := 0; depth < len(segments)-1 && isInDirectory(current+"/", strings.Join(segments[:depth], "/")); depth++ {
			path := strings.Join(segments[:depth+1], "/")
			directories[path] = directory{path, segments[depth], min(depth, maxIndentation), directories[path].RecipeCount + 1}
		}
	}
	return slices.SortedFunc(maps.Values(directories), func(a, b directory) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
}

type recipesPage struct {
	Filter           recipeFilter
	States, Triggers []string
	Directories      []directory
	// Total counts every recipe, and MatchCount those that match in any directory.
	Total, MatchCount int
	HasDirectories    bool
	Rows              []*recipeRow
	Pager             pager
	// Overview is nil on a filtered or later page.
	Overview *overview
}

func (c *console) serveRecipes(w http.ResponseWriter, r *http.Request) error {
	var from int
	if err := numbers(r.URL.Query(), map[string]*int{"from": &from}); err != nil {
		return err
	}
	ctx := r.Context()
	rows, err := c.listRecipeRows(ctx)
	if err != nil {
		return err
	}
	p := recipesPage{Filter: parseRecipeFilter(r.URL.Query()), States: recipeStates, Total: len(rows)}
	showsOverview := p.Filter == recipeFilter{} && from == 0 && len(rows) > 0
	needsEveryBacklog := showsOverview || p.Filter.State == stateBacklog
	if needsEveryBacklog {
		err = readEach(ctx, rows, c.readBacklog)
	}
	if showsOverview && err == nil {
		p.Overview, err = c.buildOverview(ctx, rows)
	}
	if err != nil {
		return err
	}
	for _, row := range rows {
		p.HasDirectories = p.HasDirectories || strings.Contains(row.Name, "/")
		if row.HasPlan() && !slices.Contains(p.Triggers, row.Trigger) {
			p.Triggers = append(p.Triggers, row.Trigger)
		}
	}
	slices.Sort(p.Triggers)
	rows = slices.DeleteFunc(rows, func(row *recipeRow) bool { return !p.Filter.matchesRow(row) })
	p.Directories, p.MatchCount = listDirectories(rows, p.Filter.Directory), len(rows)
	rows = slices.DeleteFunc(rows, func(row *recipeRow) bool { return !isInDirectory(row.Name, p.Filter.Directory) })
	pages, low, high := paged(here(r), "from", from, recipesPerPage, len(rows))
	p.Rows, p.Pager = rows[low:high], pages
	if !needsEveryBacklog {
		err = readEach(ctx, p.Rows, c.readBacklog)
	}
	if err := cmp.Or(err, readEach(ctx, p.Rows, c.readRecentJobs)); err != nil {
		return err
	}
	return c.render(w, r, page{Template: "recipes", Title: "Recipes", Section: "recipes", Refresh: refreshList, Data: p})
}
