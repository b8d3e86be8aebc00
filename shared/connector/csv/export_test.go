package csv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/web/webtest"
)

// parseCase expects the rows as JSON, or a part of the error.
type parseCase struct{ name, text, settings, expected string }

func runParseCases(t *testing.T, cases []parseCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if actual := parsed(t, c.text, c.settings); !strings.Contains(actual, c.expected) {
				t.Errorf("result is %.300s\nexpected  %s", actual, c.expected)
			}
		})
	}
}

const twoRows = `[{"id":"1","name":"a"},{"id":"2","name":"b"}]`

func TestFootersAndUnderlines(t *testing.T) {
	const table = "id,name\n1,a\n2,b\n"
	runParseCases(t, []parseCase{
		{"sqlcmd", "id,name\n--,----\n1,a\n2,b\n\n(2 rows affected)\n", ``, twoRows},
		{"padded sqlcmd", "id   ,name  \n-----,------\n    1,a     \n    2,b     \n", ``, twoRows},
		{"sqlcmd with one column", "id\n--\n1\n\n(1 row affected)\n", ``, `[{"id":"1"}]`},
		{"psql", "id|name\n1|a\n2|b\n(2 rows)\n", ``, twoRows},
		{"wrong row count", table + "\n(3 rows affected)\n", `"ragged":true`, "row 5 reports 3 rows, and the file has 2"},
		{"other underline", "id,name\n---,---\n1,a\n", ``, "row 2 could be a line under the header; set skip_rows to 1"},
		{"underline as data", "id,name\n--,----\n", `"skip_rows":0`, `[{"id":"--","name":"----"}]`},
		{"placeholders", "id,name\n-,-\n", ``, `[{"id":"-","name":"-"}]`},
		{"footer", table + "\n\nExport\nConfidential\n", ``, "row 6 could start a footer; set footer_rows to 2"},
		{"ragged footer", table + "\nExport\n", `"ragged":true`, "set footer_rows to 1"},
		{"padded footer", table + ",\nExport,\nBy:,shop\n", ``, "set footer_rows to 2"},
		{"footer below no rows", "id,name\n\nExport,\n", ``, "set footer_rows to 1"},
		{"adjacent footer", table + "Export\n", ``, "set footer_rows"},
		{"stated footer", table + "Total,2\n\nExport\n\nBy,shop,today\n", `"footer_rows":2,"totals":"skip"`, twoRows},
		{"footer as data", "id,name\n1,a\n\n2,\n", `"footer_rows":0`, `[{"id":"1","name":"a"},{"id":"2","name":""}]`},
		{"sparse row above data", "id,name\n\n1,\n2,b\n", ``, `[{"id":"1","name":""},{"id":"2","name":"b"}]`},
		{"negative footer_rows", table, `"footer_rows":-1`, "footer_rows must be from 0 to 100"},
	})
}

func TestMetadataAboveHeader(t *testing.T) {
	const expected = "row 1 could be the header, or export details above a header in row"
	runParseCases(t, []parseCase{
		{"date", "Exported,2027-01-01\nid,name\nx,a\n", ``, expected},
		{"labels", "Report:,Sales,By:,shop\nid,name,,\nx,a,,\n", ``, expected},
		{"same width", "Report,Sales\nid,name\n1,a\n2,b\n", ``, expected},
		{"empty row", "Report,Sales\nDay,2027-01-01\n,\nname,id\na,1\n", ``, expected},
		{"narrower than text rows", "Report,Sales,\nid,name,city\nx,a,Rome\n", ``, expected},
		{"wider than text rows", "Report,Sales,North\n\nid,name,\nx,a,\n", ``, expected},
		{"own header", "Report,By,Region\nSales,shop,North\nid,qty,price\n1,2,3\n", ``, expected},
		{"declared name", "Day,2027-01-01\nday,name\n2027-01-02,a\n", `"columns":{"day":"date"}`, expected},
		{"stated header", "Report,Sales\nid,name\n1,a\n2,b\n", `"header_row":2`, twoRows},
		{"declared columns", "Report,Sales\nid,name\n1,a\n2,b\n", `"columns":{"id":"string"}`, twoRows},
		{"placeholder in data", "name,qty\na,n/a\nb,1\nc,2\n", ``, `[{"name":"a","qty":"n/a"},`},
		{"code in data", "name,zip\na,SW1A 1AA\nb,10115\nc,20095\n", ``, `[{"name":"a","zip":"SW1A 1AA"},`},
		{"index column", ",name,city\nx,a,Rome\ny,b,Oslo\n", ``, `[{"column_1":"x","name":"a","city":"Rome"},`},
	})
}

func TestQuoting(t *testing.T) {
	const literalQuotes = "id\tname\n1\t\"A pipe\n2\tPipe 12\"\n"
	runParseCases(t, []parseCase{
		{"ambiguous", literalQuotes, ``, "row 2 could be one row with a quoted line break, or several rows with literal quotes; set quote"},
		{"ambiguous and ragged", "id|name\n1|\"A\n2|B|C\"\n", `"ragged":true`, "set quote to double or none"},
		{"none", literalQuotes, `"quote":"none"`, `[{"id":"1","name":"\"A pipe"},{"id":"2","name":"Pipe 12\""}]`},
		{"double", literalQuotes, `"quote":"double"`, `[{"id":"1","name":"A pipe\n2\tPipe 12"}]`},
		{"quoted line break", "a\tb\tc\n1\t\"x\ny\"\t2\n", ``, `[{"a":"1","b":"x\ny","c":"2"}]`},
		{"text after a quote", "id\tname\n1\t\"Best\" pipe\n", ``, "or to none if it has no quoting"},
		{"backslash unset", "a,b\n\"say \\\"hi\\\"\",x\n", ``, "set quote to backslash"},
		{"backslash", "a,b,c\n" + `"say \"hi\"\\",x\,y,C:\tmp` + "\n", `"quote":"backslash"`, `[{"a":"say \"hi\"\\","b":"x,y","c":"C:\\tmp"}]`},
		{"CRLF", "a\n\"x\r\ny\"\n", `"verbatim":true`, `[{"a":"x\r\ny"}]`},
		{"text formulas", "a,b,c\n" + `="00420","=""x,y""",="a"&"b"` + "\n", ``, `[{"a":"00420","b":"x,y","c":"=\"a\"&\"b\""}]`},
		{"verbatim text formula", "a\n=\"1\"\n", `"verbatim":true`, `[{"a":"=\"1\""}]`},
		{"Unicode spaces", "a,b\n1/31/2027\u00a09:30\u202fAM,x\n", `"columns":{"a":"datetime"}`, `[{"a":"2027-01-31T09:30:00Z","b":"x"}]`},
	})
}

func TestBackslashEscapeAcrossReads(t *testing.T) {
	const text = "\"a\\\"\"\"\\\\\",b\\\r\nc\\,\n"
	for length := range len(text) {
		var cells []string
		for row, err := range (&scanner{text: text[:length], r: strings.NewReader(text[length:]), separator: ',', quote: quoteBackslash}).rows() {
			if err != nil {
				t.Fatal(err)
			}
			for _, cell := range row.Cells {
				cells = append(cells, cell.Text)
			}
		}
		if actual := strings.Join(cells, "|"); actual != "a\"\"\\|b\r\nc," {
			t.Errorf("with %d bytes buffered the cells are %q", length, actual)
		}
	}
}

func TestContinueListsRejectedRows(t *testing.T) {
	output := webtest.New(t, Connector()).Run("csv.parse", webtest.Record(
		`{"content":"id,name\n1,a\n1x,b\n3,c,d\n4,e\n","columns":{"id":"integer"},"on_error":"continue"}`))
	webtest.Equal(t, output, `{"rows":[{"id":1,"name":"a"},{"id":4,"name":"e"}],"failed_count":2,"failures":[`+
		`{"row":3,"line":3,"column":"id","reason":"\"1x\" is not an integer","error":"row 3, column id: \"1x\" is not an integer; if it stands for an empty cell, list it in nulls","cells":["1x","b"]},`+
		`{"row":4,"line":4,"column":null,"reason":"the row has 3 cells and row 1 has 2","error":"row 4 has 3 cells and row 1 has 2; put quotes around a cell that holds the separator, or set separator, header_row or ragged","cells":["3","c","d"]}]}`)
	runParseCases(t, []parseCase{
		{"ambiguous column", "day\n02/01/2027\n", `"columns":{"day":"date"},"on_error":"continue"`, "set date_format"},
	})
}

func TestRepeatedNamesGetSuffixes(t *testing.T) {
	runParseCases(t, []parseCase{
		{"existing suffix", "a,a_2,a,a\n1,2,3,4\n", ``, `[{"a":"1","a_2":"2","a_3":"3","a_4":"4"}]`},
	})
}

func TestRepeatedHeader(t *testing.T) {
	const text, skip = "id,name\n1,a\nid,name\n2,b\n", `"repeated_header":"skip"`
	runParseCases(t, []parseCase{
		{"default", text, ``, "row 3 repeats the header in row 1; set repeated_header"},
		{"typed column", text, `"columns":{"id":"integer"}`, "row 3 repeats the header"},
		{"skip", text, skip, twoRows},
		{"keep", text, `"repeated_header":"keep"`, `{"id":"id","name":"name"}`},
		{"no header", text, `"header":false,"columns":{"id":"string","name":"string"}`, `"a"},{"id":"id","name":"name"}`},
		{"byte order mark", "id,name\n1,a\n\ufeff\"id\",name\n2,b\n", skip, twoRows},
		{"underline", "id,name\n--,----\n1,a\n\nid,name\n--,----\n2,b\n", skip, twoRows},
	})
}

func TestFormatRejectsMisspelledColumn(t *testing.T) {
	for rows, expected := range map[string]string{
		`{"sku":"a","Price":1}`:       `rows[0] has the field "Price", but columns has "price"`,
		`{"price":1},{" price ":1}`:   `rows[1] has the field " price ", but columns has "price"`,
		`{"price":null,"Price":1}`:    "<nil>",
		`{"sku":"a","other_price":1}`: "<nil>",
	} {
		_, err := webtest.New(t, Connector()).Try("csv.format", webtest.Record(`{"columns":["sku","price"],"rows":[%s]}`, rows))
		if !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: error is %v, expected %s", rows, err, expected)
		}
	}
}
