package sam_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/infra/sam"
	"github.com/tadka/tadka/shared/recipe"
)

func TestCodeFunctionsHaveTheirModulesAndOnlyLog(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	must(t, os.CopyFS(directory, fstest.MapFS{
		recipe.ProjectFile:                        {Data: []byte("name: acme\naws: {kms_key: '" + kmsKeyARN + "', tracing: true}")},
		recipe.File("split"):                      {Data: []byte("trigger: {function: {}}\nsteps: [{python.run: {file: ./main.py, memory: 1024}}, {ruby.run: {source: '{}'}}]")},
		recipe.File("split/inner"):                {Data: []byte("trigger: {function: {}}\nsteps: [{javascript.run: {file: ./main.js}}]")},
		"functions/split/main.py":                 {},
		"functions/split/lib/helper.py":           {},
		"functions/split/requirements.txt":        {Data: []byte("idna\n")},
		"functions/split/venv/pyvenv.cfg":         {},
		"functions/split/venv/installed.py":       {},
		"functions/split/inner/main.js":           {},
		"functions/split/inner/unused.py":         {},
		"functions/split/inner/node_modules/a.js": {},
	}))
	project, diagnostics := recipe.Load(os.DirFS(directory), "", host.Catalog())
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	_, err := sam.Build(project, directory, program(t, ""))
	must(t, err)

	var packagedPaths []string
	must(t, fs.WalkDir(os.DirFS(filepath.Join(directory, ".tadka/build/code")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			packagedPaths = append(packagedPaths, path)
		}
		return err
	}))
	expectedPaths := []string{
		"split/python/functions/split/lib/helper.py", "split/python/functions/split/main.py", "split/python/functions/split/requirements.txt",
		"split/python/requirements.txt", "split/python/tadka", "split/ruby/tadka",
		"split_inner/javascript/functions/split/inner/main.js", "split_inner/javascript/tadka",
	}
	difference := cmp.Diff(expectedPaths, packagedPaths)
	if difference != "" {
		t.Error(difference)
	}

	templatePath := filepath.Join(directory, sam.TemplateFile)
	text, err := os.ReadFile(templatePath)
	must(t, err)
	var template struct {
		Resources map[string]struct {
			Metadata   map[string]bool `yaml:"Metadata"`
			Properties struct {
				MemorySize int `yaml:"MemorySize"`
				Policies   []struct {
					Document struct {
						Statements []struct {
							Actions []string `yaml:"Action"`
						} `yaml:"Statement"`
					} `yaml:"PolicyDocument"`
				} `yaml:"Policies"`
			} `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	must(t, yaml.Unmarshal(text, &template))
	python, ruby := template.Resources["PythonSplit"], template.Resources["RubySplit"]
	if python.Metadata["SkipBuild"] || !ruby.Metadata["SkipBuild"] || python.Properties.MemorySize <= 1024 {
		t.Errorf("expected `sam build` to build only the function with a manifest, and that to have over 1024 MB: %+v, %+v", python, ruby)
	}
	statements := template.Resources["RoleOfPythonSplit"].Properties.Policies[0].Document.Statements
	if len(statements) != 1 || strings.Join(statements[0].Actions, " ") != "logs:CreateLogStream logs:PutLogEvents" {
		t.Errorf("the role of the code allows %v", statements)
	}

	// The installed cfn-lint may predate the runtimes, whose identifiers are those of the AWS SDK.
	olderRuntimes := strings.NewReplacer(string(types.RuntimePython315), "python3.13", string(types.RuntimeRuby40), "ruby3.4")
	must(t, os.WriteFile(templatePath, []byte(olderRuntimes.Replace(string(text))), 0o644))
	lint(t, directory, "none")
}
