package csv

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/tadka/tadka/shared/connector/sheet"
	"github.com/tadka/tadka/shared/text"
	"github.com/tadka/tadka/shared/value"
)

// WriteOptions say how to write a file. The zero value is the defaults.
type WriteOptions struct {
	sheet.Layout
	Separator     string `input:"separator" help:"One character, or tab. A comma unless set."`
	Encoding      string `input:"encoding" help:"The file's encoding, such as windows-1252. UTF-8 unless set."`
	BOM           bool   `input:"bom" help:"Start with a byte order mark, without which Excel misreads UTF-8."`
	CRLF          bool   `input:"crlf" help:"End rows with CRLF instead of LF."`
	AllowFormulas bool   `input:"allow_formulas" help:"Put no apostrophe before text that starts with =, +, - or @. For a file that no spreadsheet will open."`
}

// Write writes rows, which are records or lists of cells. Unless Columns is
// set, it reads them twice. Read with Unescape gives the same text back.
func Write(w io.Writer, rows iter.Seq2[value.Value, error], options WriteOptions) error {
	separator, err := separatorOf(options.Separator)
	if err != nil {
		return fmt.Errorf("separator %w", err)
	}
	separator = cmp.Or(separator, ',')
	charset, err := text.LookupEncoding(options.Encoding)
	if err != nil {
		return err
	}
	var encoder *encoding.Encoder
	if charset != xunicode.UTF8 {
		encoder = charset.NewEncoder()
	}
	out := bufio.NewWriterSize(w, chunkBytes)
	var line []byte
	if options.BOM {
		line = []byte("\ufeff")
	}
	number := 0
	for cells, err := range options.Rows(rows) {
		if err != nil {
			return err
		}
		number++
		if line, err = options.appendRow(line, cells, separator); err != nil {
			return err
		}
		if encoder != nil {
			if line, err = encoder.Bytes(line); err != nil {
				return fmt.Errorf("row %d has a character that %s lacks; set encoding to utf-8", number, options.Encoding)
			}
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	return out.Flush()
}

func (o WriteOptions) appendRow(line []byte, cells []value.Value, separator byte) ([]byte, error) {
	for i, v := range cells {
		if i > 0 {
			line = append(line, separator)
		}
		text, err := value.Text(v)
		if err != nil {
			return nil, err
		}
		if !o.AllowFormulas && needsEscape(text) {
			text = "'" + text
		}
		// Every usual separator is quoted, since a spreadsheet may split at another than ours.
		if strings.ContainsAny(text, "\",;\t|\r\n") || strings.IndexByte(text, separator) >= 0 || strings.TrimSpace(text) != text {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		line = append(line, text...)
	}
	if o.CRLF {
		line = append(line, '\r')
	}
	return append(line, '\n'), nil
}

var negativeNumber = regexp.MustCompile(`^-\d[\d.,]*([eE][+-]?\d+)?$`)

// needsEscape says whether a spreadsheet could take text for a formula, or
// would once the text's own apostrophes were taken for the escape.
func needsEscape(text string) bool {
	start := strings.TrimLeftFunc(text, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) })
	for _, first := range start {
		return strings.ContainsRune("=+-@＝＋－＠", first) && !negativeNumber.MatchString(start)
	}
	return false
}
