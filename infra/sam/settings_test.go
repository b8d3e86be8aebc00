package sam_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/shared/recipe"
)

const kmsKeyARN = "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"

// generateTemplate returns the production template of a project with one recipe, named sample.
func generateTemplate(projectSettings, recipeSource, fragment string) ([]byte, error) {
	files := fstest.MapFS{
		recipe.ProjectFile: {Data: []byte("name: acme\n" + projectSettings)}, recipe.File("sample"): {Data: []byte(recipeSource)}, "extra.yaml": {Data: []byte(fragment)},
	}
	project, diagnostics := recipe.Load(files, recipe.Production, host.Catalog())
	if diagnostics.HasErrors() {
		return nil, fmt.Errorf("%v", diagnostics)
	}
	return sam.Template(project, "")
}

// assertEntries checks that each entry of a template, named as Section.Name, contains its expected text.
func assertEntries(t *testing.T, text []byte, expectedByEntry map[string][]string) {
	t.Helper()
	var sections map[string]any
	must(t, yaml.Unmarshal(text, &sections))
	for entry, expectedParts := range expectedByEntry {
		sectionName, name, _ := strings.Cut(entry, ".")
		section, _ := sections[sectionName].(map[string]any)
		for _, expected := range expectedParts {
			if actual := fmt.Sprint(section[name]); !strings.Contains(actual, expected) {
				t.Errorf("%s is %s, expected it to contain %q", entry, actual, expected)
			}
		}
	}
}

func TestAWSSettings(t *testing.T) {
	t.Parallel()
	text, err := generateTemplate(`
aws:
  permissions_boundary: arn:aws:iam::123456789012:policy/boundary
  role_path: /integrations/
  tags: {team: integrations, stage: test}
  sweeper: {reserved_concurrency: 2}
  template: extra.yaml
lambda: {reserved_concurrency: 10, policies: arn:aws:iam::123456789012:policy/extra}
environments:
  production:
    aws:
      kms_key: `+kmsKeyARN+`
      tags: {stage: live}
      tracing: true
      warm_throughput: {write: 9000}
      gateway: {type: http_api, reserved_concurrency: 20}
`, sample()["ask"]+"\nlambda: {reserved_concurrency: 3, storage: 2048}", "Mappings: {Limits: {Default: {Ratio: 1.50}}}\nOutputs: {Copy: {Value: !Sub '${Table}'}}")
	must(t, err)
	role := []string{"PermissionsBoundary:arn:aws:iam::123456789012:policy/boundary", "Path:/integrations/", "Key:stage Value:live", "Key:team"}
	assertEntries(t, text, map[string][]string{
		"Parameters.Environment": {"AllowedValues:[production]"},
		"Resources.RoleSample":   append(role, "policy/extra", "kms:Decrypt", "xray:PutTraceSegments"),
		"Resources.GatewayRole":  role,
		"Resources.SweeperRole":  role,
		"Resources.WaitsRole":    role,
		"Resources.Delivery":     append(role, "kms:GenerateDataKey"),
		"Resources.RecipeSample": {"ReservedConcurrentExecutions:3", "Size:2048", "Tracing:Active", "stage:live", kmsKeyARN},
		"Resources.Sweeper":      {"ReservedConcurrentExecutions:2"},
		"Resources.Gateway":      {"ReservedConcurrentExecutions:20", "TADKA_GATEWAYTYPE:http_api"},
		"Resources.GatewayUrl":   {"<nil>"},
		"Resources.Table":        {kmsKeyARN, "WarmThroughput:map[WriteUnitsPerSecond:9000]] map[IndexName:listed"},
		"Resources.Bucket":       {kmsKeyARN, "aws:kms"},
		"Resources.Logs":         {kmsKeyARN},
		"Resources.DeadLetters":  {kmsKeyARN, "SqsManagedSseEnabled:false"},
		"Resources.Waits":        {"TracingConfiguration:map[Enabled:true]"},
		"Outputs.GatewayUrl":     {"HttpApi.ApiEndpoint"},
	})
	for _, expected := range []string{"1.50", "!Sub '${Table}'"} {
		if !strings.Contains(string(text), expected) {
			t.Errorf("the template lacks the fragment's %s", expected)
		}
	}
}

func TestHostedConsole(t *testing.T) {
	const settings = `console: {hosted: %t, roles: {viewer: "*@example.com"}, oidc: {issuer: "https://login.example.com", client_id: a, client_secret: {secret: OIDC_SECRET}}}`
	text, err := generateTemplate(fmt.Sprintf(settings, false), plain, "")
	must(t, err)
	if strings.Contains(string(text), "Console") {
		t.Error("the template has a console, although hosted is false")
	}
	text, err = generateTemplate(fmt.Sprintf(settings, true), plain, "")
	must(t, err)
	assertEntries(t, text, map[string][]string{
		"Resources.Console": {"FunctionUrlConfig", "RuntimeConsole"}, "Resources.ConsoleRole": {"production/OIDC_SECRET-??????"},
		"Resources.Bucket": {"Prefix:console-downloads/"}, "Outputs.ConsoleUrl": {"ConsoleUrl FunctionUrl"},
	})
}

func TestExistingTableAndBucket(t *testing.T) {
	t.Parallel()
	text, err := generateTemplate("aws: {existing_table: restored-table, existing_bucket: retained-bucket}", plain, "")
	must(t, err)
	assertEntries(t, text, map[string][]string{
		"Resources.Table": {"<nil>"}, "Resources.Bucket": {"<nil>"}, "Resources.BucketPolicy": {"<nil>"},
		"Resources.RecipeSample": {"TADKA_TABLE:restored-table", "TADKA_BUCKET:retained-bucket"},
		"Resources.RoleSample":   {"table/restored-table/index/*", ":::retained-bucket/*"},
		"Outputs.Table":          {"restored-table"},
	})
}

func TestInvalidSettings(t *testing.T) {
	t.Parallel()
	const listFiles, withFragment = function + "steps: [{s3.list: {connection: files}}]", "aws: {template: extra.yaml}"
	for _, c := range []struct{ settings, source, fragment, expected string }{
		{"aws: {kms_key: alias/tadka}", plain, "", "the ARN of a KMS key"},
		{"aws: {role_path: integrations}", plain, "", "starts and ends with /"},
		{"aws: {tags: {'aws:team': a}}", plain, "", "not start with aws:"},
		{"aws: {tags: {team: 'a&b'}}", plain, "", "letters, digits"},
		{"aws: {gateway: {type: http_api, domain: hooks.example.com}}", plain, "", "needs certificate"},
		{"aws: {gateway: {domain: hooks.example.com}}", plain, "", "needs type: http_api"},
		{"aws: {warm_throughput: {write: 100}}", plain, "", "from 4000"},
		{"aws: {template: absent.yaml}", plain, "", "there is no file absent.yaml"},
		{"environments: {sandbox: {aws: {trace: true}}}", plain, "", "trace is not a key of aws"},
		{"lambda: {reserved_concurrency: 0}", plain, "", "from 1 to"},
		{"lambda: {policies: [ReadOnlyAccess]}", plain, "", "the ARN of an IAM policy"},
		{withFragment, plain, "Resources: {Table: {Type: AWS::SNS::Topic}}", "Resources already has an entry named Table"},
		{withFragment, plain, "Globals: {Function: {Timeout: 3}}", "Globals cannot be merged"},
		{withFragment, plain, "[Resources]", "must be a mapping"},
		{withFragment, plain, "Outputs: {A: &shared {Value: a}, B: *shared}", "YAML alias *shared"},
		{"connections: {files: {folder: {path: files}}}", listFiles, "", "sample uses the folder connection files at files"},
		{"connections: {files: {folder: {path: /tmp/../var}}}", listFiles, "", "only under /tmp"},
		{"connections: {shop: {sqlite: {path: shop.db}}}", function + "steps: [{sql.query: {connection: shop, sql: select 1}}]", "", "the sqlite connection shop"},
	} {
		_, err := generateTemplate(c.settings, c.source, c.fragment)
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s %s: error is %v, expected %q", c.settings, c.fragment, err, c.expected)
		}
	}
}

func TestEventPatterns(t *testing.T) {
	t.Parallel()
	checkPattern := func(fields string) error {
		_, err := generateTemplate("", "trigger: {event: {detail: {"+fields+"}}}\nsteps: [{log: hello}]", "")
		return err
	}
	for _, fields := range []string{
		"a: [x, 1, null, true, '']", "a: {b: [{prefix: x}, {suffix: {equals-ignore-case: .png}}]}", "a: [{exists: false}]", "a: [{cidr: 10.0.0.0/24}]",
		"a: [{numeric: ['>', 0, '<=', 5]}, {numeric: ['=', 1.5]}]", `a: [{wildcard: '*/lib/\**'}]`, "$or: [{a: [x]}, {b: [{equals-ignore-case: y}]}]",
		"a: [{anything-but: [x, y]}, {anything-but: 5}, {anything-but: {prefix: [x, y]}}, {anything-but: {wildcard: '*x'}}]",
	} {
		if err := checkPattern(fields); err != nil {
			t.Errorf("%s: %v", fields, err)
		}
	}
	for fields, expected := range map[string]string{
		"a: {b: [{startswith: aws}]}":              "event.detail.a.b: EventBridge has no operator startswith",
		"a: [{prefix: x, suffix: y}]":              "one operator",
		"a: [[x]]":                                 "one operator",
		"a: [{prefix: 5}]":                         "operand of prefix",
		"a: [{exists: maybe}]":                     "operand of exists",
		"a: [{cidr: 10.0.0.0}]":                    "operand of cidr",
		"a: [{wildcard: 'x**'}]":                   "operand of wildcard",
		"a: [{numeric: ['!=', 1]}]":                "operand of numeric",
		"a: [{numeric: ['>', 5, '<', 1]}]":         "operand of numeric",
		"a: [{anything-but: [x, 1]}]":              "operand of anything-but",
		"a: [{anything-but: {exists: true}}]":      "operand of anything-but",
		"$or: [{a: [x]}]":                          "at least two patterns",
		"$or: [{a: [x]}, {b: [{contains: part}]}]": "no operator contains",
	} {
		if err := checkPattern(fields); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error is %v, expected %q", fields, err, expected)
		}
	}
}

func TestBuildRemovesTemplateOfSamBuild(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stalePath := filepath.Join(dir, ".aws-sam/build/template.yaml")
	must(t, errors.Join(os.MkdirAll(filepath.Dir(stalePath), 0o755), os.WriteFile(stalePath, nil, 0o644)))
	build(t, recipes{"greet": plain}, dir, program(t, ""))
	if _, err := os.Stat(stalePath); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("stat of the stale template returned %v", err)
	}
}

func TestDeployParallelismIsLimited(t *testing.T) {
	t.Parallel()
	sources := many(5, 5, plain)
	for _, name := range []string{"a", "b", "c", "d"} {
		sources[name] = plain
	}
	text, err := sam.Template(load(t, sources), "")
	must(t, err)
	assertEntries(t, text, map[string][]string{
		"Resources.RecipeC": {"DeadLettersPolicy] "}, "Resources.RecipeD": {"DeadLettersPolicy RecipeA] "},
	})
	if count := strings.Count(string(text), "    - FolderTeam"); count != 1 {
		t.Errorf("%d of 5 nested stacks depend on another, expected 1", count)
	}
}
