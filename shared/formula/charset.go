package formula

import (
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// decodeText returns the text that data holds in the encoding named label.
func (e *evaluator) decodeText(data, label string) value.Value {
	_, err := text.LookupEncoding(label)
	e.check(err)
	decoded, err := text.Decode([]byte(data), label)
	if err != nil {
		e.fail("the data is not valid %s: %v; name its encoding, or use scrub", label, err)
	}
	return value.String(decoded)
}

// encodeText returns input in the encoding named label: binary data, unless the bytes are unchanged.
func (e *evaluator) encodeText(input, label string) value.Value {
	charset, err := text.LookupStrictEncoding(label)
	e.check(err)
	data, err := charset.NewEncoder().String(input)
	if err != nil {
		e.fail("%s has a character that %s lacks", value.Describe(value.String(input)), label)
	}
	if data == input {
		return value.String(input)
	}
	return value.Bytes(data)
}
