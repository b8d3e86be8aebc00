package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tadka/tadka/shared/action"
	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

// parsed is the rows as JSON, or the error.
func parsed(t *testing.T, text, settings string) string {
	t.Helper()
	out, err := webtest.New(t, Connector()).Try("csv.parse", webtest.Record("{"+settings+"}").Set("content", value.Bytes(text)))
	if err != nil {
		return err.Error()
	}
	return webtest.JSON(out.(*value.Record).Get("rows"))
}

func TestAFileAsPeopleSaveItReadsAsACleanOne(t *testing.T) {
	const clean = "sku,name,qty\nK1,Zoë,2\nK2,Bo,3\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, text := range map[string]string{
		"Pitfall26 a byte order mark": "\ufeff\"sku\"" + clean[3:],
		"UTF-16 from Excel":           utf16,
		"CRLF":                        strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                          strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":            strings.TrimSpace(clean),
		"semicolons":                  strings.ReplaceAll(clean, ",", ";"),
		"bars":                        strings.ReplaceAll(clean, ",", "|"),
		"a sep line":                  "sep=^\r\n" + strings.ReplaceAll(clean, ",", "^"),
		"empty rows":                  "\nsku,name,qty\n\nK1,Zoë,2\n,,\n  \nK2,Bo,3\n,,\n",
		"a title":                     "Stock\n" + clean,
		"a title set apart":           "Stock, January,\n,,\n" + clean,
		"comments":                    "# Exported: 2027-01-01\n# By: shop\n" + clean,
		"details":                     "Exported,2027-01-01\nBy,shop\n\n" + clean,
		"groups":                      "Item,,Count\n" + clean,
		"spaces":                      "sku , name, qty\nK1, \"Zoë\" , 2\n K2 , Bo, 3\n",
		"a last separator":            strings.ReplaceAll(clean, "\n", ",\n"),
		"an empty first column":       ",sku,name,qty\n,K1,Zoë,2\n,K2,Bo,3\n",
		"separate accents":            strings.ReplaceAll(clean, "ë", "e\u0308"),
	} {
		t.Run(name, func(t *testing.T) {
			for settings, want := range map[string]string{
				``: `[{"sku":"K1","name":"Zoë","qty":"2"},{"sku":"K2","name":"Bo","qty":"3"}]`,
				`"columns":{"sku":"string","name":"string","qty":"integer"}`: `[{"sku":"K1","name":"Zoë","qty":2},{"sku":"K2","name":"Bo","qty":3}]`,
			} {
				if got := parsed(t, text, settings); got != want {
					t.Errorf("with {%s} got %s", settings, got)
				}
			}
		})
	}
}

func TestRowsAndRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, settings, want string }{
		{"Pitfall27 a decimal comma is no separator", "sku;price\nK1;3,50\n", ``, `[{"sku":"K1","price":"3,50"}]`},
		{"Pitfall28 codes stay as written", "code\n00420\n12E3\n", ``, `[{"code":"00420"},{"code":"12E3"}]`},
		{"names in other spellings", "QTY;Unit Price \n1;2\n", `"columns":{"unit_price":"integer","qty":"integer"}`, `[{"unit_price":2,"qty":1}]`},
		{"quotes", "a,b\n\" x \"\"y\"\"\r\nz\",5\" disk\n", ``, `[{"a":" x \"y\"\nz","b":"5\" disk"}]`},
		{"unnamed and repeated names", ",a,a\n0,x,y\n", ``, `[{"column_1":"0","a":"x","a_2":"y"}]`},
		{"one column with semicolons", "tags\na;b\nc\n", ``, `[{"tags":"a;b"},{"tags":"c"}]`},
		{"one declared column", "tags\na;b\nc;d\n", `"columns":{"tags":"string"}`, `[{"tags":"a;b"},{"tags":"c;d"}]`},
		{"no header", "K1,2,x\n", `"header":false,"columns":{"sku":"string","n":"integer"}`, `[{"sku":"K1","n":2,"column_3":"x"}]`},
		{"only a header", "a,b\n", ``, `[]`},
		{"optional columns", "a,b\nNULL,x\n", `"columns":{"a?":"integer","c?":"date"},"nulls":"NULL"`, `[{"a":null,"b":"x"}]`},
		{"a stated header", "x,y\na,b\n1,2\n", `"header_row":2`, `[{"a":"1","b":"2"}]`},
		{"a stated encoding", "a\n\x80 \xe9\n", `"encoding":"windows-1252"`, `[{"a":"€ é"}]`},
		{"ragged", "a,b\n1\n", `"ragged":true`, `[{"a":"1","b":""}]`},
		{"totals skipped", "a,b\nTotal,1\nTotal,1\n", `"totals":"skip"`, `[{"a":"Total","b":"1"}]`},
		{"quoted and empty", "a,b\n\"\",x\n", `"columns":{"a?":"string"}`, `[{"a":null,"b":"x"}]`},
		{"units skipped", "a,b\n,kg\nx,1\n", `"skip_rows":1`, `[{"a":"x","b":"1"}]`},
		{"rows skipped with no header", "Title\n\nx,1\ny,2\n", `"header":false,"skip_rows":2`, `[{"column_1":"x","column_2":"1"},{"column_1":"y","column_2":"2"}]`},
		{"every row skipped", "a,b\n", `"header":false,"skip_rows":1`, `[]`},
		{"units", "a,b\n,kg\nx,1\n", ``, "row 2 looks like units; set skip_rows to 1"},
		{"details above a header of years", "By,shop,\n,,\nArea,2026,2027\nN,1,2\n", ``, "a title above row 3; set header_row"},
		{"notes below the header", "a,b\n,each\nx,1\n", `"columns":{"b":"integer"}`, "set skip_rows: 1"},
		{"verbatim", "a\n x \n", `"verbatim":true`, `[{"a":" x "}]`},

		{"totals", "a,b\nx,1\nTotal,1\n", ``, "row 3 looks like a row of totals; set totals"},
		{"not UTF-8", "a\nb\n\xe9\n", ``, "line 3 is not UTF-8 text; set encoding"},
		{"not UTF-8 after a mark", "\ufeffa\n\xe9\n", ``, "line 2 is not UTF-8"},
		{"not Shift JIS", "a\n\x81\n", `"encoding":"shift_jis"`, "line 2 is not SHIFT_JIS"},
		{"UTF-16 with no mark", "a\x00\n\x00", ``, "set encoding to utf-16le"},
		{"a workbook", "PK\x03\x04" + strings.Repeat("\xff", 26) + "[Content_Types].xml", ``, "excel.parse"},
		{"empty", "\n", ``, "the file is empty"},
		{"an open quote", "a,b\n1,\"x\n2,y\n", ``, "row 2, cell 2: a quote is opened and never closed"},
		{"a long row", "a,b\nx,1\ny,Smith,Jo\nz,2\n", ``, "row 3 has 3 cells and row 1 has 2"},
		{"a long first row", "a,b\ny,Smith,Jo\nz,2\n", ``, "row 2 has 3 cells and row 1 has 2"},
		{"a short row", "a,b\n1,2\n3", ``, "row 3 has 1 of the 2 cells"},
		{"bare decimal commas", "price\n3,50\n4,20\n", ``, "row 1 could be the header, or a title above row 2; set header_row"},
		{"two separators", "a;b,c\n1;2,3\n", ``, "set separator"},
		{"a missing column", "a,b\n1,2\n", `"columns":{"a":"string","c":"string"}`, `no column is named c; row 1 has "a", "b"`},
		{"two columns for one", "A,a.\n1,2\n", `"columns":{"a":"string"}`, "two columns for a"},
		{"an empty cell", "a,b\n,2\n", `"columns":{"a":"integer"}`, "row 2, column a: the cell is empty; to allow that, write a?"},
		{"an endless row", "a\n\"" + strings.Repeat("x", maxRowBytes+9), ``, "row 2 is longer than 16 MB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := parsed(t, c.text, c.settings); !strings.Contains(got, c.want) {
				t.Errorf("got  %.300s\nwant %s", got, c.want)
			}
		})
	}
}

func TestTypedColumns(t *testing.T) {
	for _, c := range []struct{ kind, cells, settings, want string }{
		{"decimal", "3,50|1.234,5|1 234,5|1.234|-0,125", ``, `3.50 1234.5 1234.5 1234 -0.125`},
		{"decimal", "1,234|1,234.5|1,23,456|1'234.50|1.25E+1", ``, `1234 1234.5 123456 1234.50 12.5`},
		{"decimal", "(5.5)|5.5-|−5.5|-$5.5|$ 5|１２|+7", ``, `-5.5 -5.5 -5.5 -5.5 5 12 7`},
		{"decimal", "1,234", `,"decimal":"comma"`, `1.234`},
		{"decimal", "1,234", ``, `row 2, column v: "1,234" could be 1234 or 1.234; set decimal`},
		{"decimal", "1.234", ``, `could be 1.234 or 1234`},
		{"decimal", "1.5|1,5|1.234", ``, `both decimal points and decimal commas`},
		{"decimal", "1.5", `,"decimal":"comma"`, `is not a number with a decimal comma`},
		{"decimal", "$1|€1", ``, `another currency`},
		{"decimal", "5%", ``, `"5%" is not a decimal`},
		{"decimal", "NaN", ``, `is not a decimal`},
		{"decimal", "-", ``, `is not a decimal`},
		{"integer", "1,000|1,234|12.0|007|123456789012345678901", ``, `1000 1234 12 7 123456789012345678901`},
		{"integer", "12.5", ``, `is not an integer`},
		{"boolean", "TRUE|no|1", ``, `true false true`},
		{"date", "02/01/2027|13/01/2027|2027/1/3|4 Jan 2027|5-Jan-27|January 6, 2027|20270107|2027-01-08 00:00", ``, `2027-01-02 2027-01-13 2027-01-03 2027-01-04 2027-01-05 2027-01-06 2027-01-07 2027-01-08`},
		{"date", "2/1/27|1/13/27", ``, `2027-02-01 2027-01-13`},
		{"date", "02.01.2027|2027-03-04", `,"date_format":"DD.MM.YYYY"`, `2027-01-02 2027-03-04`},
		{"date", "02/01/2027", ``, `row 2, column v: "02/01/2027" could have the day or the month first; set date_format`},
		{"date", "13/01/2027|01/13/2027", ``, `both the day and the month first`},
		{"date", "27-01-02", ``, `could start or end with its year`},
		{"date", "2027-02-30", ``, `is not a date`},
		{"date", "46388", ``, `is not a date`},
		{"date", "2027-01-01 09:00", ``, `has a time of day`},
		{"datetime", "2027-01-01 09:00|1/31/2027 9:05 PM|2027-01-01T09:00:00+0530", ``, `2027-01-01T09:00:00Z 2027-01-31T21:05:00Z 2027-01-01T09:00:00+05:30`},
	} {
		got := parsed(t, "v;\n"+strings.ReplaceAll(c.cells, "|", ";\n")+";", `"columns":{"v":"`+c.kind+`"}`+c.settings)
		if strings.HasPrefix(got, "[") {
			if got = strings.NewReplacer(`[{"v":`, "", `},{"v":`, " ", "}]", "", `"`, "").Replace(got); got == c.want {
				continue
			}
		} else if strings.Contains(got, c.want) {
			continue
		}
		t.Errorf("%s %s\ngot  %s\nwant %s", c.kind, c.cells, got, c.want)
	}
}

func TestAHabitThatALaterRowBreaksIsRefused(t *testing.T) {
	got := parsed(t, "v,w\n"+strings.Repeat("1.234,x\n", 2000)+"\"1.234,5\",x\n", `"columns":{"v":"decimal"}`)
	if !strings.Contains(got, "row 2002, column v") {
		t.Errorf("got %.200s", got)
	}
}

func TestTextNeverBecomesAFormula(t *testing.T) {
	in := webtest.Record(`{"rows":[{"=h":"=1+1","n":-5},{"=h":" @x","n":"-5.5"},{"=h":"'+1","late":"a;\"b\""},{"=h":"-2+3"}]}`)
	r, _ := webtest.New(t, Connector()).Run("csv.format", in).Get("file").(*value.File).Open()
	text, _ := io.ReadAll(r)
	if want := "'=h,n,late\n'=1+1,-5,\n' @x,-5.5,\n''+1,,\"a;\"\"b\"\"\"\n'-2+3,,\n"; string(text) != want {
		t.Errorf("got %q", text)
	}
	if got := parsed(t, string(text), `"unescape":true`); !strings.HasPrefix(got, `[{"=h":"=1+1","n":"-5","late":""},{"=h":" @x","n":"-5.5","late":""},{"=h":"'+1"`) {
		t.Errorf("read back %s", got)
	}
}

func TestWritingOtherEncodings(t *testing.T) {
	var out bytes.Buffer
	rows := value.List{value.List{value.String("é"), nil}}
	if err := Write(&out, rows.All(), WriteOptions{Encoding: "utf-16le", BOM: true, CRLF: true, Separator: "tab"}); err != nil || out.String() != "\xff\xfe\xe9\x00\t\x00\r\x00\n\x00" {
		t.Errorf("got %q, %v", out.String(), err)
	}
	rows = value.List{value.List{value.String("表")}}
	if err := Write(&out, rows.All(), WriteOptions{Encoding: "windows-1252"}); err == nil || !strings.Contains(err.Error(), "row 1 has a character") {
		t.Errorf("got %v", err)
	}
}

func orders(n int) []byte {
	text := []byte("id,sku,name,price,day\r\n")
	for i := range n {
		text = fmt.Appendf(text, "%d,K%05d,\"Bolt, size %d\",%d.50,2027-01-%02d\r\n", i, i%9999, i%50, i%700, i%28+1)
	}
	return text
}

func TestALongFileGoesToBlobStorage(t *testing.T) {
	rig := webtest.New(t, Connector())
	rows, ok := rig.Run("csv.parse", webtest.Record(`{"columns":{"id":"integer"}}`).Set("content", value.Bytes(orders(50_000)))).Get("rows").(*value.Paged)
	if !ok || rows.Len() != 50_000 {
		t.Fatalf("got %v", rows)
	}
	last, _ := rows.Slice(49_999, 50_000)
	webtest.Equal(t, last, `[{"id":49999,"sku":"K00004","name":"Bolt, size 49","price":"299.50","day":"2027-01-20"}]`)
}

func TestASourceThatBreaksOffIsAnError(t *testing.T) {
	r := io.MultiReader(bytes.NewReader(orders(5000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := content.Collect(nil, Read(r, ReadOptions{})); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func FuzzScanAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a,\"b\"\"\n\",\r\n1,2,3", uint8(4))
	f.Fuzz(func(t *testing.T, text string, held uint8) {
		reference := stdcsv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, err := reference.ReadAll()
		if err != nil || strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r") || strings.Count(text, ",") >= maxCells {
			return
		}
		cut := min(int(held), len(text))
		var got [][]string
		for row, err := range (&scanner{text: text[:cut], r: strings.NewReader(text[cut:]), separator: ','}).rows() {
			if err != nil {
				t.Fatal(err)
			}
			var cells []string
			for _, c := range row.Cells {
				cells = append(cells, c.Text)
			}
			if len(cells) > 1 || cells[0] != "" || row.Cells[0].Quoted {
				got = append(got, cells)
			}
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzRowsFitTheirColumns(f *testing.F) {
	f.Add("Title\n\nA;b;c;d\n1.234,5;13/01/2027;(7);x\n")
	f.Add("a,b\n$1,5-Jan-27\nTotal,1")
	var options ReadOptions
	options.Columns, _ = action.SchemaOf(webtest.Record(`{"a?":"decimal","b?":"date","c?":"integer"}`))
	options.Columns.Open = true
	f.Fuzz(func(t *testing.T, text string) {
		for row, err := range Read(strings.NewReader(text), options) {
			if _, mismatch := options.Columns.Conform(row, time.UTC); err == nil && mismatch != nil {
				t.Error(mismatch)
			}
		}
	})
}

type discard struct{}

func (discard) Create(r io.Reader) (string, error) {
	_, err := io.Copy(io.Discard, r)
	return "blob", err
}

func (discard) Open(string) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }

const benchmarkRows = 100_000

func report(b *testing.B) { b.ReportMetric(float64(b.N*benchmarkRows)/b.Elapsed().Seconds(), "rows/s") }

func BenchmarkParse(b *testing.B) {
	for _, c := range [][2]string{{"text", `{}`}, {"typed", `{"columns":{"id":"integer","price":"decimal","day":"date"}}`}} {
		in := webtest.Record(c[1]).Set("content", value.Bytes(orders(benchmarkRows)))
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				if _, err := parse.Run(b.Context(), &action.Call{Blobs: discard{}, Zone: time.UTC}, in); err != nil {
					b.Fatal(err)
				}
			}
			report(b)
		})
	}
}

var sink *value.Record

// BenchmarkBare is encoding/csv building the same records, and storing none.
func BenchmarkBare(b *testing.B) {
	text := orders(benchmarkRows)
	for _, name := range []string{"text", "typed"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := stdcsv.NewReader(bytes.NewReader(text))
				header, _ := r.Read()
				shape := value.NewShape(header...)
				r.ReuseRecord = true
				for cells, err := r.Read(); err == nil; cells, err = r.Read() {
					if name == "text" {
						sink = shape.Record(value.String(cells[0]), value.String(cells[1]), value.String(cells[2]), value.String(cells[3]), value.String(cells[4]))
						continue
					}
					id, _ := value.ParseNumber(cells[0])
					price, _ := value.ParseNumber(cells[3])
					day, _ := time.Parse(time.DateOnly, cells[4])
					sink = shape.Record(id, value.String(cells[1]), value.String(cells[2]), price, value.Date{Time: day})
				}
			}
			report(b)
		})
	}
}

// BenchmarkRepeatedHeaderName parses a file whose header has one name in every column.
func BenchmarkRepeatedHeaderName(b *testing.B) {
	for _, columnCount := range []int{1_600, 16_000} {
		content := strings.Repeat("name,", columnCount-1) + "name\n" + strings.Repeat("1,", columnCount-1) + "1\n"
		inputs := value.NewRecord().Set("content", value.String(content))
		b.Run(fmt.Sprint(columnCount), func(b *testing.B) {
			for b.Loop() {
				if _, err := parse.Run(b.Context(), &action.Call{Blobs: discard{}, Zone: time.UTC}, inputs); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
