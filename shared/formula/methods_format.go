package formula

import (
	"encoding/xml"
	"errors"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/tadka/tadka/shared/value"
)

func formatMethods() []decl {
	return []decl{
		{"string|binary|file.from_json,parse_json() any", "The value that JSON text spells.", `'{"a": 1.10}'.from_json → {"a":1.10}`, func(c call) value.Value {
			data := c.data()
			c.spend(len(data) / 2)
			v, err := value.ParseJSON(data)
			c.check(err)
			return v
		}},
		{"list.to_csv(col_sep: string, raw: boolean) string", "One line of CSV, or a line for each item if they are lists or records. Text that a spreadsheet would run gets a leading `'`, unless `raw` is true.", `["a,b", nil, -1, "=A1"].to_csv → "\"a,b\",,-1,'=A1\n"`, toCSV},
		{"record|list.encode_www_form() string", "As a form's body. A list repeats its key.", `{q: "a b", n: [1, 2]}.encode_www_form → "q=a+b&n=1&n=2"`, func(c call) value.Value {
			if kindsOf(c.self) == isRecord {
				c.self = c.pairs(c.self)
			}
			var fields value.List
			for item := range c.each(c.self) {
				pair := c.wrap(item)
				if len(pair) != 2 {
					c.fail("encode_www_form needs a record, or [key, value] pairs")
				}
				for _, v := range c.wrap(pair[1]) {
					if v == nil {
						fields = c.push(fields, value.String(url.QueryEscape(c.toText(pair[0]))))
					} else {
						fields = c.formField(fields, c.toText(pair[0]), v)
					}
				}
			}
			return value.String(formEscapes.Replace(raw(c.join(fields, value.String("&")))))
		}},
		{"record.to_param,to_query() string", "As a query in Rails's style, sorted by key.", `{b: [1], a: {c: 2}}.to_param → "a%5Bc%5D=2&b%5B%5D=1"`,
			func(c call) value.Value { return c.join(c.query(nil, "", c.self, 0), value.String("&")) }},
		{"list.to_param() string", "The items joined with `/`.", `["a", 1].to_param → "a/1"`, func(c call) value.Value { return c.join(c.self, value.String("/")) }},
		{"record|list.to_xml(root: string) string", "As XML. A list's items are named after it, less a final s.", `[{name: "A&B"}].to_xml(root: "users") → "<users><user><name>A&amp;B</name></user></users>"`, func(c call) value.Value {
			var out strings.Builder
			root := "hash"
			if kindsOf(c.self) != isRecord {
				root = "objects"
			}
			c.writeXML(&out, c.option("root", root), c.export(c.self))
			return value.String(out.String())
		}},
		{"string|binary|file.from_xml() record", "XML as records: each name holds a list of its elements, with attributes as `@name` and text as `content!`.", `'<a id="1"><b>x</b></a>'.from_xml → {"a":[{"@id":"1","b":[{"content!":"x"}]}]}`, fromXML},
	}
}

// formEscapes turns the output of url.QueryEscape into the form encoding of the WHATWG URL standard.
var formEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

func toCSV(c call) value.Value {
	var out strings.Builder
	separator, rows := c.option("col_sep", ","), c.self
	if kindsOf(c.item(c.sequence(rows), 0))&(isList|isRecord) == 0 {
		rows = value.List{c.items(rows)}
	}
	var columns value.List // those of the first record, so that later ones line up
	for row := range c.each(rows) {
		if kindsOf(row) == isRecord {
			row, columns = c.cells(row, columns)
		}
		for i, cell := range c.wrap(row) {
			s := c.toText(cell)
			runnable := strings.IndexAny(s, "=+-@\t\r") == 0 && strings.Trim(s, "+-0123456789 .,()") != ""
			if runnable && kindsOf(cell)&isText != 0 && !value.Truthy(c.options.Get("raw")) {
				s = "'" + s
			}
			if strings.ContainsAny(s, "\"\r\n"+separator) || s == "" && cell != nil {
				s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
			}
			if i > 0 {
				c.write(&out, separator)
			}
			c.write(&out, s)
		}
		c.write(&out, "\n")
	}
	return value.String(out.String())
}

// cells gives a record's values in the order of columns, which grows to hold any new key.
func (e *evaluator) cells(record value.Value, columns value.List) (cells, all value.List) {
	found := 0
	for _, key := range columns {
		v, ok := e.lookup(record, key)
		if cells = e.push(cells, v); ok {
			found++
		}
	}
	if found < len(valuesOf(record)) {
		for key, v := range e.entries(record) {
			if !e.includes(columns, key) {
				columns, cells = append(columns, key), append(cells, v)
			}
		}
	}
	return cells, columns
}

func (e *evaluator) formField(fields value.List, name string, v value.Value) value.List {
	if v == value.Value(value.Skip) {
		return fields
	}
	return e.push(fields, value.String(e.concatenate(url.QueryEscape(name)+"=", url.QueryEscape(e.toText(v)))))
}

func (e *evaluator) query(fields value.List, name string, v value.Value, depth int) value.List {
	switch kindsOf(v) {
	case isList:
		for item := range e.each(v) {
			fields = e.query(fields, name+"[]", item, e.deeper(depth))
		}
	case isRecord:
		pairs := e.pairs(v)
		key := func(pair value.Value) string { return e.toText(pair.(value.List)[0]) }
		slices.SortStableFunc(pairs, func(a, b value.Value) int { return strings.Compare(key(a), key(b)) })
		for _, pair := range pairs {
			inner := key(pair)
			if depth > 0 {
				inner = name + "[" + inner + "]"
			}
			fields = e.query(fields, inner, pair.(value.List)[1], e.deeper(depth))
		}
	default:
		return e.formField(fields, name, v)
	}
	return fields
}

func (e *evaluator) writeXML(out *strings.Builder, name string, v value.Value) {
	if word := strings.NewReplacer("-", "0", ".", "0", ":", "0").Replace(name); word == "" || newParser(word).word() != word {
		e.fail("%q cannot be the name of an XML element", name)
	}
	e.spend(20)
	e.write(out, "<"+name+">")
	switch kindsOf(v) {
	case isRecord:
		for key, field := range e.entries(v) {
			if field != value.Value(value.Skip) {
				e.writeXML(out, raw(key), field)
			}
		}
	case isList:
		singular := name[:1] + strings.TrimSuffix(name[1:], "s")
		if stem, ok := strings.CutSuffix(name, "ies"); ok {
			singular = stem + "y"
		}
		for item := range e.each(v) {
			e.writeXML(out, singular, item)
		}
	default:
		s := e.toText(v)
		if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }) {
			e.fail("%s has a control character, which XML cannot hold", name)
		}
		e.write(out, html.EscapeString(s))
	}
	e.write(out, "</"+name+">")
}

func fromXML(c call) value.Value {
	data := strings.TrimPrefix(string(c.data()), "\ufeff")
	c.spend(len(data))
	tokens := xml.NewDecoder(strings.NewReader(data))
	tokens.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		if kindsOf(c.self)&isText != 0 {
			return r, nil // it is text already, whatever it declares
		}
		rest, err := io.ReadAll(r)
		return strings.NewReader(raw(c.decodeText(string(rest), name))), err
	}
	document := c.readXML(tokens, value.NewRecord(), 0)
	if document.Len() == 0 || document.Get("content!") != nil {
		c.fail("the text is not an XML document")
	}
	return document
}

// readXML fills element with what comes before its end tag.
func (e *evaluator) readXML(tokens *xml.Decoder, element *value.Record, depth int) *value.Record {
	var text []byte
	for {
		token, err := tokens.Token()
		if _, ends := token.(xml.EndElement); ends || errors.Is(err, io.EOF) {
			if content := value.String(text); !blank(content) {
				element.Set("content!", content)
			}
			return element
		}
		e.check(err)
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			child := value.NewRecord()
			for _, attribute := range token.Attr {
				child.Set("@"+attribute.Name.Local, value.String(attribute.Value))
			}
			siblings, _ := element.Get(token.Name.Local).(value.List)
			element.Set(token.Name.Local, e.push(siblings, e.readXML(tokens, child, e.deeper(depth))))
		}
	}
}
