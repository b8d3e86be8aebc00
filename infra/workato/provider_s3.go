package workato

import (
	"cmp"
	"slices"
)

var s3Connection = &connectionType{kind: "s3", buildSettings: func(c *connection, _ secretReference) *node {
	return mapping("bucket", cmp.Or(c.origin, "example-bucket"), "region", c.region)
}}

func init() {
	registerProvider("amazon_s3", provider{
		actions: map[string]actionTranslator{
			"upload_file upload_file_streaming": translateS3Upload, "get_file get_file_streaming": translateS3Download,
			"copy_object": translateS3Copy, "delete_file": translateS3Delete, "list_bucket": translateS3List,
		},
		triggers: map[string]triggerTranslator{"new_file new_updated_file": translateS3Poll},
	})
}

const s3ContentNames = "file_content file_contents contents content"

func listS3ObjectFields() []projection {
	return slices.Concat(projectNames("Key key object_name file_path path", "key", kindString), projectNames("file_name name", "name", kindString),
		projectNames("Size size", "size", kindInteger), projectNames("LastModified last_modified", "modified_at", kindTime), projectNames("ETag etag e_tag", "etag", kindString))
}

// takeBucket returns the name of the bucket's connection. A step with no bucket uses the one to which its connection is restricted.
func (t *translation) takeBucket() string {
	c := t.connect(s3Connection, t.takeConstant("bucket_name", "bucket"))
	c.region = cmp.Or(c.region, t.takeConstant("region"))
	t.current.takeInput("accelerate", "fetch_owner")
	return c.name
}

func (t *translation) takeS3Object() *node {
	return mapping("connection", t.takeBucket(), "key", t.input(kindString, "object_name", "file_path", "file_name", "key", "path"))
}

func translateS3Upload(t *translation, _ *step) []*node {
	inputs := put(t.takeS3Object(), "content", t.node(t.takeContent("contents", "content", "file_contents", "file_content", "body")), "content_type", t.input("", "content_type"))
	return t.projectOutput(t.buildAction("s3.put", inputs), projectNames("object_name key Key", "key", kindString)...)
}

func translateS3Download(t *translation, _ *step) []*node {
	return t.projectOutput(t.buildAction("s3.get", t.takeS3Object()), append(listS3ObjectFields(), projectNames(s3ContentNames, "file", kindFile)...)...)
}

func translateS3Copy(t *translation, _ *step) []*node {
	return t.buildAction("s3.copy", mapping("connection", t.takeBucket(), "from", t.input(kindString, "object_name"), "to", t.input(kindString, "destination_object_name")))
}

func translateS3Delete(t *translation, _ *step) []*node {
	return t.buildAction("s3.delete", t.takeS3Object())
}

func (t *translation) takeS3Listing() *node {
	prefix, isRecursive := t.takeValue("prefix", "folder_path", "folder"), t.takeFlag(true, "include_subfolders")
	if !isRecursive {
		prefix = toPrefix(prefix)
	}
	return putRecursive(mapping("connection", t.takeBucket(), "prefix", t.node(prefix)), isRecursive)
}

func translateS3List(t *translation, _ *step) []*node {
	files := project("files", "files!", kindArray, listS3ObjectFields()...)
	if limit := t.takeConstant("max_keys"); limit != "" {
		files.path = append(files.path, pathCall+"first("+limit+")", pathNonNil)
	}
	return t.projectOutput(t.buildAction("s3.list", t.takeS3Listing()), files)
}

func translateS3Poll(t *translation, s *step) (string, *node) {
	settings := t.takeS3Listing()
	s.takeInput("download_file", "chunk_size")
	steps, outputs := t.fetchTriggerFile("s3.get", getScalar(settings, "connection"), s3ContentNames)
	t.startSteps = t.projectOutput(steps, append(outputs, listS3ObjectFields()...)...)
	return "s3.new_files", t.addPollSettings(settings, false)
}
