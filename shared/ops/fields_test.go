package ops

import (
	"testing"
	"time"

	"github.com/tadka/tadka/shared/value"
)

func TestEditedJSONKeepsTypesThatJSONLacks(t *testing.T) {
	day := value.Date{Time: time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)}
	original := value.NewRecord().Set("due", day).Set("paid", value.List{day}).Set("note", value.String("2027-01-31")).Set("cleared", day)
	edited, err := value.ParseJSON([]byte(`{"due": "2027-02-01", "paid": ["2027-01-31", "2027-02-02"], "note": "2027-02-01", "cleared": "never"}`))
	if err != nil {
		t.Fatal(err)
	}
	restored := restoreTypes(edited, original, time.UTC).(*value.Record)
	for _, c := range []struct {
		actual   value.Value
		expected value.Kind
	}{
		{restored.Get("due"), value.KindDate}, {restored.Get("paid").(value.List)[1], value.KindDate},
		{restored.Get("note"), value.KindString}, {restored.Get("cleared"), value.KindString},
	} {
		if c.actual.Kind() != c.expected {
			t.Errorf("%s has the kind %s, expected %s", value.Describe(c.actual), c.actual.Kind(), c.expected)
		}
	}
}
