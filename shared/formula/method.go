package formula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// decl declares a method or a function, for the evaluator, the checker and the manual.
//
// A signature reads "receiver.name,alias(param, optional?, many*, keyword: type) {yields}? result".
// A function has no receiver. What a block is given and the result are type
// expressions, which typeOf reads. The example is "formula → its result as JSON".
type decl struct {
	signature, help, example string
	run                      func(call) value.Value
}

type section struct {
	title string
	decls []decl
}

func sections() []section {
	return []section{
		{"Any value", anyMethods()},
		{"Text", slices.Concat(textMethods(), listTextEditingMethods())},
		{"Case and inflection", listInflectionMethods()},
		{"Patterns", patternMethods()},
		{"Numbers and durations", numberMethods()},
		{"Dates and times", slices.Concat(dateMethods(), listCalendarMethods())},
		{"Lists and ranges", slices.Concat(listMethods(), listReshapingMethods())},
		{"Lists, with blocks", blockMethods()},
		{"Records", recordMethods()},
		{"JSON, CSV, XML and forms", formatMethods()},
		{"Encodings and digests", encodingMethods()},
		{"Values inside JSON, queries, URLs and files", listEmbeddingMethods()},
		{"Countries, currencies and states", geoMethods()},
		{"Functions", slices.Concat(functions(), listClassFunctions(), cryptoFunctions(), yamlFunctions())},
	}
}

type param struct {
	name, types string
	accepts     kinds
}

type method struct {
	decl
	receiver         string
	on               kinds
	names            []string
	params, keywords []param
	required         int
	variadic         bool
	yields           []string
	needsBlock       bool
	result           string
}

type catalog struct{ methods, functions map[string][]*method }

var (
	loaded   catalog
	loadOnce sync.Once
)

// library indexes the declarations, on first use.
func library() *catalog {
	loadOnce.Do(func() {
		loaded = catalog{map[string][]*method{}, map[string][]*method{}}
		for _, s := range sections() {
			for _, d := range s.decls {
				m, index := declare(d), loaded.methods
				if m.receiver == "" {
					index = loaded.functions
				}
				for _, name := range m.names {
					index[name] = append(index[name], m)
				}
			}
		}
	})
	return &loaded
}

func declare(d decl) *method {
	m := &method{decl: d, on: isAny}
	head, rest, _ := strings.Cut(d.signature, "(")
	params, rest, _ := strings.Cut(rest, ") ")
	if receiver, names, found := strings.Cut(head, "."); found && !strings.HasSuffix(receiver, "workato") && !slices.Contains(classNames, receiver) {
		m.receiver, m.on, head = receiver, parseKinds(receiver), names
	}
	m.names = strings.Split(head, ",")
	for text := range strings.SplitSeq(params, ", ") {
		if name, types, found := strings.Cut(text, ": "); found {
			m.keywords = append(m.keywords, param{name, types, parseKinds(types) | isNull})
		} else if types := strings.TrimRight(text, "?*"); types != "" {
			m.params = append(m.params, param{"", types, parseKinds(types)})
			if m.variadic = strings.HasSuffix(text, "*"); types == text {
				m.required++
			}
		}
	}
	if yields, after, found := strings.Cut(rest, "}"); found {
		m.yields, m.needsBlock = strings.Split(yields[1:], ", "), after[0] != '?'
		rest = strings.TrimLeft(after, "? ")
	}
	m.result = rest
	return m
}

// pick chooses the method for a receiver: the one for its own kind, or else the one for any value.
func pick(methods []*method, receiver kinds) (found *method) {
	for _, m := range methods {
		if m.on&receiver != 0 && (found == nil || found.on == isAny) {
			found = m
		}
	}
	return found
}

// methodNames lists, in order, the methods that a receiver has.
func methodNames(index map[string][]*method, receiver kinds) (names []string) {
	for name, methods := range index {
		if pick(methods, receiver) != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// misuse says what is wrong with the number of arguments or with the block, if anything.
func (m *method) misuse(n *node, args int) string {
	switch {
	case args < m.required || args > len(m.params) && !m.variadic:
		count := fmt.Sprint(m.required)
		if m.variadic {
			count = "at least " + count
		} else if len(m.params) > m.required {
			count += fmt.Sprint(" to ", len(m.params))
		}
		if count == "1" || count == "at least 1" {
			return fmt.Sprintf("%s takes %s argument, not %d", n.name, count, args)
		}
		return fmt.Sprintf("%s takes %s arguments, not %d", n.name, count, args)
	case n.block == nil && m.needsBlock:
		return fmt.Sprintf("%s needs a block, as in %s { |x| … }", n.name, n.name)
	case n.block != nil && m.yields == nil:
		return n.name + " takes no block"
	}
	return ""
}

// standsAlone reports whether the method can be called as a field is read.
func (m *method) standsAlone() bool { return m != nil && m.required == 0 && !m.needsBlock }

func (m *method) param(i int) param { return m.params[min(i, len(m.params)-1)] }

// keyword finds a keyword parameter, or says that there is none.
func (m *method) keyword(n *node, name string) (p param, problem string) {
	var names []string
	for _, k := range m.keywords {
		if k.name == name {
			return k, ""
		}
		names = append(names, k.name)
	}
	return p, fmt.Sprintf("%s has no option %s; it has %s", n.name, name, strings.Join(names, ", "))
}

func (p param) refusal(n *node, got value.Kind) string {
	if p.name != "" {
		return fmt.Sprintf("%s: of %s must be %s, not %s", p.name, n.name, phrases(p.types), phrase(got))
	}
	return fmt.Sprintf("%s takes %s, not %s", n.name, phrases(p.types), phrase(got))
}

func noMethod(n *node, kind value.Kind) string {
	if kind == value.KindNull {
		return fmt.Sprintf("cannot read %s of nil; write &.%s to get nil instead", n.name, n.name)
	}
	return fmt.Sprintf("%s has no method %s%s", phrase(kind), n.name, text.DidYouMean(n.name, methodNames(library().methods, kindsNamed(kind))))
}

func noFunction(name string) string {
	candidates := text.FilterTypoCandidates(name, methodNames(library().functions, isAny))
	return "there is no function " + name + cmp.Or(ExplainSecretAccess(name), text.DidYouMean(name, candidates))
}

// ExplainSecretAccess ends a message about an unknown name or function that is an attempt to read a secret.
// It is "" for any other name.
func ExplainSecretAccess(name string) string {
	switch strings.ToLower(name) {
	case "secret", "secrets", "get_secret", "credential", "credentials", "env", "getenv":
		return "; formulas cannot read secrets or environment variables, so put {secret: NAME} in a connection, or use props for other settings"
	}
	return ""
}

// call is one use of a method. Its arguments have the declared kinds, and are
// valid only until the method returns.
type call struct {
	*evaluator
	node    *node
	self    value.Value
	args    []value.Value
	options *value.Record
}

// raw is the content of a string, of HTML or of binary data.
func raw(v value.Value) string {
	if s, ok := v.(value.String); ok {
		return string(s)
	}
	s, _ := value.Text(resolveRational(v)) // only a list can fail
	return s
}

// text is the receiver's text, paid for as if it were all read.
func (c call) text() string {
	s := raw(c.self)
	c.spend(len(s) / bytesPerStep)
	return s
}

func (c call) arg(i int) value.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

func (c call) textArg(i int, otherwise string) string {
	if c.arg(i) == nil {
		return otherwise
	}
	return raw(c.args[i])
}

func (c call) intArg(i, otherwise int) int {
	if c.arg(i) == nil {
		return otherwise
	}
	return c.small(c.args[i])
}

// countArg is an argument that cannot be less than least.
func (c call) countArg(i, least int) int {
	n := c.intArg(i, least)
	if n < least {
		c.fail("%s takes a number of at least %d, not %d", c.node.name, least, n)
	}
	return n
}

func (c call) option(name, otherwise string) string {
	if v := c.options.Get(name); v != nil {
		return raw(v)
	}
	return otherwise
}

func (c call) hasBlock() bool { return c.node.block != nil }

// yield runs the block on v. With no block it is v itself.
func (c call) yield(v value.Value) value.Value {
	b := c.node.block
	if b == nil {
		return v
	}
	if len(b.params) == 1 {
		c.bind(b.params[0], v)
	} else {
		c.bind(binding{parts: b.params, slot: -1}, v)
	}
	return c.runBlock()
}

// yieldAll runs the block on several values, one for each parameter.
func (c call) yieldAll(values ...value.Value) value.Value {
	c.bindEach(c.node.block.params, values)
	return c.runBlock()
}

func (c call) runBlock() value.Value {
	c.spend(c.node.block.cost)
	v := c.eval(c.node.block.body)
	c.at = c.node
	return v
}

func (e *evaluator) bind(b binding, v value.Value) {
	if b.parts == nil && b.slot >= 0 {
		e.locals[b.slot] = v
	} else if list, ok := v.(value.Sequence); ok {
		e.bindEach(b.parts, e.slice(list, 0, min(list.Len(), len(b.parts))))
	} else {
		e.bindEach(b.parts, []value.Value{v})
	}
}

func (e *evaluator) bindEach(params []binding, values []value.Value) {
	for i, p := range params {
		if i < len(values) {
			e.bind(p, values[i])
		} else {
			e.bind(p, nil)
		}
	}
}
