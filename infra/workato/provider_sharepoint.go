package workato

import (
	"regexp"
	"strings"
)

func init() {
	registerProvider("microsoft_sharepoint", provider{
		connection: newEntraConnection("onedrive"),
		actions: map[string]actionTranslator{
			"upload_file_in_library update_file_in_library": translateSharePointUpload, "download_file_from_library": translateSharePointDownload,
			"list_files_folders search_file_by_name": translateSharePointList,
		},
	})
}

// libraryPrefix matches the site and the library at the start of a server-relative URL.
const libraryPrefix = `\A/?((sites|teams)/[^/]+/)?[^/]+/?`

// takeLibraryDirectory returns the inputs that name the library, and the directory's path inside it.
// No export with these actions has been seen, so the names of the inputs are those of Workato's open-source connector.
func (t *translation) takeLibraryDirectory() (inputs *node, directory expr) {
	t.addNote("the names of this action's inputs are inferred; compare the step with Workato's, and check that the drive is its library")
	t.current.takeInput("site", "site_id", "siteurl")
	directory, library := t.takeValue("serverRelativeUrl", "folder", "folder_path", "folder_id"), "library"
	if fixed, isFixed := directory.fixed(); isFixed {
		library = regexp.MustCompile(libraryPrefix).FindString(fixed)
		directory = constant(strings.Trim(fixed[len(library):], "/"))
	} else if !directory.absent() {
		directory = directory.then(".sub(/"+strings.ReplaceAll(libraryPrefix, "/", `\/`)+`/, "")`, kindString)
	}
	drive := t.property("drive of "+strings.Trim(library, "/"), data{}).replacement
	return t.buildInputs("drive", t.node(*drive)), orEmpty(directory)
}

func listSharePointFileFields() []projection {
	return []projection{
		project("Name", "name", kindString), project("Length", "size", kindInteger), project("UniqueId", "id", kindString), project("LinkingUrl", "webUrl", kindString),
		project("TimeCreated", "createdDateTime", kindTime), project("TimeLastModified", "lastModifiedDateTime", kindTime),
	}
}

func translateSharePointUpload(t *translation, _ *step) []*node {
	inputs, directory := t.takeLibraryDirectory()
	put(inputs, "path", t.node(joinPath(directory, t.takeValue("file_name", "name"))), "content", t.node(t.takeContent("content", "file_content", "contents")))
	return t.projectOutput(t.buildAction("onedrive.upload", inputs), listSharePointFileFields()...)
}

func translateSharePointDownload(t *translation, _ *step) []*node {
	inputs, directory := t.takeLibraryDirectory()
	steps := t.buildAction("onedrive.download", put(inputs, "path", t.node(joinPath(directory, t.takeValue("file_name", "name")))))
	return t.projectOutput(steps, project("content", "file", kindFile), project("file_content", "file", kindFile))
}

func translateSharePointList(t *translation, s *step) []*node {
	inputs, directory := t.takeLibraryDirectory()
	steps := t.buildAction("onedrive.list_files", put(inputs, "folder", t.node(directory)))
	entries := expr{code: s.id + ".files"}
	if name := t.takeValue("file_name", "name"); !name.absent() {
		entries = formatCode(kindArray, "%s.where(name: %s)", entries, name)
	}
	set, variable := t.storeValue("entries", entries)
	return t.projectVariable(append(steps, set), variable,
		project("files", "", kindArray, listSharePointFileFields()...).call("select { |entry| entry.file }"),
		project("folders", "", kindArray, listSharePointFileFields()...).call("select { |entry| entry.folder }"))
}
