package workato

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// botEndpoint is what the recipe that receives a bot's requests must dispatch.
type botEndpoint struct {
	name string
	// commands are the recipes that have a command trigger, by the command's words in lower case.
	commands map[string]*translation
	// hasCallbacks says that a job waits for a user's reply.
	hasCallbacks bool
}

// getBotEndpoint returns the endpoint of the current step's connection, which the import adds to the project.
func (t *translation) getBotEndpoint() *botEndpoint {
	c := t.getConnection()
	if t.botEndpoints[c] == nil {
		t.botEndpoints[c] = &botEndpoint{name: t.recipeNames.claim("workbot/"+c.name, "-"), commands: map[string]*translation{}}
	}
	if !t.current.disabled {
		t.addDifference("a bot needs an app of your own, whose request URLs are the webhook of its recipe under workbot/")
		t.needs["recipe "+t.botEndpoints[c].name] = true
	}
	return t.botEndpoints[c]
}

// getCommandName returns the words that invoke a command trigger.
func getCommandName(trigger *step) string {
	input := trigger.get("input")
	words := []string{input.get("domain").text(), input.get("name").or(input.get("action_name")).text(), input.get("scope").text()}
	return normalizeCommand(strings.Join(words, " "))
}

func normalizeCommand(words string) string {
	return strings.Join(strings.Fields(strings.ToLower(words)), " ")
}

// translateCommandTrigger makes a command a function, which the bot's endpoint calls with its parameters and context.
// It returns the projection of the parameters.
func (t *translation) translateCommandTrigger(s *step) (settings *node, parameters projection) {
	s.takeInput("domain", "name", "action_name", "scope", "description", "hide_from_help", "example", "hint")
	endpoint, name := t.getBotEndpoint(), getCommandName(s)
	if other := endpoint.commands[name]; other != nil && other != t {
		t.addNote("%s has the same command, %q, and the bot starts only that recipe", other.name, name)
	} else {
		endpoint.commands[name] = t
	}
	declared := parseSchema(s.takeInput("parameters"))
	if t.takeFlag(false, "allow_dialog") && declared.hasRequiredField() {
		t.addNote("the bot does not prompt for a missing parameter; the job fails instead")
	}
	for _, f := range declared.fields {
		if f.required {
			at := valuePath{path: []string{"parameters", f.name}, kind: f.kind}
			t.recordRead(s, at, nil)
			t.startSteps = append(t.startSteps, mapping("if", "="+followPath("trigger", true, at.path).code+".to_s.blank?", "then", []*node{mapping("fail", verbatim("The parameter "+f.name+" is required"))}))
		}
	}
	return mapping("parameters", mapping("parameters?", mapping(), "context?", mapping())), projectInputValues("parameters", splitPath("parameters"), declared)
}

// projectInputValues describes what a user submitted, which is text. The values of a multiple choice are separated by commas.
func projectInputValues(name string, path []string, declared *field) projection {
	return projection{name: name, path: path, kind: kindObject, buildRecord: func(record string) string { return record }, findField: func(key string) (projection, bool) {
		switch f := declared.at(key); {
		case f.typ() == kindArray && len(f.fields) == 0:
			return projection{name: key, path: []string{key}, kind: kindArray}.call(`then { |values| values.is_a?("String") ? values.split(",") : values }`), true
		case f.typ() == kindObject || f.typ() == kindArray:
			return projection{name: key, path: []string{key}, kind: f.kind}.call(`then { |json| json.is_a?("String") ? json.presence&.from_json : json }`), true
		case f == nil:
			return projection{name: key, path: []string{key}}, true
		default:
			return projectConverted(key, []string{key}, f), true
		}
	}}
}

// translateCommand translates the command that a button starts, which is an asset reference or the command's words.
func (t *translation) translateCommand(reference data) expr {
	endpoint := t.getBotEndpoint()
	command := t.translateLeaf(reference)
	name, isFixed := command.fixed()
	if target := t.recipeOf[t.export.find("recipe", reference, t.asset)]; target != nil && (reference.record() != nil || endpoint.commands[normalizeCommand(name)] == nil) {
		name, isFixed = getCommandName(target.root), true
	} else if reference.record() != nil {
		name, isFixed = referenceName(reference), true
	}
	if !isFixed {
		return command.then(".to_s.downcase.squish", kindString)
	}
	if endpoint.commands[normalizeCommand(name)] == nil {
		t.addNote("no recipe of this bot in the export has the command %q, so a click on its button fails", name)
	}
	return constant(normalizeCommand(name))
}

// parseParametersCode follows a formula that gives text of the form `key: value key: value`, and gives a record.
const parseParametersCode = `.gsub(/(?:\A|\s+)(\w+):\s+/) { |key| "\u0000" + key.strip.chop + "\u0000" }.split("\u0000", -1).drop(1).each_slice(2).to_h { |key, text| [key, text.strip.sub(/\A"(.*)"\z/m, '\1')] }`

var parameterKey = regexp.MustCompile(`(?:^|[\s,]+)([A-Za-z_][\w-]*):\s*`)

// translateParameters translates a button's params, which are a JSON object or `key: value` pairs, into a record.
// The keys are found at import time, so a datapill's value cannot add one.
func (t *translation) translateParameters(d data) expr {
	source := t.translateLeaf(d)
	literal := source.joinLiterals()
	switch {
	case source.absent() || source.kind == kindObject:
		return source
	case strings.HasPrefix(strings.TrimSpace(cmp.Or(literal, getLeadingText(source.source()))), "{"):
		return encodeValues(source, t.encodeJSONValue).then(".from_json", kindObject)
	case strings.HasSuffix(source.source(), ".to_json"):
		return source.then(".from_json", kindObject)
	case source.parts == nil || strings.HasPrefix(strings.TrimSpace(literal), valueMark):
		t.addNote("a formula or a datapill supplies the keys of a button's params, so its text is parsed when the job runs")
		return source.then(`.to_s.strip.then { |params| params.starts_with?("{") ? params.from_json : params`+parseParametersCode+" }", kindObject)
	}
	record, keys := recordOf(), parameterKey.FindAllStringSubmatchIndex(maskParameterValues(literal), -1)
	keys = slices.DeleteFunc(keys, func(key []int) bool { return strings.HasPrefix(literal[key[1]:], "//") })
	for index, key := range keys {
		end := len(literal)
		if index+1 < len(keys) {
			end = keys[index+1][0]
		}
		record = record.with(literal[key[2]:key[3]], t.translateParameter(source, key[1], key[1]+len(strings.TrimRight(literal[key[1]:max(end, key[1])], " \r\n"))))
	}
	if len(keys) == 0 {
		t.markTodo("the params of a button are neither JSON nor `key: value` pairs")
	}
	return record
}

// maskParameterValues overwrites what double quotes, braces and brackets enclose, and keeps every offset.
func maskParameterValues(literal string) string {
	return outline(strings.NewReplacer("'", "_", "(", "_", ")", "_", "/", "_").Replace(literal), true)
}

// translateParameter returns the value between two offsets of the literal text of source.
func (t *translation) translateParameter(source expr, start, end int) expr {
	switch literal := source.joinLiterals()[start:end]; {
	case strings.HasPrefix(literal, "{") && strings.HasSuffix(literal, "}"):
		return encodeValues(sliceText(source, start, end), t.encodeJSONValue).then(".from_json", kindObject)
	case len(literal) > 1 && (literal[0] == '"' || literal[0] == '\'') && literal[len(literal)-1] == literal[0]:
		start, end = start+1, end-1
	}
	value := sliceText(source, start, end)
	if value.joinLiterals() == valueMark {
		return value.parts[1].getValue().then(".to_s", kindString)
	}
	return value
}

// sliceText returns the part of text between two offsets of its joinLiterals.
func sliceText(text expr, start, end int) expr {
	var parts []part
	offset := 0
	for _, p := range text.parts {
		length := len(p.text)
		if p.value == nil {
			parts = append(parts, part{text: p.text[min(max(start-offset, 0), length):min(max(end-offset, 0), length)]})
		} else if length = len(valueMark); offset >= start && offset < end {
			parts = append(parts, p)
		}
		offset += length
	}
	return textOf(parts)
}

// getCallbackURL returns the URL at which the current step's job waits for a user.
func (t *translation) getCallbackURL() expr {
	t.getBotEndpoint().hasCallbacks, t.waitsForUser = true, true
	return expr{code: t.variable(t.current, "step callback", t.getID(t.current)+" callback") + ".url", kind: kindString}
}

// replyPath is the path of a user's reply in the output of the wait that waitForUser adds.
const replyPath = "results![].result"

// waitForUser surrounds the action that shows a message or a modal with a callback and a wait, which has the step's id.
func (t *translation) waitForUser(action *node, title, timeout string) []*node {
	schema := mapping("parameters?", mapping(), "context?", mapping(), "user_selection?", mapping(), "view_cancelled?", "boolean")
	callback, callbackID := t.buildHelperAction("callback", "callback", mapping("title", title, "schema", schema))
	return []*node{callback, action, put(t.buildAction("wait", []string{callbackID})[0], "timeout", timeout)}
}

var gatewayConnection = &connectionType{kind: "http", buildSettings: func(*connection, secretReference) *node { return mapping("base_url", "https://hooks.example.com") }}

// buildBotEndpoints returns the endpoint recipes of providerName's connections. Each has the trigger and the steps of
// the YAML that buildSource returns, which set vars.command, vars.callback_url and vars.request, followed by their dispatch.
func (w *workspace) buildBotEndpoints(providerName string, buildSource func(c *connection, endpoint *botEndpoint) string) map[string]*node {
	recipes := map[string]*node{}
	for c, endpoint := range w.botEndpoints {
		if c.provider != providerName {
			continue
		}
		var parsed node
		if err := yaml.Unmarshal([]byte(buildSource(c, endpoint)), &parsed); err != nil {
			panic(err) // the source is a constant with quoted values
		}
		var branches []*node
		if endpoint.hasCallbacks {
			gateway := w.addConnection(connectionKey{provider: "workbot"}, gatewayConnection, "gateway")
			reply := mapping("connection", gateway.name, "method", "POST", "url", "=vars.callback_url", "json", "=vars.request", "allow_status", "=[409, 410]")
			branches = append(branches, mapping("if", "=vars.callback_url.present?", "then", []*node{mapping("id", "reply", "http.request", reply)}))
		}
		for _, name := range slices.Sorted(maps.Keys(endpoint.commands)) {
			if target := endpoint.commands[name]; child(child(target.document, "trigger"), "function") != nil {
				call := mapping("call_async", target.name, "with", mapping("parameters", "=vars.request.parameters", "context", "=vars.request.context"))
				branches = append(branches, mapping("if", "=vars.command == "+quote(name), "then", []*node{call}))
			}
		}
		branches = append(branches, mapping("if", "=vars.command.present?", "then", []*node{mapping("fail", "No recipe has the command ${vars.command}")}))
		if len(branches) > 1 {
			put(branches[0], "elsif", branches[1:])
		}
		steps := child(parsed.Content[0], "steps")
		steps.Content = append(steps.Content, branches[0])
		recipes[endpoint.name] = parsed.Content[0]
	}
	return recipes
}

// formatCommandSearch returns the formula that finds the command with which vars.text starts. The longest one wins.
func (endpoint *botEndpoint) formatCommandSearch() string {
	names := listOf()
	for _, name := range slices.SortedFunc(maps.Keys(endpoint.commands), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		names.items = append(names.items, constant(name))
	}
	return strings.Join(strings.Fields(names.source()), " ") + `.find { |name| "#{vars.text.downcase.squish} ".starts_with?("#{name} ") }`
}
