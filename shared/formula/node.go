package formula

import (
	"strings"

	"github.com/tadka/tadka/shared/value"
)

type op uint8

const (
	opLiteral  op = iota // value
	opName               // name
	opLocal              // slot
	opFunction           // name(args)
	opCall               // left.name(args) block
	opIndex              // left[args]
	opBinary             // left name right
	opNegate             // -left
	opNot                // !left
	opAnd                // left && right
	opOr                 // left || right
	opIf                 // left ? args[0] : args[1]
	opCase               // case left, with args as test, result, …, and right as else
	opRange              // left name right; either end may be missing
	opList               // [args]
	opHash               // {args}, keys and values alternating
	opText               // "args"
	opHTML               // html("args")
	opRegex              // /args/name
)

type node struct {
	op op
	// safe marks "&.", and bare a call with no parentheses and no block.
	safe, bare bool
	// absence is set for a call that may read a field.
	absence absenceRule
	// written marks a literal part of interpolated text; symbol, a :symbol.
	written, symbol bool
	start, end      int
	// mark is where the name or the operator starts.
	mark        int
	name        string
	value       value.Value
	slot        int
	left, right *node
	args        []*node
	block       *block
	methods     []*method
	shape       *value.Shape // of a hash whose keys are distinct literal text
}

type block struct {
	params []binding
	body   *node
	cost   int
}

// binding is a block's parameter: a slot, or the parts of a (a, b).
type binding struct {
	slot  int
	parts []binding
}

// walk visits n and, while visit returns true, what is under it.
func (n *node) walk(visit func(*node) bool) {
	if n == nil || !visit(n) {
		return
	}
	n.left.walk(visit)
	for _, arg := range n.args {
		arg.walk(visit)
	}
	n.right.walk(visit)
	if n.block != nil {
		n.block.body.walk(visit)
	}
}

// field returns the name in a.name or a["name"].
func (n *node) field() (string, bool) {
	if n.op == opIndex && len(n.args) == 1 {
		return n.args[0].text()
	}
	return n.name, n.op == opCall && n.bare
}

func (n *node) mayBeField() bool { return n.bare && !strings.HasSuffix(n.name, "?") }

// text returns the content of literal text.
func (n *node) text() (string, bool) {
	s, ok := n.value.(value.String)
	return string(s), ok
}

// problem points at n's own name or operator if it has one, and else at all of n.
func (n *node) problem(message string, cause error) *Error {
	if n.op == opCall || n.op == opFunction || n.op == opBinary {
		return &Error{n.mark, n.mark + len(n.name), message, cause}
	}
	return &Error{n.start, n.end, message, cause}
}
