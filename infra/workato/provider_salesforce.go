package workato

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var salesforceConnection = &connectionType{kind: "salesforce", buildSettings: func(_ *connection, secret secretReference) *node {
	return mapping("url", "https://example.my.salesforce.com", "client_id", secret("client id"), "client_secret", secret("client secret"))
}}

func init() {
	actions := map[string]actionTranslator{
		"search_sobjects search_sobjects_soql": translateSearchRecords, "search_sobjects_soql_v2": translateSOQL,
		"get_custom_object": (*translation).getRecord, "get_sobject_schema": (*translation).describeObject,
		"create_custom_object update_sobject upsert_sobject": translateWriteRecord, "delete_sobject": (*translation).deleteRecord,
		"search_sobjects_soql_bulk_csv search_sobjects_soql_bulk_csv_v2":                                           translateBulkQuery,
		"insert_bulk_job update_bulk_job upsert_bulk_job insert_bulk_job_v1 update_bulk_job_v1 upsert_bulk_job_v1": translateBulkLoad,
		"composite_create_sobject composite_update_sobject composite_upsert_sobject upsert_composite_sobject":      translateCompositeWrite,
		"create_custom_platform_event": translatePlatformEvent, "get_combined_attachment get_attachment_body": translateDownload,
	}
	for names, translate := range actions {
		actions[names] = checkRequester(translate)
	}
	registerProvider("salesforce", provider{
		connection: salesforceConnection, customAction: &customActionTarget{connection: salesforceConnection, search: &soqlDialect}, actions: actions, getTitle: getSalesforceTitle,
		triggers: map[string]triggerTranslator{
			"new_custom_object new_custom_object_webhook sobject_batch_created":                    newSalesforcePoll("salesforce.new_records"),
			"updated_custom_object updated_custom_object_webhook sobject_batch_created_or_updated": newSalesforcePoll("salesforce.changed_records"),
			"sobject_deleted": newSalesforcePoll("salesforce.deleted_records"),
		},
	})
}

// checkRequester makes a step that runs on a user's behalf a todo, since the connection may have more permissions than that user.
// The todo keeps the translated inputs.
func checkRequester(translate actionTranslator) actionTranslator {
	return func(t *translation, s *step) []*node {
		requester := t.takeValue("requester_email")
		steps := translate(t, s)
		index := slices.IndexFunc(steps, func(n *node) bool { return child(n, "id") != nil && child(n.Content[3], "connection") != nil })
		if requester.absent() {
			return steps
		}
		reason := "it ran with the permissions of the user in requester_email; give it a connection that has only those"
		if index < 0 {
			return t.markTodo("%s", reason)
		}
		id, kind, inputs := steps[index].Content[1], steps[index].Content[2].Value, steps[index].Content[3]
		reason = fmt.Sprintf("salesforce.%s: %s, and run it as %s", s.operation, reason, kind)
		t.todo("", reason)
		steps[index] = mapping("id", id, "todo", reason, "with", put(inputs, "requester_email", t.node(requester)))
		return steps
	}
}

func newSalesforcePoll(kind string) triggerTranslator {
	return func(t *translation, s *step) (string, *node) {
		s.takeInput("table_list", "field_list")
		where, isBatch := t.takeValue("query", "where"), strings.Contains(s.operation, "batch")
		if !where.absent() && !isConfiguration(where) {
			t.markTodo("its query has a datapill that is not a property")
		}
		where = encodeValues(where, t.newQueryEncoder(soqlDialect))
		settings := t.buildInputs("object", t.takeConstant("sobject_name"), "where", t.node(where))
		if s.operation == "sobject_deleted" || s.readsRelatedRecord() {
			put(settings, "fields", append([]string{"Id"}, s.columns...))
		}
		s.output = func(path []string, readsWhole bool) valuePath {
			f, head, record := s.schema.at(path...), []string{"record", pathNonNil}, s.schema
			if isBatch && len(path) > 0 {
				head, path, record = append([]string{"records", pathNonNil}, path[1:min(len(path), 2)]...), path[min(len(path), 2):], s.schema.at(path[0])
			}
			return asReceived(append(head, t.recordPath(s, record, path, readsWhole)...), f)
		}
		return kind, t.addPollSettings(settings, isBatch)
	}
}

func (s *step) readsRelatedRecord() bool {
	return slices.ContainsFunc(s.columns, func(name string) bool { return strings.Contains(name, ".") })
}

const salesforceAPI = "/services/data/v62.0/"

// recordPath spells a path in a record as SOQL does, and notes the field for the query.
// Workato fetches a related record when a datapill asks for it, and SOQL joins it.
func (t *translation) recordPath(s *step, record *field, path []string, readsWhole bool) []string {
	for i, name := range path {
		if _, key, joined := strings.Cut(name, "+"); joined {
			if custom, ok := strings.CutSuffix(key, "__c"); ok {
				path[i] = custom + "__r"
			} else {
				path[i] = strings.TrimSuffix(key, "Id")
			}
		} else if name == "id" {
			path[i] = "Id"
		}
	}
	expected := []string{strings.Join(path, ".")}
	if len(path) == 0 {
		expected = nil
		for _, f := range record.children() {
			if readsWhole && typeNames[f.kind] != "" {
				expected = append(expected, f.name)
			}
		}
	} else if strings.Contains(expected[0], "\x00") {
		t.addNote("a list of related records is read, which needs a subquery")
		expected = nil
	} else if len(path) > 1 && strings.HasSuffix(path[len(path)-2], "Address") { // it is selected whole
		expected[0] = strings.Join(path[:len(path)-1], ".")
	}
	for _, name := range expected {
		if !slices.ContainsFunc(s.columns, func(other string) bool { return strings.EqualFold(name, other) }) && !strings.EqualFold(name, "Id") {
			s.columns = append(s.columns, name)
		}
	}
	return path
}

func (t *translation) getRecord(s *step) []*node {
	s.takeInput("table_list", "field_list")
	in := put(t.buildInputs(), "object", t.input("", "sobject_name"), "id", t.input("", "id"))
	if s.readsRelatedRecord() {
		put(in, "fields", append([]string{"Id"}, s.columns...))
	}
	made := t.buildAction("salesforce.get", in)
	s.output = func(path []string, readsWhole bool) valuePath {
		f := s.schema.at(path...)
		return asReceived(append([]string{"record", pathNonNil}, t.recordPath(s, s.schema, path, readsWhole)...), f)
	}
	return made
}

func (t *translation) describeObject(s *step) []*node {
	object := t.translateLeaf(s.takeInput("sobject_name"))
	url := textOf([]part{{text: salesforceAPI + "sobjects/"}, {value: &object}, {text: "/describe"}})
	return t.buildAction("http.request", put(t.buildInputs(), "url", t.node(url)), "", "body")
}

// takeFields translates the inputs that have not been taken, each of which names a field to write.
func (t *translation) takeFields(s *step) expr {
	s.takeInput("table_list", "field_list")
	record := recordOf()
	for _, name := range s.listRemainingInputs() {
		record = record.with(normalizeID(name), t.value(s.takeInput(name), shape{schema: s.typed(name), write: normalizeID(name) != "Id"}))
	}
	return record
}

func normalizeID(name string) string {
	if strings.EqualFold(name, "id") {
		return "Id"
	}
	return name
}

func (t *translation) takeUpsertKey(s *step) string {
	key := s.takeInput("query_field", "primary_key", "external_id")
	return cmp.Or(t.requireConstant(key.get("primary_key").or(key), "query_field"), "Id")
}

func translateWriteRecord(t *translation, s *step) []*node {
	verb, _, _ := strings.Cut(s.operation, "_")
	inputs := t.buildInputs("object", t.input("", "sobject_name"))
	if key := t.takeUpsertKey(s); verb == "upsert" {
		put(inputs, "key", key)
	}
	record := t.takeFields(s)
	const result = "results![]!.result!"
	outputs := []projection{
		project("id", result+".id", kindString), project("Id", result+".id", kindString), project("created", result+".created", kindBoolean),
		project("success", "all_succeeded", kindBoolean),
		project("status", result, kindString).call(`then { |result| result.created ? "created" : "updated" }`),
	}
	if s.readFields["status"] {
		t.addDifference("the status of a Salesforce upsert is the text created or updated")
	}
	return t.projectOutput(t.buildAction("salesforce."+verb, put(inputs, "records", t.node(record))), outputs...)
}

func translatePlatformEvent(t *translation, s *step) []*node {
	inputs := t.buildInputs("event", t.input("", "sobject_name"))
	steps := t.buildAction("salesforce.publish_event", put(inputs, "fields", omitEmpty(t.node(t.takeFields(s)))))
	return t.projectOutput(steps, project("id", "event_uuid", kindString), projection{name: "success", replacement: &expr{code: "true", kind: kindBoolean}})
}

// translateDownload chooses the resource by the id's prefix, which tells attachments, documents and files apart.
func translateDownload(t *translation, _ *step) []*node {
	paths := buildRecord("00P", "sobjects/Attachment/%s/Body", "015", "sobjects/Document/%s/Body", "068", "sobjects/ContentVersion/%s/VersionData", "069", "connect/files/%s/content")
	id := orEmpty(t.takeValue("Id", "id"))
	url := formatCode(kindString, "%s + %s.fetch(%s.first(3)) %% %[3]s.encode_path_segment", quote(salesforceAPI), paths, id)
	return t.projectOutput(t.buildAction("http.request", t.buildInputs("url", t.node(url), "response", "file")), project("body", "body", kindBinaryFile))
}

func (t *translation) deleteRecord(s *step) []*node {
	s.takeInput("sobject_name")
	return t.buildAction("salesforce.delete", put(t.buildInputs(), "ids", t.input("", "id", "Id")), "success", "all_succeeded")
}

var selectedObject = regexp.MustCompile(`(?i)\bfrom\s+(\w+)(\s[^)]|\s*$|\s*["'])`)

func getSalesforceTitle(s *step) string {
	if verb, isComposite := strings.CutPrefix(s.operation, "composite_"); isComposite {
		return strings.TrimSuffix(verb, "sobject") + describePills(s.get("input", "sobject_name").text())
	}
	if !strings.HasSuffix(s.operation, "_v2") {
		return ""
	}
	verb := map[bool]string{false: "query", true: "export"}[strings.Contains(s.operation, "bulk")]
	if match := selectedObject.FindStringSubmatch(s.get("input", "query").text()); match != nil {
		return verb + " " + match[1]
	}
	return verb + " records"
}
