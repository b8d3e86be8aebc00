package excel

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/tadka/tadka/shared/connector/content"
)

// archive/zip gives no more of a part than the size that the archive declares,
// so these limits are checked before anything is expanded.
const (
	maxFileBytes    = 200 << 20
	maxSheetBytes   = 512 << 20
	maxStringsBytes = 128 << 20
	maxIndexBytes   = 32 << 20 // the styles, and the lists of sheets and parts
	maxTokenBytes   = 1 << 20

	maxRows      = 1 << 20
	maxColumns   = 1 << 14
	maxCellRunes = 32_767
)

const expectedFormat = "an .xlsx workbook"

// book is an open workbook.
type book struct {
	ctx     context.Context
	parts   map[string]*zip.File // by lower-case name
	zone    *time.Location
	sheets  []tab
	texts   []string
	formats []numberFormat // by style
	is1904  bool
}

type tab struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func openBook(ctx context.Context, r io.ReaderAt, size int64, zone *time.Location) (*book, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, explainInvalidArchive(r)
	}
	b := &book{ctx: ctx, zone: zone, parts: map[string]*zip.File{}}
	for _, f := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	if b.parts["_rels/.rels"] == nil {
		return nil, explainMissingPackage(r, b.parts)
	}
	_, root, err := b.relations("")
	if err != nil {
		return nil, err
	}
	main := root["officeDocument"]
	if !strings.HasSuffix(main, ".xml") {
		return nil, errors.New("the file is no .xlsx workbook; save it as one")
	}
	var index struct {
		Properties struct {
			Is1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []tab `xml:"sheets>sheet"`
	}
	if err := b.decode(main, &index); err != nil {
		return nil, err
	}
	byID, byType, err := b.relations(main)
	if err != nil {
		return nil, err
	}
	b.sheets, b.is1904 = index.Sheets, index.Properties.Is1904
	for i, s := range b.sheets {
		b.sheets[i].part = byID[s.ID]
	}
	if err := b.readStyles(byType["styles"]); err != nil {
		return nil, err
	}
	return b, b.readTexts(byType["sharedStrings"])
}

// readPrefix returns the bytes that content.CheckSignature needs.
func readPrefix(r io.ReaderAt) []byte {
	prefix := make([]byte, content.SignatureLength)
	length, _ := r.ReadAt(prefix, 0) // a short prefix matches no signature
	return prefix[:length]
}

// explainInvalidArchive returns the error for a file that archive/zip cannot open.
func explainInvalidArchive(r io.ReaderAt) error {
	prefix := readPrefix(r)
	if bytes.HasPrefix(prefix, []byte("PK\x03\x04")) {
		return errors.New("the file is no whole .xlsx workbook: it is truncated or corrupt")
	}
	return cmp.Or(content.CheckSignature(prefix, expectedFormat), errors.New("the file is no .xlsx workbook; read CSV with csv.parse"))
}

// explainMissingPackage returns the error for a zip archive without the root relations of an Office document.
func explainMissingPackage(r io.ReaderAt, parts map[string]*zip.File) error {
	if err := content.CheckSignature(readPrefix(r), expectedFormat); err != nil && parts["xl/workbook.xml"] == nil {
		return err
	}
	return errors.New(`the file is no whole .xlsx workbook: it lacks the part "_rels/.rels"`)
}

// relations lists the parts that a part refers to.
func (b *book) relations(from string) (byID, byType map[string]string, err error) {
	var list struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		}
	}
	dir, name := path.Split(from)
	err = b.decode(dir+"_rels/"+name+".rels", &list)
	byID, byType = map[string]string{}, map[string]string{}
	for _, r := range list.Relationship {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		byID[r.ID], byType[path.Base(r.Type)] = target, target
	}
	return byID, byType, err
}

// part is an open XML part of the archive.
type part struct {
	io.Closer
	*xml.Decoder
	budget *content.Budget
	ctx    context.Context
	depth  int
}

func (b *book) open(name string, limit uint64) (*part, error) {
	f := b.parts[strings.ToLower(name)]
	if f == nil {
		return nil, fmt.Errorf("the file is no whole .xlsx workbook: it lacks the part %q", name)
	}
	if f.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%s expands to %d MB, and the limit is %d MB", name, f.UncompressedSize64>>20, limit>>20)
	}
	r, err := f.Open()
	if err != nil {
		return nil, damaged(err)
	}
	budget := &content.Budget{R: r, Limit: maxTokenBytes, Spent: fmt.Errorf("one piece of %s is over %d MB", name, maxTokenBytes>>20)}
	return &part{Closer: r, Decoder: xml.NewDecoder(budget), budget: budget, ctx: b.ctx}, nil
}

func damaged(err error) error { return fmt.Errorf("the workbook is damaged: %w", err) }

// next returns a token, or nil at the end.
func (p *part) next() (xml.Token, error) {
	p.budget.Renew()
	token, err := p.RawToken()
	switch token.(type) {
	case xml.StartElement:
		p.depth++
	case xml.EndElement:
		p.depth--
	}
	switch {
	case err == nil:
		return token, p.ctx.Err()
	case !errors.Is(err, io.EOF):
		return nil, damaged(err)
	case p.depth != 0:
		return nil, damaged(io.ErrUnexpectedEOF)
	}
	return nil, nil
}

func (b *book) decode(name string, into any) error {
	p, err := b.open(name, maxIndexBytes)
	if err != nil {
		return err
	}
	defer p.Close()
	p.budget.Limit = maxIndexBytes
	if err := p.Decode(into); err != nil {
		return damaged(err)
	}
	return nil
}

func (b *book) readStyles(name string) error {
	if name == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := b.decode(name, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, f := range styles.Custom {
		custom[f.ID] = formatOf(f.Code)
	}
	for _, style := range styles.Cells {
		f, ok := custom[style.ID]
		if !ok {
			f = builtIn(style.ID)
		}
		b.formats = append(b.formats, f)
	}
	return nil
}

func (b *book) readTexts(name string) error {
	if b.parts[strings.ToLower(name)] == nil { // some writers list the part and leave it out
		return nil
	}
	p, err := b.open(name, maxStringsBytes)
	if err != nil {
		return err
	}
	defer p.Close()
	for {
		token, err := p.next()
		if token == nil || err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "si" {
			body, err := p.readBody(true)
			if err != nil {
				return err
			}
			b.texts = append(b.texts, body.text)
		}
	}
}

// body is what a cell or a shared text holds.
type body struct {
	text            string
	formula, stored bool
}

// readBody reads to the end of the element that has just started. If that has both a
// value (<v>) and text runs (<t>), isInlineString selects the runs.
func (p *part) readBody(isInlineString bool) (body, error) {
	var result body
	var valueText, runText []byte
	var target *[]byte
	hasRuns, isPhonetic := false, false
	for depth := p.depth; p.depth >= depth; {
		token, err := p.next()
		if err != nil {
			return result, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			target = nil
			switch name := token.Name.Local; {
			case name == "rPh":
				isPhonetic = true
			case name == "f":
				result.formula = true
			case name == "v":
				target, result.stored = &valueText, true
			case name == "t" && !isPhonetic:
				target, result.stored, hasRuns = &runText, true, true
			}
		case xml.EndElement:
			target, isPhonetic = nil, isPhonetic && token.Name.Local != "rPh"
		case xml.CharData:
			if target != nil {
				*target = append(*target, token...)
			}
			if len(valueText)+len(runText) > maxTokenBytes {
				return result, damaged(p.budget.Spent)
			}
		}
	}
	if hasRuns && (isInlineString || len(valueText) == 0) {
		valueText = runText
	}
	result.text = string(valueText)
	return result, nil
}
