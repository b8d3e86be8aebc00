package sam_test

import (
	"strings"
	"testing"
)

func TestStorageIsGrantedOnlyToRecipesThatUseIt(t *testing.T) {
	const connections = "connections: {files: {storage: {}}}\n"
	const resource = " Resource:[map[Fn::Sub:arn:${AWS::Partition}:s3:::${Bucket}/storage/*]]"
	text, err := generateTemplate(connections, "trigger: {webhook: {auth: none}}\nsteps: [{storage.delete: {connection: files, key: a}}]", "")
	must(t, err)
	assertEntries(t, text, map[string][]string{
		"Resources.RoleSample":  {"s3:DeleteObject s3:GetObject s3:GetObjectTagging s3:PutObject s3:PutObjectTagging] Effect:Allow" + resource},
		"Resources.SweeperRole": {"Effect:Deny" + resource},
		"Resources.GatewayRole": {"Effect:Deny" + resource},
	})
	if mentionCount := strings.Count(string(text), "/storage/*"); mentionCount != 3 {
		t.Errorf("the template names the storage objects %d times, expected 3", mentionCount)
	}
}
