package value_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/value"
)

func TestParseLenientJSON(t *testing.T) {
	var manyFields strings.Builder
	for index := range 40 {
		fmt.Fprintf(&manyFields, `,"f%d":0`, index)
	}
	for input, expected := range map[string]string{
		`{"a":1,"b":2,"a":3}`:                      `{"a":3,"b":2}`,
		`[{"a":1,"a":2},{"a":3,"a":null}]`:         `[{"a":2},{"a":null}]`,
		`{"text":"x\ud83d"}`:                       "{\"text\":\"x\ufffd\"}",
		`{"a":1` + manyFields.String() + `,"a":2}`: `{"a":2` + manyFields.String() + `}`,
	} {
		parsed, err := value.ParseLenientJSON([]byte(input))
		if err != nil {
			t.Fatal(err)
		}
		actual, err := value.AppendJSON(nil, parsed)
		if string(actual) != expected || err != nil {
			t.Errorf("ParseLenientJSON(%s) = %s, %v; expected %s", input, actual, err, expected)
		}
		if _, err := value.ParseJSON([]byte(input)); err == nil {
			t.Errorf("ParseJSON accepted %s", input)
		}
	}
}
