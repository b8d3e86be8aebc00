package excel

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/value"
)

const (
	schemas      = "http://schemas.openxmlformats.org/"
	mainSpace    = schemas + "spreadsheetml/2006/main"
	relation     = schemas + "officeDocument/2006/relationships"
	relations    = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	partType     = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	contentTypes = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + partType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + partType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + partType + `styles+xml"/></Types>`
	plainStyle = `fontId="0" fillId="0" borderId="0"`
	styles     = `<styleSheet xmlns="` + mainSpace + `">` +
		`<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" ` + plainStyle + `/></cellStyleXfs><cellXfs count="6">` +
		`<xf numFmtId="0" xfId="0" ` + plainStyle + `/>` +
		`<xf numFmtId="0" xfId="0" quotePrefix="1" ` + plainStyle + `/>` +
		`<xf numFmtId="164" xfId="0" applyNumberFormat="1" ` + plainStyle + `/>` +
		`<xf numFmtId="165" xfId="0" applyNumberFormat="1" ` + plainStyle + `/>` +
		`<xf numFmtId="1" xfId="0" applyNumberFormat="1" ` + plainStyle + `/>` +
		`<xf numFmtId="2" xfId="0" applyNumberFormat="1" ` + plainStyle + `/>` +
		`</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
)

// The places of the styles above. Text is marked so that it stays text when edited.
const (
	styleGeneral = iota
	styleText
	styleDate
	styleTime
	styleWhole
	styleCents
)

func checkSheetName(name string) error {
	if name == "" || length(name) > 31 || strings.ContainsAny(name, `\/?*[]:`) || strings.Trim(name, "'") != name {
		return &value.Mismatch{Path: "sheet", Problem: `must be 1 to 31 characters, with none of \ / ? * [ ] : and no apostrophe at either end`}
	}
	return nil
}

// length counts as Excel does, in UTF-16 units.
func length(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

var unspellable = regexp.MustCompile(`_(x[0-9A-Fa-f]{4})|[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]`)

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(unspellable.ReplaceAllStringFunc(text, func(found string) string {
		r, size := utf8.DecodeRuneInString(found)
		return fmt.Sprintf("_x%04X_%s", r, found[size:])
	}))) // a Builder cannot fail
	return out.String()
}

func write(w io.Writer, in formatInputs, zone *time.Location) error {
	archive := zip.NewWriter(w)
	var part io.Writer
	for _, p := range [][2]string{
		{"[Content_Types].xml", contentTypes},
		{"_rels/.rels", relations + `<Relationship Id="rId1" Type="` + relation + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSpace + `" xmlns:r="` + relation + `"><sheets><sheet name="` + escape(in.Sheet) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relations + `<Relationship Id="rId1" Type="` + relation + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + relation + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", styles},
		{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + mainSpace + `"><sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>`},
	} {
		var err error
		if part, err = archive.Create(p[0]); err != nil {
			return err
		}
		if _, err := io.WriteString(part, xml.Header+p[1]); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(part)
	var line []byte
	number := 0
	for cells, err := range in.Layout.Rows(in.Rows.All()) {
		if err != nil {
			return err
		}
		if number++; number > maxRows || len(cells) > maxColumns || in.Rows.Len() > maxRows {
			return fmt.Errorf("a sheet holds at most %d rows and %d columns; use csv.format", maxRows, maxColumns)
		}
		line = fmt.Appendf(line[:0], `<row r="%d">`, number)
		for i, v := range cells {
			if line, err = appendCell(line, columnName(i+1)+strconv.Itoa(number), v, zone); err != nil {
				return err
			}
		}
		if _, err := out.Write(append(line, "</row>"...)); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("</sheetData></worksheet>") // Flush reports it
	if err := out.Flush(); err != nil {
		return err
	}
	return archive.Close()
}

// appendCell writes as text a number or a date that Excel could not hold exactly.
func appendCell(line []byte, reference string, v value.Value, zone *time.Location) ([]byte, error) {
	text, err := value.Text(v)
	if v == nil || err != nil {
		return line, err
	}
	number, style := "", styleGeneral
	switch v := v.(type) {
	case value.Bool:
		return fmt.Appendf(line, `<c r="%s" t="b"><v>%d</v></c>`, reference, map[value.Bool]int{true: 1}[v]), nil
	case value.Int, value.Decimal:
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
		if len(strings.TrimLeft(whole+strings.TrimRight(fraction, "0"), "0")) <= digits && len(text) < 100 {
			number = text
		}
		switch len(fraction) {
		case 0:
			style = styleWhole
		case 2:
			style = styleCents
		}
	case value.Date:
		number, style = serialOf(v.Time), styleDate
	case value.Time:
		number, style = serialOf(v.In(zone)), styleTime
	}
	if number != "" {
		return fmt.Appendf(line, `<c r="%s" s="%d"><v>%s</v></c>`, reference, style, number), nil
	}
	if n := length(text); n > maxCellRunes {
		return nil, fmt.Errorf("cell %s would have %d characters, and a cell holds at most %d", reference, n, maxCellRunes)
	}
	return fmt.Appendf(line, `<c r="%s" s="%d" t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>`, reference, styleText, escape(text)), nil
}

// serialOf is empty for a time that the 1900 system lacks.
func serialOf(t time.Time) string {
	_, offset := t.Zone()
	serial := float64(t.UnixMilli()+int64(offset)*1000-epoch1900.UnixMilli()) / dayMillis
	if serial < 61 || serial >= lastSerial+1 {
		return ""
	}
	return strconv.FormatFloat(serial, 'f', -1, 64)
}
