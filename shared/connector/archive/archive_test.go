package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tadka/tadka/shared/connector/content"
	"github.com/tadka/tadka/shared/connector/web/webtest"
	"github.com/tadka/tadka/shared/testenv"
	"github.com/tadka/tadka/shared/value"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildZip writes each header as it is, with the content "data" unless it is a directory.
func buildZip(t *testing.T, headers ...zip.FileHeader) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, header := range headers {
		data := []byte("data")
		if strings.HasSuffix(header.Name, "/") || strings.HasSuffix(header.Name, `\`) {
			data = nil
		}
		header.CRC32, header.CompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data))
		if header.UncompressedSize64 == 0 {
			header.UncompressedSize64 = uint64(len(data))
		}
		output, err := archive.CreateRaw(&header)
		requireNoError(t, err)
		_, err = output.Write(data)
		requireNoError(t, err)
	}
	requireNoError(t, archive.Close())
	return buffer.String()
}

func buildTar(t *testing.T, headers ...tar.Header) string {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, header := range headers {
		requireNoError(t, archive.WriteHeader(&header))
		_, err := io.WriteString(archive, strings.Repeat("x", int(header.Size)))
		requireNoError(t, err)
	}
	requireNoError(t, archive.Close())
	return buffer.String()
}

func compressText(t *testing.T, storedName, text string) string {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	compressor.Name = storedName
	_, err := io.WriteString(compressor, text)
	requireNoError(t, errors.Join(err, compressor.Close()))
	return buffer.String()
}

// describeExtraction returns name=content for each file, or the error.
func describeExtraction(t *testing.T, file *value.File, inputs string) string {
	output, err := webtest.New(t, Connector()).Try("archive.extract", webtest.Record("{"+inputs+"}").Clone().Set("content", file))
	if err != nil {
		return "error: " + err.Error()
	}
	var description strings.Builder
	for item, err := range output.(*value.Record).Get("files").(value.Sequence).All() {
		requireNoError(t, err)
		fmt.Fprintf(&description, "%s=", item.(*value.Record).Get("name"))
		requireNoError(t, content.Copy(t.Context(), &description, item.(*value.Record).Get("file").(*value.File)))
		description.WriteString(";")
	}
	return description.String()
}

func buildUnicodePathField(standardName, name string) []byte {
	field := binary.LittleEndian.AppendUint16([]byte{0x75, 0x70}, uint16(5+len(name)))
	return append(binary.LittleEndian.AppendUint32(append(field, 1), crc32.ChecksumIEEE([]byte(standardName))), name...)
}

type extractionCase struct{ name, data, inputs, expected string }

func TestExtractReadsWhatSystemsWrite(t *testing.T) {
	linkedTar := buildTar(t, tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./._a.txt", Size: 9}, tar.Header{Name: "./a.txt", Size: 2},
		tar.Header{Name: "./b.csv", Typeflag: tar.TypeLink, Linkname: "./a.txt"}, tar.Header{Name: "latest", Typeflag: tar.TypeSymlink, Linkname: "a.txt"})
	for _, c := range []extractionCase{
		{"Windows", buildZip(t, zip.FileHeader{Name: `in\`}, zip.FileHeader{Name: "in\\caf\x82.csv"}), "", "in/café.csv=data;"},
		{"Japanese Windows", buildZip(t, zip.FileHeader{Name: "\x95\x5c.csv"}), `"encoding":"shift_jis"`, "表.csv=data;"},
		{"Unicode path field", buildZip(t, zip.FileHeader{Name: "?.csv", Extra: buildUnicodePathField("?.csv", "ж.csv")}), "", "ж.csv=data;"},
		{"macOS", buildZip(t, zip.FileHeader{Name: "in/"}, zip.FileHeader{Name: "in/cafe\u0301.csv"}, zip.FileHeader{Name: "in/.DS_Store"},
			zip.FileHeader{Name: "__MACOSX/"}, zip.FileHeader{Name: "__MACOSX/in/._cafe\u0301.csv"}), "", "in/café.csv=data;"},
		{"empty zip", buildZip(t), "", ""},
		{"pattern", buildZip(t, zip.FileHeader{Name: "a.CSV"}, zip.FileHeader{Name: "b.pdf", Flags: zipEncryptedFlag}), `"pattern":"*.csv"`, "a.CSV=data;"},
		{"tar with links", linkedTar, `"pattern":"*.csv"`, "b.csv=xx;"},
		{"tar.gz", compressText(t, "", linkedTar), `"pattern":"*.*"`, "a.txt=xx;b.csv=xx;"},
		{"gzip members", compressText(t, "../a.csv", "1") + compressText(t, "", "2"), `"max_bytes":2`, "a.csv=12;"},
	} {
		if actual := describeExtraction(t, value.FileOf("", "", []byte(c.data)), c.inputs); actual != c.expected {
			t.Errorf("%s: extracted %q, expected %q", c.name, actual, c.expected)
		}
	}
}

func TestExtractRejectsInvalidArchives(t *testing.T) {
	var symbolicLink zip.FileHeader
	symbolicLink.SetMode(fs.ModeSymlink)
	symbolicLink.Name = "link"
	validZip, validTar := buildZip(t, zip.FileHeader{Name: "a"}, zip.FileHeader{Name: "b"}), buildTar(t, tar.Header{Name: "a", Size: 512}, tar.Header{Name: "b", Size: 512})
	validGzip := compressText(t, "", validTar)
	cases := []extractionCase{
		{"declared size", buildZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1 << 40}), "", "limit of 1073741824 bytes"},
		{"overflowing size", buildZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63}), "", "raise max_bytes"},
		{"understated size", buildZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1}), "", "the entry a cannot be read"},
		{"total size", validZip, `"max_bytes":7`, "raise max_bytes"},
		{"tar size", validGzip, `"max_bytes":1000`, "raise max_bytes"},
		{"gzip size", compressText(t, "", strings.Repeat("0", 1<<20)), `"max_bytes":1000`, "raise max_bytes"},
		{"tar trailer size", compressText(t, "", validTar+strings.Repeat("\x00", 2<<20)), `"max_bytes":2000,"max_files":2`, "raise max_bytes"},
		{"file count", validZip, `"max_files":1`, "raise max_files"},
		{"password", buildZip(t, zip.FileHeader{Name: "a", Flags: zipEncryptedFlag}), "", "zip password"},
		{"Deflate64", buildZip(t, zip.FileHeader{Name: "a", Method: zipDeflate64Method}), "", "Deflate64"},
		{"symbolic link", buildZip(t, symbolicLink), "", "is a symbolic link"},
		{"zip checksum", strings.Replace(validZip, "data", "DATA", 1), "", "checksum"},
		{"gzip checksum", validGzip[:len(validGzip)-8] + "12345678", "", "checksum"},
		{"truncated zip", validZip[:len(validZip)/2], "", "truncated"},
		{"truncated gzip", validGzip[:len(validGzip)-4], "", "truncated"},
		{"tar truncated between entries", validTar[:1024], "", "truncated"},
		{"concatenated tar", validTar + validTar, "", "concatenated"},
		{"tar name encoding", buildTar(t, tar.Header{Name: "caf\xe9", Format: tar.FormatGNU}), "", "set encoding"},
		{"7z", "7z\xbc\xaf\x27\x1c", "", "a 7z archive"},
		{"text", "id,name\n", "", "not a zip, tar or gzip file"},
	}
	for _, name := range []string{"../a", "/etc/a", `..\a`, `C:\a`, "in/../../a", "./C:a"} {
		cases = append(cases, extractionCase{name, buildZip(t, zip.FileHeader{Name: name}), "", "not a relative path"},
			extractionCase{name, buildTar(t, tar.Header{Name: name}), "", "not a relative path"})
	}
	for _, c := range cases {
		actual := describeExtraction(t, value.FileOf("", "", []byte(c.data)), c.inputs)
		if !strings.HasPrefix(actual, "error: ") || !strings.Contains(actual, c.expected) {
			t.Errorf("%s: the result is %.200q, expected an error with %q", c.name, actual, c.expected)
		}
	}
}

func TestCreateRejectsInvalidFiles(t *testing.T) {
	for inputs, expected := range map[string]string{
		`{"files":[{"name":"../a","file":"1"}]}`:                       "files[0]: the entry name",
		`{"files":[{"name":"a","file":"1"},{"name":"./a","file":""}]}`: "files[1]: an earlier file",
		`{"files":["text"]}`:           "has no name",
		`{"files":[{"name":"a"}]}`:     "file is required",
		`{"format":"gzip","files":[]}`: "exactly one file",
	} {
		webtest.New(t, Connector()).Fail("archive.create", webtest.Record(inputs), "input", expected)
	}
}

func TestInteroperatesWithSystemTools(t *testing.T) {
	for _, program := range []string{"zip", "unzip", "tar", "gzip"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
	directory, text := t.TempDir(), strings.Repeat("é", 5000)
	runShell := func(script string) []byte {
		command := exec.CommandContext(t.Context(), "sh", "-c", script)
		command.Dir = directory
		output, err := command.Output()
		requireNoError(t, err)
		return output
	}
	requireNoError(t, os.WriteFile(filepath.Join(directory, "a.csv"), []byte(text), 0o600))
	// -fz forces zip64, and a pipe forces data descriptors.
	for _, script := range []string{"zip -qfz 64.zip a.csv && cat 64.zip", "zip -q - a.csv | cat", "tar -czf - a.csv", "tar -cf - ./a.csv", "gzip -c a.csv"} {
		if actual := describeExtraction(t, value.FileOf("", "", runShell(script)), ""); actual != "a.csv="+text+";" {
			t.Errorf("%s: extracted %.100q", script, actual)
		}
	}
	for format, script := range map[string]string{"zip": "unzip -p created", "tar": "tar -xOf created", "tar.gz": "tar -xzOf created", "gzip": "gzip -dc <created"} {
		inputs := value.NewRecord().Set("format", value.String(format)).Set("files", value.List{value.FileOf("é.csv", "", []byte(text))})
		file := webtest.New(t, Connector()).Run("archive.create", inputs).Get("file").(*value.File)
		var data bytes.Buffer
		requireNoError(t, content.Copy(t.Context(), &data, file))
		requireNoError(t, os.WriteFile(filepath.Join(directory, "created"), data.Bytes(), 0o600))
		if actual := describeExtraction(t, file, ""); string(runShell(script)) != text || actual != "é.csv="+text+";" {
			t.Errorf("%s: extracted %.100q, or %s gave other content", format, actual, script)
		}
	}
}
