package value_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

const tinyRecordCount = 250_000

func parseTinyRecords(t *testing.T) (*value.Paged, []byte) {
	document := buildJSONList(`{"a":#}`, tinyRecordCount)
	list, isPaged := must(value.ParsePagedJSON(document)).(*value.Paged)
	if !isPaged || !list.IsInMemory() {
		t.Fatal("the list is not paged in memory")
	}
	return list, document
}

func TestPagedJSONTakesLessMemoryThanTwiceItsText(t *testing.T) {
	for item, itemCount := range map[string]int{`7`: 800_000, `{"a":#}`: tinyRecordCount, `[#,[1.5],"x"]`: 100_000} {
		document := fmt.Appendf(nil, `{"before":[1],"items":%s,"after":{"b":[2]}}`, buildJSONList(item, itemCount))
		before := readMemoryStatistics()
		parsed := must(value.ParsePagedJSON(document))
		heapBytes := int(readMemoryStatistics().HeapAlloc - before.HeapAlloc)
		if estimate := value.EstimateMemory(parsed); heapBytes > 2*len(document) || estimate < heapBytes/2 {
			t.Errorf("%s: %d bytes of JSON take %d bytes, estimated at %d", item, len(document), heapBytes, estimate)
		}
		encoded, blobNames, err := value.Encode(parsed)
		if decoded := must(value.Decode(must(encoded, err), nil)); len(blobNames) > 0 || spell(decoded) != string(document) {
			t.Errorf("%s: the stored value differs from the document, or refers to the blobs %q", item, blobNames)
		}
	}
}

func TestPagedJSONKeepsShortAndSparseListsDecoded(t *testing.T) {
	for _, document := range [][]byte{buildJSONList(`7`, 100_000), buildJSONList(`"`+strings.Repeat("x", 1000)+`"`, 18_000)} {
		if parsed, isList := must(value.ParsePagedJSON(document)).(value.List); !isList {
			t.Errorf("a list of %d bytes is a %T", len(document), parsed)
		}
	}
}

func TestPagedJSONReportsSyntaxErrors(t *testing.T) {
	document := buildJSONList(`7`, 800_000)
	for _, suffix := range []string{"", ",]", "}"} {
		invalid := []byte(string(document[:len(document)-1]) + suffix)
		_, err := value.ParsePagedJSON(invalid)
		_, expected := value.ParseJSON(invalid)
		if err == nil || err.Error() != expected.Error() {
			t.Errorf("with the suffix %q got %v, expected %v", suffix, err, expected)
		}
	}
}

func TestWindowOfMemoryPagesStoresOnlyItsItems(t *testing.T) {
	list, _ := parseTinyRecords(t)
	for _, bounds := range [][2]int{{0, 2}, {5, 7}, {100, 20_000}, {tinyRecordCount - 1, tinyRecordCount}} {
		expected := must(list.Slice(bounds[0], bounds[1]))
		encoded, _, err := value.Encode(list.Window(bounds[0], bounds[1]))
		if actual := spell(must(value.Decode(must(encoded, err), nil))); actual != spell(expected) || len(encoded) > 20+10*len(expected) {
			t.Errorf("the window %v takes %d bytes and starts with %.50s", bounds, len(encoded), actual)
		}
	}
}

func TestConformKeepsMemoryPages(t *testing.T) {
	list, document := parseTinyRecords(t)
	conformTo := func(fieldType *value.Type) (value.Value, error) {
		return value.ListOf(value.RecordOf(value.Field{Name: "a", Type: fieldType})).Conform(list, time.UTC)
	}
	if unchanged := must(conformTo(value.IntegerType)); unchanged != value.Value(list) {
		t.Error("a list that already conforms was copied")
	}
	converted := must(conformTo(value.DecimalType)).(*value.Paged)
	last := must(converted.Slice(tinyRecordCount-1, tinyRecordCount))[0].(*value.Record).Get("a")
	if !converted.IsInMemory() || last.Kind() != value.KindDecimal || spell(converted) != string(document) {
		t.Errorf("the converted list ends in the %s %v", last.Kind(), last)
	}
}

func TestMapItemsKeepsTheItemsBeforeTheFirstChange(t *testing.T) {
	const changedIndex = 200_000
	paged, document := parseTinyRecords(t)
	expected := strings.Replace(string(document), `{"a":200000}`, "null", 1)
	for _, list := range []value.Sequence{paged, must(value.Collect(paged))} {
		mapped, isChanged, err := value.MapItems(list, func(index int, item value.Value) (value.Value, bool, error) {
			if index == changedIndex {
				return nil, true, nil
			}
			return item, false, nil
		})
		if !isChanged || spell(must(mapped, err)) != expected || spell(list) != string(document) {
			t.Errorf("a %T was not mapped, or was modified", list)
		}
	}
}

// BenchmarkJSONBodyMemory parses, stores and loads a body, and reports the heap
// that all its copies hold together, as a multiple of its size.
func BenchmarkJSONBodyMemory(b *testing.B) {
	for _, shape := range []struct{ name, item string }{{"records", rowJSON}, {"tiny records", `{"a":1}`}, {"small numbers", `7`}} {
		for _, megabytes := range []int{4, 20} {
			b.Run(fmt.Sprintf("%s/%d MB", shape.name, megabytes), func(b *testing.B) {
				document := buildJSONList(shape.item, megabytes<<20/(len(shape.item)+1))
				before := readMemoryStatistics()
				var parsed, loaded value.Value
				for b.Loop() {
					parsed = must(value.ParsePagedJSON(document))
					encoded, _, err := value.Encode(parsed)
					loaded = must(value.Decode(must(encoded, err), nil))
				}
				b.ReportMetric(1+float64(readMemoryStatistics().HeapAlloc-before.HeapAlloc)/float64(len(document)), "heap/body")
				runtime.KeepAlive([]any{document, parsed, loaded})
			})
		}
	}
}
