package workato

import (
	"regexp"
	"slices"
	"strings"
)

// queryDialect describes the string literals of a query language.
type queryDialect struct {
	name string
	// stringQuotes are the characters that delimit a string. Any other double quote delimits a name.
	stringQuotes        string
	hasBackslashEscapes bool
	// escapeMethod escapes a value inside a string, in a query that is sent as text.
	escapeMethod string
}

var (
	sqlDialect  = queryDialect{name: "SQL", stringQuotes: "'"}
	soqlDialect = queryDialect{name: "SOQL", stringQuotes: "'", hasBackslashEscapes: true, escapeMethod: "escape_soql"}
)

// queryPosition is what a query has at the position of a datapill that is outside quotes.
type queryPosition int

const (
	positionValue queryPosition = iota
	positionInteger
	positionList
	positionName
	positionFragment
)

var (
	beforeName      = regexp.MustCompile(`(?i)(\b(from|join|into|update|table|by)\s+|\.)$`)
	beforeDistinct  = regexp.MustCompile(`(?i)\bdistinct\s+from\s+$`)
	beforeValue     = regexp.MustCompile(`(?i)(\w+)"?\s*(=|<>|!=|<=?|>=?|\slike)\s*$`)
	beforeInteger   = regexp.MustCompile(`(?i)(\b(limit|offset|top|first|next)\s+|\b(last|next|n)_\w+\s*:\s*)$`)
	beforeList      = regexp.MustCompile(`(?i)\b(in|includes|excludes)\s*\(?\s*$`)
	beforeCondition = regexp.MustCompile(`(?i)(^|\b(where|and|or|not|having|on)\b)[\s(]*$`)
	beforeBound     = regexp.MustCompile(`(?i)\bbetween\s+\S+\s+and\s+$`)
	beforeOperand   = regexp.MustCompile(`(?i)([-=<>(,+*/%|]|\b(like|ilike|contains|has|between|and|then|else|when|select|interval))\s*$`)
	inSelectList    = regexp.MustCompile(`(?i)^\s*select\b[^()]*$`)
	afterOperand    = regexp.MustCompile(`(?i)^\s*([-=<>!+*/%|]|(is|in|not|like|between|as)\b)`)
	namedValue      = regexp.MustCompile(`^:(\w+)`)
	quotedJoin      = regexp.MustCompile(`&?\.(smart_)?join\(\s*"'\s*,\s*'"\s*\)$`)
	quotedSeparator = regexp.MustCompile(`'\s*,\s*'`)
	fromKeyword     = regexp.MustCompile(`(?i)\bfrom\b`)
)

func classifyPosition(value expr, before, after string) queryPosition {
	tail := before[max(len(before)-200, 0):]
	switch {
	case beforeName.MatchString(tail) && !beforeDistinct.MatchString(tail):
		return positionName
	case beforeInteger.MatchString(tail):
		return positionInteger
	case beforeList.MatchString(tail):
		return positionList
	case value.kind != "" && value.kind != kindString, beforeBound.MatchString(tail), beforeDistinct.MatchString(tail):
		return positionValue
	case afterOperand.MatchString(after):
		return positionValue
	case beforeCondition.MatchString(tail), inSelectList.MatchString(before) && !fromKeyword.MatchString(before), !beforeOperand.MatchString(tail):
		return positionFragment
	}
	return positionValue
}

// queryBinder rewrites a query into which Workato spliced datapills, so that each is bound.
type queryBinder struct {
	*translation
	dialect queryDialect
	// columns types the values that a column is compared with, and parameters are bound by :name.
	columns    *field
	parameters expr

	parts []part
	// before is the query so far, with valueMark for each value and no comments.
	before string
	// openQuote is the delimiter of the string or name that is open, whose content is quoted.
	openQuote byte
	quoted    []part
	// commentEnd ends the comment that is open.
	commentEnd string
	isUnbound  bool
}

// bindQuery returns the query e with its values bound. It fails if a formula builds the query, or a datapill supplies its syntax.
func (t *translation) bindQuery(e expr, dialect queryDialect, columns *field, parameters expr) (bound expr, isBound bool) {
	if e.parts == nil {
		return e, e.absent()
	}
	b := &queryBinder{translation: t, dialect: dialect, columns: columns, parameters: parameters}
	nameSuffix := ""
	for index, p := range e.parts {
		switch {
		case p.value == nil:
			b.scanText(strings.TrimPrefix(p.text, nameSuffix))
			nameSuffix = ""
		case b.commentEnd != "":
		case b.openQuote != 0:
			b.quoted = append(b.quoted, p)
		case b.isInName():
			nameSuffix = leadingWord.FindString(e.parts[index+1].text)
			b.bindName(p, nameSuffix)
		default:
			b.bindUnquoted(p, e.parts[index+1].text)
		}
	}
	return textOf(b.parts), b.openQuote == 0 && !b.isUnbound
}

func (b *queryBinder) writeText(text string) {
	b.parts = append(b.parts, part{text: text})
	if b.commentEnd == "" {
		b.before += text
	}
}

func (b *queryBinder) bindValue(value expr) {
	value.parts = nil // a constant is bound too
	b.parts, b.before = append(b.parts, part{value: &value}), b.before+valueMark
}

func (b *queryBinder) scanText(text string) {
	for text != "" {
		length, character := 1, text[0]
		switch {
		case b.commentEnd != "":
			comment, _, isClosed := strings.Cut(text, b.commentEnd)
			length = len(comment)
			if isClosed {
				length += len(b.commentEnd)
			}
			b.writeText(text[:length])
			if isClosed {
				b.commentEnd, b.before = "", b.before+" "
			}
		case b.openQuote != 0:
			if len(text) > 1 && (character == b.openQuote && text[1] == character || character == '\\' && b.dialect.hasBackslashEscapes) {
				length = 2
			}
			if length == 1 && character == b.openQuote {
				b.closeQuote(text[1:])
			} else {
				b.quoted = append(b.quoted, part{text: text[:length]})
			}
		case character == '\'' || character == '"':
			b.openQuote, b.quoted = character, nil
		case strings.HasPrefix(text, "--"):
			b.commentEnd, length = "\n", 0
		case strings.HasPrefix(text, "/*"):
			b.commentEnd, length = "*/", 0
		case character == ':' && b.parameters.composite && !strings.HasSuffix(b.before, ":") && namedValue.MatchString(text):
			name := namedValue.FindString(text)
			length = len(name)
			b.bindValue(b.parameters.field(name[1:]))
		default:
			length += strings.IndexAny(text[1:]+"'", `'"-/:`)
			b.writeText(text[:length])
		}
		text = text[length:]
	}
}

// closeQuote writes a string or a name, which is bound as a whole if it has a datapill.
func (b *queryBinder) closeQuote(after string) {
	delimiter, content := string(b.openQuote), textOf(b.quoted)
	b.openQuote = 0
	if fixed, isFixed := content.fixed(); isFixed {
		b.writeText(delimiter + fixed + delimiter)
		return
	}
	escapes := []string{delimiter + delimiter, delimiter}
	if b.dialect.hasBackslashEscapes {
		escapes = append(escapes, `\`+delimiter, delimiter, `\\`, `\`, `\n`, "\n")
	}
	parts := slices.Clone(content.parts)
	for index, p := range parts {
		parts[index].text = strings.NewReplacer(escapes...).Replace(p.text)
		if p.value != nil {
			parts[index].value = new(removeManualEscapes(*p.value))
		}
	}
	value := textOf(parts)
	if len(parts) == 3 && parts[0].text == "" && parts[2].text == "" {
		value = parts[1].getValue()
		if !parts[1].isRequired && !strings.HasSuffix(value.code, ".to_s") {
			value = value.then(".to_s", kindString)
		}
		if beforeList.MatchString(b.before) && strings.HasPrefix(strings.TrimSpace(after), ")") {
			value = b.splitQuotedList(*parts[1].value, value)
		}
	}
	if !strings.Contains(b.dialect.stringQuotes, delimiter) {
		value = formatCode("", "identifier(%s)", value.source()).withProblemsOf(value)
	}
	b.bindValue(value)
}

// splitQuotedList handles in ('VALUE'), where recipes join a list with ',' to close and reopen the quotes.
// It returns single unless value is such a list.
func (t *translation) splitQuotedList(value, single expr) expr {
	if join := quotedJoin.FindStringIndex(value.code); join != nil && isChain(value.code) {
		value.code = value.code[:join[0]]
		return value.then(`.map(&:to_s).presence || [""]`, kindArray)
	}
	if t.holdsQuotedList(value) {
		return value.then(`.to_s.split(/'\s*,\s*'/).presence || [""]`, kindArray)
	}
	return single
}

// holdsQuotedList says whether value may be items that this recipe has joined with ','.
func (t *translation) holdsQuotedList(value expr) bool {
	if !slices.Contains(listRoots(value), "trigger") && slices.ContainsFunc(t.all, func(s *step) bool {
		return s.number < t.current.number && slices.Contains(t.sources, s) && (s.provider == "workato_variable" || !s.get("input", "code").empty())
	}) {
		return slices.ContainsFunc(t.all, func(s *step) bool { return s != t.current && quotedSeparator.MatchString(leaves(s.get("input"))) })
	}
	if t.parameters != nil && slices.Contains(listRoots(value), "trigger") {
		t.addNote("%s is one value of the list in the query; if callers join several with ',', pass a list instead", value.source())
	}
	return false
}

var leadingWord, trailingWord = regexp.MustCompile(`^\w*`), regexp.MustCompile(`\w*$`)

// getNamePrefix returns the part of a word that has been written just before a datapill.
func (b *queryBinder) getNamePrefix() string {
	if len(b.parts) == 0 {
		return ""
	}
	return trailingWord.FindString(b.parts[len(b.parts)-1].text)
}

func (b *queryBinder) isInName() bool {
	return classifyPosition(expr{}, strings.TrimSuffix(b.before, b.getNamePrefix()), "") == positionName
}

// bindName binds the name of a table or a column, of which the datapill in p may be only a part.
func (b *queryBinder) bindName(p part, suffix string) {
	name, prefix := p.getValue(), b.getNamePrefix()
	if prefix != "" {
		last := &b.parts[len(b.parts)-1]
		last.text = strings.TrimSuffix(last.text, prefix)
	}
	if prefix+suffix != "" {
		name = joinText(prefix, name, suffix)
	}
	b.bindValue(formatCode("", "identifier(%s)", name.source()).withProblemsOf(name))
}

func (b *queryBinder) bindUnquoted(p part, after string) {
	value := p.getValue()
	switch classifyPosition(*p.value, b.before, after) {
	case positionInteger:
		value = value.as(kindInteger)
	case positionList:
		value = value.then(".from_sql_list", kindArray)
	case positionFragment:
		b.isUnbound = true
	case positionValue:
		value = b.convertUnquoted(value)
	}
	// A formula that adds its own quotes builds syntax, which only a query that is sent as text can keep.
	b.isUnbound = b.isUnbound || b.dialect.escapeMethod != "" && strings.Contains(p.value.source(), "'")
	b.bindValue(value)
}

// convertUnquoted converts text to the type of the column that it is compared with, or else to the literal that it spells.
func (b *queryBinder) convertUnquoted(value expr) expr {
	if match := beforeValue.FindStringSubmatch(b.before[max(len(b.before)-200, 0):]); match != nil {
		if kind := b.columns.at(match[1]).typ(); isTime(kind) || isNumber(kind) && value.kind != kindString {
			return value.as(kind)
		}
	}
	if value.kind == "" || value.kind == kindString {
		return value.then(".from_sql", "")
	}
	return value
}

func (e expr) field(name string) expr {
	for _, each := range e.entries {
		if strings.EqualFold(each.name, name) {
			return each.value
		}
	}
	return expr{code: "nil"}
}

// isInsideString says whether text ends inside a string that delimiter opened. A backslash escapes the next character.
func isInsideString(text string, delimiter byte) (isInside bool) {
	for index := 0; index < len(text); index++ {
		switch text[index] {
		case '\\':
			index++
		case delimiter:
			isInside = !isInside
		}
	}
	return isInside
}

// newQueryEncoder returns the encoder for a query that is sent as text, since it cannot be bound.
func (t *translation) newQueryEncoder(dialect queryDialect) valueEncoder {
	return func(value expr, before, after string) expr {
		if isInsideString(before, '\'') {
			value = removeManualEscapes(value)
			if opening, isFirst := strings.CutSuffix(before, "'"); isFirst && beforeList.MatchString(opening) && strings.HasPrefix(after, "')") && t.holdsQuotedList(value) {
				return encodeWith(value, "to_s", `split(/'\s*,\s*'/)`, "map { |element| element."+dialect.escapeMethod+" }", `join("','")`)
			}
			return encodeWith(value, dialect.escapeMethod)
		}
		switch classifyPosition(value, before, after) {
		case positionName:
			return encodeWith(value, "to_s", `slice(/\A[\w.]+\z/)`)
		case positionInteger:
			return encodeWith(value, "to_i")
		case positionList:
			list := encodeWith(value, "from_sql_list", "to_soql")
			if strings.HasSuffix(strings.TrimSpace(before), "(") {
				return list
			}
			return encodeWith(list, `then { |items| "(#{items})" }`)
		case positionFragment:
			return t.allowFragment(value, dialect.name, before == "" && after == "", t.newQueryEncoder(dialect))
		}
		return encodeWith(value, "from_sql", "to_soql")
	}
}

// takeQuery translates an input that holds a query whose values must be bound. Otherwise the step becomes a todo.
func (t *translation) takeQuery(dialect queryDialect, columns *field, names ...string) expr {
	declared, parameters := t.current.takeInput("parameters"), expr{}
	if !declared.get("schema").empty() || !declared.get("data").empty() {
		parameters = t.record(declared.get("data"), shape{schema: parseSchema(declared.get("schema"))})
	}
	bound, isBound := t.bindQuery(t.takeValue(names...), dialect, columns, parameters)
	if !isBound {
		t.markTodo("a formula or a datapill supplies the syntax of its %s; write it as text with ${…} for each value", names[0])
	}
	return bound
}
