package content_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/content"
)

const csvText = "sku,price\nK1,3.50\n"

func TestTextReaderNamesBinaryFormats(t *testing.T) {
	var gzipFile, zipFile, tarFile bytes.Buffer
	gzipWriter, zipWriter, tarWriter := gzip.NewWriter(&gzipFile), zip.NewWriter(&zipFile), tar.NewWriter(&tarFile)
	_, zipErr := zipWriter.Create("prices.csv")
	if err := errors.Join(zipErr, zipWriter.Close(), gzipWriter.Close(), tarWriter.WriteHeader(&tar.Header{Name: "prices.csv"}), tarWriter.Close()); err != nil {
		t.Fatal(err)
	}
	zipHeader := zipFile.String()[:30]
	for expected, data := range map[string]string{
		"gzip-compressed, not CSV; extract it first": gzipFile.String(),
		"a zip archive, not CSV; extract it first":   zipFile.String(),
		"a tar archive": tarFile.String(),
		"excel.parse":   zipHeader + "[Content_Types].xml",
		"OpenDocument":  zipHeader + "mimetypeapplication/vnd.oasis.opendocument.spreadsheet",
		"bzip2":         "BZh91AY&SY\x01",
		"xz":            "\xfd7zXZ\x00\x00",
		"Zstandard":     "\x28\xb5\x2f\xfd\x04",
		"LZ4":           "\x04\x22\x4d\x18\x64",
		"LZW":           "\x1f\x9d\x90",
		"Snappy":        "\xff\x06\x00\x00sNaPpY",
		"7z":            "7z\xbc\xaf\x27\x1c",
		"RAR":           "Rar!\x1a\x07\x01",
		".xls workbook": "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
		"PGP":           "-----BEGIN PGP MESSAGE-----\n\nhQEMA\n",
		"PDF":           "%PDF-1.7\n",
		"Parquet":       "PAR1\x15\x04",
		"Avro":          "Obj\x01\x04",
		"SQLite":        "SQLite format 3\x00",
	} {
		// Every byte is valid in windows-1252, so only the signature can reject the file.
		if _, err := content.NewTextReader(strings.NewReader(data), "windows-1252", "CSV"); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestTextReaderAcceptsTextThatResemblesASignature(t *testing.T) {
	for _, prefix := range []string{"", "PK,", "BZh9,", "PAR1,", "Obj,", "Rar!,", "7z,", "%PDF-share,", strings.Repeat("m", 257) + "ustard,"} {
		reader, err := content.NewTextReader(strings.NewReader(prefix+csvText), "", "CSV")
		if err != nil {
			t.Fatalf("prefix %q: %v", prefix, err)
		}
		if actual, err := io.ReadAll(reader); err != nil || string(actual) != prefix+csvText {
			t.Errorf("prefix %q: got %q, %v", prefix, actual, err)
		}
	}
}
