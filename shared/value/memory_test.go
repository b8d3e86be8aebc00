package value_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/value"
)

// buildJSONList returns a list of itemCount items. Each # in item becomes the item's index.
func buildJSONList(item string, itemCount int) []byte {
	document := []byte{'['}
	for index := range itemCount {
		document = append(append(document, strings.ReplaceAll(item, "#", fmt.Sprint(index))...), ',')
	}
	document[len(document)-1] = ']'
	return document
}

func readMemoryStatistics() (statistics runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&statistics)
	return statistics
}

const rowJSON = `{"id": #, "sku": "K#", "quantity": 3, "price": 1.25}`

func TestEstimateMemoryIsNearTheHeapSize(t *testing.T) {
	for _, item := range []string{rowJSON, `"text #"`, `[#, [1.5]]`, `{"key#": null}`, `{"a": {"b": #}, "c": {"d": true}}`} {
		encoded, _, err := value.Encode(must(value.ParseJSON(buildJSONList(item, 50_000))))
		before := readMemoryStatistics()
		decoded := must(value.Decode(must(encoded, err), nil))
		heapBytes := int(readMemoryStatistics().HeapAlloc - before.HeapAlloc)
		if estimate := value.EstimateMemory(decoded); estimate < heapBytes*2/3 || estimate > heapBytes*3/2 {
			t.Errorf("%s: the estimate is %d bytes, and the heap grew by %d", item, estimate, heapBytes)
		}
		runtime.KeepAlive(encoded)
	}
}

func TestEstimateMemoryCountsOnlyTheHandlesOfBlobs(t *testing.T) {
	blobs, content := memory{}, strings.Repeat("x", 2<<20)
	writer := value.NewListWriter(blobs)
	if err := writer.Append(value.String(content)); err != nil {
		t.Fatal(err)
	}
	handles := value.List{must(writer.Finish()), must(value.NewFile(blobs, "large", "", strings.NewReader(content)))}
	if estimate := value.EstimateMemory(handles); estimate > 1000 {
		t.Errorf("two handles are estimated at %d bytes", estimate)
	}
	if estimate := value.EstimateMemory(value.FileOf("inline", "", []byte(content))); estimate < len(content) {
		t.Errorf("an inline file of %d bytes is estimated at %d", len(content), estimate)
	}
}

func TestEstimateMemoryTerminatesForExponentialSharing(t *testing.T) {
	var shared value.Value = value.String(strings.Repeat("x", 1000))
	for range 100 {
		shared = value.List{shared, shared}
	}
	if estimate := value.EstimateMemory(shared); estimate < 1<<30 {
		t.Errorf("the estimate is %d bytes, expected over 1 GB", estimate)
	}
}

func TestDecodingAllocatesLittleMoreThanTheValue(t *testing.T) {
	const itemCount = 100_000
	for item, maxBytesPerItem := range map[string]int{`{}`: 40, `[]`: 40, `0`: 40, rowJSON: 260, `{"a": {"b": 1}, "c": {"d": 2}}`: 280} {
		document := buildJSONList(item, itemCount)
		start := readMemoryStatistics().TotalAlloc
		parsed := must(value.ParseJSON(document))
		parseBytes := readMemoryStatistics().TotalAlloc - start

		encoded, _, err := value.Encode(parsed)
		start = readMemoryStatistics().TotalAlloc
		decoded := must(value.Decode(must(encoded, err), nil))
		decodeBytes := readMemoryStatistics().TotalAlloc - start

		if max(parseBytes, decodeBytes) > uint64(maxBytesPerItem*itemCount) {
			t.Errorf("%s: ParseJSON allocated %d and Decode %d bytes for each item, expected at most %d", item, parseBytes/itemCount, decodeBytes/itemCount, maxBytesPerItem)
		}
		if spell(decoded) != strings.ReplaceAll(string(document), " ", "") {
			t.Errorf("%s: the decoded list differs from the document", item)
		}
	}
}

func TestParseJSONRefusesTooManyValues(t *testing.T) {
	document := []byte("[" + strings.Repeat("{},", 15_000_000) + "{}]")
	start := readMemoryStatistics().TotalAlloc
	_, err := value.ParseJSON(document)
	allocatedBytes := readMemoryStatistics().TotalAlloc - start
	if !errors.Is(err, value.ErrJSONTooLarge) || allocatedBytes > uint64(2*len(document)) {
		t.Errorf("got %v after allocating %d bytes for a document of %d", err, allocatedBytes, len(document))
	}
}

func TestDecodedValueDoesNotShareItsInput(t *testing.T) {
	encoded, _, err := value.Encode(value.List{value.String("text"), value.Bytes("data")})
	decoded := must(value.Decode(must(encoded, err), nil))
	clear(encoded)
	sameValue(t, decoded, value.List{value.String("text"), value.Bytes("data")})
}

func BenchmarkParseJSON(b *testing.B) {
	for _, rowCount := range []int{1, 10_000} {
		document := buildJSONList(rowJSON, rowCount)
		b.Run(fmt.Sprint(rowCount, " rows"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(value.ParseJSON(document))
			}
		})
	}
}
