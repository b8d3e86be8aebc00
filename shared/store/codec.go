package store

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

var rowDecoder, _ = cbor.DecOptions{
	MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
}.DecMode()

// Marshal encodes v as CBOR for Row.Data. Fields are keyed by their cbor tag
// numbers, which must never be reused. It panics if v's type is not encodable.
func Marshal(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Unmarshal decodes the output of Marshal into target.
func Unmarshal(data []byte, target any) error {
	err := rowDecoder.Unmarshal(data, target)
	if err != nil {
		return fmt.Errorf("corrupt row data: %w", err)
	}
	return nil
}
