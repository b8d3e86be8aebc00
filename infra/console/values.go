package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tadka/tadka/shared/ops"
	"github.com/tadka/tadka/shared/value"
)

// What a page shows of one value. The rest is in its download.
const (
	itemsShown  = 20
	tokensShown = 3000
	textShown   = 4000
	bytesShown  = 64 << 10
)

// shownValue is the start of a value, as indented JSON in coloured pieces.
type shownValue struct {
	Name     string
	Tokens   []token
	Cut      bool
	Masked   bool
	Download address
	// Files are those among the tokens.
	Files []shownFile

	size int
}

// shownFile is a link to the content of a file.
type shownFile struct {
	Name     string
	Size     int
	Download address
}

type token struct{ Class, Text string }

func show(name string, v value.Value, download address) shownValue {
	text, _ := v.(value.String)
	s := shownValue{Name: name, Download: download, Masked: text == ops.Masked}
	s.write(v, "\n", "/")
	return s
}

func (s *shownValue) add(class, text string) {
	s.size += len(text)
	if last := len(s.Tokens) - 1; class == "" && last >= 0 && s.Tokens[last].Class == "" {
		s.Tokens[last].Text += text
		return
	}
	s.Tokens = append(s.Tokens, token{class, text})
}

// parts writes at most some of the parts of a list or a record, each on its own line.
func (s *shownValue) parts(open, end, newline string, count, most int, part func(i int)) {
	s.add("", open)
	for i := range count {
		if i > 0 {
			s.add("", ",")
		}
		if s.add("", newline+"  "); i >= most || len(s.Tokens) > tokensShown || s.size > bytesShown {
			s.Cut = true
			s.add("more", fmt.Sprintf("… %s more", number(count-i)))
			break
		}
		part(i)
	}
	if count > 0 {
		s.add("", newline)
	}
	s.add("", end)
}

// write adds the tokens of v, which is at path as findValue reads it.
func (s *shownValue) write(v value.Value, newline, path string) {
	switch v := v.(type) {
	case *value.Record:
		s.parts("{", "}", newline, v.Len(), v.Len(), func(i int) {
			s.add("key", ops.Preview(value.String(v.Names()[i]), textShown))
			s.add("", ": ")
			s.write(v.Values()[i], newline+"  ", path+strconv.Itoa(i)+"/")
		})
	case value.Sequence:
		items, err := v.Slice(0, min(v.Len(), itemsShown))
		if err != nil {
			s.add("more", fmt.Sprintf("%s that cannot be read: %v", plural(v.Len(), "item"), err))
			return
		}
		s.parts("[", "]", newline, v.Len(), len(items), func(i int) { s.write(items[i], newline+"  ", path+strconv.Itoa(i)+"/") })
	case value.HTML:
		s.write(value.String(v), newline, path)
	case value.Template:
		// Each value is shown apart from the text, as it was sent.
		s.add("text", `"`)
		defer s.add("text", `"`)
		for i, text := range v.Text {
			s.Cut = s.Cut || len(text) > textShown
			if s.add("text", clip(textShown, strings.ReplaceAll(text, "\n", newline+"  "))); i < len(v.Values) {
				s.add("bound", strings.TrimSuffix(strings.TrimPrefix(ops.Preview(v.Values[i], 200), `"`), `"`))
			}
		}
	case value.String:
		s.Cut = s.Cut || len(v) > textShown
		s.add("text", ops.Preview(v, textShown))
	case *value.File:
		s.Files = append(s.Files, shownFile{cmp.Or(v.Name, "File"), int(v.Size), s.Download.With("file", path)})
		s.add("text", ops.Preview(v, textShown))
	case value.Bytes:
		s.Files = append(s.Files, shownFile{"Bytes", len(v), s.Download.With("file", path)})
		s.add("text", ops.Preview(v, textShown))
	case value.Date, value.Time:
		s.add("text", ops.Preview(v, textShown))
	default:
		s.add("literal", ops.Preview(v, textShown))
	}
}
