package formula

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

var reserved = []string{
	"nil", "null", "true", "false", "if", "unless", "then", "elsif", "else", "end", "case", "when", "do", "and", "or", "not",
}

// primary reads the smallest whole expression: a literal, a name or a bracket.
func (p *parser) primary() *node {
	start := p.at
	switch {
	case p.digitAt(p.at):
		return p.number()
	case p.sees(`"`), p.sees("'"):
		return p.quoted()
	case p.sees("/"):
		return p.regex()
	case p.sees(":"):
		return p.symbol()
	case p.sees("%w["), p.sees("%w("):
		return p.words()
	case p.take("("):
		n := p.enclosed()
		p.expect(")")
		n.start, n.end = start, p.end
		return n
	case p.take("["):
		n := &node{op: opList, start: start}
		if p.arguments(n, "]"); n.block != nil {
			p.fail(start, p.end, "a list cannot hold a block")
		}
		n.end = p.end
		return n
	case p.take("{"):
		return p.hash(start)
	case p.take("nil"), p.take("null"):
		return p.literal(start, nil)
	case p.take("true"):
		return p.literal(start, value.Bool(true))
	case p.take("false"):
		return p.literal(start, value.Bool(false))
	case p.take("if"):
		return p.conditional(start)
	case p.take("unless"):
		n := p.conditional(start)
		slices.Reverse(n.args)
		return n
	case p.take("case"):
		return p.cases(start)
	}
	return p.name()
}

func (p *parser) hash(start int) *node {
	n := &node{op: opHash, start: start}
	for !p.sees("}") {
		key, v := p.entry()
		if key == nil {
			p.unexpected(`"=>" or ":" and a value`)
		}
		if n.args = append(n.args, key, v); !p.take(",") {
			break
		}
	}
	p.expect("}")
	n.end = p.end
	p.shape(n)
	return n
}

func (p *parser) name() *node {
	n := &node{op: opName, start: p.at, mark: p.at, name: p.word()}
	if n.name == "" || slices.Contains(reserved, n.name) {
		p.unexpected("a value")
	}
	p.advance(len(n.name))
	n.end = p.end
	for slot, local := range slices.Backward(p.locals) {
		if local == n.name {
			n.op, n.slot = opLocal, slot
			return n
		}
	}
	if n.name == "workato" && p.take(".") {
		p.space()
		n.op, n.name = opFunction, "workato."+p.methodName()
	}
	if slices.Contains(classNames, n.name) {
		p.parseClassFunction(n)
	}
	n.methods = library().functions[n.name]
	if strings.HasPrefix(p.rest(), "(") {
		n.op = opFunction
		p.call(n)
	}
	if n.end = p.end; n.op == opFunction && n.name == "html" {
		p.html(n)
	}
	return n
}

// parseClassFunction makes n the function that follows a class name, as in Time.now. With no such function, n stays a name.
func (p *parser) parseClassFunction(n *node) {
	start, end := p.at, p.end
	if p.take(".") && library().functions[n.name+"."+p.word()] != nil {
		n.op, n.name = opFunction, n.name+"."+p.methodName()
		return
	}
	p.at, p.end = start, end
}

// html turns the call into a node of its own, which keeps what the author
// wrote apart from what is interpolated.
func (p *parser) html(n *node) {
	if len(n.args) == 1 && n.block == nil {
		arg := n.args[0]
		if _, ok := arg.text(); ok {
			n.op, arg.written = opHTML, true
			return
		}
		if arg.op == opText {
			n.op, n.args = opHTML, arg.args
			return
		}
	}
	p.fail(n.start, n.end, `html takes text in quotes, as in html("<b>#{name}</b>"), so that data never becomes markup`)
}

// branch reads what follows a condition or an else. An empty one is nil.
func (p *parser) branch() *node {
	p.take(";")
	p.take("then")
	if p.sees("elsif") || p.sees("else") || p.sees("when") || p.sees("end") {
		return p.literal(p.end, nil)
	}
	n := p.enclosed()
	p.take(";")
	return n
}

// ending reads an optional else, and the end.
func (p *parser) ending() *node {
	n := p.literal(p.end, nil)
	if p.take("else") {
		n = p.branch()
	}
	p.expect("end")
	return n
}

func (p *parser) conditional(start int) *node {
	n := &node{op: opIf, start: start, left: p.within(true)}
	yes := p.branch()
	if p.take("elsif") {
		n.args = []*node{yes, p.conditional(p.end - len("elsif"))}
	} else {
		n.args = []*node{yes, p.ending()}
	}
	n.end = p.end
	return n
}

func (p *parser) cases(start int) *node {
	n := &node{op: opCase, start: start}
	if !p.sees("when") {
		n.left = p.enclosed()
		p.take(";")
	}
	p.expect("when")
	for more := true; more; more = p.take("when") {
		tests := &node{op: opList, start: p.at, args: []*node{p.within(true)}}
		for p.take(",") {
			tests.args = append(tests.args, p.within(true))
		}
		tests.end = p.end
		n.args = append(n.args, tests, p.branch())
	}
	n.right = p.ending()
	n.end = p.end
	return n
}
