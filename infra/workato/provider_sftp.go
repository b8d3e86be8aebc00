package workato

import (
	"slices"
	"strings"
)

func init() {
	registerProvider("sftp", provider{
		connection: &connectionType{kind: "sftp", buildSettings: func(_ *connection, secret secretReference) *node {
			return mapping("host", "sftp.example.com", "username", "example", "password", secret("password"), "host_key", secret("host key"))
		}},
		actions: map[string]actionTranslator{
			"upload": translateSFTPUpload, "download streamable_download": translateSFTPDownload, "dir search_files_folders": translateSFTPList,
			"remove": translateSFTPDelete, "rename": translateSFTPMove,
		},
		triggers: map[string]triggerTranslator{"new_file_in_dir new_updated_file": translateSFTPPoll},
	})
}

func listSFTPFileFields() []projection {
	return slices.Concat(projectNames("name file_name", "name", kindString), projectNames("path file_path", "key", kindString),
		projectNames("size file_size", "size", kindInteger), projectNames("mtime", "modified_at", kindTime))
}

func translateSFTPUpload(t *translation, _ *step) []*node {
	kind := "sftp.put"
	if t.takeFlag(false, "append") {
		kind = "sftp.append"
	}
	steps := t.buildAction(kind, t.buildInputs("key", t.input(kindString, "filename"), "content", t.node(t.takeContent("content"))))
	return t.projectOutput(steps, projectNames("path file_path", "key", kindString)...)
}

func translateSFTPDownload(t *translation, s *step) []*node {
	s.takeInput("download_in_one_go", "chunk_size")
	steps := t.buildAction("sftp.get", t.buildInputs("key", t.input(kindString, "filename")))
	return t.projectOutput(steps, append(listSFTPFileFields(), projectNames("contents content", "file", kindFile)...)...)
}

func translateSFTPList(t *translation, _ *step) []*node {
	switch entryType := t.takeConstant("type"); {
	case entryType == "":
		t.addDifference("a listing of an SFTP directory has its files, and not its subdirectories")
	case !strings.EqualFold(entryType, "file"):
		return t.markTodo("it searches for entries of the type %s, and sftp.list gives only files", entryType)
	}
	inputs := t.buildInputs("prefix", t.node(toPrefix(t.takeValue("directory", "foldername"))), "pattern", t.input(kindString, "search"))
	steps := t.buildAction("sftp.list", putRecursive(inputs, t.takeFlag(false, "recursive")))
	return t.projectOutput(steps, project("entries", "files!", kindArray, listSFTPFileFields()...))
}

func translateSFTPDelete(t *translation, _ *step) []*node {
	return t.buildAction("sftp.delete", t.buildInputs("key", t.input(kindString, "filename", "path")))
}

func translateSFTPMove(t *translation, _ *step) []*node {
	return t.buildAction("sftp.move", t.buildInputs("from", t.input(kindString, "filename", "old_name", "from"), "to", t.input(kindString, "new_filename", "new_name", "to")))
}

func translateSFTPPoll(t *translation, _ *step) (string, *node) {
	settings := putRecursive(t.buildInputs("prefix", t.node(toPrefix(t.takeValue("directory", "foldername")))), t.takeFlag(false, "recursive", "include_subfolders"))
	steps, outputs := t.fetchTriggerFile("sftp.get", t.getConnection().name, "contents content")
	t.startSteps = t.projectOutput(steps, append(outputs, listSFTPFileFields()...)...)
	return "sftp.new_files", t.addPollSettings(settings, false)
}
