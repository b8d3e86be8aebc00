package csv

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/value"
)

func TestFailuresHaveLineColumnAndReason(t *testing.T) {
	const text = "sep=,\r\nID,Note\r\n1,\"two\r\nlines\"\r\n\r\n\"2; 3\",a\r\n4,\"12\" pipe\r\n,\"three\rshort\nlines\"\r\n6\r\n7,b\r\n"
	output := webtest.New(t, Connector()).Run("csv.parse", webtest.Record(`{"content":%q,"columns":{"id":"integer","note":"string"},"on_error":"continue"}`, text))
	webtest.Equal(t, output.Get("rows"), `[{"id":1,"note":"two\nlines"},{"id":7,"note":"b"}]`)
	var actual []string
	for _, item := range output.Get("failures").(value.List) {
		failure := item.(*value.Record)
		actual = append(actual, fmt.Sprintf("%v %v: %v", failure.Get("line"), failure.Get("column"), failure.Get("reason")))
	}
	expected := []string{
		`6 id: "2; 3" is not an integer`, "7 note: text follows the closing quote", "8 id: the cell is empty", "11 <nil>: the row has 1 of the 2 cells that row 1 has",
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("the failures are %q, expected %q", actual, expected)
	}
	runParseCases(t, []parseCase{{"unclosed quote", "id,note\n1,\"a\n2,\"b\"\n", `"on_error":"continue"`, "text follows the closing quote"}})
}

func TestOffsetAndLimitSelectARange(t *testing.T) {
	for inputs, expected := range map[string]string{
		`"limit":2`:            `[{"id":1}] 1 true`,
		`"limit":1`:            `[{"id":1}] 0 true`,
		`"offset":2,"limit":1`: `[{"id":3}] 0 true`,
		`"offset":2,"limit":2`: `[{"id":3},{"id":4}] 0 false`,
		`"offset":3`:           `[{"id":4}] 0 <nil>`,
		`"offset":9,"limit":2`: `[] 0 false`,
	} {
		output := webtest.New(t, Connector()).Run("csv.parse", webtest.Record(`{"content":"id\n1\n2x\n3\n4\n","columns":{"id":"integer"},"on_error":"continue",%s}`, inputs))
		if actual := fmt.Sprintf("%s %v %v", webtest.JSON(output.Get("rows")), output.Get("failed_count"), output.Get("has_more")); actual != expected {
			t.Errorf("with %s the output is %s, expected %s", inputs, actual, expected)
		}
	}
}

func TestFailuresDoNotRetainTheFile(t *testing.T) {
	const chunkCount = 200
	chunk := "1x,a\n1," + strings.Repeat("b", chunkBytes) + "\n"
	inputs := webtest.Record(`{"columns":{"id":"integer"},"on_error":"continue"}`).Clone().Set("content", value.String("id,note\n"+strings.Repeat(chunk, chunkCount)))
	measureHeap := func() int {
		var statistics runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&statistics)
		return int(statistics.HeapAlloc)
	}
	initialBytes := measureHeap()
	failures := webtest.New(t, Connector()).Run("csv.parse", inputs).Get("failures").(value.List)
	if retainedBytes := measureHeap() - initialBytes; retainedBytes > chunkCount*chunkBytes/4 || len(failures) != chunkCount {
		t.Errorf("%d failures retain %d bytes", len(failures), retainedBytes)
	}
	runtime.KeepAlive([]any{inputs, failures})
}
