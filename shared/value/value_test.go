package value_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

type memory map[string][]byte

func (m memory) Create(r io.Reader) (string, error) {
	data, err := io.ReadAll(r)
	name := fmt.Sprint("blob-", len(m))
	m[name] = data
	return name, err
}

func (m memory) Open(name string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(m[name])), nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(s string) value.Value { return must(value.ParseJSON([]byte(s))) }
func spell(v value.Value) string { return string(must(value.AppendJSON(nil, v))) }

func oneOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func randomText(r *rand.Rand) (s string) {
	for range r.IntN(4) {
		s += oneOf(r, "a", "é", "😀", `"`, `\`, "\n", "\x00", "[", "{", "\u2028")
	}
	return s
}

// random makes any value, or with plain, one that JSON can spell.
func random(r *rand.Rand, depth int, plain bool) value.Value {
	switch n := r.IntN(8); {
	case n == 0 && depth > 0:
		list := value.List{}
		for range r.IntN(6) {
			list = append(list, random(r, depth-1, plain))
		}
		return list
	case n <= 2 && depth > 0:
		record := value.NewRecord()
		for range oneOf(r, 0, 1, 1, 2, 3, 30) {
			record.Set(randomText(r), random(r, depth-1, plain))
		}
		return record
	case n <= 4:
		whole := oneOf(r, "0", "7", "922337203685477580", "9223372036854775808", strings.Repeat("9", 40))
		return must(value.ParseNumber(oneOf(r, "", "-") + whole + oneOf(r, "", "", ".0", ".50", ".000000000000000000001")))
	case n == 5 || plain:
		return oneOf[value.Value](r, nil, value.Bool(true), value.Bool(false), value.Int(math.MinInt64), value.String(randomText(r)))
	}
	zone := oneOf(r, time.UTC, time.FixedZone("", -12600), must(value.Zone("America/New_York")))
	at, s := time.Unix(r.Int64N(2e10)-1e10, r.Int64N(1e9)).In(zone), randomText(r)
	return oneOf[value.Value](r, value.Time{Time: at}, value.DateOf(at), value.Bytes(s+"\xff"), value.HTML(s), value.Identifier(s), value.Skip, value.Clear,
		value.FileOf(s, "text/plain", []byte(s)), value.Template{Text: []string{s, ""}, Values: value.List{value.Int(1)}})
}

func sameValue(t *testing.T, got, want value.Value) {
	t.Helper()
	if !must(value.Equal(got, want)) || spell(got) != spell(want) {
		t.Fatalf("got %s\nwant %s", spell(got), spell(want))
	}
}

func TestEncodingRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		v := random(r, 3, false)
		data, _, err := value.Encode(v)
		back := must(value.Decode(must(data, err), nil))
		sameValue(t, back, v)
		if again, _, _ := value.Encode(back); !bytes.Equal(again, data) {
			t.Fatalf("%s encodes differently the second time", spell(v))
		}
		if cut := r.IntN(len(data)); cut > 0 {
			if _, err := value.Decode(data[:cut], nil); !errors.Is(err, value.ErrDamaged) {
				t.Fatalf("%s cut at %d: %v", spell(v), cut, err)
			}
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		v := random(r, 3, true)
		sameValue(t, parse(spell(v)), v)
	}
}

// Stored jobs outlive a release, so these bytes must not change.
func TestEncodingIsStable(t *testing.T) {
	data, _, err := value.Encode(parse(`[{"a": 1.50}, {"a": null}, true, -2, "é"]`))
	if got, want := fmt.Sprintf("%x", must(data, err)), "0b05"+"0c01016105ac0203"+"0d0000"+"02"+"0303"+"0702c3a9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStoredTimeFollowsItsZonesClockChanges(t *testing.T) {
	data, _, err := value.Encode(value.Time{Time: time.Date(2027, 1, 1, 9, 0, 0, 0, must(value.Zone("Europe/London")))})
	if got := must(value.Decode(must(data, err), nil)).(value.Time).AddDate(0, 6, 0).Format(time.RFC3339); got != "2027-07-01T09:00:00+01:00" {
		t.Error(got)
	}
}

func TestReadingJSON(t *testing.T) {
	for src, want := range map[string]string{
		"\ufeff {\"b\": 1e3, \"a\": 1.10}\r\n": `{"b":1000,"a":1.10}`,
		"[9007199254740993, -0.0, 1E-3]":       `[9007199254740993,0.0,0.001]`,
		" ":                                    "it is empty",
		"{\n  \"é\": ?}":                       "line 2, column 8",
		"[1,":                                  "unexpected EOF",
		"1 2":                                  "column 3: more follows",
		`{"a": 1, "a": 2}`:                     "duplicate",
		"1e99999":                              "at most 10000 digits",
		strings.Repeat("[", 5000):              "200 levels",
	} {
		if v, err := value.ParseJSON([]byte(src)); err == nil && spell(v) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %s, %v; want %s", src, spell(v), err, want)
		}
	}
}

func TestLongListLivesInBlobs(t *testing.T) {
	blobs, all := memory{}, value.List{}
	w := value.NewListWriter(blobs)
	file := must(value.NewFile(blobs, "big", "", strings.NewReader(strings.Repeat("x", 5000))))
	for i := range 3000 {
		all = append(all, value.NewRecord().Set("n", value.Int(i)).Set("pad", value.String(strings.Repeat("p", 1000))))
	}
	for _, v := range append(all, file) {
		if err := w.Append(v); err != nil {
			t.Fatal(err)
		}
	}
	data, names, err := value.Encode(must(w.Finish()))
	if err != nil || len(data) > 200 || len(names) != len(blobs) || len(blobs) < 4 {
		t.Fatalf("%d bytes refer to %v of %d blobs: %v", len(data), names, len(blobs), err)
	}
	paged, r := must(value.Decode(data, blobs)).(*value.Paged), rand.New(rand.NewPCG(5, 6))
	if content := must(io.ReadAll(must(must(paged.Slice(3000, 3001))[0].(*value.File).Open()))); len(content) != 5000 {
		t.Errorf("the file has %d bytes", len(content))
	}
	for range 10 {
		from := r.IntN(3000)
		to := from + r.IntN(3001-from)
		sameValue(t, must(paged.Slice(from, to)), all[from:to])
		sameValue(t, value.Join(blobs, paged.Window(from, to), paged.Window(0, 2)), slices.Concat(all[from:to], all[:2]))
	}
	blobs["blob-1"] = nil
	if _, err := value.Collect(must(value.Decode(data, blobs)).(*value.Paged)); !errors.Is(err, value.ErrDamaged) {
		t.Errorf("a lost page gives %v", err)
	}
}

func TestCloneLeavesTheOriginal(t *testing.T) {
	record := value.NewRecord()
	for i := range 40 {
		name := fmt.Sprint("f", i)
		clone := record.Clone()
		record.Set(name, value.Int(i))
		if _, leaked := clone.Lookup(name); leaked || clone.Set("own", nil).Set("f0", nil).Len() < i+1 || record.Len() != i+1 || record.Get("f0") != value.Int(0) {
			t.Fatalf("at %d fields: %s and its clone %s", i, spell(record), spell(clone))
		}
	}
}

func TestConform(t *testing.T) {
	order := value.RecordOf(
		value.Field{Name: "at", Type: value.TimeType, Optional: true},
		value.Field{Name: "lines", Type: value.ListOf(value.RecordOf(value.Field{Name: "n", Type: value.IntegerType}))},
	)
	for src, want := range map[string]string{
		`{"at": "2027-01-31 09:00", "lines": [{"n": 2.0}]}`: `{"at":"2027-01-31T09:00:00+05:30","lines":[{"n":2}]}`,
		`{"at": null, "lines": []}`:                         `{"at":null,"lines":[]}`,
		`{"lines": [{"n": 1}, {"n": 1.5}]}`:                 "lines[1].n must be an integer, not 1.5",
		`{"lines": [{"n": "1"}]}`:                           `lines[0].n must be an integer, not "1"`,
		`{"line": []}`:                                      "line is unknown; the known fields are at, lines",
		`{}`:                                                "lines is missing",
		`null`:                                              "the value must be a record, not null",
	} {
		input := parse(src)
		v, err := order.Conform(input, must(value.Zone("Asia/Kolkata")))
		if err == nil && spell(v) != want || err != nil && err.Error() != want {
			t.Errorf("%s: got %s, %v; want %s", src, spell(v), err, want)
		}
		sameValue(t, input, parse(src))
	}
}

func TestDurations(t *testing.T) {
	for src, want := range map[string]string{"500ms": "500ms", "90s": "1m30s", "120m": "2h", "1d12h": "36h", "90d": "90d", "": "", "5": "", "-1s": "", "1w": "", "1h2d": "", "99999d": ""} {
		if d, err := value.ParseDuration(src); (err != nil) != (want == "") || err == nil && value.FormatDuration(d) != want {
			t.Errorf("%q: got %v, %v; want %q", src, d, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 30 {
		data, _, err := value.Encode(random(r, 2, false))
		f.Add(must(data, err))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := value.Decode(data, nil)
		if err != nil {
			return
		}
		again, _, err := value.Encode(v)
		if _, err := value.Decode(must(again, err), nil); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1.50, -0, 1e3, "\u00e9", null, {}]}`)
	f.Fuzz(func(t *testing.T, src string) {
		if v, err := value.ParseJSON([]byte(src)); err == nil {
			sameValue(t, parse(spell(v)), v)
		}
	})
}
