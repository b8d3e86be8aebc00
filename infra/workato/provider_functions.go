package workato

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func init() {
	registerProvider("workato_recipe_function workato_service", provider{
		actions: map[string]actionTranslator{
			"call_recipe call_recipe_async call_service call_service_async": (*translation).call,
			"return_result send_reply":                                      (*translation).returnResult, "wait_for_async_jobs": (*translation).wait,
		},
		triggers: map[string]triggerTranslator{"execute receive_request": (*translation).function},
	})
}

func (t *translation) function(s *step) (string, *node) {
	s.takeInput("service_name")
	s.output = func(path []string, _ bool) valuePath {
		switch strings.Join(path, ".") {
		case "context.calling_job_id":
			return valuePath{replacement: &expr{code: `job.triggered_by.slice(/\Ajob (.+)/, 1)`, kind: kindString}}
		case "context.calling_recipe_id":
			t.addValueDifference("a function's calling_recipe_id is nil")
			return valuePath{replacement: &expr{code: "nil"}}
		}
		if len(path) == 0 || path[0] != "parameters" && path[0] != "request" {
			return t.reportMissingOutput(path)
		}
		return t.inSignature(t.parameters, path[1:])
	}
	return "function", mapping("parameters", omitEmpty(t.parameters.declaration(1, true)), "result", omitEmpty(t.result.declaration(1, false)))
}

func (s *step) isAsync() bool {
	return s.operation == "call_recipe_async" || s.operation == "call_service_async"
}

// fitting translates a record for a function's schema, which it widens to fit.
func (t *translation) translateArguments(d data, schema *field) expr {
	record := t.fields(d, shape{schema: schema})
	if !t.current.disabled && record.composite {
		for _, each := range record.entries {
			schema.allow(each.name)
			if f, kind := schema.at(each.name), each.value.kind; kind != "" && kind != f.kind && (conversions[kind] == "" || conversions[f.kind] == "") {
				f.kind = ""
			}
		}
		for _, f := range schema.fields {
			given := slices.IndexFunc(record.entries, func(e entry) bool { return e.name == f.name })
			if given < 0 && !f.fallback.empty() {
				record.entries = append(record.entries, entry{f.name, t.value(f.fallback, shape{schema: f})})
			}
			f.required = f.required && given >= 0 && !record.entries[given].value.isNil()
		}
	}
	return record
}

func (t *translation) call(s *step) []*node {
	reference := s.takeInput("flow_id")
	callee := t.recipeOf[t.export.find("recipe", reference, t.asset)]
	if callee == nil {
		return t.markTodo("the recipe %q is not in the export", referenceName(reference))
	} else if callee.parameters == nil {
		return t.markTodo("%s is not a function", callee.name)
	}
	with := omitEmpty(t.node(t.translateArguments(s.takeInput("parameters", "request"), callee.parameters)))
	if s.isAsync() {
		return []*node{put(t.buildAction("call_async", callee.name, "job_ref", "job_id", "job_id", "job_id")[0], "with", with)}
	}
	t.callees[callee] = true
	made := t.buildAction("call", callee.name)
	s.output = func(path []string, _ bool) valuePath {
		if len(path) == 1 && (path[0] == "job_id" || path[0] == "job_url") {
			t.addValueDifference("a synchronous call gives only its result, so the child's job_id and job_url are empty text")
			return valuePath{replacement: new(constant(""))}
		} else if len(path) == 0 || path[0] != "result" && path[0] != "reply" {
			return t.reportMissingOutput(path)
		}
		return t.inSignature(callee.result, path[1:])
	}
	return []*node{put(made[0], "with", with)}
}

// inSignature finds a path in a function's parameters or result.
func (t *translation) inSignature(schema *field, path []string) valuePath {
	if !t.current.disabled && len(path) > 0 {
		schema.allow(path[0])
		if kind := schema.at(path[0]).kind; len(path) > 1 && (typeNames[kind] != "" || (kind == kindArray) != (path[1][:min(len(path[1]), 1)] == "\x00")) {
			schema.at(path[0]).kind = ""
		}
	}
	if f := schema.at(path...); len(path) > 1 && !endsInPosition(path) { // a signature types only the first level
		if (isNumber(f.typ()) || f.typ() == kindBoolean) && !f.converted {
			return valuePath{path: path} // it may be text, in Workato too
		}
		return asConverted(slices.Clone(path), f)
	}
	return valuePath{path: path, kind: schema.at(path...).typ(), schema: schema.at(path...)}
}

func (t *translation) returnResult(s *step) []*node {
	if t.result == nil {
		return t.markTodo("this recipe is not a function")
	}
	if kind := s.takeInput("reply_type").text(); kind != "" && kind != "success" {
		t.addNote("the reply's type, %s, is not passed to the caller", kind)
	}
	steps, result := t.storeResult(t.translateArguments(s.takeInput("result", "reply"), t.result), "result")
	return append(steps, mapping("return", cmp.Or(t.node(result), mapping())))
}

// storeResult puts the value that ends a job in a variable if a report column reads it, as the output outputName.
func (t *translation) storeResult(result expr, outputName string) (steps []*node, stored expr) {
	if !t.current.read {
		t.current.output = t.mapOutput(outputName, "")
		return nil, result
	}
	return t.storeOutput(result, outputName, ""), expr{code: "vars." + t.current.variables[""]}
}

// asyncSources are the async calls whose references the current step has read, through variables too.
func (t *translation) asyncSources() (calls []*step) {
	for _, source := range t.sources {
		if calls = append(calls, source.calls...); source.isAsync() {
			calls = append(calls, source)
		}
	}
	slices.SortFunc(calls, func(a, b *step) int { return cmp.Compare(a.number, b.number) })
	return slices.Compact(calls)
}

func (t *translation) wait(s *step) []*node {
	for _, source := range pillPattern.FindAllString(leaves(s.takeInput("async_calls")), -1) {
		if from := t.handles[parsePill(source).line]; from != nil {
			t.sources = append(t.sources, from)
		}
	}
	var ids []string
	for _, call := range t.asyncSources() {
		if call.todo == "" && !call.disabled && call.number < s.number {
			ids = append(ids, t.getID(call))
		}
	}
	if len(ids) == 0 {
		return t.markTodo("it waits for no call that this recipe could be seen to make")
	}
	made := t.buildAction("wait", ids, "all_jobs_succeeded", "all_succeeded", "job_succeeded_count", "succeeded_count",
		"job_failed_count", "failed_count", "job_timed_out_count", "timed_out_count")
	s.schema = &field{fields: []*field{
		{name: "all_jobs_succeeded", kind: kindBoolean}, {name: "job_succeeded_count", kind: kindInteger},
		{name: "job_failed_count", kind: kindInteger}, {name: "job_timed_out_count", kind: kindInteger},
	}}
	if timeout := s.takeInput("timeout"); timeout.number() > 0 {
		put(made[0], "timeout", fmt.Sprintf("%dm", timeout.number()))
	} else if !timeout.empty() && timeout.text() != "0" {
		t.addNote("the timeout was a formula, and is now 24 hours")
	}
	return made
}
