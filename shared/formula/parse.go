package formula

import (
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

// parser reads characters, not tokens, since what / ? : and { mean depends on
// where they stand.
type parser struct {
	src string
	// at is the next byte to read, and end is just after the last token.
	at, end   int
	depth     int
	regexSize int
	locals    []string
	// inCondition is set after if or when, where a new line or a spaced [ starts the branch.
	inCondition bool
	out         *Formula
}

func newParser(src string) *parser { return &parser{src: src, out: &Formula{src: src}} }

func (p *parser) formula() *Formula {
	if p.space(); p.at == len(p.src) || p.sees("}") {
		p.fail(0, p.at, "the formula is empty")
	}
	p.out.root = p.enclosed()
	assignAbsenceRules(p.out.root)
	p.space()
	return p.out
}

// How tightly operators bind, loosest first.
const (
	bindWords = iota + 1
	bindNot
	bindTernary
	bindRange
	bindOr
	bindAnd
	bindEqual
	bindOrder
	bindUnion
	bindIntersect
	bindShift
	bindSum
	bindProduct
	bindPower
	bindUnary
)

// operators has each token before any that is a prefix of it.
var operators = []struct {
	token string
	binds int
	op    op
}{
	{"and", bindWords, opAnd}, {"or", bindWords, opOr}, {"?", bindTernary, opIf},
	{"...", bindRange, opRange}, {"..", bindRange, opRange}, {"||", bindOr, opOr}, {"&&", bindAnd, opAnd},
	{"<=>", bindEqual, opBinary}, {"==", bindEqual, opBinary}, {"!=", bindEqual, opBinary},
	{"=~", bindEqual, opBinary}, {"!~", bindEqual, opBinary},
	{"<<", bindShift, opBinary}, {">>", bindShift, opBinary},
	{"<=", bindOrder, opBinary}, {">=", bindOrder, opBinary}, {"<", bindOrder, opBinary}, {">", bindOrder, opBinary},
	{"|", bindUnion, opBinary}, {"&", bindIntersect, opBinary}, {"+", bindSum, opBinary}, {"-", bindSum, opBinary},
	{"**", bindPower, opBinary}, {"*", bindProduct, opBinary}, {"/", bindProduct, opBinary}, {"%", bindProduct, opBinary},
}

// expression reads operators that bind at least as tightly as least.
func (p *parser) expression(least int) *node {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.at, p.at+1, "a formula may nest at most %d levels deep", maxDepth)
	}
	left := p.unary()
	for next := p.infix(left, least); next != nil; next = p.infix(left, least) {
		left = next
	}
	p.depth--
	return left
}

func (p *parser) infix(left *node, least int) *node {
	if p.space(); p.inCondition && strings.Contains(p.src[p.end:p.at], "\n") && strings.IndexAny(p.rest(), "-+/%") == 0 {
		return nil
	}
	for _, o := range operators {
		if !p.sees(o.token) {
			continue
		}
		if o.binds < least {
			return nil
		}
		n := &node{op: o.op, name: o.token, start: left.start, mark: p.at, left: left}
		p.advance(len(o.token))
		switch {
		case o.op == opIf:
			yes := p.expression(bindTernary)
			p.expect(":")
			n.args = []*node{yes, p.expression(bindTernary)}
		case o.op == opRange && (p.sees("]") || p.sees(")") || p.sees("then")):
		case o.binds == bindPower:
			n.right = p.expression(bindPower)
		default:
			n.right = p.expression(o.binds + 1)
		}
		n.end = p.end
		return n
	}
	return nil
}

// enclosed reads an expression inside brackets of any sort.
func (p *parser) enclosed() *node { return p.within(false) }

func (p *parser) within(condition bool) *node {
	outer := p.inCondition
	p.inCondition = condition
	n := p.expression(0)
	if !condition {
		n = p.modified(n)
	}
	p.inCondition = outer
	return n
}

// modified reads the "if condition" or "unless condition" that may follow n on its line.
func (p *parser) modified(n *node) *node {
	if !p.sees("if") && !p.sees("unless") || strings.Contains(p.src[p.end:p.at], "\n") {
		return n
	}
	branches := []*node{n, p.literal(p.end, nil)}
	if !p.take("if") && p.take("unless") {
		slices.Reverse(branches)
	}
	condition := p.expression(0)
	return &node{op: opIf, start: n.start, end: p.end, left: condition, args: branches}
}

func (p *parser) unary() *node {
	p.space()
	start := p.at
	prefix := func(op op, binds int) *node {
		operand := p.expression(binds)
		return &node{op: op, start: start, end: p.end, left: operand}
	}
	if p.sees("-") && p.digitAt(p.at+1) {
		// As in Ruby, -2.abs is 2 but -2 ** 2 is -4.
		if n := p.number(); !p.sees("**") {
			return p.postfix(n)
		}
		p.at = start
	}
	switch {
	case p.take("not"):
		return prefix(opNot, bindNot)
	case p.take("!"):
		return prefix(opNot, bindUnary)
	case p.take("-"):
		return prefix(opNegate, bindPower)
	case p.take("+"):
		return p.expression(bindUnary)
	case p.take("..."), p.take(".."):
		n := &node{op: opRange, start: start, name: p.src[start:p.at]}
		n.right = p.expression(bindOr)
		n.end = p.end
		return n
	}
	return p.postfix(p.primary())
}

func (p *parser) postfix(left *node) *node {
	for {
		n := &node{op: opCall, start: left.start, left: left}
		switch {
		case p.sees("[") && (p.at == p.end || !p.inCondition):
			p.advance(1)
			p.index(n, "]")
		case !p.sees("..") && (p.sees(".") || p.sees("&.")):
			n.safe = p.take("&")
			p.advance(1)
			if p.take("[]") {
				p.expect("(")
				p.index(n, ")")
				break
			}
			n.mark = p.at
			n.name = p.methodName()
			n.methods = library().methods[n.name]
			p.call(n)
			p.rewriteArguments(n)
		default:
			return left
		}
		n.end, left = p.end, n
	}
}

func (p *parser) index(n *node, closing string) {
	n.op = opIndex
	if p.arguments(n, closing); len(n.args) == 0 || len(n.args) > 2 || n.block != nil {
		p.fail(n.left.end, p.end, "[] takes a key, a position, a range, or a start and a length")
	}
}

// call reads what may follow a name: arguments and a block.
func (p *parser) call(n *node) {
	n.bare = true
	if p.sees("(") && (p.at == p.end || !p.inCondition) {
		p.advance(1)
		n.bare = false
		p.arguments(n, ")")
	}
	if n.block != nil {
		return
	}
	switch {
	case p.sees("{") && (!p.inCondition || strings.HasPrefix(strings.TrimSpace(p.rest()[1:]), "|")):
		p.advance(1)
		n.bare, n.block = false, p.block("}")
	case p.take("do"):
		n.bare, n.block = false, p.block("end")
	}
}

// arguments reads up to closing. Keyword arguments become one last hash.
func (p *parser) arguments(n *node, closing string) {
	var keywords *node
	for !p.sees(closing) {
		if p.take("&") {
			if !p.sees(":") {
				p.unexpected("a symbol, as in &:name")
			}
			n.block = p.buildSymbolBlock(p.symbol(), slices.Contains(pairYieldingNames, n.name))
			break
		}
		key, v := p.entry()
		switch {
		case key == nil && keywords != nil:
			p.fail(v.start, v.end, "a plain argument cannot follow named ones")
		case key == nil:
			n.args = append(n.args, v)
		case keywords == nil:
			keywords = &node{op: opHash, start: key.start}
			n.args = append(n.args, keywords)
			fallthrough
		default:
			keywords.args, keywords.end = append(keywords.args, key, v), v.end
		}
		if !p.take(",") {
			break
		}
	}
	p.expect(closing)
	if keywords != nil {
		p.shape(keywords)
	}
}

// entry reads key: v, "key": v, key => v, or a lone v with a nil key.
func (p *parser) entry() (key, v *node) {
	p.space()
	start := p.at
	if word := p.word(); word != "" && strings.HasPrefix(p.rest()[len(word):], ":") {
		p.advance(len(word))
		key = p.literal(start, value.String(word))
	} else {
		key = p.enclosed()
	}
	if p.take("=>") {
		return key, p.enclosed()
	}
	if _, isText := key.text(); (isText || key.op == opText) && p.take(":") {
		key.symbol = true
		return key, p.enclosed()
	}
	return nil, key
}

// shape lets the records that a hash literal makes share their names.
func (p *parser) shape(hash *node) {
	var names []string
	for pair := range slices.Chunk(hash.args, 2) {
		name, ok := pair[0].text()
		if !ok || slices.Contains(names, name) {
			return
		}
		names = append(names, name)
	}
	hash.shape = value.NewShape(names...)
	if p.out.symbols == nil {
		p.out.symbols = map[*string]bool{}
	}
	for i := range names {
		p.out.symbols[&names[i]] = hash.args[2*i].symbol
	}
}

func (p *parser) declare(name string) binding {
	p.locals = append(p.locals, name)
	p.out.locals = max(p.out.locals, len(p.locals))
	return binding{slot: len(p.locals) - 1}
}

func (p *parser) block(closing string) *block {
	outer := len(p.locals)
	b := &block{}
	if p.take("|") && !p.take("|") {
		b.params = p.bindings("|", 0)
	}
	var numbered []binding
	if b.params == nil {
		numbered = []binding{p.declare("_1"), p.declare("_2")}
	}
	b.body = p.enclosed()
	p.expect(closing)
	p.locals = p.locals[:outer]
	b.body.walk(func(n *node) bool {
		b.cost++
		if count := n.slot - outer + 1; n.op == opLocal && count > len(b.params) && count <= len(numbered) {
			b.params = numbered[:count]
		}
		return true
	})
	return b
}

func (p *parser) bindings(closing string, depth int) (list []binding) {
	for more := true; more; more = p.take(",") {
		if depth < maxDepth && p.take("(") {
			list = append(list, binding{parts: p.bindings(")", depth+1)})
			continue
		}
		p.space()
		name := p.word()
		if name == "" || slices.Contains(reserved, name) {
			p.unexpected("a name for the block's parameter")
		}
		p.advance(len(name))
		list = append(list, p.declare(name))
	}
	p.expect(closing)
	return list
}

// pairYieldingNames are the list methods whose block takes two values.
var pairYieldingNames = []string{"reduce", "inject", "sort", "min", "max", "minmax"}

// buildSymbolBlock returns the block for &:name, which is { |x| x.name }, or { |a, b| a.name(b) } if yieldsPair.
// &:+ is { |a, b| a + b }.
func (p *parser) buildSymbolBlock(symbol *node, yieldsPair bool) *block {
	name, _ := symbol.text()
	outer := len(p.locals)
	b := &block{cost: 2}
	declareParameter := func() *node {
		b.params = append(b.params, p.declare(""))
		return &node{op: opLocal, start: symbol.start, end: symbol.end, slot: len(p.locals) - 1}
	}
	b.body = buildSymbolCall(symbol, declareParameter())
	if isFoldOperator(name) {
		b.body.op, b.body.right = opBinary, declareParameter()
	} else if yieldsPair {
		b.body.bare, b.body.args = false, []*node{declareParameter()}
	}
	p.locals = p.locals[:outer]
	return b
}

// buildSymbolCall returns the call of the method or field that symbol names.
func buildSymbolCall(symbol, receiver *node) *node {
	name, _ := symbol.text()
	return &node{
		op: opCall, start: symbol.start, end: symbol.end, mark: symbol.start + 1,
		name: name, bare: true, left: receiver, methods: library().methods[name],
	}
}

// rewriteArguments handles the calls whose argument names a method or a class: reduce(:merge), try(:upcase) and is_a?(String).
func (p *parser) rewriteArguments(n *node) {
	if len(n.args) == 0 || n.block != nil {
		return
	}
	first, last := n.args[0], n.args[len(n.args)-1]
	switch {
	case (n.name == "reduce" || n.name == "inject") && last.symbol && last.op == opLiteral && !isFoldOperator(raw(last.value)):
		n.args, n.block = n.args[:len(n.args)-1], p.buildSymbolBlock(last, true)
	case n.name == "try" && first.symbol && first.op == opLiteral:
		n.block = p.buildSymbolBlock(first, false)
		if n.block.body.op == opCall {
			n.block.body.args, n.block.body.bare = n.args[1:], len(n.args) == 1
		} else if len(n.args) == 2 {
			n.block.params, n.block.body.right = n.block.params[:1], last
		}
		n.args = nil
	case (n.name == "is_a?" || n.name == "kind_of?") && first.op == opName && classKinds[first.name] != 0:
		first.op, first.value = opLiteral, value.String(first.name)
	}
}

func isFoldOperator(name string) bool { return len(name) == 1 && strings.Contains("+-*/|&", name) }
