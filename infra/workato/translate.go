package workato

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// translation turns one recipe into YAML.
type translation struct {
	*workspace
	asset *asset
	name  string

	root    *step
	all     []*step
	handles map[string]*step
	// ids are the names of steps, items and variables.
	ids names
	// parameters and result are a function's. Its callers widen them.
	parameters, result *field
	// refusedFormulas are those that `check` found fault with, and standIns the ids of their todo steps.
	formulaErrors  map[formulaKey]string
	placeholderIDs map[formulaKey]string
	// deadlocks says that the recipe's concurrency cannot be kept.
	deadlocks bool
	// waitsForUser says that a step waits for a reply, and callees are the recipes that it calls synchronously.
	waitsForUser bool
	callees      map[*translation]bool
	// variableEncoders are the encoders of the variables that hold a query or JSON.
	variableEncoders map[string]valueEncoder
	// variableLiterals are the literal texts that each variable is assigned.
	variableLiterals map[string]string

	pass
}

// pass is the state of one walk through the recipe.
type pass struct {
	current  *step
	mappings []*mapped
	// browsing is set while a list is read only to go through it.
	isIterating bool
	// isInCondition is set while a condition is translated, and expectedValue while a datapill is compared with that constant.
	isInCondition bool
	expectedValue string
	// expectedKind is the type of the field that is given a lone datapill.
	expectedKind string
	// followingCode is the rest of the formula after the datapill that is being read.
	followingCode string
	// startSteps are the steps that the trigger needs at the start of the recipe.
	startSteps []*node
	// wrapSteps, if set, encloses the recipe's own steps in a block that the trigger needs.
	wrapSteps func(steps []*node) []*node
	// sources are the steps that the current one has read.
	sources []*step
	// before are steps that must come before the current one.
	before []*node

	document    *node
	formulaAt   map[*node]formulaKey
	stepAt      map[*node]*step
	todos       []Todo
	needs       map[string]bool
	differences map[string]bool
	// sourceFiles are the files of code beside the recipe, by name.
	sourceFiles map[string]string
	// tablesRead are those that the steps so far have used.
	tablesRead map[*table]bool
}

func (w *workspace) newTranslation(a *asset, name string) *translation {
	t := &translation{
		workspace: w, asset: a, name: name, handles: map[string]*step{}, ids: formulaNames(), callees: map[*translation]bool{}, variableEncoders: map[string]valueEncoder{}, variableLiterals: map[string]string{},
		formulaErrors: map[formulaKey]string{}, placeholderIDs: map[formulaKey]string{},
	}
	t.root = t.parse(a.get("code").decoded(), nil)
	t.root.disabled = false
	if in := t.root.get("input"); t.root.provider == "workato_recipe_function" || t.root.provider == "workato_service" {
		t.parameters = parseSchema(in.get("parameters_schema_json").or(in.get("request_schema_json")))
		t.result = parseSchema(in.get("result_schema_json").or(in.get("reply_schema_json")))
	}
	return t
}

// translate makes one pass, and leaves the recipe in document.
func (t *translation) translate() {
	t.pass = pass{formulaAt: map[*node]formulaKey{}, stepAt: map[*node]*step{}, needs: map[string]bool{}, differences: map[string]bool{}, sourceFiles: map[string]string{}, tablesRead: map[*table]bool{}, current: t.root}
	for _, s := range t.all {
		s.todo, s.formulas, s.taken, s.notes = "", 0, map[string]bool{}, nil
	}
	trigger := t.trigger()
	steps := t.steps(t.root.block)
	if t.wrapSteps != nil {
		steps = t.wrapSteps(steps)
	}
	steps = append(t.startSteps, steps...)
	if len(steps) == 0 {
		steps = []*node{text("stop")}
	}
	t.current = t.root
	concurrency := plain(fmt.Sprint(max(t.asset.get("concurrency").number(), 1)))
	if t.deadlocks {
		t.addNote("concurrency is unlimited, since a limit could deadlock calls that lead back to this recipe")
		concurrency = text("unlimited")
	} else if t.canWaitForUser(map[*translation]bool{}) {
		t.addDifference("a recipe that waits for a user has unlimited concurrency, since a waiting job would keep its slot")
		concurrency = text("unlimited")
	}
	description := t.asset.title()
	if more := strings.TrimSpace(t.asset.get("description").text()); more != "" && more != description {
		description += "\n\n" + more
	}
	t.document = mapping("description", description, "disabled", child(trigger, "function") == nil, "concurrency", concurrency,
		"report", t.reportColumns(), "trigger", trigger, "steps", steps)
	t.stepAt[trigger] = t.root
	lines := []string{"Imported from Workato: " + t.asset.path}
	if own := t.root.get("comment").text(); own != "" {
		lines = append(lines, own)
	}
	t.document.HeadComment = comment(append(lines, t.root.reviews()...)...)
}

func (t *translation) canWaitForUser(visited map[*translation]bool) bool {
	visited[t] = true
	for callee := range t.callees {
		if !visited[callee] && callee.canWaitForUser(visited) {
			return true
		}
	}
	return t.waitsForUser
}

func (s *step) reviews() (lines []string) {
	for _, note := range s.notes {
		lines = append(lines, "Review: "+note)
	}
	return lines
}

// note records a way in which the current step differs from Workato's.
func (t *translation) addNote(format string, args ...any) {
	if note := describePills(fmt.Sprintf(format, args...)); !t.current.disabled && !slices.Contains(t.current.notes, note) {
		t.current.notes = append(t.current.notes, note)
	}
}

// addDifference records a difference that applies to the whole workspace. It does not make the recipe one to review.
func (t *translation) addDifference(difference string) {
	if !t.current.disabled {
		t.differences[difference] = true
	}
}

// addValueDifference records that a datapill's value differs from Workato's, which needs review only in a condition.
func (t *translation) addValueDifference(difference string) {
	if t.isInCondition {
		t.addNote("a condition reads a value that differs: %s", difference)
	} else {
		t.addDifference(difference)
	}
}

// todo records work that the current step needs. connector is the one that is missing, if any.
func (t *translation) todo(connector, reason string) {
	if !t.current.disabled {
		t.todos = append(t.todos, Todo{Step: t.current.number, Connector: connector, Reason: describePills(reason)})
	}
}

// reportColumns come last, since they may read any step.
func (t *translation) reportColumns() *node {
	columns, labels := mapping(), parseSchema(t.root.get("job_report_schema"))
	taken := names{}
	// To the columns, every step is in the past but may not have run.
	t.current = &step{number: len(t.all), parent: &step{}, formulas: 1 << 20}
	var notes []string
	for key, d := range t.root.get("job_report_config").entries() {
		name := key
		if f := labels.at(key); f != nil {
			name = cmp.Or(f.label, key)
		}
		e, at := t.translateLeaf(d), formulaKey{t.root, -1 - len(taken)}
		name = taken.claimName(name, "column")
		if problem := cmp.Or(e.problem, t.formulaErrors[at]); problem != "" {
			notes = append(notes, fmt.Sprintf("the report column %s (%s) is left out: %s", name, e.source(), problem))
		} else if n := t.node(e); n != nil {
			t.formulaAt[n] = at
			put(columns, name, n)
		}
	}
	notes, t.current = append(notes, t.current.notes...), t.root
	t.root.notes = append(t.root.notes, notes...)
	return omitEmpty(columns)
}

func (t *translation) steps(block []*step) []*node {
	outer, before := t.current, t.before
	var steps []*node
	for _, s := range block {
		t.current, t.before, t.sources = s, nil, nil
		made := t.step(s)
		if s.needsVariable && s.keyword == "action" {
			made = append(made, buildKeepStep(s.id, s.id))
		}
		made = append(t.before, made...)
		for _, n := range made {
			// A branch has no node of its own to disable, so its steps are.
			outermost := !s.parent.disabled || owners[s.parent.keyword] != "" && s.parent.parent != nil && !s.parent.parent.disabled
			put(n, "disabled", s.disabled && outermost && child(n, "disabled") == nil)
			t.stepAt[n] = cmp.Or(t.stepAt[n], s)
		}
		notes := s.reviews()
		_, parts := s.split()
		for _, part := range parts {
			notes = append(notes, part.reviews()...)
			if own := part.get("comment").text(); own != "" {
				notes = append(notes, part.keyword+": "+own)
			}
		}
		if own := strings.TrimSpace(s.get("comment").text()); own != "" {
			notes = append(strings.Split(own, "\n"), notes...)
		}
		if len(made) > 0 {
			made[0].HeadComment = strings.TrimSpace(comment(notes...) + "\n" + made[0].HeadComment)
		}
		steps = append(steps, made...)
	}
	t.current, t.before = outer, before
	return steps
}

// keep is a step that puts a name's value in a variable, where it outlives its loop or catch.
func buildKeepStep(variable, name string) *node { return mapping("set", mapping(variable, "="+name)) }

func (t *translation) step(s *step) []*node {
	switch s.keyword {
	case "if":
		return t.branches(s)
	case "try":
		return t.try(s)
	case "foreach":
		return t.foreach(s)
	case "repeat":
		return t.repeat(s)
	case "stop":
		return t.stop(s)
	case "action":
		return t.action(s)
	}
	made := t.buildTodoStep(s, "", fmt.Sprintf("a step with the keyword %q is not understood here", s.keyword))
	return append(made, t.steps(s.block)...)
}

func (t *translation) report() Recipe {
	r := Recipe{Name: t.name, Source: t.asset.path, Todos: append([]Todo{}, t.todos...), Notes: []Note{}, Errors: []string{}}
	r.Needs = append([]string{}, slices.Sorted(maps.Keys(t.needs))...)
	for _, s := range t.all {
		for _, note := range s.notes {
			r.Notes = append(r.Notes, Note{s.number, note})
		}
	}
	return r
}
