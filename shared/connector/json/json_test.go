package json

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestValuesAndRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, settings, want string }{
		{"", "\ufeff{\"b\":[1.50,12345678901234567890],\"a\":{}}", ``, `{"value":{"b":[1.50,12345678901234567890],"a":{}}}`},
		{"", "\xff\xfe[\x001\x00]\x00", ``, `{"value":[1]}`},
		{"a.JSONL", "{\"a\":1}\r\n\n{\"a\":2}", ``, `{"value":[{"a":1},{"a":2}]}`},
		{"", `{"a":1}`, `"lines":true`, `{"value":[{"a":1}]}`},
		{"", `[{"a":1}] `, `"lines":true`, `{"value":[{"a":1}]}`},
		{"", "[1]\n[2]", `"lines":true`, `{"value":[[1],[2]]}`},
		{"", `[{"n":1.0,"more":2}]`, `"schema":[{"n":"integer"}]`, `{"value":[{"n":1,"more":2}]}`},
		{"", `[{"n":"x"}]`, `"schema":[{"n":"integer"}]`, `[0].n must be an integer`},
		{"a.json", "{}\n{}", ``, "a.json: invalid JSON at line 2, column 1: more follows the first value; for JSON Lines, set lines: true"},
		{"", "{\n \"a\": NaN}", ``, "line 2, column 7"},
		{"", `{"a":1,"a":2}`, ``, "duplicate"},
		{"", "{}\n{\"a\":[1,", `"lines":true`, "unexpected EOF"},
		{"", `[{"a":1}] x`, `"lines":true`, "line 1, column 11"},
		{"", " ", ``, "it is empty"},
		{"", "[\"\xe9\"]", ``, "set encoding"},
		{"", `["` + strings.Repeat("x", maxItemBytes+1<<17) + `"]`, ``, "is over 32 MB"},
		{"", `[[` + strings.Repeat("{},", 4_000_000) + `{}]]`, ``, "too many values: decoding it needs more than 256 MB"},
	} {
		out, err := webtest.New(t, Connector()).Try("json.parse", webtest.Record("{"+c.settings+"}").Set("content", value.FileOf(c.name, "", []byte(c.text))))
		if got := fmt.Sprint(webtest.JSON(out), err); !strings.Contains(got, c.want) {
			t.Errorf("got  %.200s\nwant %s", got, c.want)
		}
	}
}

func TestALongListInsideARecordGoesToBlobStorage(t *testing.T) {
	text := `{"data":{"rows":[` + strings.Repeat(`{"note":"`+strings.Repeat("x", 200)+`"},`, 9999) + `{}]}}`
	out := webtest.New(t, Connector()).Run("json.parse", value.NewRecord().Set("content", value.String(text)))
	if rows, ok := out.Get("value").(*value.Record).Get("data").(*value.Record).Get("rows").(*value.Paged); !ok || rows.Len() != 10_000 {
		t.Error("the rows are not 10,000 in blob storage")
	}
}

func TestManyShortListsGoToBlobStorage(t *testing.T) {
	const listCount, itemCount = 50, 100_000
	list := "[" + strings.Repeat("{},", itemCount-1) + "{}]"
	var fields []string
	for index := range listCount {
		fields = append(fields, fmt.Sprintf(`"list%d":%s`, index, list))
	}
	output := webtest.New(t, Connector()).Run("json.parse", value.NewRecord().Set("content", value.String("{"+strings.Join(fields, ",")+"}")))
	totalCount := 0
	for _, items := range output.Get("value").(*value.Record).All() {
		totalCount += items.(value.Sequence).Len()
	}
	if estimate := value.EstimateMemory(output); totalCount != listCount*itemCount || estimate > 2*spillThresholdBytes {
		t.Errorf("got %d items in %d bytes of memory", totalCount, estimate)
	}
}

func FuzzStreamingAgreesWithParseJSON(f *testing.F) {
	f.Add(`{"a":[1,{"b":[]}],"c":{"d":null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Count(text, "[")+strings.Count(text, "{") >= value.MaxDepth {
			return
		}
		want, wantErr := value.ParseJSON([]byte(text))
		got, err := inputs{Content: value.FileOf("", "", []byte(text))}.read(t.Context(), nil)
		if (err == nil) != (wantErr == nil) || err == nil && webtest.JSON(got) != webtest.JSON(want) {
			t.Errorf("got %s, %v; want %s, %v", webtest.JSON(got), err, webtest.JSON(want), wantErr)
		}
	})
}
