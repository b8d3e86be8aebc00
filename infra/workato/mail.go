package workato

import (
	"regexp"
	"slices"
	"strings"
)

// takeAddresses translates a list of addresses that commas or semicolons separate.
func (t *translation) takeAddresses(names ...string) *node {
	addresses := t.takeValue(names...)
	fixed, isFixed := addresses.fixed()
	switch {
	case addresses.absent():
		return nil
	case !isFixed:
		return t.node(formatCode(kindArray, `[%s].flatten.join(",").split(/[,;]/).map(&:strip).compact_blank`, addresses.replaceMarks()))
	}
	list := listOf()
	for _, address := range textData(strings.ReplaceAll(fixed, ";", ",")).lines() {
		list.items = append(list.items, constant(address))
	}
	return t.node(list)
}

// putMailBody adds the text or the html of a mail, by its email_type.
func (t *translation) putMailBody(inputs *node, isHTMLByDefault bool) *node {
	mailType := strings.ToLower(t.takeConstant("email_type", "content_type", "type"))
	body := orEmpty(t.takeValue("body", "content", "message"))
	if !strings.Contains(mailType, "html") && (mailType != "" || !isHTMLByDefault) {
		return put(inputs, "text", t.node(body))
	}
	return put(inputs, "html", t.node(t.translateHTML(body)))
}

// translateHTML escapes the data in markup, and keeps the markup that the workspace itself has built.
func (t *translation) translateHTML(body expr) expr {
	var parts []part
	for _, p := range partsOf(body) {
		if p.value == nil {
			parts = append(parts, p)
			continue
		}
		t.addDifference("data in an HTML mail is escaped, unless it is the whole body or a message template's document")
		value := p.getValue()
		switch {
		case buildsText(p):
			value = encodeValues(*p.value, func(inner expr, _, _ string) expr { return encodeWith(inner, `then { |text| html("#{text}").to_s }`) }).then(".to_s.html_safe", "")
		case body.parts == nil && !t.readsEvent(value), t.isTemplateDocument(value):
			value = value.then(".to_s.html_safe", "")
		case t.mayHoldMarkup(value):
			t.addNote("%s is escaped in an HTML mail; add .html_safe if it holds markup", value.source())
		}
		parts = append(parts, part{value: &value})
	}
	if body.parts == nil {
		return *parts[0].value
	}
	return textOf(parts)
}

func (t *translation) isTemplateDocument(value expr) bool {
	return slices.ContainsFunc(t.sources, func(s *step) bool { return s.provider == "workato_template" && value.code == "vars."+s.variables[""] })
}

var markupTag = regexp.MustCompile(`(?i)<(br|p|tr|td|li|a|b|div|table)\b`)

// mayHoldMarkup says whether value comes from code, a function or a variable in a recipe that builds markup elsewhere.
func (t *translation) mayHoldMarkup(value expr) bool {
	if value.kind != "" && value.kind != kindString || isConfiguration(value) || t.readsEvent(value) {
		return false
	}
	return slices.Contains(listRoots(value), "trigger") && markupName.MatchString(value.source()) || slices.ContainsFunc(t.all, func(s *step) bool {
		return s.number < t.current.number && slices.Contains(t.sources, s) && s.operation == "call_recipe" && markupName.MatchString(value.source()) ||
			s.number < t.current.number && s.get("input", "to").empty() && markupTag.MatchString(leaves(s.get("input")))
	})
}

var markupName = regexp.MustCompile(`(?i)html|body|message|content|table|text`)

// takeAttachments translates attachments into named files.
func (t *translation) takeAttachments() *node {
	return omitEmpty(t.node(t.mapFields(t.current.takeInput("attachments"), func(getField fieldGetter) expr {
		content, name := getField("file_binary_content", "content", "file_content"), getField("file_name", "filename", "name").readText()
		if content.absent() {
			if !getField("file_url", "url").absent() {
				t.markTodo("an attachment is given by its URL; download it first")
			}
			return expr{}
		}
		if name.absent() {
			return content
		}
		return formatCode("", "%s.to_file(%s)", content, name.as(kindString))
	})))
}
