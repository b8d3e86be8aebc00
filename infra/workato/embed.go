package workato

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// valueEncoder returns the formula that keeps value from becoming syntax. before and after are the
// literal text around it, in which valueMark stands for each other value. The result is nil if value is.
type valueEncoder func(value expr, before, after string) expr

const valueMark = "\ufffc"

// encodeValues applies encode to each value that e puts into text. The recipe's own literals stay syntax.
func encodeValues(e expr, encode valueEncoder) expr {
	if e.parts == nil {
		if e.absent() || e.composite {
			return e
		}
		code, _ := rewriteText(e, "", "", encode)
		if code == e.source() {
			return e
		}
		return expr{code: code, kind: e.kind, problem: e.fault(), computed: true}
	}
	parts, before := slices.Clone(e.parts), ""
	for index, p := range parts {
		literal := p.text
		if p.value != nil {
			after := parts[index+1].text
			if index+2 < len(parts) {
				after += valueMark
			}
			var code string
			code, literal = rewriteText(*p.value, before, after, encode)
			parts[index].value = &expr{code: code, problem: p.value.fault()}
		}
		before += literal
	}
	return textOf(parts)
}

var (
	textPreservingCalls = regexp.MustCompile(`^(&?\.(strip|squish|to_s|presence)\b)*$`)
	joinCall            = regexp.MustCompile(`^(.+?)((?:&?\.(?:compact_blank|compact|uniq|flatten|reject_+))*&?\.(?:smart_)?join)(_*)((?:&?\.(?:strip|squish|to_s|presence))*)$`)
	mapBlock            = regexp.MustCompile(`(?s)^\{\s*\|[^|]*\|(.*)\}$`)
	mapCall             = regexp.MustCompile(`&?\.map ?(_+)$`)
	formatMapCall       = regexp.MustCompile(`&?\.format_map(_+)$`)
	formatDirective     = regexp.MustCompile(`%(%|s|\{\w+\})`)
	branchKeyword       = regexp.MustCompile(`\b(if|elsif|else|end)\b`)
	conditionEnd        = regexp.MustCompile(`\bthen\b|[^&|\s]\s*?\n`)
	alternativeOperator = regexp.MustCompile(`\|\||\sor\s`)
	literalUnescaper    = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n")
)

// rewriteText returns the formula e with its values encoded, and the literal text that it contributes.
// It descends into literals, concatenations, conditionals and joined lists, and encodes anything else as one value.
func rewriteText(e expr, before, after string, encode valueEncoder) (code, literal string) {
	code = strings.TrimSpace(e.source())
	if code == "" || e.isScalar() || slices.Contains([]string{"nil", "null", "skip", "clear"}, code) {
		return code, ""
	}
	masked := outline(code, true)
	if spans := findAlternatives(code, masked); spans != nil {
		return rewriteSpans(code, spans, func(branch string) (string, string) { return rewriteText(expr{code: branch}, before, after, encode) })
	}
	if spans := splitTopLevel(code, '+'); len(spans) > 1 && isConcatenation(code, spans) {
		return rewriteSequence(code, spans, before, after, encode, func(int) string { return "" })
	}
	end := findGroupEnd(code)
	if end > 0 && code[0] != '[' && code[0] != '{' && textPreservingCalls.MatchString(code[end:]) {
		if code[0] != '(' {
			return rewriteString(code, end, before, after, encode)
		}
		if strings.ContainsAny(code[:end], `"'`) {
			return rewriteSpans(code, [][2]int{{1, end - 1}}, func(inner string) (string, string) { return rewriteText(expr{code: inner}, before, after, encode) })
		}
	}
	if match := joinCall.FindStringSubmatchIndex(masked); match != nil && isChain(code) {
		if separator, isLiteral := parseStringArgument(code[match[6]:match[7]]); isLiteral {
			list, itemLiteral := rewriteItems(code[:match[3]], before, separator+after, encode)
			return list + code[match[3]:], itemLiteral
		}
	}
	return encode(e, before, after).source(), valueMark
}

// rewriteSpans replaces each span of code. The literal text is the longest of theirs.
func rewriteSpans(code string, spans [][2]int, rewrite func(code string) (string, string)) (rewritten, literal string) {
	offset := 0
	for _, span := range spans {
		start, end := trimSpan(code, span)
		inner, innerLiteral := rewrite(code[start:end])
		if len(innerLiteral) > len(literal) {
			literal = innerLiteral
		}
		rewritten, offset = rewritten+code[offset:start]+inner, end
	}
	return rewritten + code[offset:], literal
}

// rewriteSequence replaces spans whose texts follow one another. getGap returns the literal text before a span, or after the last.
func rewriteSequence(code string, spans [][2]int, before, after string, encode valueEncoder, getGap func(index int) string) (rewritten, literal string) {
	index := 0
	rewritten, _ = rewriteSpans(code, spans, func(operand string) (string, string) {
		literal += getGap(index)
		index++
		following := getGap(index) + after
		if index < len(spans) {
			following = getGap(index) + getLeadingText(code[spans[index][0]:spans[index][1]]) + valueMark
		}
		inner, innerLiteral := rewriteText(expr{code: operand}, before+literal, following, encode)
		literal += innerLiteral
		return inner, ""
	})
	return rewritten, literal + getGap(len(spans))
}

// getLeadingText returns the literal text that code starts with, if it starts with a string.
func getLeadingText(code string) string {
	code = strings.TrimSpace(code)
	if end := findGroupEnd(code); end > 0 && opensString(code, 0) {
		leading, _, _ := strings.Cut(code[1:end-1], "#{")
		return literalUnescaper.Replace(leading)
	}
	return ""
}

// rewriteString rewrites the interpolations of the string literal code[:end].
func rewriteString(code string, end int, before, after string, encode valueEncoder) (rewritten, literal string) {
	var spans [][2]int
	var gaps []string
	gapStart := 1
	for index := 1; index < end-1; index++ {
		if code[index] == '\\' {
			index++
		} else if code[0] == '"' && strings.HasPrefix(code[index:], "#{") {
			closing := braceEnd(code, index+1)
			gaps, spans = append(gaps, code[gapStart:index]), append(spans, [2]int{index + 2, closing - 1})
			gapStart, index = closing, closing-1
		}
	}
	gaps = append(gaps, code[gapStart:end-1])
	unescape := literalUnescaper
	if code[0] == '\'' {
		unescape = unescaper
	}
	return rewriteSequence(code, spans, before, after, encode, func(index int) string { return unescape.Replace(gaps[index]) })
}

// rewriteItems encodes the items of the list that a formula joins.
func rewriteItems(list, before, after string, encode valueEncoder) (rewritten, literal string) {
	rewriteItem := func(item string) (string, string) { return rewriteText(expr{code: item}, before, after, encode) }
	masked := outline(list, true)
	if list[0] == '[' && findGroupEnd(list) == len(list) {
		inner := list[1 : len(list)-1]
		rewritten, literal = rewriteSpans(inner, splitTopLevel(inner, ','), rewriteItem)
		return "[" + rewritten + "]", literal
	}
	if call := mapCall.FindStringSubmatchIndex(masked); call != nil {
		if body := mapBlock.FindStringSubmatchIndex(list[call[2]:]); body != nil {
			return rewriteSpans(list, [][2]int{{call[2] + body[2], call[2] + body[3]}}, rewriteItem)
		}
	}
	item := "element"
	if call := formatMapCall.FindStringSubmatchIndex(masked); call != nil {
		if format, isLiteral := parseStringArgument(list[call[2]:]); isLiteral && !strings.Contains(formatDirective.ReplaceAllString(format, ""), "%") {
			list, item = list[:call[0]], convertFormat(format)
		}
	}
	rewritten, literal = rewriteItem(item)
	if rewritten == "element" {
		return list, literal
	}
	return fmt.Sprintf("%s&.map { |element| %s }", list, rewritten), literal
}

// convertFormat writes the argument of format_map as a string that interpolates element.
func convertFormat(format string) string {
	position := -1
	return formatDirective.ReplaceAllStringFunc(quote(format), func(directive string) string {
		switch directive {
		case "%%":
			return "%"
		case "%s":
			position++
			return fmt.Sprintf("#{[element].flatten[%d]}", position)
		}
		return "#{element[" + quote(strings.Trim(directive, "%{}")) + "]}"
	})
}

// parseStringArgument reads an argument list that is empty or one constant string.
func parseStringArgument(arguments string) (argument string, isLiteral bool) {
	inner := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(arguments, "("), ")"))
	if inner == "" {
		return "", true
	}
	if parts := stringParts(inner); len(parts) == 1 {
		return parts[0].text, true
	}
	return "", false
}

func trimSpan(code string, span [2]int) (start, end int) {
	inner := code[span[0]:span[1]]
	start = span[1] - len(strings.TrimLeft(inner, " \t\n"))
	return start, max(start, span[0]+len(strings.TrimRight(inner, " \t\n")))
}

func isConcatenation(code string, spans [][2]int) (hasLiteral bool) {
	for _, span := range spans {
		operand := strings.TrimSpace(code[span[0]:span[1]])
		if !isChain(operand) {
			return false
		}
		hasLiteral = hasLiteral || strings.ContainsAny(operand[:1], `"'`) || operand[0] == '(' && strings.ContainsAny(operand, `"'`) && strings.Contains(operand, " : ")
	}
	return hasLiteral
}

// findAlternatives returns the spans of the results that a conditional or || chooses between, or nil for other code.
func findAlternatives(code, masked string) (spans [][2]int) {
	if keywords := branchKeyword.FindAllStringIndex(masked, -1); strings.HasPrefix(masked, "if ") && strings.HasSuffix(masked, "end") {
		for index, keyword := range keywords[:len(keywords)-1] {
			start, end := keyword[1], keywords[index+1][0]
			name, condition := masked[keyword[0]:start], conditionEnd.FindStringIndex(masked[start:end])
			if name == "end" || name == "if" && index > 0 || name != "else" && condition == nil {
				return nil
			}
			if name != "else" {
				start += condition[1]
			}
			spans = append(spans, [2]int{start, end})
		}
		return spans
	}
	question, depth := -1, 0
	for index := 1; index < len(masked); index++ {
		if masked[index] == '?' && strings.ContainsRune(" \n?)]\"'", rune(code[index-1])) {
			if depth == 0 {
				question = index
			}
			depth++
		} else if masked[index] == ':' && depth > 0 {
			depth--
			if depth == 0 {
				return [][2]int{{question + 1, index}, {index + 1, len(code)}}
			}
		}
	}
	if operator := alternativeOperator.FindStringIndex(masked); operator != nil && isChain(strings.TrimSpace(code[:operator[0]])) && strings.ContainsAny(code[operator[1]:], `"'`) {
		return [][2]int{{0, operator[0]}, {operator[1], len(code)}}
	}
	return nil
}

// encodeWith calls methods on value, each of which passes nil on.
func encodeWith(value expr, methods ...string) expr {
	return value.then("&."+strings.Join(methods, "&."), kindString)
}

var manualEscape = regexp.MustCompile(`&?\.(quote|gsub\(\s*(?:"(?:'|\\["\\nrt])"|'(?:"|\\['\\])'|/(?:['"]|\\[\\nrt"'])/)\s*,\s*(?:"(?:\\[^"]|\\"|['nrt])+"|'(?:\\.|["nrt])+')\s*\))$`)

// removeManualEscapes drops the calls with which the recipe escaped value itself, so that it is not escaped twice.
func removeManualEscapes(value expr) expr {
	for isChain(value.source()) {
		match := manualEscape.FindStringSubmatchIndex(value.code)
		if match == nil {
			break
		}
		_, replacement, _ := strings.Cut(value.code[match[2]:], ",")
		if replacement != "" && !strings.Contains(replacement, `\`) && !strings.Contains(replacement, "''") {
			break
		}
		value.code = value.code[:match[0]]
	}
	return value
}
