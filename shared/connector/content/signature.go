package content

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/tadka/tadka/shared/text"
)

// SignatureLength is the number of leading bytes that CheckSignature needs.
const SignatureLength = 512

const (
	extractAdvice = "extract it first with archive.extract"
	repackAdvice  = "that format is not supported, so have it sent as zip, tar or gzip"
	decryptAdvice = "decrypt it first with pgp.decrypt"
	convertAdvice = "that format is not supported, so export its data as CSV or JSON first"
	saveAsAdvice  = "save it as an .xlsx workbook with no password, or as CSV"
)

// signature identifies a file format by its leading bytes.
type signature struct {
	// pattern matches those bytes in hexadecimal, since a regexp cannot match invalid UTF-8.
	pattern             *regexp.Regexp
	description, advice string
}

func newSignature(pattern, description, advice string) signature {
	return signature{regexp.MustCompile("^(?:" + pattern + ")"), description, advice}
}

func encodeHex(ascii string) string { return hex.EncodeToString([]byte(ascii)) }

// zipEntryHeader matches a zip archive up to the name of its first entry.
const zipEntryHeader = "504b0304.{52}"

// signatures are tried in order, so a format that is a zip archive precedes zip.
var signatures = []signature{
	newSignature("1f8b08", "gzip-compressed", extractAdvice),
	newSignature("425a683[1-9](?:314159265359|177245385090)", "bzip2-compressed", repackAdvice),
	newSignature("fd377a585a00", "xz-compressed", repackAdvice),
	newSignature("28b52ffd", "Zstandard-compressed", repackAdvice),
	newSignature("04224d18", "LZ4-compressed", repackAdvice),
	newSignature("1f9d", "LZW-compressed (.Z)", repackAdvice),
	newSignature("ff060000"+encodeHex("sNaPpY"), "Snappy-compressed", repackAdvice),
	newSignature(zipEntryHeader+encodeHex("mimetypeapplication/vnd.oasis"), "an OpenDocument file", saveAsAdvice),
	newSignature(zipEntryHeader+"(?:"+encodeHex("[Content_Types].xml")+"|"+encodeHex("_rels/")+"|"+encodeHex("docProps/")+"|"+encodeHex("xl/")+")",
		"an Office document", "read an .xlsx workbook with excel.parse, or save it as CSV"),
	newSignature("504b(?:0304|0506|0708)", "a zip archive", extractAdvice),
	newSignature("377abcaf271c", "a 7z archive", repackAdvice),
	newSignature("526172211a07", "a RAR archive", repackAdvice),
	newSignature(".{514}"+encodeHex("ustar")+"(?:00|202000)", "a tar archive", extractAdvice),
	newSignature("d0cf11e0a1b11ae1", "an .xls workbook, or another Office document that is old or has a password", saveAsAdvice),
	newSignature(encodeHex("-----BEGIN PGP MESSAGE-----"), "a PGP message", decryptAdvice),
	// A packet with a session key, in the old or the new format, followed by its version.
	newSignature("(?:84..|85....|c1(?:[0-9ab].|[cd]...))03", "a PGP message", decryptAdvice),
	newSignature(encodeHex("%PDF-")+"3.2e", "a PDF document", convertAdvice),
	newSignature(encodeHex("PAR1")+"15", "a Parquet file", convertAdvice),
	newSignature(encodeHex("Obj")+"01", "an Avro file", convertAdvice),
	newSignature(encodeHex("SQLite format 3")+"00", "a SQLite database", "read it with sql.select on a sqlite connection"),
}

// CheckSignature returns an error that names the format of a file that starts with
// prefix, if that is a known format other than text. expectedFormat is what the caller parses.
func CheckSignature(prefix []byte, expectedFormat string) error {
	digits := hex.EncodeToString(prefix)
	index := slices.IndexFunc(signatures, func(s signature) bool { return s.pattern.MatchString(digits) })
	if index < 0 {
		return nil
	}
	return fmt.Errorf("the file is %s, not %s; %s", signatures[index].description, expectedFormat, signatures[index].advice)
}

// NewTextReader is text.NewReader for a file that must first pass CheckSignature.
func NewTextReader(r io.Reader, encoding, expectedFormat string) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	prefix, err := buffered.Peek(SignatureLength)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := CheckSignature(prefix, expectedFormat); err != nil {
		return nil, err
	}
	return text.NewReader(buffered, encoding)
}
