package job

import (
	"reflect"
	"strings"
	"testing"
)

// The encoder silently drops two fields that have the same key.
func TestRecordFieldsHaveDistinctKeys(t *testing.T) {
	for _, record := range []reflect.Type{reflect.TypeFor[Job](), reflect.TypeFor[Control]()} {
		fieldNames := map[string]string{}
		for field := range record.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
			if other := fieldNames[key]; other != "" && key != "-" {
				t.Errorf("%s: %s and %s both have the key %q", record, other, field.Name, key)
			}
			fieldNames[key] = field.Name
		}
	}
}
