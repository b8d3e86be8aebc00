package source

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const noBreakSpace = "a no-break space follows this colon, as in pasted text; use an ordinary space"

// mendedTag stands in for a value whose syntax error has been reported.
const mendedTag = "!mended"

var (
	// properties are the anchor and tag that may come before a scalar.
	properties = regexp.MustCompile(`^([&!]\S*\s+)*`)
	// lead is what comes before the value on a line of block YAML.
	lead    = regexp.MustCompile(`^ *(- +)*([\w.?/-]+: +)?`)
	keyLike = regexp.MustCompile(`^[\w.?/-]+:( |$)`)
	// flowFormula is an unquoted formula or interpolation inside {…} or […].
	flowFormula = regexp.MustCompile(`[:,\[] *(=|[^"'{\[,:]*\$\{)`)
	// pastedKey is a key that YAML takes for text, because of a no-break space.
	pastedKey = regexp.MustCompile(`(?m)^( *(?:- +)*[\w.?/-]+:)\x{a0}`)
	// oftenEmpty are the keys after which a comment cannot be a lost value.
	oftenEmpty = []string{"function", "parameters", "result", "steps", "then", "else", "catch", "undo", "break", "next", "stop", "return", "with"}
	// lostText is a comment that was surely meant as part of the value.
	lostText = regexp.MustCompile(`^(#\{|# ?\$\{|#\S.*\$\{)`)
)

// explain reports a syntax error. If the cause is one value that lacks quotes,
// it returns the text without that value.
func (d *Document) explain(err error, text *sourceText) (mended *sourceText) {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.Report(SeverityError, 0, 0, "this is not valid YAML: %v", err)
		return nil
	}
	at := d.source.offset(failure.Mark.Line, failure.Mark.Column)
	if failure.Stage == yaml.ReaderStage {
		at = max(strings.IndexFunc(d.source.text, func(r rune) bool { return r < ' ' && !isBlank(r) || r >= 0x7f && r < 0xa0 }), 0)
	}
	line := d.source.lineOf(at)
	start, end := text.bounds(line)
	content := text.text[start:end]
	prefix := lead.FindString(content)
	if cause := unquotedCause(prefix, content[len(prefix):], failure.Message); cause != "" {
		from, to := d.source.bounds(line)
		d.Report(SeverityError, from+len(prefix), to, "%s", cause)
		return newSourceText(text.text[:start] + prefix + mendedTag + " x" + text.text[end:])
	}
	message := "this is not valid YAML: " + failure.Message
	indent := content[:len(content)-len(strings.TrimLeft(content, " \t"))]
	above, _ := d.source.bounds(line - 1)
	_, lineEnd := d.source.bounds(line)
	pasted := pastedKey.FindStringSubmatchIndex(d.source.text[above:lineEnd])
	switch context := failure.ContextMsg; {
	case strings.HasPrefix(content, "```"):
		message = "this is a Markdown fence, as around pasted text; take the line out"
	case pasted != nil:
		at, message = above+pasted[3], noBreakSpace
	case strings.Contains(indent, "\t"):
		at, _ = d.source.bounds(line)
		at, message = at+strings.Index(indent, "\t"), "YAML does not allow tabs in indentation; use spaces"
	case strings.Contains(failure.Message, "depth"):
		d.Report(SeverityError, at, at+1, "this is nested deeper than the limit of %d levels", MaxNesting)
		return nil
	case strings.Contains(failure.Message, "escape"), strings.Contains(failure.Message, "hexadecimal"):
		message = `inside double quotes YAML reads \ as an escape, and this one names no character; use single quotes`
	case strings.Contains(context, "quoted scalar"):
		at, message = d.source.offset(failure.ContextMark.Line, failure.ContextMark.Column), "this quote is never closed"
	case strings.Contains(context, "flow"):
		at = d.source.offset(failure.ContextMark.Line, failure.ContextMark.Column)
		at = max(strings.LastIndexAny(d.source.text[:min(at+1, len(d.source.text))], "[{"), 0)
		message = "this bracket is not closed, or a value inside it needs quotes"
	case strings.Contains(context, "simple key"):
		at = d.source.offset(failure.ContextMark.Line, failure.ContextMark.Column)
		message = "this line needs a key, a colon and a space, or more indentation if it continues the line above"
	case strings.Contains(context, "block") || strings.Contains(failure.Message, "not allowed in this context"):
		if failure.Mark.Column <= len(prefix)+1 || keyLike.MatchString(content[len(indent):]) {
			at, _ = d.source.bounds(line)
			at, message = at+len(indent), "this line is not indented like its neighbours, or the line above lacks a colon and a space"
		}
	}
	d.Report(SeverityError, at, at+1, "%s", message)
	return nil
}

// unquotedCause says why a line's value broke the parser, if quotes would cure it.
func unquotedCause(prefix, text, problem string) string {
	if strings.TrimSpace(prefix) == "" || text == "" || strings.HasPrefix(text, mendedTag) {
		return ""
	}
	switch first := text[:1]; {
	case first == `"` && strings.Contains(problem, "escape"):
		return `inside double quotes YAML reads \ as an escape; use single quotes`
	case first == `"` || first == "'":
		if last := strings.LastIndex(text, first); last > 0 && (strings.Count(text, first) > 2 || strings.TrimSpace(text[last+1:]) != "") && strings.Contains(problem, "expected key") {
			return "YAML ends this value at its second quote; put the whole value in the other kind of quotes, or in a block after |"
		}
	case first == "{" || first == "[":
		if flowFormula.MatchString(text) {
			return "inside {…} and […], YAML reads the brackets, colons and commas of a formula as its own; put the value in quotes, or write one entry on each line"
		}
		if last := strings.LastIndexAny(text, "]}"); last > 0 && strings.TrimSpace(text[last+1:]) != "" && strings.Contains(problem, "expected key") {
			return "YAML reads a value that starts with " + first + " as a list or a mapping; put it in quotes"
		}
	case strings.Contains("*@`%&!", first) && !strings.Contains(problem, "expected key"):
		return "YAML gives " + first + " a meaning at the start of a value; put the value in quotes"
	case (strings.Contains(text, ": ") || strings.HasSuffix(text, ":")) && strings.Contains(problem, "mapping values"):
		return `YAML reads ": " as the end of a key; put the whole value in quotes`
	}
	return ""
}

func (n *Node) misreadTag() {
	_, end := n.Document.source.bounds(n.Line)
	n.Document.Report(SeverityError, n.Offset, end, "YAML reads a value that starts with ! as a tag; start a formula with =, or put text in quotes")
}

// GetComment returns what follows a plain scalar, if that is a comment, and where
// it starts and ends.
func (n *Node) GetComment() (text string, start, end int) {
	if !n.Plain {
		return "", 0, 0
	}
	src := n.Document.source
	_, after := n.span(0, len(n.Text))
	start = len(src.text) - len(strings.TrimLeft(src.text[after:], " \t"))
	if !strings.HasPrefix(src.text[start:], "#") {
		return "", 0, 0
	}
	_, end = src.bounds(src.lineOf(start))
	return src.text[start:end], start, end
}

// checkPasted finds a key and its value that YAML has read as one text.
func (n *Node) checkPasted() {
	if n.Plain && strings.Contains(n.Text, ":\u00a0") && (n.Key == nil || n.Key.Line < n.Line) {
		if at := pastedKey.FindStringSubmatchIndex(n.Text); at != nil {
			n.ErrorAt(at[3], at[1], noBreakSpace)
			n.Kind = Invalid
		}
	}
}

// checkComment finds text that " #" has cut short.
func (n *Node) checkComment() {
	comment, start, end := n.GetComment()
	if len(comment) < 2 {
		return
	}
	const cause = `YAML reads " #" as the start of a comment, so `
	const cure = "; put the whole value in quotes"
	apart := n.Text != "" && strings.HasSuffix(n.Document.source.text[:start], "  ")
	joined := !isBlank(rune(comment[1])) && comment[1] != '#'
	switch {
	case strings.HasPrefix(comment, "#{") && !strings.HasPrefix(n.Text, "="):
		n.Document.Report(SeverityError, start, end, cause+"the rest of this line is lost; write ${…} for a formula in text")
	case lostText.MatchString(comment) && !apart, cutsQuotes(n.Text):
		n.Document.Report(SeverityError, start, end, cause+"the rest of this line is lost"+cure)
	case n.Text == "" && n.Key != nil && slices.Contains(oftenEmpty, n.Key.Text):
		return
	case joined && n.Text == "":
		n.Document.Report(SeverityError, start, end, cause+"this value is empty"+cure)
	case comment[1] >= '0' && comment[1] <= '9' && n.Key != nil && n.Key.Text == "cron":
		n.Document.Report(SeverityError, start, end, cause+"this schedule is %q; put it in quotes, with no space before #", n.Text)
	case joined && !apart && strings.Contains(n.Text, " ") && n.Text[0] != '=', comment[1] >= '0' && comment[1] <= '9' && !apart:
		n.Document.Report(SeverityWarning, start, end, cause+"the value ends before it"+cure+", or a space after # if this is a comment")
		return
	default:
		return
	}
	n.Kind = Invalid
}

// cutsQuotes says whether a formula ends inside one of its strings.
func cutsQuotes(text string) bool {
	if !strings.HasPrefix(text, "=") || strings.ContainsAny(text, `\/`) {
		return false
	}
	return openQuote(text) != 0
}

// openQuote is the quote that text leaves open, or zero.
func openQuote(text string) (quote rune) {
	for _, r := range text {
		if r == quote {
			quote = 0
		} else if quote == 0 && (r == '"' || r == '\'') {
			quote = r
		}
	}
	return quote
}

// lacksColon says whether a key inside {…} stands alone.
func (n *Node) lacksColon(item *Node) bool {
	if item.Kind != Scalar || !item.Plain || item.Text != "" {
		return false
	}
	_, end := n.extent()
	rest := n.Document.source.text[min(end, len(n.Document.source.text)):]
	return !strings.HasPrefix(strings.TrimLeft(rest, " \t\n"), ":")
}

// splitByComma reports what a comma cut from the mapping's latest value.
func (n *Node) splitByComma(rest *Node) {
	if len(n.Pairs) == 0 || strings.Contains(rest.Text, ":") && !strings.Contains(rest.Text, " ") {
		if !n.Partial {
			rest.Errorf("YAML reads {…} as a mapping, and %s has no value; write a colon and a space after a key, or put text in quotes", rest.Text)
		}
		n.Partial = true
		return
	}
	if last := n.Pairs[len(n.Pairs)-1]; last.Value.Kind != Invalid {
		rest.Errorf("inside {…} a comma ends the value of %s, so YAML reads this as another key; put the whole value in quotes", last.Key.Text)
		n.Pairs[len(n.Pairs)-1].Value = &Node{Document: n.Document, Line: rest.Line, Offset: rest.Offset}
	}
}
