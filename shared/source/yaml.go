// Package source parses YAML files into nodes that keep their positions, and
// collects the diagnostics that are reported against them.
package source

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/shared/text"
)

// Limits on one file.
const (
	MaxFileSize = 8 << 20
	// MaxAliased is how many values, and MaxFileSize how much text, aliases may repeat.
	MaxAliased = 200_000
	MaxNesting = 200
	// MaxDiagnostics is how many errors are listed, and how many warnings.
	MaxDiagnostics = 1000
)

// Document is a YAML file and the problems found in it so far.
type Document struct {
	File string
	// Root is Invalid if the file could not be read.
	Root *Node

	source      *sourceText
	diagnostics Diagnostics
	ErrorCount  int
	warnings    int
	// compared counts the names that guesses have looked through.
	compared int
	// Muted drops what the methods of nodes report.
	Muted bool
	// Stored says that this is the source of a plan, which is not checked again.
	Stored bool
}

// Diagnostics returns the problems that ParseYAML and the methods of the
// document's nodes have reported.
func (d *Document) Diagnostics() Diagnostics { return slices.Clone(d.diagnostics).SortUnique() }

// Report adds a diagnostic for the byte range [from, to) of Text, even if d is Muted.
func (d *Document) Report(severity string, from, to int, format string, args ...any) {
	if d.full(severity) {
		return
	}
	f := d.source.locate(from, to)
	f.File, f.Severity, f.Message = d.File, severity, fmt.Sprintf(format, args...)
	if d.count(severity) == MaxDiagnostics {
		f.Message += fmt.Sprintf(" (this file has reached the limit of %d %ss, and no more are listed)", MaxDiagnostics, severity)
	}
	d.diagnostics = append(d.diagnostics, f)
}

// full says that no more diagnostics of a severity are listed, and if so counts this one.
func (d *Document) full(severity string) bool {
	full := severity == SeverityError && d.ErrorCount >= MaxDiagnostics || severity == SeverityWarning && d.warnings >= MaxDiagnostics
	if full {
		d.count(severity)
	}
	return full
}

func (d *Document) count(severity string) int {
	count := &d.warnings
	if severity == SeverityError {
		count = &d.ErrorCount
	}
	*count++
	return *count
}

// ParseYAML reads a file, resolves its aliases, and reports bad syntax,
// repeated keys and the ways in which YAML misreads unquoted text.
func ParseYAML(file string, data []byte) *Document { return (&Document{File: file}).read(data) }

// ParseStored reads the source of a stored plan. It skips the checks of unquoted
// text, and the document starts Muted.
func ParseStored(file string, data []byte) *Document {
	return (&Document{File: file, Stored: true, Muted: true}).read(data)
}

// NewInvalidDocument returns a document for an unreadable file, with message as its only error.
func NewInvalidDocument(file, message string) *Document {
	d := &Document{File: file, source: newSourceText("")}
	d.Root = &Node{Document: d, Line: 1}
	d.Report(SeverityError, 0, 0, "%s", message)
	return d
}

// Text returns the file's decoded text, with "\n" line endings.
func (d *Document) Text() string { return d.source.text }

func (d *Document) read(data []byte) *Document {
	d.Root = &Node{Document: d, Line: 1}
	text, err := DecodeFile(data)
	d.source = newSourceText(text)
	if err != nil {
		d.Report(SeverityError, len(text), len(text), "%v", err)
	} else if root := d.parse(); root != nil {
		d.Root = d.build(root)
	}
	return d
}

// DecodeFile returns a file's text with plain line ends, or as much of it as
// comes before a fault.
func DecodeFile(data []byte) (string, error) {
	if len(data) > MaxFileSize {
		return "", ErrTooLarge
	}
	decoded, err := text.Decode(data, "")
	prefix, _, hasNUL := strings.Cut(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), "\x00")
	if err != nil || hasNUL {
		return prefix, errors.New("this is not UTF-8 text; save the file as UTF-8")
	}
	return prefix, nil
}

// ErrTooLarge is the error for a file that exceeds MaxFileSize.
var ErrTooLarge = fmt.Errorf("the file is larger than the limit of %d MB", MaxFileSize>>20)

// parse goes on past a line that only lacks quotes, so that one run also shows
// the rest of the file's problems.
func (d *Document) parse() *yaml.Node {
	const workLimit = 4 << 20 // bytes parsed again
	text := d.source
	for work := 0; ; work += len(text.text) {
		root, extra, err := compose(text.text)
		if extra != nil {
			at := d.source.offset(extra.Line, 1)
			d.Report(SeverityError, at, at+3, "a second YAML document starts here; a file holds one")
		}
		if err == nil {
			return root
		}
		mended := d.explain(err, text)
		if mended == nil || work > workLimit {
			return nil
		}
		text = mended
	}
}

var versionDirective = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n)*%YAML +1\.)2`)

// compose returns the first document, and the next one that is not empty.
func compose(text string) (root, extra *yaml.Node, err error) {
	// The parser reads YAML 1.2, yet refuses a file that says so.
	loader, err := yaml.NewLoader(strings.NewReader(versionDirective.ReplaceAllString(text, "${1}1")))
	root = &yaml.Node{Kind: yaml.ScalarNode, Line: 1, Column: 1}
	for first := true; err == nil; first = false {
		var document yaml.Node
		if err = loader.Load(&document); err != nil || len(document.Content) == 0 {
			continue
		}
		if content := document.Content[0]; first {
			root = content
		} else if content.Kind != yaml.ScalarNode || content.Value != "" {
			return root, &document, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return root, nil, err
}

// builder turns the parser's nodes into ours.
type builder struct {
	doc     *Document
	anchors map[*yaml.Node]*anchor
	// total grows by each value, and by all that each alias repeats.
	total, aliased size
	deepest        int
	refused        bool
}

type size struct{ values, bytes int }

type anchor struct {
	node   *Node // nil until it is complete
	size   size
	height int
	used   bool
}

func (d *Document) build(root *yaml.Node) *Node {
	b := builder{doc: d, anchors: map[*yaml.Node]*anchor{}}
	n := b.node(root, nil, 0, false)
	if b.refused {
		return &Node{Document: d, Line: 1}
	}
	for y, a := range b.anchors {
		if !a.used && a.node.Kind == Scalar && a.node.Plain {
			at := d.source.offset(y.Line, y.Column)
			d.Report(SeverityWarning, at, at+1+len(y.Anchor), "YAML reads &%s as an anchor and leaves it out of the text; put the value in quotes", y.Anchor)
		}
	}
	return n
}

func (b *builder) refuse(n *Node, format string, args ...any) *Node {
	if !b.refused {
		b.doc.Report(SeverityError, n.Offset, n.Offset+1, format, args...)
	}
	b.refused = true
	return n
}

func (b *builder) node(y *yaml.Node, key *Node, depth int, inFlow bool) *Node {
	n := &Node{Document: b.doc, Line: y.Line, Offset: b.doc.source.offset(y.Line, y.Column), style: y.Style, Key: key, InFlow: inFlow}
	if b.deepest = max(b.deepest, depth); depth > MaxNesting || b.refused {
		return b.refuse(n, "this is nested deeper than the limit of %d levels", MaxNesting)
	}
	if y.Kind == yaml.AliasNode {
		return b.alias(n, y, depth)
	}
	if y.Anchor != "" {
		a, before, deepest := &anchor{}, b.total, b.deepest
		b.anchors[y], b.deepest = a, depth
		defer func() {
			a.node, a.size, a.height = n, size{b.total.values - before.values, b.total.bytes - before.bytes}, b.deepest-depth
			b.deepest = max(b.deepest, deepest)
		}()
	}
	b.total.values++
	b.total.bytes += len(y.Value)
	tagged := y.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(b.doc.source.text[n.Offset:], "! ")
	if tagged && y.Tag != "!!str" {
		if y.Tag != mendedTag {
			n.misreadTag()
		}
		return n
	}
	inFlow = inFlow || y.Style&yaml.FlowStyle != 0
	switch y.Kind {
	case yaml.MappingNode:
		b.mapping(n, y, depth, inFlow)
	case yaml.SequenceNode:
		n.Kind, n.Items = List, make([]*Node, len(y.Content))
		for i, item := range y.Content {
			n.Items[i] = b.node(item, nil, depth+1, inFlow)
		}
	default:
		n.Kind, n.Text, n.Plain = Scalar, y.Value, y.Style&^yaml.FlowStyle == 0
		if tagged || y.Anchor != "" {
			n.Offset += len(properties.FindString(b.doc.source.text[n.Offset:]))
		}
		if !b.doc.Stored {
			n.checkComment()
			n.checkPasted()
		}
	}
	return n
}

func (b *builder) alias(n *Node, y *yaml.Node, depth int) *Node {
	a := b.anchors[y.Alias]
	switch {
	case a == nil: // inside something that was refused
		return n
	case a.node == nil:
		return b.refuse(n, "*%s is inside the value that it repeats", y.Value)
	}
	a.used = true
	for _, count := range []*size{&b.total, &b.aliased} {
		count.values += a.size.values
		count.bytes += a.size.bytes
	}
	if b.aliased.values > MaxAliased || b.aliased.bytes > MaxFileSize {
		return b.refuse(n, "aliases repeat more than the limit of %d values or %d MB", MaxAliased, MaxFileSize>>20)
	}
	if b.deepest = max(b.deepest, depth+a.height); depth+a.height > MaxNesting {
		return b.refuse(n, "this is nested deeper than the limit of %d levels", MaxNesting)
	}
	return a.node
}

func (b *builder) mapping(n *Node, y *yaml.Node, depth int, inFlow bool) {
	n.Kind, n.Pairs = Mapping, make([]Pair, 0, len(y.Content)/2)
	seen := make(map[string]*Node, len(y.Content)/2)
	var merged []Pair
	for i := 0; i+1 < len(y.Content); i += 2 {
		key := b.node(y.Content[i], nil, depth+1, inFlow)
		item := b.node(y.Content[i+1], key, depth+1, inFlow)
		switch first := seen[key.Text]; {
		case key.Kind == Invalid:
			n.Partial = true
		case key.Kind != Scalar:
			b.doc.Report(SeverityError, n.Offset, key.Offset+1, "YAML reads these braces as a mapping; put the value in quotes, and write ${…} for a formula in text")
			n.Kind = Invalid
		case inFlow && key.lacksColon(item):
			n.splitByComma(key)
		case key.Plain && key.Text == "<<":
			for _, from := range item.AsList() {
				merged = append(merged, from.Entries()...)
			}
		case strings.HasPrefix(key.Text, "\u00a0"):
			key.ErrorAt(0, 2, "this line is indented with no-break spaces, as pasted text often is; use ordinary spaces")
			n.Partial = true
		case first != nil:
			key.Errorf("%s is given twice; the first is on line %d", key.Text, first.Line)
		default:
			seen[key.Text] = key
			n.Pairs = append(n.Pairs, Pair{key, item})
		}
	}
	for _, pair := range merged {
		if seen[pair.Key.Text] == nil {
			seen[pair.Key.Text] = pair.Key
			n.Pairs = append(n.Pairs, pair)
		}
	}
}
