package workato

import (
	"cmp"
	"strings"
)

func init() {
	registerProvider("file_connector", provider{actions: map[string]actionTranslator{"compress_file": translateCompress, "uncompress_file": translateUncompress}})
}

func translateCompress(t *translation, s *step) []*node {
	format, archiveFormat := strings.ToLower(t.takeConstant("compression_format")), strings.ToLower(t.takeConstant("archive_format"))
	if format == "gzip" && archiveFormat == "tar" {
		format = "tar.gz"
	}
	buildFile := func(getField fieldGetter) expr {
		return buildRecord("name", getField("file_name").readText(), "file", orEmpty(getField("file_contents")))
	}
	list := s.takeInput("file_list")
	if list.empty() {
		s.takeInput("file_name", "file_contents")
		list = s.get("input")
	}
	steps := t.buildAction("archive.create", mapping("format", cmp.Or(format, archiveFormat, "zip"), "files", t.node(t.mapFields(list, buildFile))))
	return t.projectOutput(steps, project("compressed_file_contents", "file", kindBinaryFile))
}

func translateUncompress(t *translation, s *step) []*node {
	s.takeInput("compression_format", "archive_format") // archive.extract detects both
	steps := t.buildAction("archive.extract", mapping("content", t.node(t.takeContent("file_contents"))))
	return t.projectOutput(steps, project("file_list", "files!", kindArray, project("file_name", "name", kindString), project("file_contents", "file", kindFile)))
}
