package text_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tadka/tadka/shared/text"
)

// formatResult returns decoded, or "error: " and the message of err.
func formatResult(decoded []byte, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return string(decoded)
}

func readAll(input, label string) ([]byte, error) {
	reader, err := text.NewReader(iotest.OneByteReader(strings.NewReader(input)), label)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func TestDecodeAndNewReader(t *testing.T) {
	const unknownLabel = `error: "klingon" is not a known encoding`
	for _, test := range []struct{ name, input, label, expectedDecode, expectedRead string }{
		{"empty", "", "", "", ""},
		{"UTF-8", "é\ufffd", "", "é\ufffd", "é\ufffd"},
		{"declared label", "\x80", "windows-1252", "€", "€"},
		{"UTF-8 BOM overrides label", "\ufeffé", "windows-1252", "é", "é"},
		{"UTF-16 BOM", "\xff\xfe\xe9\x00", "", "é", "é"},
		{"invalid UTF-8", "a\n\xe9", "", "error: byte 3 is not UTF-8", "error: line 2 is not UTF-8"},
		{"invalid UTF-8 after BOM", "\ufeffa\xe9", "", "error: byte 5 is not UTF-8", "error: line 1 is not UTF-8"},
		{"invalid Shift JIS", "a\x81", "shift_jis", "error: byte 2 is not SHIFT_JIS", "error: line 1 is not SHIFT_JIS"},
		{"Shift JIS", "\x93\xfa", "Shift_JIS", "日", "日"},
		{"stateful encoding", "\x1b$BF|\x1b(Ba", "iso-2022-jp", "日a", "日a"},
		{"latin1", "\x80\xe9", "latin-1", "€é", "€é"},
		{"IANA code page", "\x82", "ibm850", "é", "é"},
		{"ASCII has 7 bits", "a\xe9", "us-ascii", "error: byte 2 is not US-ASCII", "error: line 1 is not US-ASCII"},
		{"big-endian BOM overrides label", "\xfe\xff\x00a", "utf-16", "a", "a"},
		{"U+FFFD in UTF-16", "\xff\xfe\xfd\xffa\x00\xfd\xff", "", "\ufffda\ufffd", "\ufffda\ufffd"},
		{"U+FFFD in GB18030", "a\x84\x31\xa4\x37", "gb18030", "a\ufffd", "a\ufffd"},
		{"U+FFFD after a UTF-8 BOM", "\ufeff\ufffd", "windows-1252", "\ufffd", "\ufffd"},
		{"lone surrogate after U+FFFD", "\xff\xfe\xfd\xff\n\x00\x00\xd8a\x00", "", "error: byte 7 is not UTF-16LE", "error: line 2 is not UTF-16LE"},
		{"odd UTF-16 length", "a\x00b", "utf16le", "error: byte 3 is not UTF16LE", "error: line 1 is not UTF16LE"},
		{"long UTF-16", strings.Repeat("\xd8\x3d\xde\x00\xff\xfd", 3000), "utf-16be", strings.Repeat("😀\ufffd", 3000), strings.Repeat("😀\ufffd", 3000)},
		{"unknown label", "a", "klingon", unknownLabel, unknownLabel},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, result := range []struct{ function, actual, expected string }{
				{"Decode", formatResult(text.Decode([]byte(test.input), test.label)), test.expectedDecode},
				{"NewReader", formatResult(readAll(test.input, test.label)), test.expectedRead},
			} {
				matchesError := strings.HasPrefix(result.expected, "error: ") && strings.HasPrefix(result.actual, result.expected)
				if result.actual != result.expected && !matchesError {
					t.Errorf("%s: got %q, expected %q", result.function, result.actual, result.expected)
				}
			}
		})
	}
}

func TestTruncate(t *testing.T) {
	for _, test := range []struct{ input, expectedBytes, expectedRunes string }{
		{"abc", "abc", "abc"},
		{"abcd", "abc…", "ab…"},
		{"ééé", "é…", "ééé"},
	} {
		byBytes, byRunes := text.TruncateBytes(test.input, 3), text.TruncateRunes(test.input, 3)
		if byBytes != test.expectedBytes || byRunes != test.expectedRunes {
			t.Errorf("%q: TruncateBytes = %q, TruncateRunes = %q, expected %q and %q", test.input, byBytes, byRunes, test.expectedBytes, test.expectedRunes)
		}
	}
}
