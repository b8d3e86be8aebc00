package formula

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"sync"

	"github.com/tadka/tadka/shared/value"
)

// evaluator is the state of one Eval. It fails by panicking with an *Error.
type evaluator struct {
	formula *Formula
	env     Env
	// at is the node to blame for a failure.
	at *node
	// work is limited to maxWork less withheldWork. It includes skippedWork, which cache made unnecessary.
	work, skippedWork, withheldWork int
	// cache may be nil.
	cache *Cache
	// lastInput is the latest node whose value was a name of env, or a field inside one.
	lastInput *node
	// storablePrefixes are the leading elements, of lists and records, that need no export.
	storablePrefixes [][]value.Value
	locals           []value.Value
	stack            []value.Value // the arguments of the calls under way
	// missing is the last field read that a record lacked.
	missing *node
	// built is set once the result may be something other than a part of the input.
	built bool
	// regexes are those compiled from interpolated text.
	regexes map[string]*regex
}

var evaluators = sync.Pool{New: func() any { return new(evaluator) }}

// Eval computes the formula. Its error is an *Error.
func (f *Formula) Eval(env Env) (value.Value, error) {
	v, _, err := f.EvalEntry(env)
	return v, err
}

// EvalEntry is Eval for an entry of a write. absent says that the formula only
// reads a field (a.b, a["b"] or a&.b) that the record lacks.
func (f *Formula) EvalEntry(env Env) (v value.Value, absent bool, err error) {
	defer catch(&err)
	cache := getCache(env)
	if cache != nil && cache.Memo != nil {
		if stored, isFound := cache.Memo.GetResult(f); isFound {
			return stored.Value, stored.IsAbsent, nil
		}
	}
	e := evaluators.Get().(*evaluator)
	e.formula, e.env, e.at, e.cache = f, env, f.root, cache
	if cache != nil && cache.WorkBudget > 0 {
		e.withheldWork = maxWork - cache.WorkBudget
	}
	if f.locals > 0 {
		e.locals = slices.Grow(e.locals, f.locals)[:f.locals]
	}
	result := e.eval(f.root)
	if e.at = f.root; e.built {
		result = e.export(result)
	}
	absent = result == nil && e.missing == f.root
	if cache != nil {
		cache.Work += e.work - e.skippedWork
		if cache.Memo != nil {
			cache.Memo.PutResult(f, Result{result, absent}, e.work-e.skippedWork)
		}
	}
	clear(e.locals)
	clear(e.storablePrefixes)
	*e = evaluator{locals: e.locals[:0], stack: e.stack, storablePrefixes: e.storablePrefixes[:0]}
	evaluators.Put(e)
	return result, absent, nil
}

func (e *evaluator) fail(format string, args ...any) {
	panic(e.at.problem(fmt.Sprintf(format, args...), nil))
}

// mistyped fails because of the kinds of the culprits. Nil is a matter of data, not of type.
func (e *evaluator) mistyped(message string, culprits ...value.Value) {
	if slices.Contains(culprits, nil) {
		e.fail("%s", message)
	}
	panic(e.at.problem(message, errType))
}

// check fails with err, if there is one, as the cause.
func (e *evaluator) check(err error) {
	if err != nil {
		panic(e.at.problem(err.Error(), err))
	}
}

func (e *evaluator) spend(steps int) {
	if e.work += steps; e.work > maxWork-e.withheldWork {
		e.overspent()
	}
}

// spendSkipped counts steps toward the limit of work, although they were not performed.
func (e *evaluator) spendSkipped(steps int) {
	e.spend(steps)
	e.skippedWork += steps
}

func (e *evaluator) overspent() {
	if e.work <= maxWork {
		e.check(ErrWorkBudget)
	}
	e.fail("the formula takes more than %d steps of work; split it up with foreach", maxWork)
}

// limitItems and limitText refuse a list or a text that is about to be too long.
func (e *evaluator) limitItems(n int) {
	if n > maxItems {
		e.fail("a formula may build a list of at most %d items", maxItems)
	}
}

func (e *evaluator) limitText(n int) {
	if n > maxText {
		e.fail("a formula may build text of at most %d MB", maxText>>20)
	}
}

func (e *evaluator) write(out *strings.Builder, s string) {
	e.limitText(out.Len() + len(s))
	e.spend(1 + len(s)/bytesPerStep)
	out.WriteString(s)
}

func (e *evaluator) eval(n *node) value.Value {
	switch n.op {
	case opLiteral:
		if _, ok := n.value.(*regex); ok {
			e.built = true
		}
		return n.value
	case opLocal:
		return e.locals[n.slot]
	case opName:
		if v, ok := e.env.Name(n.name); ok {
			e.lastInput = n
			return v
		}
		if e.at = n; n.methods == nil {
			e.mistyped("there is nothing named " + n.name)
		}
		return e.invoke(n, n.methods[0], nil)
	case opFunction:
		if e.at = n; n.methods == nil {
			e.mistyped(noFunction(n.name))
		}
		return e.invoke(n, n.methods[0], nil)
	case opCall, opIndex:
		self := e.eval(n.left)
		if self == nil && n.safe {
			if e.missing == n.left && (n.readsAbsentField(pick(n.methods, isRecord)) || n.op == opIndex) {
				e.missing = n
			}
			return nil
		}
		if n.op == opIndex {
			return e.evalIndex(n, self)
		}
		return e.evalCall(n, self)
	case opBinary:
		a, b := e.eval(n.left), e.eval(n.right)
		e.at = n
		return e.binary(n.name, a, b)
	case opNot:
		return value.Bool(!value.Truthy(e.eval(n.left)))
	case opAnd, opOr:
		if v := e.eval(n.left); value.Truthy(v) == (n.op == opOr) {
			return v
		}
		return e.eval(n.right)
	case opIf:
		if value.Truthy(e.eval(n.left)) {
			return e.eval(n.args[0])
		}
		return e.eval(n.args[1])
	}
	e.built = true
	return e.build(n)
}

// build evaluates the nodes that make a new value.
func (e *evaluator) build(n *node) value.Value {
	switch n.op {
	case opNegate:
		v := e.eval(n.left)
		e.at = n
		return e.negate(v)
	case opCase:
		return e.evalCase(n)
	case opRange:
		from, to := e.evalOptional(n.left), e.evalOptional(n.right)
		if e.at = n; from == nil && n.left != nil || to == nil && n.right != nil {
			e.fail("an end of this range is nil")
		}
		return e.newSpan(from, to, n.name == "...")
	case opList:
		list := make(value.List, len(n.args))
		for i, item := range n.args {
			list[i] = e.eval(item)
		}
		return list
	case opHash:
		return e.evalHash(n)
	case opHTML:
		return value.HTML(e.interpolate(n, e.markup))
	case opRegex:
		return e.regexOf(e.interpolate(n, e.regexSource), n.name)
	}
	return value.String(e.interpolate(n, e.toText))
}

func (e *evaluator) evalOptional(n *node) value.Value {
	if n == nil {
		return nil
	}
	return e.eval(n)
}

func (e *evaluator) evalHash(n *node) value.Value {
	if n.shape != nil {
		values := make([]value.Value, len(n.args)/2)
		for i := range values {
			values[i] = e.eval(n.args[2*i+1])
		}
		return n.shape.Record(values...)
	}
	h := e.newHash()
	for i := 0; i < len(n.args); i += 2 {
		h.set(e.eval(n.args[i]), e.eval(n.args[i+1]))
	}
	return h.done()
}

func (e *evaluator) evalCase(n *node) value.Value {
	subject := e.evalOptional(n.left)
	for i := 0; i < len(n.args); i += 2 {
		for _, test := range n.args[i].args {
			v := e.eval(test)
			if e.at = test; n.left == nil && value.Truthy(v) || n.left != nil && e.fits(v, subject) {
				return e.eval(n.args[i+1])
			}
		}
	}
	return e.eval(n.right)
}

// fits is Ruby's ===: a range covers, a regex matches and anything else equals.
func (e *evaluator) fits(pattern, v value.Value) bool {
	switch pattern := pattern.(type) {
	case *span:
		return e.covers(pattern, v)
	case *regex:
		return kindsOf(v)&isText != 0 && e.match(pattern, raw(v)) != nil
	}
	return e.equal(pattern, v)
}

func (e *evaluator) interpolate(n *node, spell func(value.Value) string) string {
	out := value.TextBuilder{Appender: e.cache.getAppender()}
	for _, part := range n.args {
		v, format := e.eval(part), spell
		e.at = n
		if part.written {
			format = raw
		}
		text := format(v)
		e.limitText(out.Len() + len(text))
		e.spend(1)
		e.spendSkipped(len(text) / bytesPerStep) // copying text is much cheaper than a step
		out.Add(text)
	}
	return out.String()
}

// markup spells v as HTML. The items of a list follow one another.
func (e *evaluator) markup(v value.Value) string {
	switch v := v.(type) {
	case value.HTML:
		return string(v)
	case value.Sequence:
		var out strings.Builder
		e.flatten(v, -1, 0, func(item value.Value) { e.write(&out, e.markup(item)) })
		return out.String()
	}
	return html.EscapeString(e.toText(v))
}

func (e *evaluator) evalCall(n *node, self value.Value) value.Value {
	kind := kindsOf(self)
	if n.bare && kind&(isRecord|isFile) != 0 {
		if v, found := e.fieldOf(self, n.name); found {
			if e.lastInput == n.left {
				e.noteInput(n, v)
			}
			return v
		}
	}
	m := pick(n.methods, kind)
	e.at = n
	if kind == isRecord && !m.standsAlone() {
		switch pairMethod := n.findPairMethod(); {
		case n.mayBeField() && getMatchData(self) != nil:
			e.fail("a match has no group or method %s", n.name)
		case n.readsAbsentField(m):
			e.missing = n
			return nil
		case n.absence == absentIsAmbiguous:
			e.fail("%s", describeAmbiguity(n.name))
		case m == nil && pairMethod != nil:
			return e.invoke(n, pairMethod, e.pairs(self))
		}
	}
	if m == nil {
		e.mistyped(noMethod(n, value.KindOf(self)), self)
	}
	return e.invoke(n, m, self)
}

func (e *evaluator) fieldOf(self value.Value, name string) (value.Value, bool) {
	switch self := self.(type) {
	case *value.Record:
		return self.Lookup(name)
	case *value.File:
		return self.Fields().Lookup(name)
	}
	v, isFound := e.lookup(self, value.String(name))
	if match := getMatchData(self); !isFound && match != nil {
		return match.getProperty(name)
	}
	return v, isFound
}

func (e *evaluator) invoke(n *node, m *method, self value.Value) value.Value {
	base := len(e.stack)
	for _, arg := range n.args {
		v := e.eval(arg)
		e.stack = append(e.stack, v)
	}
	e.at, e.built = n, true
	c := call{evaluator: e, node: n, self: self, args: slices.Clip(e.stack[base:])}
	if last := len(c.args) - 1; m.keywords != nil && last >= m.required {
		if options, ok := c.args[last].(*value.Record); ok {
			c.args, c.options = c.args[:last], options
			e.checkOptions(n, m, options)
		}
	}
	if problem := m.misuse(n, len(c.args)); problem != "" {
		if self == nil && n.op == opCall {
			e.fail("%s", noMethod(n, value.KindNull))
		}
		e.mistyped(problem)
	}
	for i, arg := range c.args {
		if p := m.param(i); p.accepts&kindsOf(arg) == 0 {
			e.mistyped(p.refusal(n, value.KindOf(arg)), arg)
		}
	}
	e.spend(2)
	v := m.run(c)
	if s, ok := v.(value.String); ok {
		e.limitText(len(s))
	}
	clear(e.stack[base:])
	e.stack = e.stack[:base]
	return v
}

func (e *evaluator) checkOptions(n *node, m *method, options *value.Record) {
	for name, v := range options.All() {
		p, problem := m.keyword(n, name)
		if problem == "" && p.accepts&kindsOf(v) == 0 {
			problem = p.refusal(n, value.KindOf(v))
		}
		if problem != "" {
			e.mistyped(problem)
		}
	}
}
