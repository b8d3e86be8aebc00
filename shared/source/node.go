package source

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// NodeKind is the shape of a Node.
type NodeKind int

const (
	// Invalid is a node whose fault has been reported. Nothing more is said of it.
	Invalid NodeKind = iota
	Scalar
	List
	Mapping
)

// Node is a piece of a Document. Its methods report what is wrong to the
// document and return a zero value. A nil *Node is a key that was not given:
// it has no entries or elements, and every As method gives zero.
type Node struct {
	Kind NodeKind
	Line int
	// Text is a scalar's, and Plain says that it was written without quotes.
	Text  string
	Plain bool
	Items []*Node
	Pairs []Pair

	Document *Document
	Offset   int // in bytes from the start of Document.Text
	style    yaml.Style
	Key      *Node // that it is the value of
	InFlow   bool  // inside {…} or […]
	// Partial says that an entry was lost to a reported fault, so no key is called missing.
	Partial bool
}

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *Node }

// Errorf reports an error at the node.
func (n *Node) Errorf(format string, args ...any) { n.report(SeverityError, format, args...) }

// Warnf reports a warning at the node.
func (n *Node) Warnf(format string, args ...any) { n.report(SeverityWarning, format, args...) }

func (n *Node) report(severity, format string, args ...any) {
	if n.Kind != Invalid && !n.Document.Muted && !n.Document.full(severity) {
		start, end := n.extent()
		n.Document.Report(severity, start, end, format, args...)
	}
}

// ErrorAt reports an error at Text[from:to].
func (n *Node) ErrorAt(from, to int, format string, args ...any) {
	if !n.Document.Muted && !n.Document.full(SeverityError) {
		start, end := n.span(from, to)
		n.Document.Report(SeverityError, start, end, format, args...)
	}
}

// IsLiteralBlock reports whether n is a scalar written after |, whose lines are those of the document.
func (n *Node) IsLiteralBlock() bool { return n.style&yaml.LiteralStyle != 0 }

// GetHead is where to report what a value lacks: its key, if it has one.
func (n *Node) GetHead() *Node {
	if n.Key != nil && n.Kind != Invalid {
		return n.Key
	}
	return n
}

// GetLabel names the node in a message.
func (n *Node) GetLabel() string {
	if n.Key != nil {
		return n.Key.Text
	}
	return "this"
}

// IsNull is true for `null` and for nothing at all.
func (n *Node) IsNull() bool {
	return n == nil || n.Kind == Scalar && n.Plain && (n.Text == "" || n.Text == "null")
}

// Is reports whether n is a non-null node of that kind.
func (n *Node) Is(kind NodeKind) bool { return n != nil && n.Kind == kind && !n.IsNull() }

// IsInvalid reports whether n is non-nil and of kind Invalid.
func (n *Node) IsInvalid() bool { return n != nil && n.Kind == Invalid }

// Describe names what the node is, to follow "not".
func (n *Node) Describe() string {
	switch {
	case n.Kind == Mapping:
		return "a mapping"
	case n.Kind == List:
		return "a list"
	case n.IsNull():
		return "empty"
	}
	return value.Describe(value.String(n.Text))
}

// Get returns the value of a mapping's key, or nil.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, pair := range n.Pairs {
			if pair.Key.Text == key {
				return pair.Value
			}
		}
	}
	return nil
}

// OmitKeys returns a mapping less some keys.
func (n *Node) OmitKeys(keys ...string) *Node {
	rest := *n
	rest.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(p Pair) bool { return slices.Contains(keys, p.Key.Text) })
	return &rest
}

// Entries returns the pairs of what must be a mapping or null.
func (n *Node) Entries() []Pair {
	if n.IsNull() {
		return nil
	}
	if n.Kind != Mapping {
		n.Errorf("%s must be a mapping of keys to values, not %s", n.GetLabel(), n.Describe())
		return nil
	}
	return n.Pairs
}

// Elements returns the items of what must be a list or null.
func (n *Node) Elements() []*Node {
	if n.IsNull() {
		return nil
	}
	if n.Kind != List {
		n.Errorf("%s must be a list, with a dash before each item, not %s", n.GetLabel(), n.Describe())
	}
	return n.Items
}

// AsList returns the items of a list, or n itself as the only item.
func (n *Node) AsList() []*Node {
	if n.IsNull() || n.Kind == List {
		return n.Elements()
	}
	return []*Node{n}
}

// Only reports each key of a mapping that is not among keys. what names the
// mapping: "a rule".
func (n *Node) Only(what string, keys ...string) {
	for _, pair := range n.Entries() {
		if !slices.Contains(keys, pair.Key.Text) {
			pair.Key.Errorf("%s is not a key of %s%s", pair.Key.Text, what, n.Document.SuggestOrListNames(pair.Key.Text, keys))
		}
	}
}

// Need returns the value of a key, and reports it if it is missing, unless a
// misspelling of it is there to be reported by Only.
func (n *Node) Need(what, key string) *Node {
	found := n.Get(key)
	if found == nil && n.IsMissingKey(key, nil) {
		n.GetHead().Errorf("%s needs %s", what, key)
	}
	return found
}

// IsMissingKey says whether a key that the mapping does not have is worth a diagnostic of
// its own. The known keys are not taken for misspellings of it.
func (n *Node) IsMissingKey(key string, known []string) bool {
	if n == nil || n.Partial || n.Kind != Mapping && !n.IsNull() {
		return false
	}
	return n.Document.ExceedsSuggestionLimit() || !slices.ContainsFunc(n.Pairs, func(p Pair) bool {
		return text.Suggest(p.Key.Text, []string{key}) != "" && !slices.Contains(known, p.Key.Text)
	})
}

// AsText returns a scalar as it was typed.
func (n *Node) AsText() string {
	if n != nil && !n.Is(Scalar) {
		n.Errorf("%s must be text, not %s", n.GetLabel(), n.Describe())
	}
	if !n.Is(Scalar) {
		return ""
	}
	return n.Text
}

// AsBool returns true or false.
func (n *Node) AsBool() bool {
	if n == nil {
		return false
	}
	v, ok := n.ParseScalar(value.BooleanType).(value.Bool)
	if !ok {
		n.Errorf("%s must be true or false, not %s", n.GetLabel(), n.Describe())
	}
	return bool(v)
}

// AsInt returns a whole number from least to most.
func (n *Node) AsInt(least, most int) int {
	if n == nil {
		return 0
	}
	v, ok := n.ParseScalar(value.IntegerType).(value.Int)
	if !ok || int(v) < least || int(v) > most {
		n.Errorf("%s must be a whole number from %d to %d, not %s", n.GetLabel(), least, most, n.Describe())
	}
	return int(v)
}

// AsDuration returns a duration such as 30s, or a number of seconds.
func (n *Node) AsDuration() time.Duration {
	if n.AsText() == "" {
		return 0
	}
	d, err := value.DurationOf(n.ParseScalar(nil))
	if err != nil {
		n.Errorf("%v", err)
	}
	return d
}

// AsDurationInRange is AsDuration, within bounds.
func (n *Node) AsDurationInRange(least, most time.Duration) time.Duration {
	if n == nil {
		return 0
	}
	before := n.Document.ErrorCount
	d := n.AsDuration()
	if n.Document.ErrorCount == before && (d < least || d > most) {
		n.Errorf("%s must be from %s to %s", n.GetLabel(), value.FormatDuration(least), value.FormatDuration(most))
	}
	return d
}

// AsChoice returns one of choices. Letter case does not matter.
func (n *Node) AsChoice(choices ...string) string {
	text := n.AsText()
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
		return choices[i]
	}
	if n.Is(Scalar) {
		n.Errorf("%s cannot be %s%s", n.GetLabel(), n.Describe(), n.Document.SuggestOrListNames(text, choices))
	}
	return ""
}

// ParseScalar reads a scalar by the type declared for it, which may be nil. What
// does not fit the type is read as if there were none.
func (n *Node) ParseScalar(t *value.Type) value.Value {
	switch {
	case n.IsNull() || n.Kind != Scalar:
		return nil
	case !n.Plain:
		return value.String(n.Text)
	}
	var kind value.Kind
	if t != nil {
		kind = t.Kind
	}
	switch kind {
	case value.KindString, value.KindFile, value.KindDate, value.KindTime:
		return value.String(n.Text)
	case value.KindBoolean:
		if lower := strings.ToLower(n.Text); lower == "true" || lower == "false" {
			return value.Bool(lower == "true")
		}
	}
	if n.Text == "true" || n.Text == "false" {
		return value.Bool(n.Text == "true")
	}
	if strings.Contains("0123456789+-.", n.Text[:1]) {
		number, err := value.ParseNumber(n.Text)
		if err == nil && (kind.IsNumber() || fmt.Sprint(number) == n.Text) {
			return number
		}
	}
	return value.String(n.Text)
}

// Value returns the node as data: t, which may be nil, decides what each plain
// scalar is. Formulas are not evaluated and nothing is refused; use Conformed
// to insist on the type.
func (n *Node) Value(t *value.Type) value.Value {
	switch {
	case n.Is(List):
		list := make(value.List, len(n.Items))
		for i, item := range n.Items {
			list[i] = item.Value(t.GetItem())
		}
		return list
	case n.Is(Mapping):
		record, fields := value.NewRecord(), t.IndexFields()
		for _, pair := range n.Pairs {
			record.Set(pair.Key.Text, pair.Value.Value(fields[pair.Key.Text].Type))
		}
		return record
	}
	return n.ParseScalar(t)
}

// Conformed is Value made to fit t. It reports the part that does not.
func (n *Node) Conformed(t *value.Type, zone *time.Location) value.Value {
	v, err := t.Conform(n.Value(t), zone)
	if err != nil && n != nil {
		n.ReportMismatch(err)
	}
	return v
}

// HasErrors says whether any part of the node was lost to a reported fault.
func (n *Node) HasErrors() bool {
	return n.IsInvalid() || n.Partial || slices.ContainsFunc(n.Items, (*Node).HasErrors) ||
		slices.ContainsFunc(n.Pairs, func(p Pair) bool { return p.Value.HasErrors() })
}
