// Package xml reads XML files into records.
package xml

import (
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/value"
)

// Connector offers xml.parse.
func Connector() action.Connector { return action.Connector{Actions: []*action.Spec{parse}} }

type inputs struct {
	Content  value.Value `input:"content,required" help:"A file, or text."`
	Each     string      `input:"each" help:"An element's name. These elements are streamed to items instead of value."`
	Lists    []string    `input:"lists" help:"Names of elements that are a list even where there is only one."`
	Encoding string      `input:"encoding" help:"The file's encoding. Unless set, that of its byte order mark or its declaration, or UTF-8."`
}

var parse = action.Define(action.Spec{
	Name:    "xml.parse",
	Help:    "Read XML. An element is its text, or a record of its attributes (@name), its children and its text (#text).",
	Example: "id: orders\nxml.parse:\n  content: <orders><order id=\"1\"><line>K1</line></order></orders>\n  each: order\n  lists: line\n",
	Offline: true,
	Timeout: content.Timeout,
	Output:  value.RecordOf(value.Field{Name: "value", Type: value.AnyRecord}, value.Field{Name: "items", Type: value.ListOf(nil)}),
	Check:   content.CheckEncoding,
}, func(ctx context.Context, call *action.Call, in inputs) (value.Value, error) {
	if value.KindOf(in.Content) == value.KindString {
		in.Encoding = "utf-8" // it is decoded already, whatever it declares
	}
	v, err := value.FileType.Conform(in.Content, call.Zone)
	if err != nil {
		return nil, action.Errorf(action.TypeInput, "content must be a file or text, not %s", value.Describe(in.Content))
	}
	file := v.(*value.File)
	out, err := in.read(ctx, file, call.Blobs)
	return out, content.Named(file, err)
})

const (
	maxHeldBytes = 16 << 20
	maxDepth     = 90 // each level may be a list of records, and values nest 200 deep
)

var (
	errTooLarge = fmt.Errorf("at most %d MB of XML are held at once; set each to the name of the element that repeats", maxHeldBytes>>20)
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)`)
)

func (in inputs) read(ctx context.Context, file *value.File, blobs value.Blobs) (value.Value, error) {
	r, err := content.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	source := bufio.NewReader(r)
	start, err := source.Peek(200)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
	if m := declaration.FindSubmatch(start); m != nil && !strings.HasPrefix(strings.ToLower(string(m[1])), "utf-16") {
		in.Encoding = cmp.Or(in.Encoding, string(m[1]))
	}
	text, err := content.NewTextReader(source, in.Encoding, "XML")
	if err != nil {
		return nil, err
	}
	if in.Each == "" && file.Size > maxHeldBytes {
		return nil, errTooLarge
	}
	p := &parser{inputs: in, items: value.NewListWriter(blobs), budget: &content.Budget{R: text, Limit: maxHeldBytes, Spent: errTooLarge}}
	p.reader = &trackingReader{Reader: bufio.NewReader(p.budget)}
	p.Decoder = xml.NewDecoder(p.reader)
	p.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	p.Entity = xml.HTMLEntity
	document, err := p.element(nil, 0, false, false)
	if p.similarName != "" && !p.hasItems && (err == nil || errors.Is(err, errTooLarge)) {
		return nil, fmt.Errorf("each is %q, but the element is named %q; XML names are case-sensitive", in.Each, p.similarName)
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		err = fmt.Errorf("invalid XML at line %d: %s", syntax.Line, syntax.Msg)
		if strings.HasPrefix(syntax.Msg, "invalid character entity") {
			err = fmt.Errorf("%w; write & as &amp;, since the entities of a DOCTYPE are never expanded", err)
		}
	}
	if err != nil {
		return nil, err
	}
	items, err := p.items.Finish()
	if err != nil {
		return nil, err
	}
	record, ok := document.(*value.Record)
	if !ok {
		record = value.NewRecord() // the root is the one item
	}
	return value.NewRecord().Set("value", record).Set("items", items), nil
}

type parser struct {
	inputs
	*xml.Decoder
	budget *content.Budget
	reader *trackingReader
	items  *value.ListWriter
	// streamed counts the bytes that are no longer held.
	streamed int64
	rooted   bool
	hasItems bool
	// similarName is an element name that differs from Each only in letter case.
	similarName string
	// declarations are the namespace declarations in scope.
	declarations []xml.Attr
}

func (p *parser) fault(problem string) error {
	line, _ := p.InputPos()
	return &xml.SyntaxError{Line: line, Msg: problem}
}

func local(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// node gathers an element's fields.
type node struct {
	fields  []field
	indexes map[fieldName]int
	text    elementText
	// preservesSpace is true in the scope of xml:space="preserve".
	preservesSpace bool
	hasChildren    bool
}

type field struct {
	name fieldName
	// prefix is that of the field's first occurrence.
	prefix string
	values value.List
}

// addValue appends v to a field, whose prefix it finds in declarations.
func (n *node) addValue(name fieldName, declarations []xml.Attr, v value.Value) {
	index, exists := n.indexes[name]
	if !exists {
		if n.indexes == nil {
			n.indexes = map[fieldName]int{}
		}
		index, n.indexes[name] = len(n.fields), len(n.fields)
		n.fields = append(n.fields, field{name: name, prefix: findPrefix(name, declarations)})
	}
	n.fields[index].values = append(n.fields[index].values, v)
}

// element reads to the end of an element, or at depth 0 of the document.
func (p *parser) element(attributes []xml.Attr, depth int, inItem, preservesSpace bool) (value.Value, error) {
	if depth > maxDepth {
		return nil, p.fault(fmt.Sprintf("elements may nest at most %d deep", maxDepth))
	}
	n := node{preservesSpace: preservesSpace}
	null := false
	for _, a := range attributes {
		if a.Name == (xml.Name{Space: xmlNamespace, Local: "space"}) {
			n.preservesSpace = a.Value == "preserve"
		}
		switch {
		case isDeclaration(a):
		case a.Name == xml.Name{Space: "http://www.w3.org/2001/XMLSchema-instance", Local: "nil"}:
			null = a.Value == "true" || a.Value == "1"
		default:
			name := fieldName{namespace: a.Name.Space, local: "@" + a.Name.Local}
			if _, isDuplicate := n.indexes[name]; isDuplicate {
				return nil, p.fault("the attribute " + a.Name.Local + " is repeated")
			}
			n.addValue(name, p.declarations, value.String(a.Value))
		}
	}
	for {
		offset := p.InputOffset()
		if offset-p.streamed > maxHeldBytes {
			return nil, errTooLarge
		}
		token, err := p.Token()
		switch {
		case errors.Is(err, io.EOF) && !p.rooted:
			return nil, p.fault("there is no element")
		case errors.Is(err, io.EOF):
			return p.finish(n, false), nil
		case err != nil:
			return nil, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			return p.finish(n, null), nil
		case xml.CharData:
			blank := len(strings.TrimSpace(string(token))) == 0
			if depth == 0 && !blank {
				return nil, p.fault("there is text outside the root element")
			}
			isCDATA := p.reader.isAfterCDATA()
			isSignificant := !blank || isCDATA || n.preservesSpace && (!n.hasChildren || p.Each == "")
			if depth == 0 || !isSignificant && n.text.end == 0 && !inItem {
				p.streamed += p.InputOffset() - offset
			} else {
				n.text.appendToken(token, isCDATA)
			}
		case xml.StartElement:
			if depth == 0 && p.rooted {
				return nil, p.fault("there is a second root element")
			}
			p.rooted, n.hasChildren = true, true
			isItem := !inItem && token.Name.Local == local(p.Each)
			if isItem {
				p.hasItems = true
			} else if !p.hasItems && strings.EqualFold(token.Name.Local, local(p.Each)) {
				p.similarName = token.Name.Local
			}
			outerCount := len(p.declarations)
			for _, attribute := range token.Attr {
				if isDeclaration(attribute) {
					p.declarations = append(p.declarations, attribute)
				}
			}
			if len(p.declarations) > maxDeclarations {
				return nil, p.fault(fmt.Sprintf("at most %d namespace declarations may be in scope", maxDeclarations))
			}
			child, err := p.element(token.Attr, depth+1, inItem || isItem, n.preservesSpace)
			if err == nil && isItem {
				err = p.items.Append(child)
				p.streamed += p.InputOffset() - offset
				p.budget.Renew()
			} else {
				n.addValue(fieldName{namespace: token.Name.Space, local: token.Name.Local}, p.declarations, child)
			}
			p.declarations = p.declarations[:outerCount]
			if err != nil {
				return nil, err
			}
		}
	}
}

func (p *parser) finish(n node, null bool) value.Value {
	text := value.String(n.text.getText(n.preservesSpace, n.hasChildren))
	switch {
	case n.fields == nil && null:
		return nil
	case n.fields == nil:
		return text
	case text != "":
		n.addValue(fieldName{local: "#text"}, nil, text)
	}
	values := make([]value.Value, len(n.fields))
	for index, f := range n.fields {
		values[index] = f.values
		if len(f.values) == 1 && !slices.ContainsFunc(p.Lists, func(name string) bool { return local(name) == f.name.local }) {
			values[index] = f.values[0]
		}
	}
	return value.NewShape(n.buildKeys()...).Record(values...)
}
