package excel

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t testing.TB, f *excelize.File) []byte {
	data, err := f.WriteToBuffer()
	must(t, err)
	return data.Bytes()
}

func expect(t *testing.T, data []byte, settings, want string) {
	t.Helper()
	out, err := webtest.New(t, Connector()).Try("excel.parse", webtest.Record("{"+settings+"}").Set("content", value.Bytes(data)))
	if got := fmt.Sprint(webtest.JSON(out), err); !strings.Contains(got, want) {
		t.Errorf("got  %.400s\nwant %s", got, want)
	}
}

func TestPitfall29DatesInBothSystems(t *testing.T) {
	for serial, is1904 := range map[float64]bool{46388: false, 44926: true} {
		f := excelize.NewFile()
		must(t, f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &is1904}))
		must(t, f.SetSheetRow("Sheet1", "A1", &[]any{"day", "at", "clock", "hours", "zip", "days", "plain", "sum", "ok", "code"}))
		must(t, f.SetSheetRow("Sheet1", "A2", &[]any{serial, serial + 0.375, 0.5, 1.5, 420, 3, 46388, 0.30000000000000004, true, "00420"}))
		for i, style := range []excelize.Style{
			{NumFmt: 14}, {CustomNumFmt: new(`[$-409]d\-mmm\-yy h:mm AM/PM;@`)}, {NumFmt: 20}, {NumFmt: 46}, {CustomNumFmt: new("00000")}, {CustomNumFmt: new(`0 "days";[Red]0`)},
		} {
			id, err := f.NewStyle(&style)
			must(t, err)
			must(t, f.SetCellStyle("Sheet1", columnName(i+1)+"2", columnName(i+1)+"2", id))
		}
		data := saved(t, f)
		expect(t, data, ``, `[{"day":"2027-01-01","at":"2027-01-01T09:00:00Z","clock":"12:00:00","hours":"36:00:00","zip":"00420","days":3,"plain":46388,"sum":0.3,"ok":true,"code":"00420"}]`)
		expect(t, data, `"columns":{"day":"datetime","plain":"string","zip":"integer"}`, `{"day":"2027-01-01T00:00:00Z","plain":"46388","zip":420,`)
		expect(t, data, `"columns":{"plain":"date"}`, `sheet Sheet1: row 2, column plain: "46388" is not a date`)
	}
}

func TestTheTableIsFoundAmongSheets(t *testing.T) {
	f := excelize.NewFile()
	must(t, f.SetCellValue("Sheet1", "A1", "Notes"))
	add := func(name string) {
		_, err := f.NewSheet(name)
		must(t, err)
		must(t, f.SetCellValue(name, "A1", "Stock report"))
		must(t, f.SetSheetRow(name, "B3", &[]any{"SKU ", "Qty"}))
		must(t, f.SetSheetRow(name, "B5", &[]any{"K1", 2}))
	}
	add("Jan")
	expect(t, saved(t, f), ``, `{"rows":[{"SKU":"K1","Qty":2}],"sheet":"Jan","sheets":["Sheet1","Jan"]}`)
	add("Feb")
	expect(t, saved(t, f), `"columns":{"sku":"string"}`, `any of the sheets "Jan", "Feb"; set sheet`)
	expect(t, saved(t, f), `"sheet":"feb","columns":{"sku":"string"}`, `[{"sku":"K1","Qty":2}],"sheet":"Feb"`)
	expect(t, saved(t, f), `"sheet":"Mar"`, `no sheet is named "Mar"`)
	must(t, f.SetCellFormula("Feb", "D5", "C5*2"))
	expect(t, saved(t, f), `"sheet":"Feb"`, "cell D5 is a formula with no saved result")
}

func formatted(t testing.TB, rows value.List) []byte {
	var out bytes.Buffer
	must(t, write(&out, formatInputs{Rows: rows, Sheet: "A & B"}, time.UTC))
	return out.Bytes()
}

func TestAWrittenWorkbookKeepsTypesAndHoldsNoFormula(t *testing.T) {
	at := time.Date(2027, 1, 1, 9, 30, 1, 0, time.UTC)
	row := webtest.Record(`{"text":"=1+1","n":-5,"price":3.25,"id":1234567890123456789,"ok":true,"odd":" <a>\u0001_x0041_\n"}`).Clone().
		Set("day", value.DateOf(at)).Set("at", value.Time{Time: at})
	data := formatted(t, value.List{row})
	expect(t, data, `"verbatim":true,"columns":{"text":"string","n":"any","price":"any","id":"integer"}`, webtest.JSON(row))

	f, err := excelize.OpenReader(bytes.NewReader(data))
	must(t, err)
	rows, err := f.GetRows("A & B")
	must(t, err)
	if want := []string{"=1+1", "-5", "3.25", "1234567890123456789", "TRUE", " <a>\x01_x0041_\n", "2027-01-01", "2027-01-01 09:30:01"}; !slices.Equal(rows[1], want) {
		t.Errorf("excelize read %q", rows[1])
	}
	if formula, err := f.GetCellFormula("A & B", "A2"); formula != "" || err != nil {
		t.Errorf("A2 has the formula %q, %v", formula, err)
	}
}

// withSheet is a workbook whose sheet is that XML, and claims to be size bytes.
func withSheet(t testing.TB, sheet string, size int) []byte {
	whole := formatted(t, value.List{})
	r, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
	must(t, err)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range r.File[:len(r.File)-1] {
		must(t, w.Copy(f))
	}
	part, err := w.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", CompressedSize64: uint64(len(sheet)), UncompressedSize64: uint64(size)})
	must(t, err)
	_, err = io.WriteString(part, sheet)
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

const twoRows = `<x:worksheet><x:sheetData><x:row><x:c t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r><rPh><t>ruby</t></rPh></is></x:c></x:row>` +
	`<x:row><x:c s="2"><v>59</v></x:c></x:row></x:sheetData></x:worksheet>`

func TestLimitsAndDamage(t *testing.T) {
	expect(t, withSheet(t, twoRows, len(twoRows)), ``, `[{"ab":"1900-02-28"}]`)
	expect(t, withSheet(t, twoRows, 4<<30), ``, "expands to 4096 MB, and the limit is 512 MB")
	expect(t, withSheet(t, twoRows, 20), ``, "the workbook is damaged")
	cut := strings.TrimSuffix(twoRows, "</x:worksheet>")
	expect(t, withSheet(t, cut, len(cut)), ``, "the workbook is damaged")
	long := "<a>" + strings.Repeat(" ", 2*maxTokenBytes) + "</a>"
	expect(t, withSheet(t, long, len(long)), ``, "is over 1 MB")
	expect(t, []byte("sku,qty\n"), ``, "csv.parse")
}

func FuzzSheet(f *testing.F) {
	f.Add(twoRows)
	f.Fuzz(func(t *testing.T, sheet string) {
		out, err := read(t.Context(), &action.Call{Zone: time.UTC}, parseInputs{Content: value.FileOf("", "", withSheet(t, sheet, len(sheet)))})
		if _, mismatch := parse.Output.Conform(out, time.UTC); err == nil && mismatch != nil {
			t.Error(mismatch)
		}
	})
}

// assertCell parses a sheet whose only data cell is cellXML.
func assertCell(t *testing.T, cellXML, settings, expected string) {
	t.Helper()
	sheetXML := `<worksheet><sheetData><row><c t="str"><v>name</v></c></row><row>` + cellXML + `</row></sheetData></worksheet>`
	expect(t, withSheet(t, sheetXML, len(sheetXML)), settings, expected)
}

func TestCellText(t *testing.T) {
	for cellXML, expected := range map[string]string{
		`<c t="inlineStr"><v>Old</v><is><t>Bolt</t></is></c>`: `[{"name":"Bolt"}]`,
		`<c t="inlineStr"><v>Bolt</v></c>`:                    `[{"name":"Bolt"}]`,
		`<c><v>7</v><is><t>7</t></is></c>`:                    `[{"name":7}]`,
		`<c t="str"><v>_x0041__xD83D__xDE00_</v></c>`:         `[{"name":"A😀"}]`,
		`<c t="str"><v>_xD83D_a</v></c>`:                      "cell A2 has an unpaired UTF-16 surrogate",
		`<c t="b"><v>2</v></c>`:                               "cell A2 is a boolean with the invalid value",
	} {
		assertCell(t, cellXML, ``, expected)
	}
}

func TestContinueListsRejectedRows(t *testing.T) {
	assertCell(t, `<c t="e"><v>#N/A</v></c>`, `"columns":{"name":"integer"},"on_error":"continue"`, `{"rows":[],"failed_count":1,"failures":[{"row":2,`)
}

func TestExportDetailsAndFooterAreRejected(t *testing.T) {
	workbook := excelize.NewFile()
	for cell, row := range map[string][]any{"A1": {"Report", "Stock"}, "A2": {"sku", "name", "city"}, "A3": {"K1", "Bolt", "Rome"}, "A5": {"Confidential"}} {
		must(t, workbook.SetSheetRow("Sheet1", cell, &row))
	}
	data := saved(t, workbook)
	expect(t, data, ``, "export details above a header in row 2; set header_row")
	expect(t, data, `"header_row":2`, "row 5 could start a footer; set footer_rows to 1")
	expect(t, data, `"header_row":2,"footer_rows":1`, `[{"sku":"K1","name":"Bolt","city":"Rome"}]`)
}

func TestErrorValuesFail(t *testing.T) {
	const cell, expected = `<c t="e"><v>#N/A</v></c>`, "row 2, column name: the cell has the error value #N/A"
	assertCell(t, cell, ``, expected)
	assertCell(t, cell, `"columns":{"name":"string"}`, expected)
	assertCell(t, cell, `"nulls":["#N/A"]`, `[{"name":null}]`)
	assertCell(t, `<c t="str"><v>#N/A</v></c>`, ``, `[{"name":"#N/A"}]`)
}

func TestDigitMasksKeepLeadingZeros(t *testing.T) {
	for code, expected := range map[string]string{
		`00000\-0000`:      `"01234-5678"`,
		`000\-00\-0000`:    `"012-34-5678"`,
		`000-00-0000;@`:    `"012-34-5678"`,
		`"INV-"0000000000`: `"INV-0012345678"`,
		`00\-00`:           `"123456-78"`,
		`00 "kg"`:          `12345678`,
		`0.00`:             `12345678`,
	} {
		workbook := excelize.NewFile()
		must(t, workbook.SetSheetCol("Sheet1", "A1", &[]any{"code", 12345678}))
		style, err := workbook.NewStyle(&excelize.Style{CustomNumFmt: &code})
		must(t, err)
		must(t, workbook.SetCellStyle("Sheet1", "A2", "A2", style))
		data := saved(t, workbook)
		expect(t, data, ``, `[{"code":`+expected+`}]`)
		expect(t, data, `"columns":{"code":"string"}`, `[{"code":"`+strings.Trim(expected, `"`)+`"}]`)
		expect(t, data, `"columns":{"code":"integer"}`, `[{"code":12345678}]`)
	}
}

// buildRepeatedHeader returns a workbook whose header has one name in every column.
func buildRepeatedHeader(tb testing.TB, columnCount int) []byte {
	sheet := `<worksheet><sheetData><row>` + strings.Repeat(`<c t="inlineStr"><is><t>name</t></is></c>`, columnCount) +
		`</row><row>` + strings.Repeat(`<c><v>1</v></c>`, columnCount) + `</row></sheetData></worksheet>`
	return withSheet(tb, sheet, len(sheet))
}

func TestRepeatedNamesGetSuffixes(t *testing.T) {
	expect(t, buildRepeatedHeader(t, 3), ``, `[{"name":1,"name_2":1,"name_3":1}]`)
}

func BenchmarkRepeatedHeaderName(b *testing.B) {
	for _, columnCount := range []int{1_600, 16_000} {
		inputs := value.NewRecord().Set("content", value.Bytes(buildRepeatedHeader(b, columnCount)))
		b.Run(fmt.Sprint(columnCount), func(b *testing.B) {
			for b.Loop() {
				_, err := parse.Run(b.Context(), &action.Call{Zone: time.UTC}, inputs)
				must(b, err)
			}
		})
	}
}
