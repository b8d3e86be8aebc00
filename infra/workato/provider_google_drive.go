package workato

import (
	"cmp"
	"strconv"
	"strings"
)

var (
	driveConnection = newGoogleConnection("google_drive")
	driveDialect    = queryDialect{name: "Drive query", stringQuotes: `'"`, hasBackslashEscapes: true, escapeMethod: escapeSingleQuotes}
)

func init() {
	registerProvider("google_drive", provider{
		connection:   driveConnection,
		customAction: &customActionTarget{connection: driveConnection, origin: "https://www.googleapis.com", pathPrefix: "/drive/v3", search: &driveDialect},
		actions: map[string]actionTranslator{
			"search_file_or_folder": translateDriveSearch, "upload_file_stream upload_file": translateDriveUpload, "create_folder": translateDriveCreateFolder,
			"export_file download_file_contents download_file": translateDriveDownload, "delete_file": translateDriveDelete,
			"copy_file": translateDriveCopy, "move_rename_file": translateDriveMove,
		},
	})
}

const driveFolderType = "application/vnd.google-apps.folder"

// takeDriveID translates an id. One that was picked has the form ID/DRIVE.
func (t *translation) takeDriveID(names ...string) expr {
	id := t.takeValue(names...)
	if picked, isFixed := id.fixed(); isFixed {
		first, _, _ := strings.Cut(strings.TrimPrefix(picked, "/"), "/")
		return constant(first)
	}
	return id
}

func listDriveFileFields() []projection {
	fields := []projection{
		project("parents", "parents", kindArray, project("id", "", kindString)), project("size", "size", kindInteger).call("to_i"),
		project("createdTime", "createdTime", kindTime), project("modifiedTime", "modifiedTime", kindTime),
	}
	for name := range strings.FieldsSeq("id name mimeType version webViewLink") {
		fields = append(fields, project(name, name, kindString))
	}
	return fields
}

func translateDriveSearch(t *translation, s *step) []*node {
	s.takeInput("team_drives", "drive")
	var clauses []expr
	switch kind := strings.ToLower(t.takeConstant("kind")); kind {
	case "folders", "folder":
		clauses = append(clauses, constant("mimeType = '"+driveFolderType+"'"))
	case "files", "file":
		clauses = append(clauses, constant("mimeType != '"+driveFolderType+"'"))
	}
	quoteValue := func(value expr) expr {
		if fixed, isFixed := value.fixed(); isFixed {
			value = constant(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(fixed))
		} else {
			value = value.replaceMarks()
			value.parts = nil
		}
		return joinText("'", value, "'")
	}
	if name := t.takeValue("name"); !name.absent() {
		t.addDifference("a search of Google Drive by name matches the whole name")
		clauses = append(clauses, joinText("name = ", quoteValue(name)))
	}
	if parent := t.takeDriveID("folderId"); !parent.absent() {
		clauses = append(clauses, joinText(quoteValue(parent), " in parents"))
	}
	custom, isTrashed := t.takeValue("query"), t.takeFlag(false, "trashed")
	if !custom.absent() {
		clauses = append(clauses, joinText("(", custom, ")"))
	}
	if isTrashed || len(clauses) == 0 {
		clauses = append(clauses, constant("trashed = "+strconv.FormatBool(isTrashed)))
	}
	query := clauses[0]
	for _, clause := range clauses[1:] {
		query = joinText(query, " and ", clause)
	}
	includesTrashed := isTrashed || strings.Contains(custom.source(), "trashed")
	files := project("files", "files!", kindArray, listDriveFileFields()...)
	var steps []*node
	if bound, isBound := t.bindQuery(query, driveDialect, nil, expr{}); isBound {
		steps = t.buildAction("google_drive.search_files", t.buildInputs("query", t.node(bound), "include_trashed", includesTrashed))
	} else {
		if !includesTrashed {
			query = joinText(query, " and trashed = false")
		}
		files.path = splitPath("items!")
		steps = t.buildAction("http.request", t.buildInputs("url", "/drive/v3/files", "query", mapping(
			"q", t.node(encodeValues(query, t.newQueryEncoder(driveDialect))), "corpora", "allDrives", "supportsAllDrives", true, "includeItemsFromAllDrives", true,
			"fields", "nextPageToken,files(id,name,mimeType,parents,size,version,webViewLink,createdTime,modifiedTime)",
		), "paging", mapping("by", "cursor", "items", "files", "next", "nextPageToken", "parameter", "pageToken")))
	}
	files.path = append(files.path, pathCall+"first("+cmp.Or(t.takeConstant("pageSize"), "100")+")", pathNonNil)
	return t.projectOutput(steps, files)
}

func (t *translation) buildDriveAction(kind string, pairs ...any) []*node {
	t.current.takeInput("team_drives", "drive")
	return t.projectOutput(t.buildAction(kind, t.buildInputs(pairs...)), listDriveFileFields()...)
}

func translateDriveUpload(t *translation, s *step) []*node {
	s.takeInput("chunk_size")
	return t.buildDriveAction("google_drive.upload", "name", t.input(kindString, "name"), "folder", t.node(t.takeDriveID("parents", "folderId")),
		"content", t.node(t.takeContent("fileContent")))
}

func translateDriveCreateFolder(t *translation, _ *step) []*node {
	return t.buildDriveAction("google_drive.create_folder", "name", t.input(kindString, "name"), "folder", t.node(t.takeDriveID("folderId", "parents")))
}

func translateDriveCopy(t *translation, _ *step) []*node {
	return t.buildDriveAction("google_drive.copy_file", "id", t.node(t.takeDriveID("fileId")), "name", t.input(kindString, "name"), "folder", t.node(t.takeDriveID("parents", "folderId")))
}

func translateDriveMove(t *translation, _ *step) []*node {
	return t.buildDriveAction("google_drive.update_file", "id", t.node(t.takeDriveID("fileId")), "name", t.input(kindString, "name"), "folder", t.node(t.takeDriveID("parents", "folderId")))
}

func translateDriveDownload(t *translation, s *step) []*node {
	mediaType, kind := t.takeValue("mimeType"), kindFile
	if fixed, isFixed := mediaType.fixed(); isFixed && !strings.HasPrefix(fixed, "text/") {
		kind = kindBinaryFile
	}
	s.takeInput("chunk_size")
	steps := t.buildAction("google_drive.download", t.buildInputs("id", t.node(t.takeDriveID("fileId")), "export_as", t.node(mediaType)))
	return t.projectOutput(steps, project("file_content", "file", kind), project("file_contents", "file", kind))
}

func translateDriveDelete(t *translation, _ *step) []*node {
	return t.buildAction("google_drive.delete_file", t.buildInputs("id", t.node(t.takeDriveID("fileId"))))
}
