// Package formula parses, checks and evaluates the Ruby-like formulas of recipes.
package formula

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/value"
)

// The limits of one formula. Work is counted, not timed, so a replay agrees.
const (
	maxSource = 64 << 10
	maxDepth  = 100
	maxWork   = 50_000_000
	maxItems  = 5_000_000
	maxText   = 64 << 20
	// bytesPerStep is how much text one step of work pays for.
	bytesPerStep = 8
)

// Env is all that a formula can see. The same answers give the same result.
type Env interface {
	// Name returns trigger, vars, a step's output and so on, or false for an
	// unknown name. A name wins over a function such as now.
	Name(name string) (value.Value, bool)
	// Now is the time, in the project's zone.
	Now() time.Time
	Zone() *time.Location
	// Random fills p.
	Random(p []byte)
	// Lookup serves lookup, data_table_lookup and data_table_query. Keyword
	// arguments arrive as a last record.
	Lookup(function string, args []value.Value) (value.Value, error)
}

// Fixed is an Env with real randomness and no tables. Its zone is that of At.
type Fixed struct {
	Names *value.Record
	At    time.Time
}

func (f Fixed) Name(name string) (value.Value, bool) { return f.Names.Lookup(name) }
func (f Fixed) Now() time.Time                       { return f.At }
func (f Fixed) Zone() *time.Location                 { return f.At.Location() }
func (Fixed) Random(p []byte)                        { _, _ = rand.Read(p) } // it never fails

func (Fixed) Lookup(string, []value.Value) (value.Value, error) {
	return nil, errors.New("tables can be read only in a step of a recipe")
}

// Error is a problem between two byte offsets of the source.
type Error struct {
	Start, End int
	Message    string
	cause      error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// errType is the cause of the errors that Check foresees on typed input.
var errType = errors.New("wrong type")

// catch ends the panic by which the parser and the evaluator report an *Error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// Formula is a parsed formula. It is safe for concurrent use.
type Formula struct {
	src    string
	root   *node
	locals int
	// symbols are the field names, in the shapes of hash literals, that were
	// written as symbols. They differ from text only in how to_s shows them.
	symbols map[*string]bool
}

// Parse reads a formula, which has no leading "=". Its error is an *Error.
func Parse(src string) (f *Formula, err error) {
	defer catch(&err)
	p := newParser(src)
	if len(src) > maxSource {
		p.tooLong()
	}
	parsed := p.formula()
	if p.at < len(src) {
		p.unexpected("")
	}
	return parsed, nil
}

// Source is the text that was parsed.
func (f *Formula) Source() string { return f.src }

// Read is an outside name, with the field read directly from it, if any.
type Read struct{ Name, Field string }

// Reads lists the outside names read, once each. Bare functions such as now
// are among them, because a name of the same spelling would win.
func (f *Formula) Reads() []Read {
	var reads []Read
	f.root.walk(func(n *node) bool {
		read := Read{Name: n.name}
		if field, ok := n.field(); ok && n.left.op == opName {
			read = Read{n.left.name, field}
		} else if n.op != opName {
			return true
		}
		if !slices.Contains(reads, read) {
			reads = append(reads, read)
		}
		return false
	})
	return reads
}

// UsesTables reports whether Eval may call Env.Lookup.
func (f *Formula) UsesTables() (uses bool) {
	f.root.walk(func(n *node) bool {
		uses = uses || n.readsTable()
		return true
	})
	return uses
}

// Text is text with formulas in it. Literals has one more element than
// Formulas, and they alternate. Offsets are the formulas' starts in the source.
type Text struct {
	Literals []string
	Formulas []*Formula
	Offsets  []int
}

// ParseText reads text with ${formula} and the \${ escape. Its error is an
// *Error with offsets into src.
func ParseText(src string) (*Text, error) {
	text := &Text{}
	var literal strings.Builder
	for at := 0; ; {
		before, _, found := strings.Cut(src[at:], "${")
		at += len(before) + len("${")
		if plain, escaped := strings.CutSuffix(before, `\`); found && escaped {
			literal.WriteString(plain + "${")
			continue
		}
		text.Literals = append(text.Literals, literal.String()+before)
		literal.Reset()
		if !found {
			return text, nil
		}
		f, err := parseEmbedded(src[at:])
		if problem, ok := errors.AsType[*Error](err); ok {
			problem.Start, problem.End = problem.Start+at, problem.End+at
			return nil, problem
		}
		text.Formulas, text.Offsets = append(text.Formulas, f), append(text.Offsets, at)
		at += len(f.src) + len("}")
	}
}

// parseEmbedded reads the formula that follows a "${".
func parseEmbedded(src string) (f *Formula, err error) {
	defer catch(&err)
	p := newParser(src)
	parsed := p.formula()
	if p.at == len(src) {
		p.fail(-len("${"), p.at, `this ${ has no closing }; write \${ for the characters themselves`)
	}
	parsed.src = src[:p.at]
	p.expect("}")
	return parsed, nil
}
