package workato

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

var storageConnection = &connectionType{kind: "storage", isComplete: true, buildSettings: func(*connection, secretReference) *node { return mapping() }}

func init() {
	registerProvider("workato_files", provider{
		actions: map[string]actionTranslator{
			"store_file": translateStoreFile, "append_to_file": translateAppendFile, "get_file_contents": translateGetFile, "get_csv_file_contents": translateGetCSVFile,
			"search_files": translateSearchFiles, "move_file": translateMoveFile, "delete_file": translateDeleteFile,
			"ensure_dir_exists": translateCreateDirectory, "delete_directory": translateDeleteDirectory,
		},
		triggers: map[string]triggerTranslator{"new_csv_file": translateNewCSVFile, "new_file": translateNewFile},
	})
}

// buildStorageInputs returns the inputs of an action on the one file storage that the workspace shares.
func (t *translation) buildStorageInputs(pairs ...any) *node {
	t.addDifference("file storage starts empty; copy the files that recipes expect from Workato")
	return put(mapping("connection", t.addConnection(connectionKey{provider: "workato_files"}, storageConnection, "files").name), pairs...)
}

func projectStoragePath() (projections []projection) {
	for _, p := range projectNames("path file_path", "key", kindString) {
		projections = append(projections, p.call(`sub(/\A\/?/, "/")`))
	}
	return projections
}

func listStoredFileFields() []projection {
	return slices.Concat(projectStoragePath(), projectNames("name file_name", "name", kindString), projectNames("size", "size", kindInteger),
		projectNames("updated_at created_at", "modified_at", kindTime))
}

// takeStoredContent translates the content that a step writes. The steps that read the file find its CSV options through findStoredLayout.
func (t *translation) takeStoredContent() *node {
	s := t.current
	s.takeInput("is_csv_file", "schema_type", "csv_has_header", "csv_delimiter", "csv_quote")
	if s.get("input", "is_csv_file").yes() && s.get("input", "schema_type").text() == "force" {
		t.addDifference("a CSV file is not checked against a schema when it is stored")
	}
	if encoding := t.takeConstant("encoding"); encoding != "" && !strings.EqualFold(strings.ReplaceAll(encoding, "-", ""), "utf8") {
		t.addNote("the content is stored as it is, and not converted to %s", encoding)
	}
	return t.node(t.takeContent("content"))
}

func translateStoreFile(t *translation, s *step) []*node {
	name, overwrite := t.takeValue("file_name"), t.takeValue("overwrite").as(kindBoolean)
	inputs := t.buildStorageInputs("key", t.node(joinPath(t.takeValue("file_path"), name)), "content", t.takeStoredContent())
	if overwrite.absent() {
		overwrite = expr{code: "false"}
	} else if !overwrite.isScalar() {
		overwrite = formatCode(kindBoolean, "%s == true", overwrite.replaceMarks())
	}
	if overwrite.code != "true" {
		put(inputs, "overwrite", t.node(overwrite))
	}
	return t.projectOutput(t.buildAction("storage.put", inputs), append(projectStoragePath(), projectInput("name", name), projectInput("file_name", name))...)
}

func translateAppendFile(t *translation, s *step) []*node {
	hasHeader := s.get("input", "is_csv_file").yes() && s.get("input", "csv_has_header").yes()
	inputs := t.buildStorageInputs("key", t.input(kindString, "file_path"), "content", t.takeStoredContent(), "csv_header", hasHeader)
	if !t.takeFlag(true, "csv_preserve_header") && hasHeader {
		t.addNote("the content's header is written if the file is new, and dropped otherwise, whatever csv_preserve_header says")
	}
	return t.projectOutput(t.buildAction("storage.append", inputs), projectStoragePath()...)
}

func translateGetFile(t *translation, _ *step) []*node {
	steps := t.buildAction("storage.get", t.buildStorageInputs("key", t.input(kindString, "file_path")))
	return t.projectOutput(steps, append(listStoredFileFields(), project("content", "file", kindFile))...)
}

// findStoredLayout returns the CSV options with which the workspace writes the file or the directory at path.
// Workato stores them with the file. A file that no step is seen to write has a header.
func (t *translation) findStoredLayout(path data) (layout csvLayout, isFound bool) {
	writer := t.handles[parseFirstPill(path).line]
	if writer == nil || !writer.get("input", "is_csv_file").yes() {
		writer = t.findCSVWriter(path)
	}
	if writer == nil {
		return csvLayout{hasHeader: true}, false
	}
	options := writer.get("input")
	layout = csvLayout{delimiter: options.get("csv_delimiter"), hasHeader: options.get("csv_has_header").empty() || options.get("csv_has_header").yes()}
	if options.get("schema_type").text() == "force" {
		layout.columns = parseSchema(options.get("schema"))
	}
	return layout, true
}

func parseFirstPill(d data) pill {
	first, _ := firstPill(d)
	return first
}

// findCSVWriter compares paths with each datapill as a wildcard of the same text.
func (w *workspace) findCSVWriter(path data) *step {
	normalize := func(path string) string {
		return strings.Trim(repeatedSlashes.ReplaceAllString(pillPattern.ReplaceAllString(path, ""), "/"), "/")
	}
	expected := normalize(path.text())
	for _, t := range w.recipes {
		for _, s := range t.all {
			if s.provider != "workato_files" || s.disabled || !s.get("input", "is_csv_file").yes() {
				continue
			}
			directory := s.get("input", "file_path").text()
			if expected != "#{}" && (normalize(directory+"/"+s.get("input", "file_name").text()) == expected || normalize(directory) == expected) {
				return s
			}
		}
	}
	return nil
}

// parseStoredCSV returns the inputs of the csv.parse for a stored file, and the projection of its rows at rowsPath.
func (t *translation) parseStoredCSV(fileID string, path data, rowsPath string) (inputs *node, records projection) {
	s := t.current
	layout, isFound := t.findStoredLayout(path)
	if !isFound {
		t.addDifference("a stored CSV file that no step is seen to write is read as having a header and commas")
	}
	if schemaType, manual := t.takeConstant("schema_type"), parseSchema(s.takeInput("schema")); schemaType != "origin_file" && len(manual.fields) > 0 {
		layout.columns = manual
	}
	s.takeInput("ignore_schema_mismatch")
	declared, selectedNames := s.schema.at("records", "fields"), t.takeLines("selected_fields")
	if !layout.hasHeader && len(layout.columns.children()) == 0 {
		layout.columns = declared
	}
	fields := projection{name: "fields", kind: kindObject, fields: []projection{}}
	for index, f := range layout.columns.children() {
		if len(selectedNames) == 0 || slices.Contains(selectedNames, f.name) {
			fields.fields = append(fields.fields, projectConverted(f.name, []string{"column_" + strconv.Itoa(index+1)}, f))
		}
	}
	if len(layout.columns.children()) == 0 {
		for _, f := range declared.children() {
			header := cmp.Or(f.wire, f.name)
			if f.wire == "" && notInNames.ReplaceAllString(f.label, "_") == f.name {
				header = f.label
			}
			fields.fields = append(fields.fields, projectConverted(f.name, []string{header}, f))
		}
		fields.findField = func(name string) (projection, bool) { return projectConverted(name, []string{name}, nil), true }
		if len(fields.fields) == 0 {
			fields.fields, fields.findField = nil, nil
		}
	}
	return t.buildCSVParse(expr{code: fileID + ".file"}, layout), project("records", rowsPath, kindArray, fields)
}

func translateGetCSVFile(t *translation, s *step) []*node {
	get, fileID := t.buildHelperAction("file", "storage.get", t.buildStorageInputs("key", t.input(kindString, "file_path")))
	inputs, records := t.parseStoredCSV(fileID, s.takeInput("file_path"), "rows!")
	put(inputs, "offset", t.input(kindInteger, "batch_offset"), "limit", cmp.Or(t.input(kindInteger, "batch_size"), plain("50000")))
	return t.projectOutput(append([]*node{get}, t.buildAction("csv.parse", inputs)...), records, project("has_more", "has_more", kindBoolean), project("count", "rows!#", kindInteger))
}

// nameTests are the methods that apply each condition of a search to a file's name.
var nameTests = expandNames(map[string]string{"contains": "include?", "starts_with": "starts_with?", "ends_with": "ends_with?", "not_contains does_not_contain": "exclude?"})

func translateSearchFiles(t *translation, s *step) []*node {
	inputs := putRecursive(t.buildStorageInputs("prefix", t.node(toPrefix(t.takeValue("file_path")))), t.takeFlag(false, "include_subdirs", "recursive"))
	filter := s.takeInput("file_name_filter")
	condition, name := cmp.Or(t.requireConstant(filter.get("condition"), "condition"), "equals"), t.translateLeaf(filter.get("value"))
	if name.absent() || strings.HasPrefix(condition, "equal") {
		if !name.absent() && name.parts == nil {
			name = name.then(`.presence&.to_s || "/"`, kindString) // a blank name must match no file
		}
		return t.projectOutput(t.buildAction("storage.list", put(inputs, "name", t.node(name))), project("files", "files!", kindArray, listStoredFileFields()...))
	}
	if nameTests[condition] == "" {
		return t.markTodo("the condition %q on a file's name is not translated", condition)
	}
	steps := t.buildAction("storage.list", inputs)
	set, variable := t.storeValue("matches", formatCode(kindArray, "%s.files.select { |%s| %[2]s.name.%s(%s) }", s.id, t.blockName("file"), nameTests[condition], name.as(kindString)))
	return t.projectVariable(append(steps, set), variable, project("files", "", kindArray, listStoredFileFields()...))
}

func translateMoveFile(t *translation, _ *step) []*node {
	source := orEmpty(t.takeValue("file_path", "source_file_path", "source_path"))
	directory, name := t.takeValue("new_file_path", "destination_path", "destination_directory", "directory_path"), t.takeValue("new_file_name", "file_name", "new_name")
	if directory.absent() && name.absent() {
		return t.markTodo("its destination is in an input that the import does not know")
	}
	if directory.absent() {
		directory = source.then(`.rpartition("/").first`, kindString)
	} else if name.absent() {
		name = source.then(`.rpartition("/").last`, kindString)
	}
	return t.projectOutput(t.buildAction("storage.move", t.buildStorageInputs("from", t.node(source), "to", t.node(joinPath(directory, name)))), projectStoragePath()...)
}

func translateDeleteFile(t *translation, _ *step) []*node {
	t.addDifference("deleting a stored file that does not exist is not an error")
	return t.buildAction("storage.delete", t.buildStorageInputs("key", t.input(kindString, "file_path")))
}

// translateCreateDirectory needs no action, since a directory exists while it has a file.
func translateCreateDirectory(t *translation, _ *step) []*node {
	path := joinPath(t.takeValue("directory_path"), t.takeValue("directory_name"))
	return t.projectOutput(nil, projectInput("path", path), projectInput("directory_path", path))
}

func translateDeleteDirectory(t *translation, _ *step) []*node {
	directory := t.takeValue("directory_path")
	if _, isFixed := directory.fixed(); !isFixed { // a blank value must not widen the prefix to the parent directory
		directory = encodeValues(directory, func(value expr, _, _ string) expr {
			return formatCode(kindString, `("" + %s)`, value.then(".presence", ""))
		})
	}
	if strings.Trim(directory.joinLiterals(), "/") == "" && directory.parts != nil || directory.absent() {
		return t.markTodo("it names no directory")
	}
	return t.buildAction("storage.delete_all", t.buildStorageInputs("prefix", t.node(toPrefix(directory))))
}

func (t *translation) takeStoragePoll() *node {
	return t.addPollSettings(putRecursive(t.buildStorageInputs("prefix", t.node(toPrefix(t.takeValue("dir_path")))), t.takeFlag(false, "include_subdirs")), false)
}

func translateNewFile(t *translation, _ *step) (string, *node) {
	settings := t.takeStoragePoll()
	steps, outputs := t.fetchTriggerFile("storage.get", getScalar(settings, "connection"), "content")
	t.startSteps = t.projectOutput(steps, append(outputs, listStoredFileFields()...)...)
	return "storage.new_files", settings
}

// translateNewCSVFile runs the recipe's steps once for each batch of the file's rows, where Workato makes a job of each.
func translateNewCSVFile(t *translation, s *step) (string, *node) {
	batchSize, settings := cmp.Or(s.takeInput("batch_size").number(), 1000), t.takeStoragePoll()
	t.addDifference("a trigger on stored CSV files fires for every file in its directory, and one job processes all of a file's batches")
	if slices.ContainsFunc(t.all, func(inner *step) bool { return inner.keyword == "stop" && !inner.disabled }) {
		t.addNote("a stop now also skips the file's remaining batches")
	}
	fileID, rowsID, batch := t.variable(s, "step file", "csv file"), t.variable(s, "step rows", "csv rows"), t.variable(s, "batch", "batch")
	inputs, records := t.parseStoredCSV(fileID, s.takeInput("dir_path"), "")
	t.startSteps = []*node{
		mapping("id", fileID, "storage.get", t.buildStorageInputs("key", "=trigger.key")), mapping("id", rowsID, "csv.parse", inputs),
	}
	stored := t.buildValue(records, batch, 0)
	records.stored = &stored
	setRecords := t.projectOutput(nil, append(listStoredFileFields(), records)...)
	t.wrapSteps = func(steps []*node) []*node {
		if len(setRecords)+len(steps) == 0 {
			return nil
		}
		return []*node{mapping("foreach", "="+rowsID+".rows", "as", batch, "batch", batchSize, "steps", append(setRecords, steps...))}
	}
	return "storage.new_files", settings
}
