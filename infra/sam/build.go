package sam

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tadka/tadka/infra/aws"
	"github.com/tadka/tadka/infra/host"
	"github.com/tadka/tadka/shared/plan"
	"github.com/tadka/tadka/shared/recipe"
)

// Options are the inputs of a build other than the project.
type Options struct {
	// Arch is arm64, unless it is amd64.
	Arch string
	// FindBootstrap returns the path of a runtime variant's executable.
	FindBootstrap func(host.Variant) (string, error)
	// RetainedPlans are earlier plans that jobs may still run, by recipe. Each
	// function keeps the runtime variant and the permissions that they need.
	RetainedPlans map[string][]*plan.Plan
}

// samBuildTemplate is written by `sam build`. The SAM CLI prefers it to template.yaml, however old it is.
const samBuildTemplate = ".aws-sam/build/template.yaml"

// Report describes the output of Build.
type Report struct {
	// Template is the path of template.yaml.
	Template  string `json:"template"`
	Functions int    `json:"functions"`
	Stacks    int    `json:"stacks"`
	// Changed are the packages and layers that differ from the last build's, relative to the project's root.
	Changed []string `json:"changed"`
	// MaxStackName is the longest stack name for which every function name is valid.
	MaxStackName int      `json:"max_stack_name"`
	Warnings     []string `json:"warnings"`
}

// Build writes template.yaml in projectDirectory, and the files that it references
// under .tadka/build. The same inputs always give the same bytes.
func Build(project *recipe.Project, projectDirectory string, options Options) (Report, error) {
	generated, err := generateTemplates(project, os.DirFS(projectDirectory), options)
	if err != nil {
		return Report{}, err
	}
	packageFiles, err := encodePackages(project)
	if err != nil {
		return Report{}, err
	}
	maps.Copy(packageFiles, generated.codePackageFiles)
	for variant := range generated.variants {
		packageFiles[path.Join(getLayerDirectory(variant), "bootstrap")], err = readBootstrap(variant, options)
		if err != nil {
			return Report{}, err
		}
	}
	report := Report{
		Template: filepath.Join(projectDirectory, TemplateFile), Functions: generated.functionCount, Stacks: len(generated.files),
		MaxStackName: longestStackName(project), Warnings: generated.listWarnings(),
	}

	output := &outputTree{rootDirectory: projectDirectory, writtenPaths: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(packageFiles)) {
		mode := os.FileMode(0o644)
		if path.Base(name) == "bootstrap" {
			mode = 0o755
		}
		if output.writeFile(name, packageFiles[name], mode) {
			report.Changed = append(report.Changed, path.Dir(name))
		}
	}
	report.Changed = slices.Compact(report.Changed)
	for name, text := range generated.files {
		output.writeFile(name, text, 0o644)
	}
	output.removeStaleFiles(buildFolder)
	return report, errors.Join(output.err, os.RemoveAll(output.resolvePath(samBuildTemplate)))
}

// encodePackages returns each package's files by path. The sweeper and the
// gateway share a package of plan metadata, which an edit to steps does not change.
func encodePackages(project *recipe.Project) (map[string][]byte, error) {
	plansByDirectory := map[string][]*plan.Plan{metadataDirectory: nil}
	for _, recipePlan := range project.All() {
		plansByDirectory[recipeCode(recipePlan.Name)] = []*plan.Plan{recipePlan}
		plansByDirectory[metadataDirectory] = append(plansByDirectory[metadataDirectory], recipePlan.Outline())
	}
	files := map[string][]byte{}
	for directory, plans := range plansByDirectory {
		content, err := aws.EncodePlansFile(plans...)
		if err != nil {
			return nil, err
		}
		files[path.Join(directory, aws.PlansFile)] = content
	}
	if !project.Console.IsHosted {
		return files, nil
	}
	settings, err := json.Marshal(project.Console)
	files[path.Join(consoleDirectory, aws.ConsoleFile)] = settings
	files[path.Join(consoleDirectory, aws.PlansFile)] = files[path.Join(metadataDirectory, aws.PlansFile)]
	return files, err
}

var machines = map[string]elf.Machine{"arm64": elf.EM_AARCH64, "amd64": elf.EM_X86_64}

func readBootstrap(variant host.Variant, options Options) ([]byte, error) {
	arch, err := goArch(options.Arch)
	if err != nil {
		return nil, err
	}
	executablePath, err := options.FindBootstrap(variant)
	if err != nil {
		return nil, err
	}
	executable, err := os.ReadFile(executablePath)
	if err != nil {
		return nil, err
	}
	file, err := elf.NewFile(bytes.NewReader(executable))
	if err != nil || file.Machine != machines[arch] {
		return nil, fmt.Errorf("%s is not a Linux program for %s", executablePath, arch)
	}
	return executable, nil
}
