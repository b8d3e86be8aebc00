package workato

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// as translates a part of the current step, such as an elsif.
func (t *translation) as(part *step, translate func()) {
	outer := t.current
	t.current = part
	translate()
	t.current = outer
}

func (t *translation) branches(s *step) []*node {
	body, parts := s.split()
	n := mapping("if", t.node(t.condition(s.get("input"))), "then", t.steps(body))
	var more, otherwise []*node
	for _, part := range parts {
		t.as(part, func() {
			if part.keyword == "else" {
				otherwise = append(otherwise, t.steps(part.block)...)
				return
			}
			test := t.condition(part.get("input"))
			if part.disabled && !s.disabled {
				part.notes, test = []string{"an elsif was disabled; its condition was " + test.code}, expr{code: "false"}
			}
			more = append(more, mapping("if", t.node(test), "then", t.steps(part.block)))
		})
	}
	if len(more) > 0 {
		put(n, "elsif", more)
	}
	if len(otherwise) > 0 {
		put(n, "else", otherwise)
	}
	return []*node{n}
}

func (t *translation) try(s *step) []*node {
	body, parts := s.split()
	steps := t.steps(body)
	if len(parts) == 0 || parts[0].disabled && !s.disabled {
		for _, part := range parts {
			steps = append(steps, t.steps(part.block)...)
		}
		return steps
	}
	catch, n := parts[0], mapping("try", steps)
	catch.schema = &field{fields: []*field{{name: "message", kind: kindString}, {name: "type", kind: kindString}}}
	catch.output = func(path []string, readsWhole bool) valuePath {
		switch name := strings.Join(path, "."); name {
		case "retry_count":
			return valuePath{path: []string{"attempt", pathCall + "then { |attempt| attempt - 1 }"}, kind: kindInteger}
		case "error_at":
			return valuePath{replacement: &expr{code: "now", kind: kindTime}}
		case "http_response.code":
			return valuePath{path: []string{"status"}, kind: kindInteger}
		case "uuid":
			return valuePath{root: "vars", path: []string{pathNonNil, t.variable(catch, "uuid", "failure uuid")}, kind: kindString}
		case "http_response.normalized_status_text", "http_response.raw_status_text":
			t.addDifference("an HTTP error's status text is the standard phrase for its code")
			return valuePath{path: []string{"status", pathCall + "to_http_status_text"}, kind: kindString}
		case "http_response.protocol":
			t.addValueDifference("an HTTP error's protocol is always HTTP/1.1")
			return valuePath{path: []string{"status", pathCall + `then { |status| "HTTP/1.1" }`}, kind: kindString}
		case "http_response.retry_after":
			t.addValueDifference("an HTTP error's retry_after is nil")
			return valuePath{replacement: &expr{code: "nil"}}
		case "type", "error_type_id", "line_number", "action", "adapter":
			t.addValueDifference("an error's type, step, action and application have Tadka's values")
		}
		return t.mapOutput("message", "message", "inner_message", "message", "type", "type", "error_type_id", "type",
			"line_number", "step", "action", "step", "adapter", "type", "http_response.body", "body")(path, readsWhole)
	}
	if retries := catch.get("input", "max_retry_count").number(); retries > 0 {
		delay := fmt.Sprintf("%ds", max(catch.get("input", "retry_interval").number(), 1))
		retry := mapping("attempts", retries+1, "delay", delay, "backoff", 1, "from", "beginning")
		if filter := catch.get("filter"); !filter.get("conditions").empty() {
			// The filter reads the error as the catch's steps do.
			if catch.filter == nil {
				catch.filter = &step{number: catch.number, parent: catch, disabled: catch.disabled}
			}
			catch.filter.formulas, catch.filter.notes = 0, nil
			t.as(catch.filter, func() { put(retry, "when", t.node(t.condition(filter))) })
			catch.notes = append(catch.notes, catch.filter.notes...)
		}
		if when := child(retry, "when"); s.stops && when != nil {
			when.Value = "=!" + t.stopped() + " && (" + when.Value[1:] + ")"
		} else if s.stops {
			put(retry, "when", "=!"+t.stopped())
		}
		put(n, "retry", retry)
	}
	handler := t.steps(catch.block)
	if variable := catch.variables["uuid"]; variable != "" {
		handler = slices.Insert(handler, 0, mapping("set", mapping(variable, "=uuid")))
	}
	if s.stops {
		guard := mapping("if", "="+t.stopped(), "then", []*node{mapping("fail", "=error.message")})
		guard.HeadComment = comment("A stop with an error ends the job, and is not handled")
		handler = slices.Insert(handler, 0, guard)
	}
	if catch.needsVariable {
		handler = slices.Insert(handler, 0, buildKeepStep(catch.id, "error"))
	}
	return []*node{put(n, "catch", handler)}
}

func (t *translation) foreach(s *step) []*node {
	list, _ := t.list(s.list())
	if list.absent() {
		list = expr{code: "nil", problem: "the loop has no list"}
	}
	n := mapping("foreach", t.node(list.orEmptyList()), "as", t.getID(s))
	if s.get("repeat_mode").text() == "batch" {
		put(n, "batch", cmp.Or(max(s.get("batch_size").number(), 0), 100))
		if pillPattern.MatchString(s.get("batch_size").text()) {
			t.addNote("the batch size was a datapill, and is now 100")
		}
	}
	return []*node{put(n, "steps", t.loopBody(s, s.block))}
}

func (t *translation) loopBody(s *step, block []*step) []*node {
	steps := t.steps(block)
	if s.position != "" {
		steps = slices.Insert(steps, 0, buildKeepStep(s.position, "loop"))
	}
	if s.needsVariable {
		steps = slices.Insert(steps, 0, buildKeepStep(s.id, s.id))
	}
	if len(steps) == 0 {
		return []*node{mapping("next", true)}
	}
	return steps
}

func (t *translation) repeat(s *step) []*node {
	body, parts := s.split()
	steps, test := t.loopBody(s, body), plain("false")
	for _, part := range parts {
		t.as(part, func() { test = t.node(t.condition(part.get("input"))) })
	}
	steps, t.before = append(steps, t.before...), nil
	return []*node{mapping("repeat", steps, "while", test, "limit", 50_000)}
}

// stopped is the variable that tells a stop with an error from the errors that a catch handles.
func (t *translation) stopped() string { return "vars." + t.variable(t.root, "stopped", "stopped") }

func (t *translation) stop(s *step) []*node {
	reason := t.translateLeaf(s.takeInput("stop_reason"))
	if s.takeInput("stop_with_error").yes() {
		made, caught := []*node{mapping("fail", cmp.Or(t.node(reason), text("Stopped with an error")))}, false
		for at := s; at.parent != nil && !s.disabled; at = at.parent {
			if at.parent.keyword == "try" && at.keyword != "catch" {
				at.parent.stops, caught = true, true
			}
		}
		if caught {
			made = slices.Insert(made, 0, mapping("set", mapping(strings.TrimPrefix(t.stopped(), "vars."), true)))
		}
		return made
	}
	if reason.absent() {
		return []*node{mapping("stop", true)}
	}
	return []*node{mapping("log", t.node(reason)), mapping("stop", true)}
}
